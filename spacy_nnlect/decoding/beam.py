"""Beam search over many sentences at once. Their live hypotheses are one flat list of rows."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from ..kernels import kernel


class Decoder(Protocol):
    def step(self, parents: np.ndarray, units: np.ndarray, sentences: np.ndarray) -> np.ndarray:
        """Each row extends row `parents[i]` of the step before by `units[i]`.

        Returns log-probabilities (rows, units). The first step has one row a sentence.
        """


class Hypothesis(NamedTuple):
    score: float  # mean log-probability a unit, the end mark included
    units: list[int]  # without the end mark
    rows: list[int]  # at each step, the row that gave the unit
    truncated: bool  # whether it ran into the length limit


def beam_search(
    decoder: Decoder,
    *,
    max_lengths: Sequence[int],
    beam_size: int,
    n_best: int,
    end: int,
    margins: Sequence[float],
) -> list[list[Hypothesis]]:
    """Up to `n_best` non-empty hypotheses for each sentence, best first.

    The first step's units are `end`. A hypothesis is dropped when its log-probability falls
    its sentence's margin below the best. No sentence's result depends on another.
    """
    limits, allowed = np.array(max_lengths), np.array(margins, dtype=np.float64)
    best_finished, finished_counts = np.full(len(limits), -np.inf), np.zeros_like(limits)
    sentences = parents = np.arange(len(limits))
    units, totals = np.full(len(limits), end), np.zeros(len(limits))
    trail: list[tuple[list[int], list[int]]] = []
    finished: list[list[tuple[float, int, int]]] = [[] for _ in max_lengths]
    while len(sentences):
        log_probs, length = decoder.step(parents, units, sentences), len(trail) + 1
        before = sentences
        parents, units, totals, ended = _advance(
            *(log_probs, totals, sentences, limits, best_finished, finished_counts),
            *(length, beam_size, n_best, end, allowed),
        )
        for row, total in ended.tolist():
            finished[before[int(row)]].append((total / length, length, int(row)))
        trail.append((parents.tolist(), units.tolist()))
        sentences = before[parents]
    return [
        [_trace(trail, *last, limit) for last in sorted(own, reverse=True)[:n_best]]
        for own, limit in zip(finished, max_lengths, strict=True)
    ]


def _trace(
    trail: list[tuple[list[int], list[int]]], score: float, length: int, row: int, limit: int
) -> Hypothesis:
    units, rows = [], []
    for parents, chosen in reversed(trail[: length - 1]):
        units.append(chosen[row])
        row = parents[row]
        rows.append(row)
    return Hypothesis(score, units[::-1], rows[::-1], length > limit)


@kernel
def _advance(
    log_probs: np.ndarray,
    totals: np.ndarray,
    sentences: np.ndarray,
    limits: np.ndarray,
    best_finished: np.ndarray,
    finished_counts: np.ndarray,
    length: int,
    beam_size: int,
    n_best: int,
    end: int,
    margins: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Parents, units and totals of the next rows, and the row and total of each that ended."""
    room = len(limits) * beam_size
    parents, units = np.empty(room, dtype=np.int64), np.empty(room, dtype=np.int64)
    new_totals, ended = np.empty(room), np.empty((room, 2))
    top, top_places = np.empty(beam_size), np.empty((beam_size, 2), dtype=np.int64)
    alive = endings = row = 0
    while row < len(sentences):
        sentence, kept = sentences[row], 0
        must_end, margin = length > limits[sentence], margins[sentence]
        floor = best_finished[sentence] * length - margin
        while row < len(sentences) and sentences[row] == sentence:
            own, total = log_probs[row], totals[row]
            for unit in range(end if must_end else 0, end + 1 if must_end else len(own)):
                value = total + own[unit]
                if value <= floor or (unit == end and length == 1):
                    continue
                place = min(kept, beam_size - 1)
                while place and top[place - 1] < value:
                    top[place] = top[place - 1]
                    top_places[place, 0] = top_places[place - 1, 0]
                    top_places[place, 1] = top_places[place - 1, 1]
                    place -= 1
                top[place], top_places[place, 0], top_places[place, 1] = value, row, unit
                kept = min(kept + 1, beam_size)
                floor = max(floor, top[0] - margin, top[-1] if kept == beam_size else floor)
            row += 1
        first = alive
        for place in range(kept):
            if place and top[place] < top[0] - margin:
                break
            if top_places[place, 1] == end:
                ended[endings, 0], ended[endings, 1] = top_places[place, 0], top[place]
                best_finished[sentence] = max(best_finished[sentence], top[place] / length)
                finished_counts[sentence] += 1
                endings += 1
            else:
                parents[alive], units[alive] = top_places[place, 0], top_places[place, 1]
                new_totals[alive] = top[place]
                alive += 1
        # Poor short hypotheses can fill the list, so it also takes that none alive is ahead.
        is_full = finished_counts[sentence] >= n_best and alive > first
        if is_full and new_totals[first] / length <= best_finished[sentence]:
            alive = first
    return parents[:alive], units[:alive], new_totals[:alive], ended[:endings]
