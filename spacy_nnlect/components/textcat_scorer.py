"""Scores for the text categorizer."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from spacy.training import Example
from spacy.util import registry

from .. import extensions
from .base import Scorer
from .metrics import CURVE_POINTS, calibration_error, precision_recall_f


@registry.scorers("spacy_nnlect.textcat_scorer.v1")
def make_textcat_scorer() -> Scorer:
    return score_categories


def score_categories(
    examples: Iterable[Example],
    *,
    labels: Sequence[str],
    exclusive: bool,
    prefix: str = "",
    **_: Any,
) -> dict[str, Any]:
    """`cats_score` is the mean F of the labels that occur. Accuracy is that of the best label.

    Neither depends on `threshold`; `cats_by_threshold` shows what abstaining would do.
    """
    examples = [example for example in examples if example.reference.cats]
    if not examples:
        return dict.fromkeys(("cats_score", "cats_accuracy", "cats_f_per_type"))
    positive = [{k for k, v in eg.reference.cats.items() if v >= 0.5} for eg in examples]
    # A label that the model lacks still counts, as one that it never finds.
    names = [*labels, *sorted(set().union(*positive).difference(labels))]
    gold = np.array([[name in own for name in names] for own in positive])
    probabilities = np.array([[eg.predicted.cats.get(n, 0.0) for n in names] for eg in examples])
    best, confidences = probabilities.argmax(axis=1), probabilities.max(axis=1)
    right = gold[np.arange(len(gold)), best] & (confidences > 0)
    if exclusive:
        chosen = (best[:, None] == np.arange(len(names))) & (probabilities > 0)
    else:
        place = extensions.key(extensions.prefixed(prefix, "categories"))
        stored = [example.predicted.user_data.get(place, ()) for example in examples]
        chosen = np.array([[name in own for name in names] for own in stored])

    counts = np.stack([gold & chosen, chosen, gold], axis=2).sum(axis=0)
    per_label = {
        name: precision_recall_f(*own)
        for name, own in zip(names, counts.tolist(), strict=True)
        if any(own)
    }
    macro_f = sum(scores["f"] for scores in per_label.values()) / max(len(per_label), 1)
    return {
        "cats_score": macro_f,
        "cats_score_desc": "macro F",
        "cats_accuracy": float(right.mean()),
        "cats_macro_f": macro_f,
        "cats_micro_f": precision_recall_f(*counts.sum(axis=0).tolist())["f"],
        "cats_calibration_error": calibration_error(confidences, right),
        "cats_f_per_type": per_label,
        "cats_by_threshold": {
            str(point): {
                "coverage": float(answered.mean()),
                "accuracy": float(right[answered].mean()),
            }
            for point in CURVE_POINTS
            if (answered := confidences >= point).any()
        },
    }
