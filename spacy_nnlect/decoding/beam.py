"""Beam search over many sentences at once."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol, Self, TypeVar

import numpy as np
import torch
from torch import Tensor


class SearchState(Protocol):
    def select(self, sentences: Tensor, hypotheses: Tensor) -> Self:
        """Keep these sentences, and these rows of the flat list of all hypotheses."""


StateT = TypeVar("StateT", bound=SearchState)


class Hypothesis(NamedTuple):
    score: float  # mean log-probability a unit, the end mark included
    units: list[int]  # without the end mark
    truncated: bool  # whether it ran into the length limit


def beam_search(
    step: Callable[[Tensor, StateT], tuple[Tensor, StateT]],
    state: StateT,
    *,
    max_lengths: Sequence[int],
    beam_size: int,
    end: int,
) -> list[list[Hypothesis]]:
    """Up to `beam_size` non-empty hypotheses for each sentence, best first.

    `step` takes the last units (sentences, hypotheses), starting from `end`, and returns
    log-probabilities (sentences, hypotheses, units). No sentence's result depends on another.
    """
    finished: list[list[Hypothesis]] = [[] for _ in max_lengths]
    limits = np.array(max_lengths)
    best_finished = np.full(len(limits), -np.inf)
    finished_counts = np.zeros(len(limits), dtype=np.int64)
    active = np.arange(len(limits))
    totals = np.zeros((len(limits), 1))
    history = np.full((len(limits), 1, 1), end)
    while len(active):
        length = history.shape[2]
        log_probs, state = step(torch.from_numpy(history[:, :, -1]), state)
        at_limit = limits[active] < length
        if length == 1:
            log_probs[:, :, end] = -torch.inf
        if at_limit.any():
            _force_end(log_probs, torch.from_numpy(at_limit), end)
        totals, parents, units = _best_extensions(log_probs, totals, beam_size)
        rows = np.arange(len(active))[:, None]
        history = np.concatenate([history[rows, parents], units[:, :, None]], axis=2)

        for row, column in zip(*((units == end) & (totals > -np.inf)).nonzero(), strict=True):
            score, sentence = float(totals[row, column]) / length, active[row]
            sequence = history[row, column, 1:-1].tolist()
            finished[sentence].append(Hypothesis(score, sequence, bool(at_limit[row])))
            best_finished[sentence] = max(best_finished[sentence], score)
            finished_counts[sentence] += 1
        totals[units == end] = -np.inf

        best_alive = totals.max(axis=1) / length
        # Poor short hypotheses can fill the list, so it also takes that none alive is ahead.
        settled = (finished_counts[active] >= beam_size) & (best_alive <= best_finished[active])
        going = ((best_alive > -np.inf) & ~settled).nonzero()[0]
        survivors = (rows * log_probs.shape[1] + parents)[going].ravel()
        state = state.select(torch.from_numpy(going), torch.from_numpy(survivors))
        active, totals, history = active[going], totals[going], history[going]
    return [sorted(found, reverse=True)[:beam_size] for found in finished]


def _force_end(log_probs: Tensor, sentences: Tensor, end: int) -> None:
    ending = log_probs[sentences, :, end]
    log_probs[sentences] = -torch.inf
    log_probs[sentences, :, end] = ending


def _best_extensions(
    log_probs: Tensor, totals: np.ndarray, beam_size: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Totals, parent hypotheses and units of the best extensions, each (sentences, beam)."""
    width = min(beam_size, log_probs.shape[2])
    top = log_probs.topk(width, dim=2)
    candidates = (totals[:, :, None] + top.values.numpy()).reshape(len(totals), -1)
    chosen = np.argsort(-candidates, axis=1, kind="stable")[:, :beam_size]
    rows = np.arange(len(totals))[:, None]
    units = top.indices.numpy().reshape(len(totals), -1)
    return candidates[rows, chosen], chosen // width, units[rows, chosen]
