"""A linear-chain conditional random field (Lafferty et al. 2001).

Texts lie end to end: text i is the tokens from `edges[i]` to `edges[i + 1]`. Its paths leave
from tag 0 and return to it, so that tag's transitions serve as start and end scores.
"""

import numpy as np
import torch
from torch import Tensor, nn

from ..kernels import kernel

# Keeps the product of two potentials above zero in float64, however sure the network is.
_LOWEST_SCORE = -200.0


class Lattice:
    """The forward-backward algorithm, on probabilities that are rescaled at each token.

    scores: (tokens, tags); transitions: (tags, tags); -inf forbids in both.
    """

    def __init__(self, scores: np.ndarray, edges: np.ndarray, transitions: np.ndarray) -> None:
        self._edges = edges
        self._moves = np.exp(transitions, dtype=np.float64)
        self._potentials, self._forward, self._backward, self.log_partition = _forward_backward(
            scores.astype(np.float64, copy=False), edges, self._moves
        )

    def marginals(self) -> np.ndarray:
        """(tokens, tags): the probability of each tag at each token."""
        marginals: np.ndarray = self._forward * self._backward
        return marginals

    def expected_transitions(self) -> np.ndarray:
        """(tags, tags): how often each transition is taken, summed over the texts."""
        has_tokens = self._edges[1:] > self._edges[:-1]
        before = np.roll(self._forward, 1, axis=0)
        before[self._edges[:-1][has_tokens]] = np.arange(len(self._moves)) == 0
        counts: np.ndarray = before.T @ (self._potentials * self._backward) * self._moves
        counts[:, 0] += self.marginals()[self._edges[1:][has_tokens] - 1].sum(axis=0)
        return counts

    def probabilities(self, path: np.ndarray, firsts: np.ndarray, lasts: np.ndarray) -> np.ndarray:
        """For each stretch of tokens, the marginal probability that it has the tags of `path`."""
        tables = (self._potentials, self._forward, self._backward, self._moves)
        return _stretch_probabilities(*tables, path, firsts, lasts)


@kernel
def _forward_backward(  # noqa: C901  (a compiled function can't call this package's helpers)
    scores: np.ndarray, edges: np.ndarray, moves: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
    tags = scores.shape[1]
    potentials, forward = np.zeros(scores.shape), np.zeros(scores.shape)
    backward, reverse_moves = np.zeros(scores.shape), moves.T.copy()
    log_partition = 0.0
    for text in range(len(edges) - 1):
        start, end = edges[text], edges[text + 1]
        if start == end:
            continue
        for token in range(start, end):
            for before in range(tags if token > start else 1):
                reached = forward[token - 1, before] if token > start else 1.0
                for tag in range(tags):
                    forward[token, tag] += reached * moves[before, tag]
            peak, total = scores[token].max(), 0.0
            for tag in range(tags):
                if scores[token, tag] > -np.inf:
                    potentials[token, tag] = np.exp(max(scores[token, tag] - peak, _LOWEST_SCORE))
                forward[token, tag] *= potentials[token, tag]
                # The last token's total takes in the return to tag 0.
                total += forward[token, tag] * (moves[tag, 0] if token == end - 1 else 1.0)
            for tag in range(tags):
                forward[token, tag] /= total
                potentials[token, tag] /= total
            log_partition += np.log(total) + peak
        for tag in range(tags):
            backward[end - 1, tag] = moves[tag, 0]
        for token in range(end - 1, start, -1):
            for tag in range(tags):
                ahead = potentials[token, tag] * backward[token, tag]
                for before in range(tags):
                    backward[token - 1, before] += reverse_moves[tag, before] * ahead
    return potentials, forward, backward, log_partition


@kernel
def _stretch_probabilities(
    potentials: np.ndarray,
    forward: np.ndarray,
    backward: np.ndarray,
    moves: np.ndarray,
    path: np.ndarray,
    firsts: np.ndarray,
    lasts: np.ndarray,
) -> np.ndarray:
    probabilities = np.empty(len(firsts))
    for index in range(len(firsts)):
        first, last = firsts[index], lasts[index]
        value = forward[first, path[first]]
        for token in range(first + 1, last + 1):
            value *= moves[path[token - 1], path[token]] * potentials[token, path[token]]
        probabilities[index] = min(1.0, value * backward[last, path[last]])
    return probabilities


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
        scores: np.ndarray = self.transitions.numpy(force=True) + self._barrier
        return scores

    def loss(self, emissions: Tensor, edges: np.ndarray, gold: np.ndarray) -> Tensor:
        """Minus the log-probability of all paths through `gold`, summed over the texts.

        emissions, and the mask `gold`: (tokens, tags). Where the annotation is unknown, `gold`
        allows every tag, which marginalises that token out.
        """
        scores, transitions = emissions.numpy(force=True), self._trained_transitions()
        clamped = Lattice(np.where(gold, scores, -np.inf), edges, transitions)
        linear, log_partition = self._against(emissions, edges, clamped)
        return linear - linear.detach() + (log_partition - clamped.log_partition)

    def soft_loss(self, emissions: Tensor, edges: np.ndarray, teacher: np.ndarray) -> Tensor:
        """The cross-entropy from a teacher's distribution over the legal paths to this one.

        teacher: (tokens, tags) log-probabilities.
        """
        target = Lattice(teacher, edges, self._barrier)
        linear, log_partition = self._against(emissions, edges, target)
        expected = (target.marginals() * emissions.numpy(force=True)).sum()
        expected += (target.expected_transitions() * self.transitions.numpy(force=True)).sum()
        return linear - linear.detach() + float(log_partition - expected)

    def _trained_transitions(self) -> np.ndarray:
        return self.transition_scores() if self._learned else np.zeros_like(self._barrier)

    def _against(
        self, emissions: Tensor, edges: np.ndarray, target: Lattice
    ) -> tuple[Tensor, float]:
        """A term with the gradient of the loss toward `target`, and the log of all paths' sum."""
        free = Lattice(emissions.numpy(force=True), edges, self._trained_transitions())
        # The gradient is a difference of expectations, so autograd need not trace the loops.
        d_emissions = free.marginals() - target.marginals()
        d_transitions = free.expected_transitions() - target.expected_transitions()
        linear = (emissions * emissions.new_tensor(d_emissions)).sum()
        linear += (self.transitions * emissions.new_tensor(d_transitions)).sum()
        return linear, free.log_partition
