"""The translator's model: Docs in, n-best translations out."""

import math
import random
from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import torch
from spacy.tokens import Doc
from spacy.util import registry
from thinc.api import Model
from torch import Tensor
from torch.nn import functional

from ..bridge.device import on_device
from ..bridge.layer import torch_layer
from ..bridge.shim import BridgedModule, Facts
from ..bridge.threads import one_torch_thread
from ..networks.attention import Scoring
from ..networks.recurrent import Cell
from ..networks.translator import TranslatorNetwork
from ..text.lexicon import learn_lexicon
from ..text.placeholders import SLOT_COUNT, Encoded, Speller, assign_slots
from ..text.segmentation import group_by_length
from ..text.sources import Settings, SourceReader, require_short
from ..text.training_pairs import encode_pair
from ..text.units import BYTES, END, UnitKind, learn_units, load_units
from .assembly import Outcome, Translation, copy_of, describe, join
from .migrations import translator_from_format_1
from .padding import pad
from .search import SPARE_UNITS, Search

_MIN_PART_CHARS = 100
_PADDED_UNITS = 2048


@registry.architectures("spacy_nnlect.Translator.v1")
def build_translator(
    *,
    units: UnitKind = "subword",
    max_subwords: int = 4000,
    max_words: int = 20_000,
    cell: Cell = "lstm",
    width: int = 192,
    encoder_depth: int = 1,
    decoder_depth: int = 2,
    attention: Scoring = "dot",
    heads: int = 4,
    label_smoothing: float = 0.1,
) -> Model[list[Doc], Any]:
    if width % math.lcm(2, heads):
        raise ValueError(f"The width, {width}, must be even and a multiple of heads, {heads}.")
    if decoder_depth < 1:
        raise ValueError(f"The decoder needs a depth of at least 1, not {decoder_depth}.")
    network = partial(
        TranslatorNetwork,
        cell=cell,
        width=width,
        encoder_depth=encoder_depth,
        decoder_depth=decoder_depth,
        attention=attention,
        heads=heads,
    )
    max_units = max_words if units == "word" else max_subwords
    return torch_layer(
        "nnlect_translator",
        learn=partial(_learn, kind=units, max_units=max_units),
        build=partial(Translator, network=network, label_smoothing=label_smoothing),
        migrate=translator_from_format_1,
    )


def _learn(
    docs: Sequence[Doc], *, targets: list[str], protect: bool | None, kind: UnitKind, max_units: int
) -> Facts:
    sources = [doc.text.strip() for doc in docs]
    for text in (*sources, *targets):
        require_short(text)
    saved = learn_units(kind, sources + targets, max_units=max_units)
    units = load_units(saved)
    encoded = list(map(units.encode, targets))
    growth = [
        (len(target) - SPARE_UNITS / 2) / len(units.encode(source))
        for source, target in zip(sources, encoded, strict=True)
    ]
    return {
        "units": saved,
        # The source's own units would be half of the output layer's work. Bytes spell the rest.
        "outputs": sorted({END, *BYTES, *units.cut(" "), *chain.from_iterable(encoded)}),
        "placeholders": bool(protect) or kind != "char",
        "lexicon": learn_lexicon(sources, targets),
        "max_growth": max(2.0, float(np.quantile(growth, 0.999, method="higher"))),
        "max_part_chars": max(_MIN_PART_CHARS, *map(len, sources)),
    }


class Translator(BridgedModule):
    def __init__(
        self, facts: Facts, *, network: Callable[..., TranslatorNetwork], label_smoothing: float
    ) -> None:
        super().__init__()
        self._label_smoothing = label_smoothing
        self.sources = SourceReader(facts)
        self._speller = Speller(load_units(facts["units"]))
        slots, first = SLOT_COUNT * self.sources.has_placeholders, self._speller.first_placeholder
        outputs = [*facts["outputs"], *range(first, first + slots)]
        self._logit_of_unit = {unit: place for place, unit in enumerate(outputs)}
        self.network = network(units=first + slots, outputs=outputs)
        self._search = Search(
            self.fast_path(self.network, "encode", lambda: [torch.tensor([[1, 2, 3], [1, 2, -1]])]),
            self.fast_path(self.network, "step", self._step_example),
            [part.numpy(force=True) for part in self.network.start_state(1)],
            np.array(outputs),
            slots,
            facts["max_growth"],
        )

    @on_device
    def warm_up(self) -> None:
        super().warm_up()
        self._search([self._speller.encode("a", [], [])], 1, prune=True)

    def loss(self, docs: Sequence[Doc], *, golds: Sequence[str], settings: Settings) -> Tensor:
        """Mean cross-entropy a target unit."""
        generator = (
            random.Random(torch.randint(2**62, ()).item())
            if self.sources.has_placeholders
            else None
        )
        pairs = [
            self._encode_pair(doc.text, target, settings, generator)
            for doc, target in zip(docs, golds, strict=True)
        ]
        return functional.cross_entropy(*self._force(pairs), label_smoothing=self._label_smoothing)

    @on_device
    @one_torch_thread()
    @torch.inference_mode()
    def score_pairs(self, texts: Sequence[tuple[str, str]], settings: Settings) -> list[float]:
        pairs = [self._encode_pair(source, target, settings, None) for source, target in texts]
        scores = [0.0] * len(pairs)
        sizes = [len(source) + len(target) + 1 for source, target in pairs]
        for group in group_by_length(sizes, padded_size=_PADDED_UNITS):
            own = [pairs[index] for index in group]
            losses = functional.cross_entropy(*self._force(own), reduction="none")
            by_pair = losses.split([len(target) + 1 for _, target in own])
            for index, pair_losses in zip(group, by_pair, strict=True):
                scores[index] = -pair_losses.mean().item()
        return scores

    @on_device
    def predict(self, docs: Sequence[Doc], *, settings: Settings = Settings()) -> list[Translation]:  # noqa: B008
        texts = [doc.text for doc in docs]
        parts = [
            self.sources.cut(doc, text, settings) for doc, text in zip(docs, texts, strict=True)
        ]
        distinct = list(dict.fromkeys(part[1:] for own in parts for part in own))
        sources = [
            self._speller.encode(text, spans, assign_slots(spans)) for text, spans in distinct
        ]
        outcomes = dict(zip(distinct, self._translate(sources, settings), strict=True))
        return [
            join(text, own, [outcomes[part[1:]] for part in own])
            for text, own in zip(texts, parts, strict=True)
        ]

    def _translate(self, sources: list[Encoded], settings: Settings) -> list[Outcome]:
        is_copied = [self.sources.is_copied(source, settings) for source in sources]
        searched = [source for source, copied in zip(sources, is_copied, strict=True) if not copied]
        beams = self._search(searched, settings.beam_size, prune=True)
        if settings.n_best > 1:
            # Pruning leaves few alternatives. They come from a search of their own, so that the
            # best translation doesn't depend on how many are asked for.
            wide = self._search(searched, settings.beam_size, prune=False)
            for beam, others in zip(beams, wide, strict=True):
                beam += [own for own in others if own.score < beam[0].score - 1e-6]
        remaining, outcomes = iter(beams), []
        for source, copied in zip(sources, is_copied, strict=True):
            outcomes.append(
                describe(self._speller, source, copy_of(source) if copied else next(remaining))
            )
            if self.sources.is_unlike(source):
                outcomes[-1].flags.add("unlike_training_data")
            if self.sources.by_character:
                # Tasks on characters drop some by design: silent letters, or a date's weekday.
                outcomes[-1].flags.discard("unattended_source")
        return outcomes

    def _encode_pair(
        self, source: str, target: str, settings: Settings, generator: random.Random | None
    ) -> tuple[list[int], list[int]]:
        pair = require_short(source.strip()), require_short(target.strip())
        spans = self.sources.protected(pair[0], settings)
        read, written = encode_pair(
            self._speller, pair, spans, lexicon=self.sources.lexicon, generator=generator
        )
        if not self._logit_of_unit.keys() >= set(written):
            spelled = (
                [u] if u in self._logit_of_unit else self._speller.units.as_bytes(u)
                for u in written
            )
            written = list(chain.from_iterable(spelled))
        return read, written

    def _force(self, pairs: list[tuple[list[int], list[int]]]) -> tuple[Tensor, Tensor]:
        """Teacher forcing: the logits at every target unit, and the right one's place in them."""
        sources = torch.as_tensor(pad([[*source, END] for source, _ in pairs]))
        previous = torch.as_tensor(pad([[END, *target] for _, target in pairs]))
        following = [self._logit_of_unit[unit] for _, target in pairs for unit in (*target, END)]
        return self.network(self.network.encode(sources), previous), torch.tensor(following)

    def _step_example(self) -> list[Tensor]:
        rows = torch.tensor([0, 1, 1])
        memory = self.network.encode(torch.tensor([[1, 2], [1, -1]]))
        carried = (*memory, *self.network.start_state(len(rows)))
        return [rows.clone(), rows, *(part.detach().clone() for part in carried)]
