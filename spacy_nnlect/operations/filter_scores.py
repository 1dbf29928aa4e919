"""The score by which `filter` keeps a record, and the cut that a percentile stands for."""

import random
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from spacy.language import Language

from ..components.lm import LanguageModelScorer, per_size
from ..corpus.texts import Record
from .workers import Workers

_SAMPLE_RECORDS, _SAMPLE_CHARS = 10_000, 20_000_000


def language_model_of(nlp: Language) -> LanguageModelScorer:
    found = [pipe for _, pipe in nlp.pipeline if isinstance(pipe, LanguageModelScorer)]
    if len(found) != 1:
        raise ValueError(f"{nlp.path} must have one nnlect_lm component, and has {len(found)}.")
    return found[0]


@dataclass(frozen=True)
class BitsPerCharacter:
    """Under `model`, minus those under `against` if there is one (Moore and Lewis 2010)."""

    model: LanguageModelScorer
    against: LanguageModelScorer | None = None

    def __call__(self, texts: list[str]) -> list[float | None]:
        """None for a text with no words."""
        own = _bits(self.model, texts)
        others = _bits(self.against, texts) if self.against else [0.0] * len(texts)
        return [None if a is None or b is None else a - b for a, b in zip(own, others, strict=True)]


def _bits(model: LanguageModelScorer, texts: list[str]) -> list[float | None]:
    scores = model.score_texts(texts, in_zone=True)
    return [score and per_size(*score[:3])["bits_per_char"] for score in scores]


def cut_at_percentile(
    records: Iterable[Record], workers: Workers[float | None], percentile: float, seed: int
) -> float:
    """From a uniform sample of all the records, of bounded size."""
    generator, sample = random.Random(seed), list[tuple[float, str]]()
    ceiling, size = 1.0, 0
    for record in records:
        if record.text.strip() and (draw := generator.random()) < ceiling:
            sample.append((draw, record.text))
            size += len(record.text)
            # Halving the chance for all, past and to come, keeps the sample uniform.
            while len(sample) > _SAMPLE_RECORDS or size > _SAMPLE_CHARS:
                ceiling /= 2
                sample = [pair for pair in sample if pair[0] < ceiling]
                size = sum(len(text) for _, text in sample)
    chosen = (Record(0, text, {}, None, text) for _, text in sample)
    scores = [score for _, score in workers.run(chosen) if score is not None]
    if not scores:
        raise ValueError("The input has no text from which to take a percentile.")
    if percentile == 100:
        return float("inf")
    # Halfway to the next score, so that rounding can't move a record across.
    below, ordered = np.percentile(scores, percentile, method="inverted_cdf"), np.sort(scores)
    above = ordered[ordered > below + 1e-4]
    return float(below + min((above[0] - below) / 2 if len(above) else 1.0, 1e-4))
