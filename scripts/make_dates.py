"""Write pairs of a date as people write it and its ISO form, in train, dev and test files."""

import random
import sys
from datetime import date, timedelta
from pathlib import Path

from babel.dates import format_date

from spacy_nnlect.corpus.split import text_hash

FIRST, LAST = date(1500, 1, 1), date(2100, 12, 31)
SIZES = {"train": 60_000, "dev": 500, "test": 5000}
# The month is a word, or the year comes first, so no form leaves day and month in doubt.
FORMS = ["long", "full", "d MMMM y", "d MMM y", "d MMMM, y", "EEE d MMM y", "y MMMM d", "y/M/d"]
OWN_FORMS = {
    "en_US": [
        "medium",
        "MMMM d y",
        "MMMM {ordinal} y",
        "MMM {ordinal}, y",
        "EEEE, MMMM {ordinal}, y",
    ],
    "en_GB": ["{ordinal} MMMM y", "'the' {ordinal} 'of' MMMM y", "dd-MMM-y"],
    "de": ["d. MMM y"],
    "es": ["d 'de' MMM 'de' y"],
    "fr": ["'le' d MMMM y"],
    "it": [],
    "nl": [],
}


def ordinal(day: int) -> str:
    suffix = "th" if 11 <= day <= 13 else {1: "st", 2: "nd", 3: "rd"}.get(day % 10, "th")
    return f"d'{suffix}'"


def part_of(day: date) -> str:
    """A calendar date belongs to one part, in whichever way it is written."""
    return {0: "test", 1: "dev"}.get(int(10 * text_hash(day.isoformat())), "train")


def make_pairs(sizes: dict[str, int], seed: int = 0) -> dict[str, list[tuple[str, str]]]:
    generator = random.Random(seed)
    parts: dict[str, list[tuple[str, str]]] = {name: [] for name in sizes}
    while any(len(parts[name]) < size for name, size in sizes.items()):
        day = FIRST + timedelta(generator.randint(0, (LAST - FIRST).days))
        name = part_of(day)
        if len(parts[name]) < sizes[name]:
            locale = generator.choice([*OWN_FORMS, "en_US", "en_GB"])
            form = generator.choice(FORMS + OWN_FORMS[locale]).format(ordinal=ordinal(day.day))
            recase = generator.choices([str, str.lower, str.upper], [8, 1, 1])[0]
            parts[name].append((recase(format_date(day, form, locale)), day.isoformat()))
    return parts


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for name, pairs in make_pairs(SIZES).items():
        text = "".join(f"{written}\t{iso}\n" for written, iso in pairs)
        (folder / f"{name}.tsv").write_text(text, encoding="utf-8")
        print(f"Wrote {len(pairs):,} pairs to {folder / name}.tsv")
