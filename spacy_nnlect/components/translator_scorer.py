"""Scores for the translator."""

from bisect import bisect_left
from collections.abc import Iterable
from functools import partial
from typing import Any

from spacy.training import Example
from spacy.util import registry

from .. import extensions
from .base import Scorer

# The most source words in each band but the last.
_LENGTH_BANDS = (10, 20, 30, 50)


@registry.scorers("spacy_nnlect.translator_scorer.v1")
def make_translator_scorer(tokenize: str = "13a") -> Scorer:
    """`tokenize` is sacreBLEU's option: "none" suits targets that are already tokenised."""
    return partial(score_translations, tokenize=tokenize)


def score_translations(
    examples: Iterable[Example], *, tokenize: str, prefix: str = "", **_: Any
) -> dict[str, Any]:
    """BLEU, chrF and exact match, from 0 to 1 as spaCy's scores are; None with no targets."""
    # Every spacy.load imports this module, and only scoring needs sacrebleu.
    from sacrebleu.metrics import BLEU, CHRF

    examples = [own for own in examples if own.text.strip() or extensions.is_caption(own.reference)]
    if not any(extensions.get_target(example.reference, prefix) for example in examples):
        return dict.fromkeys(("bleu", "chrf", "exact_match"))
    targets = [extensions.require_target(example.reference, prefix) for example in examples]
    place = extensions.key(extensions.prefixed(prefix, "translation"))
    outputs = [example.predicted.user_data.get(place, "").strip() for example in examples]
    bleu = BLEU(tokenize=tokenize, force=True)

    def bleu_of(rows: Iterable[int]) -> float:
        own, gold = zip(*((outputs[row], targets[row]) for row in rows), strict=True)
        return bleu.corpus_score(own, [gold]).score / 100

    bands: dict[int, list[int]] = {}
    for row, example in enumerate(examples):
        bands.setdefault(bisect_left(_LENGTH_BANDS, len(example.text.split())), []).append(row)
    return {
        "bleu": bleu_of(range(len(examples))),
        "chrf": CHRF().corpus_score(outputs, [targets]).score / 100,
        "exact_match": sum(map(str.__eq__, outputs, targets)) / len(targets),
        "bleu_signature": str(bleu.get_signature()),
        "bleu_by_source_words": {
            _band_name(band): {"bleu": bleu_of(rows), "texts": len(rows)}
            for band, rows in sorted(bands.items())
        },
    }


def _band_name(band: int) -> str:
    least = (0, *_LENGTH_BANDS)[band] + 1
    return f"{least}-{_LENGTH_BANDS[band]}" if band < len(_LENGTH_BANDS) else f"{least}+"
