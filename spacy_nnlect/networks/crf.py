"""A linear-chain conditional random field (Lafferty et al. 2001).

Every row starts from tag 0 and must end in padding where only tag 0 is allowed. The
transitions from and to that tag then serve as start and end scores, and lengths play no part.
"""

import numpy as np
import torch
from torch import Tensor, nn

# Keeps the product of two potentials above zero in float64, however sure the network is.
_LOWEST_SCORE = -200.0


class Lattice:
    """The forward-backward algorithm, as rescaled matrix products.

    It runs in NumPy because the loop over time is all call overhead, which is lower there.
    scores: (batch, time, tags); transitions: (tags, tags); -inf forbids in both.
    """

    def __init__(self, scores: np.ndarray, transitions: np.ndarray) -> None:
        scores = np.ascontiguousarray(scores.swapaxes(0, 1), dtype=np.float64)
        peaks = scores.max(axis=2, keepdims=True)
        potentials = np.exp(np.maximum(scores - peaks, _LOWEST_SCORE)) * np.isfinite(scores)
        self._moves = moves = np.exp(transitions, dtype=np.float64)
        self._forward = forward = np.empty_like(potentials)
        self._backward = backward = np.ones_like(potentials)
        totals = np.empty_like(peaks)
        arriving = moves[0]
        for potential, alpha, total in zip(potentials, forward, totals, strict=True):
            np.multiply(arriving, potential, out=alpha)
            alpha /= np.add.reduce(alpha, axis=1, keepdims=True, out=total)
            arriving = alpha @ moves
        self._potentials = potentials = potentials / totals
        for time in range(len(scores) - 1, 0, -1):
            np.matmul(potentials[time] * backward[time], moves.T, out=backward[time - 1])
        self.log_partition: np.ndarray = (np.log(totals) + peaks).sum(axis=(0, 2))

    def marginals(self) -> np.ndarray:
        """(batch, time, tags): the probability of each tag at each position."""
        marginals: np.ndarray = (self._forward * self._backward).swapaxes(0, 1)
        return marginals

    def expected_transitions(self) -> np.ndarray:
        """(tags, tags): how often each transition is taken, summed over the batch."""
        ahead = self._potentials * self._backward
        counts = np.tensordot(self._forward[:-1], ahead[1:], axes=([0, 1], [0, 1]))
        counts[0] += ahead[0].sum(axis=0)
        expected: np.ndarray = counts * self._moves
        return expected

    def probability(self, row: int, start: int, tags: list[int]) -> float:
        """The marginal probability that a row has exactly these tags from `start` on."""
        value = self._forward[start, row, tags[0]]
        for offset in range(1, len(tags)):
            value *= self._moves[tags[offset - 1], tags[offset]]
            value *= self._potentials[start + offset, row, tags[offset]]
        return min(1.0, float(value * self._backward[start + len(tags) - 1, row, tags[-1]]))


class CRF(nn.Module):
    """Scores for the transitions that `legal` (tags, tags) permits.

    Unless they are `learned`, training sees no transitions and so is a softmax for each
    token, while decoding still keeps to the legal ones.
    """

    def __init__(self, legal: np.ndarray, *, learned: bool) -> None:
        super().__init__()
        self._learned = learned
        self.transitions = nn.Parameter(torch.zeros(legal.shape), requires_grad=learned)
        self._barrier = np.where(legal, 0.0, -np.inf)

    def transition_scores(self) -> np.ndarray:
        scores: np.ndarray = self.transitions.detach().numpy() + self._barrier
        return scores

    def loss(self, emissions: Tensor, possible: np.ndarray, gold: np.ndarray) -> Tensor:
        """Minus the log-probability of all paths through `gold`, summed over the batch.

        emissions, and the masks `possible` and `gold`: (batch, time, tags). Where the
        annotation is unknown, `gold` allows every tag, which marginalises that token out.
        """
        scores = emissions.detach().numpy()
        transitions = self.transition_scores() if self._learned else np.zeros_like(self._barrier)
        free, clamped = (
            Lattice(np.where(mask, scores, -np.inf), transitions) for mask in (possible, gold)
        )
        # The gradient is a difference of expectations, so autograd need not trace the loops.
        d_emissions = free.marginals() - clamped.marginals()
        d_transitions = free.expected_transitions() - clamped.expected_transitions()
        linear = (emissions * emissions.new_tensor(d_emissions)).sum()
        linear += (self.transitions * emissions.new_tensor(d_transitions)).sum()
        return linear - linear.detach() + float((free.log_partition - clamped.log_partition).sum())
