"""Fitting probabilities to development data by temperature scaling (Guo et al. 2017)."""

import math
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

_LOG_RANGE = math.log(8)
_SEARCH_STEPS = 12
_GOLDEN = (math.sqrt(5) - 1) / 2
# Pulls toward 1. A small development set with no mistakes would push the temperature to zero.
_PRIOR_STRENGTH = 5.0
_LOWEST_THRESHOLD = 0.05


def log_loss(probabilities: np.ndarray, outcomes: np.ndarray) -> float:
    """Summed over yes-or-no outcomes."""
    likelihoods = np.where(outcomes, probabilities, 1 - probabilities)
    return -float(np.log(np.maximum(likelihoods, 1e-6)).sum())


def best_temperature(summed_loss: Callable[[float], float]) -> float:
    """Golden-section search over the logarithm of the temperature."""

    def point(place: float) -> tuple[float, float]:
        return summed_loss(math.exp(place)) + _PRIOR_STRENGTH * place**2, place

    low, high = -_LOG_RANGE, _LOG_RANGE
    best = point(low + _GOLDEN * (high - low))
    for _ in range(_SEARCH_STEPS):
        best, worse = sorted([best, point(low + high - best[1])])
        low, high = (worse[1], high) if worse[1] < best[1] else (low, worse[1])
    return math.exp(best[1])


def fit_committee(logits: Tensor, targets: Tensor, *, exclusive: bool) -> tuple[Tensor, Tensor]:
    """A weight for each member, and a bias for each label, that minimise the log loss.

    logits: (members, texts, labels); targets: (texts, labels). The weights' sum is the inverse
    temperature. Exclusive labels keep a bias of zero.
    """
    members, _, labels = logits.shape
    parameters = torch.zeros(1 + members + labels, dtype=torch.float64, requires_grad=True)
    optimizer = torch.optim.LBFGS([parameters], max_iter=40, line_search_fn="strong_wolfe")
    logits, targets = logits.double(), targets.double()
    loss = functional.cross_entropy if exclusive else functional.binary_cross_entropy_with_logits

    def unpack() -> tuple[Tensor, Tensor]:
        sharpness, shares, biases = parameters.split([1, members, labels])
        return sharpness.exp() * shares.softmax(0), biases * (not exclusive)

    def objective() -> Tensor:
        optimizer.zero_grad()
        votes, biases = unpack()
        total: Tensor = loss(torch.tensordot(votes, logits, 1) + biases, targets, reduction="sum")
        total = (total + _PRIOR_STRENGTH * parameters.square().sum()) / len(targets)
        torch.autograd.backward(total)
        return total

    with torch.enable_grad():
        optimizer.step(objective)
    votes, biases = unpack()
    return votes.detach().float(), biases.detach().float()


def best_thresholds(probabilities: np.ndarray, gold: np.ndarray) -> list[float]:
    """For each label (column), the threshold that should give the highest F on new text.

    For calibrated probabilities that is half the best F (Lipton et al. 2014), which varies
    far less between samples than the cut at which that F was reached.
    """
    thresholds = []
    for scores, truth in zip(probabilities.T, gold.T, strict=True):
        hits = truth[np.argsort(-scores)].cumsum()
        best_f = (2 * hits / (np.arange(1, len(hits) + 1) + hits[-1])).max()
        thresholds.append(max(float(best_f) / 2, _LOWEST_THRESHOLD) if hits[-1] else 0.5)
    return thresholds


def f_above_half_f(confidences: np.ndarray, right: np.ndarray, gold_count: int) -> float:
    """The F of the answers whose confidence is at least half of the F of them all."""

    def f_of(verdicts: np.ndarray) -> float:
        return 2 * float(verdicts.sum()) / max(len(verdicts) + gold_count, 1)

    return f_of(right[confidences >= f_of(right) / 2])
