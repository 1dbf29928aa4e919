"""The language model at prediction time: scoring units, and going on from a context."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ..bridge.fast_path import FastPath
from ..networks.cache import Cache, Recollection
from ..networks.language_model import LanguageModelNetwork
from ..text.batching import group_by_length
from ..text.units import END
from .padding import pad

_PADDED_UNITS = 2048
# The cache compares each position of a block with all before it, so blocks are short.
_BLOCK_UNITS = 256
# Each row of a batch gets a copy of a shared context's cache.
_CACHED_UNITS_PER_UNIT = 16


class Context(NamedTuple):
    """What is known after some units. Every tensor's first axis is the batch."""

    state: list[np.ndarray]
    output: Tensor  # (batch, 1, width): predicts the next unit
    keys: Tensor  # (batch, cached, width): the outputs that predicted the latest units
    units: Tensor  # (batch, cached)


class _Block(NamedTuple):
    places: np.ndarray  # of its units, among those of all streams end to end
    log_probs: Tensor
    recollection: Recollection | None


class Reader:
    """Holds nothing of the texts that it reads, so threads can share it."""

    def __init__(self, network: LanguageModelNetwork, cache: Cache, run: FastPath) -> None:
        self._network, self._cache, self._run = network, cache, run
        self.reset()

    def reset(self) -> None:
        self._start: Context | None = None

    def start(self) -> Context:
        """Every text begins as if after an end mark, so that step is taken only once."""
        if self._start is None:
            inputs = self._network.embed(torch.tensor([[END]]))
            output, *state = self._network(inputs, *self._network.start_state(inputs))
            no_units = torch.zeros(1, 0, dtype=torch.int64)
            self._start = Context(
                [part.numpy(force=True) for part in state], output, output[:, :0], no_units
            )
        return self._start

    def after(self, context: Context, units: Sequence[int]) -> Context:
        for start in range(0, len(units), _BLOCK_UNITS):
            block = torch.tensor([units[start : start + _BLOCK_UNITS]])
            context = self._trim(self._read(context, block, goes_on=True, remembers=True)[1])
        return context

    def next_log_probs(self, context: Context, *, cache: bool) -> np.ndarray:
        """(units,) for a context of one row."""
        log_probs = self._network.distribution(context.output[0, 0])
        if cache and self._cache.is_fitted:
            key = functional.normalize(context.output[0, 0], dim=0)
            votes = self._cache.poll(
                key, context.keys[0], context.units[0], inventory=len(log_probs)
            )
            log_probs = self._cache(log_probs, votes)
        return log_probs.numpy(force=True)

    def score(self, streams: Sequence[list[int]], context: Context, *, cache: bool) -> np.ndarray:
        """Log-probabilities of all the streams' units end to end, each stream after `context`."""
        sharpness = self._cache.sharpness.item() if cache and self._cache.is_fitted else None
        scores = np.empty(sum(map(len, streams)))
        for places, log_probs, recollection in self._blocks(streams, context, sharpness):
            mixed = self._cache(log_probs, recollection) if recollection else log_probs
            scores[places] = mixed.numpy(force=True)
        return scores

    def fit_cache(self, streams: Sequence[list[int]]) -> None:
        def observe(sharpness: float) -> tuple[Tensor, Recollection]:
            with torch.inference_mode():
                _, log_probs, recalled = zip(
                    *self._blocks(streams, self.start(), sharpness), strict=True
                )
            fields = map(torch.cat, zip(*recalled, strict=True))
            return torch.cat(log_probs), Recollection(*fields)

        self._cache.fit(observe)

    def _blocks(
        self, streams: Sequence[list[int]], shared: Context, sharpness: float | None
    ) -> Iterator[_Block]:
        starts = np.cumsum([0, *map(len, streams)])
        extra = shared.units.shape[1] // _CACHED_UNITS_PER_UNIT
        # Long streams are read a block at a time, so several of them fit side by side.
        sizes = [min(len(units), _BLOCK_UNITS) + extra if units else 0 for units in streams]
        order = sorted(range(len(streams)), key=lambda index: len(streams[index]), reverse=True)
        for group in group_by_length([sizes[index] for index in order], padded_size=_PADDED_UNITS):
            rows = [order[place] for place in group]
            context = _take(shared, np.zeros(len(rows), dtype=np.int64))
            longest = len(streams[rows[0]])
            for start in range(0, longest, _BLOCK_UNITS):
                if len(streams[rows[-1]]) <= start:
                    rows = [row for row in rows if len(streams[row]) > start]
                    context = _take(context, np.arange(len(rows)))
                padded = pad([streams[row][start : start + _BLOCK_UNITS] for row in rows])
                units, real = torch.as_tensor(padded.clip(min=0)), (padded >= 0).nonzero()
                goes_on, remembers = start + _BLOCK_UNITS < longest, sharpness is not None
                outputs, context = self._read(context, units, goes_on=goes_on, remembers=remembers)
                flat = torch.as_tensor(real[0] * padded.shape[1] + real[1])
                hidden = outputs.flatten(0, 1).index_select(0, flat)
                log_probs = self._network.log_probs(hidden, torch.as_tensor(padded[real]))
                recollection = None
                if sharpness is not None:
                    recalled = self._cache.recall(
                        context.keys, context.units, last=padded.shape[1], sharpness=sharpness
                    )
                    recollection = Recollection(*(field.take(flat) for field in recalled))
                    context = self._trim(context)
                yield _Block(starts[rows][real[0]] + start + real[1], log_probs, recollection)

    def _read(
        self, context: Context, units: Tensor, *, goes_on: bool, remembers: bool
    ) -> tuple[Tensor, Context]:
        """The outputs that predict these units, and the context after them."""
        state, outputs, keys, cached = context
        inputs = units if goes_on else units[:, :-1]
        if inputs.shape[1]:
            hidden, *state = self._run(self._network.embed(inputs), *state)
            outputs = torch.cat([outputs, torch.as_tensor(hidden)], dim=1)
        predictors = outputs[:, : units.shape[1]]
        if remembers:
            keys = torch.cat([keys, functional.normalize(predictors, dim=2)], dim=1)
            cached = torch.cat([cached, units], dim=1)
        return predictors, Context(state, outputs[:, -1:], keys, cached)

    def _trim(self, context: Context) -> Context:
        first = max(context.units.shape[1] - self._cache.size, 0)
        return context._replace(keys=context.keys[:, first:], units=context.units[:, first:])


def _take(context: Context, rows: np.ndarray) -> Context:
    state, *tensors = context
    chosen = torch.as_tensor(rows)
    return Context(
        [part[rows] for part in state], *(own.index_select(0, chosen) for own in tensors)
    )
