"""The translator's model: Docs in, n-best translations out."""

import math
import random
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Literal

import numpy as np
import torch
from spacy.tokens import Doc
from spacy.util import registry
from thinc.api import Model

from ..bridge.device import on_device
from ..bridge.layer import torch_layer
from ..bridge.shim import Facts
from ..extensions import get_source_vectors
from ..networks.attention import Scoring
from ..networks.recurrent import Cell
from ..networks.translator import TranslatorNetwork
from ..text.lexicon import learn_lexicon
from ..text.placeholders import SLOT_COUNT, Encoded, assign_slots
from ..text.sources import Settings, SourceReader, require_short
from ..text.training_pairs import encode_pair
from ..text.units import END, UnitKind, learn_units, load_units
from .assembly import Outcome, Translation, copy_of, describe, join
from .captioner import Captioner, learn_captions
from .migrations import translator_from_format_1
from .padding import pad
from .search import SPARE_UNITS, Source
from .writer import Pair, Writer, learn_outputs

_MIN_PART_CHARS = 100


@registry.architectures("spacy_nnlect.Translator.v1")
def build_translator(
    *,
    source: Literal["text", "vectors"] = "text",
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
    learn, module = (_learn, Translator) if source == "text" else (learn_captions, Captioner)
    return torch_layer(
        "nnlect_translator",
        learn=partial(learn, kind=units, max_units=max_units),
        build=partial(module, network=network, label_smoothing=label_smoothing),
        migrate=translator_from_format_1,
    )


def _learn(
    docs: Sequence[Doc], *, targets: list[str], protect: bool | None, kind: UnitKind, max_units: int
) -> Facts:
    if any(get_source_vectors(doc) is not None for doc in docs):
        raise ValueError(
            "The data has source vectors, but the translator is set to read text. "
            "Add --components.nnlect_translator.model.source vectors."
        )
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
        "outputs": learn_outputs(units, encoded),
        "placeholders": bool(protect) or kind != "char",
        "lexicon": learn_lexicon(sources, targets),
        "max_growth": max(2.0, float(np.quantile(growth, 0.999, method="higher"))),
        "max_part_chars": max(_MIN_PART_CHARS, *map(len, sources)),
    }


class Translator(Writer):
    def __init__(
        self, facts: Facts, *, network: Callable[..., TranslatorNetwork], label_smoothing: float
    ) -> None:
        slots = SLOT_COUNT * facts["placeholders"]
        super().__init__(
            facts, network, encoder="encode", slots=slots, label_smoothing=label_smoothing
        )
        self.sources, self._max_growth = SourceReader(facts), facts["max_growth"]
        self.protects_by_default = self.has_placeholders and not self.sources.by_character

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
        searched = [
            Source(source.units, source.spans)
            for source, copied in zip(sources, is_copied, strict=True)
            if not copied
        ]
        remaining, outcomes = iter(self._beams(searched, settings)), []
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

    def _pairs(
        self, sources: Sequence[str | Doc], targets: Sequence[str], settings: Settings
    ) -> list[Pair]:
        varies = self.training and self.has_placeholders
        generator = random.Random(torch.randint(2**62, ()).item()) if varies else None
        pairs: list[Pair] = []
        for source, target in zip(sources, targets, strict=True):
            text = source if isinstance(source, str) else source.text
            pair = require_short(text.strip()), require_short(target.strip())
            spans = self.sources.protected(pair[0], settings)
            read, written = encode_pair(
                self._speller, pair, spans, lexicon=self.sources.lexicon, generator=generator
            )
            pairs.append((read, self._writable(written)))
        return pairs

    def _encoder_inputs(self, sources: Sequence[list[int]]) -> Sequence[np.ndarray]:
        return [pad([[*source, END] for source in sources])]

    def _examples(self) -> Sequence[list[int]]:
        return [[1, 2], [1]]

    def _usual_limit(self, source_length: int) -> int:
        return math.ceil(source_length * self._max_growth)
