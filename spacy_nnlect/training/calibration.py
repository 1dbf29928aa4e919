"""Calibrating a pipeline's components just before it is saved."""

from collections.abc import Callable
from functools import partial

from spacy.language import Language
from spacy.util import registry, resolve_dot_names

from ..components.labelled import LabelledPipe
from ..components.lm import LanguageModelScorer
from ..components.textcat import TextCategorizer


@registry.callbacks("spacy_nnlect.calibrate.v1")
def make_calibrator(target_precision: float | None = None) -> Callable[[Language], Language]:
    """For `training.before_to_disk`, the only hook of spaCy's that reaches model-best.

    With a `target_precision`, a categorizer also gets the threshold that reaches it.
    """
    if target_precision is not None and not 0 < target_precision <= 1:
        raise ValueError(f"A precision lies between 0 and 1, as 0.95 does: {target_precision}.")
    return partial(_calibrate, target_precision=target_precision)


def _calibrate(nlp: Language, *, target_precision: float | None) -> Language:
    config = nlp.config.interpolate()
    (dev_corpus,) = resolve_dot_names(config, [config["training"]["dev_corpus"]])
    for name, pipe in nlp.pipeline:
        is_frozen = name in config["training"]["frozen_components"]
        if isinstance(pipe, LabelledPipe | LanguageModelScorer) and not is_frozen:
            pipe.calibrate(dev_corpus(nlp))
            if target_precision and isinstance(pipe, TextCategorizer):
                pipe.choose_threshold(dev_corpus(nlp), target_precision)
                pipe.write_settings(nlp.get_pipe_config(name))
    return nlp
