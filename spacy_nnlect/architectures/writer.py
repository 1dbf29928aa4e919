"""The target side of the translator, whether its source is text or vectors."""

from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any

import numpy as np
import torch
from spacy.tokens import Doc
from torch import Tensor
from torch.nn import functional

from ..bridge.device import on_device, quickest_floats
from ..bridge.shim import BridgedModule, Facts
from ..bridge.threads import one_torch_thread
from ..networks.translator import TranslatorNetwork
from ..text.batching import group_by_length
from ..text.placeholders import Speller
from ..text.sources import Settings
from ..text.units import BYTES, END, Units, load_units
from .padding import pad
from .search import Candidate, Search, Source

_PADDED_UNITS = 2048

# A source's units or vectors, and the target's units.
Pair = tuple[Any, list[int]]


def learn_outputs(units: Units, targets: list[list[int]]) -> list[int]:
    """The source's own units would be half of the output layer's work. Bytes spell the rest."""
    return sorted({END, *BYTES, *units.cut(" "), *chain.from_iterable(targets)})


class Writer(BridgedModule):
    """A subclass says how its sources reach the network."""

    protects_by_default = False

    def __init__(
        self,
        facts: Facts,
        network: Callable[..., TranslatorNetwork],
        *,
        encoder: str,
        slots: int,
        label_smoothing: float,
    ) -> None:
        """encoder: the name of the network's method that takes `_encoder_inputs`."""
        super().__init__()
        self.has_placeholders = bool(slots)
        self._label_smoothing, self._speller = label_smoothing, Speller(load_units(facts["units"]))
        first = self._speller.first_placeholder
        outputs = [*facts["outputs"], *range(first, first + slots)]
        self._logit_of_unit = {unit: place for place, unit in enumerate(outputs)}
        self.network = network(units=first + slots, outputs=outputs)
        self._encoder = encoder
        encode = self.fast_path(self.network, encoder, lambda: self._tensors(self._examples()))
        self._search = Search(
            lambda sources: encode(*self._encoder_inputs(sources)),
            self.fast_path(self.network, "step", self._step_example),
            [part.numpy(force=True) for part in self.network.start_state(1)],
            np.array(outputs),
            slots,
            self.network.attends,
            self._usual_limit,
        )

    @on_device
    def warm_up(self) -> None:
        super().warm_up()
        self._search([Source(self._examples()[0], {})], 1, prune=True)

    def loss(self, docs: Sequence[Doc], *, golds: Sequence[str], settings: Settings) -> Tensor:
        """Mean cross-entropy a target unit."""
        pairs = self._pairs(docs, golds, settings)
        with torch.autocast("cpu", enabled=quickest_floats(self.device) == torch.bfloat16):
            logits, following = self._force(pairs)
        return functional.cross_entropy(
            logits.float(), following, label_smoothing=self._label_smoothing
        )

    @on_device
    @one_torch_thread()
    @torch.inference_mode()
    def score_pairs(
        self, sources: Sequence[str | Doc], targets: Sequence[str], settings: Settings
    ) -> list[float]:
        pairs = self._pairs(sources, targets, settings)
        scores = [0.0] * len(pairs)
        sizes = [len(source) + len(target) + 1 for source, target in pairs]
        for group in group_by_length(sizes, padded_size=_PADDED_UNITS):
            own = [pairs[index] for index in group]
            losses = functional.cross_entropy(*self._force(own), reduction="none")
            by_pair = losses.split([len(target) + 1 for _, target in own])
            for index, pair_losses in zip(group, by_pair, strict=True):
                scores[index] = -pair_losses.mean().item()
        return scores

    def _pairs(
        self, sources: Sequence[str | Doc], targets: Sequence[str], settings: Settings
    ) -> list[Pair]:
        raise NotImplementedError

    def _encoder_inputs(self, sources: Sequence[Any]) -> Sequence[Any]:
        """Padded arrays, from each source's units or vectors."""
        raise NotImplementedError

    def _examples(self) -> Sequence[Any]:
        """Two sources of different lengths, to trace the network with."""
        raise NotImplementedError

    def _usual_limit(self, source_length: int) -> int:
        """How many units a target may be expected to need."""
        raise NotImplementedError

    def _beams(self, sources: Sequence[Source], settings: Settings) -> list[list[Candidate]]:
        beams = self._search(sources, settings.beam_size, prune=True)
        if settings.n_best > 1:
            # Pruning leaves few alternatives. They come from a search of their own, so that the
            # best translation doesn't depend on how many are asked for.
            wide = self._search(sources, settings.beam_size, prune=False)
            for beam, others in zip(beams, wide, strict=True):
                beam += [own for own in others if own.score < beam[0].score - 1e-6]
        return beams

    def _writable(self, units: list[int]) -> list[int]:
        """A unit that no training target had is spelled in bytes."""
        if self._logit_of_unit.keys() >= set(units):
            return units
        spelled = (
            [own] if own in self._logit_of_unit else self._speller.units.as_bytes(own)
            for own in units
        )
        return list(chain.from_iterable(spelled))

    def _force(self, pairs: list[Pair]) -> tuple[Tensor, Tensor]:
        """Teacher forcing: the logits at every target unit, and the right one's place in them."""
        sources, targets = zip(*pairs, strict=True)
        previous = torch.as_tensor(pad([[END, *target] for target in targets]))
        following = [self._logit_of_unit[unit] for target in targets for unit in (*target, END)]
        return self.network(self._encode(sources), previous), torch.tensor(following)

    def _encode(self, sources: Sequence[Any]) -> Any:
        return getattr(self.network, self._encoder)(*self._tensors(sources))

    def _tensors(self, sources: Sequence[Any]) -> list[Tensor]:
        return list(map(torch.as_tensor, self._encoder_inputs(sources)))

    def _step_example(self) -> list[Tensor]:
        rows = torch.tensor([0, 1, 1])
        carried = (*self._encode(self._examples()), *self.network.start_state(len(rows)))
        return [rows.clone(), rows, *(part.detach().clone() for part in carried)]
