"""Measures that the categorizer's and the tagger's scorers share."""

import warnings
from collections.abc import Sequence

import numpy as np

# The confidences at which the scorers show what abstaining gains and costs.
CURVE_POINTS = (0.0, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99)
_BINS = 15


def precision_recall_f(right: float, predicted: float, gold: float) -> dict[str, float]:
    return {
        "p": right / predicted if predicted else 0.0,
        "r": right / gold if gold else 0.0,
        "f": 2 * right / (predicted + gold) if right else 0.0,
    }


def calibration_error(
    confidences: Sequence[float] | np.ndarray, right: Sequence[bool] | np.ndarray
) -> float | None:
    """The gap between confidence and accuracy, averaged over 15 bins of equal width."""
    if not len(confidences):
        return None
    values = np.asarray(confidences, dtype=np.float64)
    bins = np.minimum((values * _BINS).astype(np.int64), _BINS - 1)
    return float(np.abs(np.bincount(bins, weights=values - right)).sum() / len(values))


def threshold_for_precision(answers: Sequence[tuple[float, bool]], precision: float) -> float:
    """The lowest confidence such that the answers at or above it reach the precision."""
    ordered = np.array(sorted(answers, reverse=True)).reshape(-1, 2)
    confidences, running = ordered[:, 0], ordered[:, 1].cumsum() / np.arange(1, len(ordered) + 1)
    below = np.append(confidences[1:], 0.0)
    reached = ((running >= precision) & (confidences > below)).nonzero()[0]
    if not len(reached):
        warnings.warn(f"No threshold reaches the precision {precision}: 1 is used.", stacklevel=2)
        return 1.0
    # Halfway to the next answer, so that rounding can't move one across.
    last = reached[-1]
    return float((confidences[last] + below[last]) / 2) if last + 1 < len(ordered) else 0.0
