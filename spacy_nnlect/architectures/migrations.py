"""Facts saved in an earlier format, completed so that the model gives what it gave."""

from ..bridge.shim import Facts
from ..text.units import load_units


def language_model_from_format_1(facts: Facts) -> Facts:
    units = facts["units"] | {"joins_left": [], "joins_right": []}
    return facts | {"units": units, "verbatim": False, "embedding_width": None}


def translator_from_format_1(facts: Facts) -> Facts:
    every_unit = list(range(len(load_units(facts["units"]))))
    return facts | {"outputs": every_unit, "placeholders": False, "lexicon": None}
