"""What the comparison needs of a system, and a spaCy pipeline as one."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import spacy


class Calls(NamedTuple):
    batch: Callable[[list[str]], object]
    single: Callable[[str], object]


class System(NamedTuple):
    name: str
    score: float | None
    load: Callable[[], Calls]  # called before each timing, so that caches start empty
    most_texts: int = 10**9  # a slow one is timed on an even sample
    note: str = ""


def in_batches_of_one(batch: Callable[[list[str]], object]) -> Callable[[], Calls]:
    return lambda: Calls(batch, lambda text: batch([text]))


def pipeline_system(name: str, path: Path | str, score: float | None, note: str = "") -> System:
    def load() -> Calls:
        nlp = spacy.load(path)
        return Calls(lambda texts: sum(1 for _ in nlp.pipe(texts)), nlp)

    return System(name, score, load, note=note)
