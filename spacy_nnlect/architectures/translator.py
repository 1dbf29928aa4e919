"""The translator's model: Docs in, n-best translations out."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
import torch
from spacy.tokens import Doc
from spacy.util import registry
from thinc.api import Model
from torch import Tensor
from torch.nn import functional

from ..bridge.layer import torch_layer
from ..bridge.shim import BridgedModule, Facts
from ..decoding.beam import Hypothesis, beam_search
from ..networks.attention import Memory
from ..networks.recurrent import Cell
from ..networks.translator import DecoderState, TranslatorNetwork
from ..text.segmentation import MAX_ITEM_CHARS, Extent, bounded_parts, group_by_length, sentences
from ..text.units import END, UnitKind, learn_units, load_units
from .padding import pad

_MIN_PART_CHARS = 100
_SPARE_UNITS = 10
_PADDED_UNITS = 8192


class Translation(NamedTuple):
    candidates: list[tuple[str, float]]  # text and score, best first
    truncated: bool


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
    heads: int = 4,
    label_smoothing: float = 0.1,
) -> Model[list[Doc], Any]:
    if width % math.lcm(2, heads):
        raise ValueError(f"The width, {width}, must be even and a multiple of heads, {heads}.")
    network = partial(
        TranslatorNetwork,
        cell=cell,
        width=width,
        encoder_depth=encoder_depth,
        decoder_depth=decoder_depth,
        heads=heads,
    )
    max_units = max_words if units == "word" else max_subwords
    return torch_layer(
        "nnlect_translator",
        learn=partial(_learn, kind=units, max_units=max_units),
        build=partial(Translator, network=network, label_smoothing=label_smoothing),
    )


def _learn(docs: Sequence[Doc], *, targets: list[str], kind: UnitKind, max_units: int) -> Facts:
    sources = [doc.text.strip() for doc in docs]
    for text in (*sources, *targets):
        _require_short(text)
    saved = learn_units(kind, sources + targets, max_units=max_units)
    units = load_units(saved)
    growth = [
        (len(units.encode(target)) - _SPARE_UNITS / 2) / len(units.encode(source))
        for source, target in zip(sources, targets, strict=True)
    ]
    return {
        "units": saved,
        "max_growth": max(2.0, float(np.quantile(growth, 0.999, method="higher"))),
        "max_part_chars": max(_MIN_PART_CHARS, *map(len, sources)),
    }


class Translator(BridgedModule):
    def __init__(
        self, facts: Facts, *, network: Callable[..., TranslatorNetwork], label_smoothing: float
    ) -> None:
        super().__init__()
        self._facts = facts
        self._label_smoothing = label_smoothing
        self.units = load_units(facts["units"])
        self.network = network(units=len(self.units))

    def loss(self, docs: Sequence[Doc], *, golds: Sequence[str]) -> Tensor:
        """Mean cross-entropy a target unit."""
        sources = [self.units.encode(_require_short(doc.text.strip())) for doc in docs]
        targets = [self.units.encode(_require_short(target)) for target in golds]
        previous = torch.from_numpy(pad([[END, *target] for target in targets]))
        following = torch.tensor([unit for target in targets for unit in (*target, END)])
        logits = self.network(self._encode(sources), previous)
        return functional.cross_entropy(logits, following, label_smoothing=self._label_smoothing)

    def predict(self, docs: Sequence[Doc], *, beam_size: int = 1) -> list[Translation]:
        texts = [doc.text for doc in docs]
        extents = [self._cut(doc, text) for doc, text in zip(docs, texts, strict=True)]
        parts = [text[a:b] for text, own in zip(texts, extents, strict=True) for a, b in own]
        found = self._search(list(dict.fromkeys(parts)), beam_size)
        return [
            self._join(text, own, [found[text[a:b]] for a, b in own])
            for text, own in zip(texts, extents, strict=True)
        ]

    def _cut(self, doc: Doc, text: str) -> list[Extent]:
        if self._facts["units"]["kind"] == "char":
            item = _require_short(text.strip())
            return [(text.index(item), text.index(item) + len(item))] if item else []
        return [
            part
            for sentence in sentences(doc, text)
            for part in bounded_parts(text, sentence, max_chars=self._facts["max_part_chars"])
        ]

    def _encode(self, sources: list[list[int]]) -> Memory:
        ids = pad([[*source, END] for source in sources])
        return self.network.encode(torch.from_numpy(ids))

    def _search(self, texts: list[str], beam_size: int) -> dict[str, list[Hypothesis]]:
        sources = [self.units.encode(text) for text in texts]
        # Each hypothesis holds a score for every unit, which outweighs a short source.
        sizes = [(len(source) + _SPARE_UNITS) * beam_size for source in sources]
        found: dict[str, list[Hypothesis]] = {}
        for group in group_by_length(sizes, padded_size=_PADDED_UNITS):
            limits = [
                math.ceil(len(sources[index]) * self._facts["max_growth"]) + _SPARE_UNITS
                for index in group
            ]
            state = DecoderState(self._encode([sources[index] for index in group]))
            beams = beam_search(
                self.network.step, state, max_lengths=limits, beam_size=beam_size, end=END
            )
            found.update(zip((texts[index] for index in group), beams, strict=True))
        return found

    def _join(self, text: str, extents: list[Extent], beams: list[list[Hypothesis]]) -> Translation:
        """Candidate k takes each part's k-th hypothesis, and keeps the whitespace between."""
        if not beams:
            return Translation([(text, 0.0)], truncated=False)
        edges = [0, *(edge for extent in extents for edge in extent), len(text)]
        gaps = [text[a:b] for a, b in zip(edges[::2], edges[1::2], strict=True)]
        candidates: dict[str, float] = {}
        for rank in range(max(map(len, beams))):
            chosen = [beam[min(rank, len(beam) - 1)] for beam in beams]
            pieces = [self.units.decode(hypothesis.units) for hypothesis in chosen]
            joined = "".join(gap + piece for gap, piece in zip(gaps, [*pieces, ""], strict=True))
            candidates.setdefault(joined, fmean(hypothesis.score for hypothesis in chosen))
        return Translation(list(candidates.items()), any(beam[0].truncated for beam in beams))


def _require_short(text: str) -> str:
    if len(text) > MAX_ITEM_CHARS:
        raise ValueError(
            f"The translator takes at most {MAX_ITEM_CHARS:,} characters as one item, but "
            f"{text[:40]!r}... has {len(text):,}. Split it into sentences."
        )
    return text
