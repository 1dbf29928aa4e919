"""The translator's network as a decoder for beam search, held to the source's placeholders."""

import math
from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..bridge.fast_path import FastPath
from ..decoding.beam import beam_search
from ..text.batching import group_by_length
from ..text.units import END

SPARE_UNITS = 10
_PADDED_UNITS = 8192
# In nats, for ending while a placeholder is still owed.
_LOSS_PENALTY = 10.0


class Candidate(NamedTuple):
    score: float
    units: list[int]
    weights: np.ndarray  # (units, source units), without the end marks; empty with no attention
    truncated: bool


class Source(NamedTuple):
    items: Any  # units, or vectors (positions, width)
    placeholders: Collection[int]


class Search(NamedTuple):
    encode: Callable[[Sequence[Any]], list[np.ndarray]]  # from each source's items
    step: FastPath
    start_state: list[np.ndarray]  # of one row
    outputs: np.ndarray  # the unit of each logit. The placeholders come last.
    slots: int
    attends: bool
    usual_limit: Callable[[int], int]  # of a target's units, from the number of items

    def __call__(
        self, sources: Sequence[Source], beam_size: int, *, prune: bool
    ) -> list[list[Candidate]]:
        """With `prune`, only the best candidate for each source. Without, the whole beam."""
        # A wider beam is a wish for a more thorough search, so it gets a wider margin.
        margin = 0.5 * math.log(beam_size) if prune else math.inf
        # Each hypothesis holds a score for every unit, which outweighs a short source.
        sizes = [(len(source.items) + SPARE_UNITS) * beam_size for source in sources]
        found: list[list[Candidate]] = [[] for _ in sources]
        for group in group_by_length(sizes, padded_size=_PADDED_UNITS):
            own = [sources[index] for index in group]
            decoder = _Decoder(self, own)
            limits = [self.usual_limit(len(s.items)) + SPARE_UNITS for s in own]
            # Leaving a placeholder out costs only at the end, too late for a pruned search.
            beams = beam_search(
                decoder,
                max_lengths=limits,
                beam_size=beam_size,
                n_best=1 if prune else beam_size,
                end=END,
                margins=[math.inf if source.placeholders else margin for source in own],
            )
            for index, source, beam in zip(group, own, beams, strict=True):
                found[index] = [
                    Candidate(
                        score, self.outputs[units].tolist(), decoder.weights(rows, source), cut
                    )
                    for score, units, rows, cut in beam
                ]
        return found


class _Decoder:
    """Each placeholder of a source can come out once, and no other at all."""

    def __init__(self, search: Search, sources: list[Source]) -> None:
        self._search = search
        self._memory = search.encode([source.items for source in sources])
        self._state = [part.repeat(len(sources), axis=0) for part in search.start_state]
        self._first_slot = len(search.outputs) - search.slots
        self._weights: list[np.ndarray] = []
        self._owed = None
        if any(source.placeholders for source in sources):
            slots = search.outputs[self._first_slot :].tolist()
            self._owed = np.array([[unit in s.placeholders for unit in slots] for s in sources])

    def step(self, parents: np.ndarray, units: np.ndarray, sentences: np.ndarray) -> np.ndarray:
        state = [part.take(parents, axis=0) for part in self._state]
        log_probs, weights, *self._state = self._search.step(
            self._search.outputs.take(units), sentences, *self._memory, *state
        )
        self._weights.append(weights)
        if self._owed is None:
            log_probs[:, self._first_slot :] = -np.inf
        else:
            written = units[:, None] == np.arange(self._first_slot, log_probs.shape[1])
            self._owed = self._owed[parents] & ~written
            log_probs[:, self._first_slot :][~self._owed] = -np.inf
            log_probs[:, END] -= _LOSS_PENALTY * self._owed.sum(axis=1)
        return log_probs

    def weights(self, rows: list[int], source: Source) -> np.ndarray:
        steps = np.array([own[row] for own, row in zip(self._weights, rows, strict=False)])
        # With no attention, the memory is a summary, which says nothing of any unit.
        return steps[:, : len(source.items) if self._search.attends else 0]
