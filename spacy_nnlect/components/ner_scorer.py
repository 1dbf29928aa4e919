"""Scores for the entity tagger."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from spacy.training import Example
from spacy.util import registry

from .. import extensions
from .base import Scorer
from .metrics import CURVE_POINTS, calibration_error, precision_recall_f


class Judge:
    """Compares entities over an Example's predicted tokens with its gold, as spaCy does."""

    def __init__(self, example: Example) -> None:
        self._example = example
        self.gold = {(ent.start, ent.end, ent.label_) for ent in example.reference.ents}

    def __call__(self, start: int, end: int, label: str) -> bool | None:
        """Whether the entity is right; None if it touches tokens that nobody annotated."""
        place = self.place(start, end)
        return None if place is None else (*place, label) in self.gold

    def place(self, start: int, end: int) -> tuple[int, int] | None:
        """The same stretch among the reference's tokens, if all of those are annotated."""
        aligned = self._example.alignment.x2y[start:end]
        if not len(aligned):
            return None
        first, after = int(aligned[0]), int(aligned[-1]) + 1
        if not all(token.ent_iob for token in self._example.reference[first:after]):
            return None
        return first, after


@registry.scorers("spacy_nnlect.ner_scorer.v1")
def make_ner_scorer() -> Scorer:
    return score_entities


def score_entities(
    examples: Iterable[Example], *, prefix: str = "", spans_key: str | None = None, **_: Any
) -> dict[str, Any]:
    """spaCy's entity scores, the calibration error, and the scores at each `min_confidence`."""
    name = extensions.prefixed(prefix, "confidence")
    gold: Counter[str] = Counter()
    judged: list[tuple[str, float | None, bool]] = []
    for example in examples:
        doc, judge = example.predicted, Judge(example)
        gold.update(label for _, _, label in judge.gold)
        for span in doc.spans.get(spans_key, ()) if spans_key else doc.ents:
            verdict = judge(span.start, span.end, span.label_)
            if verdict is not None:
                judged.append((span.label_, extensions.get_confidence(name, span), verdict))
    if not gold and not judged:
        return dict.fromkeys(("ents_p", "ents_r", "ents_f", "ents_per_type"))

    def scores(verdicts: list[bool], gold_count: int) -> dict[str, float]:
        return precision_recall_f(sum(verdicts), len(verdicts), gold_count)

    overall = scores([right for _, _, right in judged], gold.total())
    own = [(confidence, right) for _, confidence, right in judged if confidence is not None]
    return {f"ents_{measure}": value for measure, value in overall.items()} | {
        "ents_calibration_error": calibration_error([c for c, _ in own], [r for _, r in own]),
        "ents_per_type": {
            label: scores([right for other, _, right in judged if other == label], gold[label])
            for label in sorted({*gold, *(label for label, _, _ in judged)})
        },
        "ents_by_min_confidence": {
            str(point): scores([r for _, c, r in judged if c is None or c >= point], gold.total())
            for point in CURVE_POINTS
        },
    }
