"""The translator's decoder over vectors that come with the Doc, such as a picture's patches."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from spacy.tokens import Doc

from ..bridge.device import on_device
from ..bridge.shim import Facts
from ..extensions import get_source_vectors
from ..networks.translator import TranslatorNetwork
from ..text.alignment import loops
from ..text.placeholders import Encoded
from ..text.sources import Settings, require_short
from ..text.units import UnitKind, learn_units, load_units
from .assembly import Attention, Translation
from .search import Candidate, Source
from .writer import Pair, Writer, learn_outputs

_NO_TEXT = Encoded("", [], [], {})
# Room for captions that later training makes longer, or spells in bytes.
_LEAST_LIMIT = 200
# Of the mean spread, so that a number that hardly varies in training is not blown up.
_LEAST_SPREAD = 0.1


def learn_captions(
    docs: Sequence[Doc], *, targets: list[str], protect: bool | None, kind: UnitKind, max_units: int
) -> Facts:
    if protect:
        raise ValueError("A translator from vectors has no source text to protect.")
    width = _vectors_of(docs[0], None).shape[1]
    sources = [_vectors_of(doc, width) for doc in docs]
    count = sum(map(len, sources))
    mean = sum(own.sum(axis=0, dtype=np.float64) for own in sources) / count
    spread = np.sqrt(sum(np.square(own - mean).sum(axis=0) for own in sources) / count)
    saved = learn_units(kind, list(map(require_short, targets)), max_units=max_units)
    units = load_units(saved)
    encoded = list(map(units.encode, targets))
    return {
        "units": saved,
        "outputs": learn_outputs(units, encoded),
        # Encoders' outputs differ in scale by orders of magnitude, and one recipe must suit all.
        "mean": np.asarray(mean, dtype=np.float32),
        "spread": np.maximum(spread, _LEAST_SPREAD * spread.mean() or 1).astype(np.float32),
        "longest_target": max(map(len, encoded)),
    }


class Captioner(Writer):
    def __init__(
        self, facts: Facts, *, network: Callable[..., TranslatorNetwork], label_smoothing: float
    ) -> None:
        network = partial(network, source_width=len(facts["mean"]))
        super().__init__(
            facts, network, encoder="encode_vectors", slots=0, label_smoothing=label_smoothing
        )
        self._mean, self._spread, self._width = facts["mean"], facts["spread"], len(facts["mean"])
        self._longest_target = facts["longest_target"]

    @on_device
    def predict(self, docs: Sequence[Doc], *, settings: Settings = Settings()) -> list[Translation]:  # noqa: B008
        sources = [Source(_vectors_of(doc, self._width), {}) for doc in docs]
        return list(map(self._describe, self._beams(sources, settings)))

    def _describe(self, beam: list[Candidate]) -> Translation:
        written = [self._speller.pieces(own.units, _NO_TEXT) for own in beam]
        candidates: dict[str, float] = {}
        for pieces, own in zip(written, beam, strict=True):
            candidates.setdefault("".join(pieces), own.score)
        _, _, weights, truncated = beam[0]
        found = {"truncated": truncated, "repetition": loops("", "".join(written[0]))}
        return Translation(
            list(candidates.items()),
            [flag for flag, holds in found.items() if holds],
            np.zeros((0, 3), dtype=np.int64),
            [Attention(list(map(str, range(weights.shape[1]))), written[0], weights)],
        )

    def _pairs(
        self, sources: Sequence[str | Doc], targets: Sequence[str], settings: Settings
    ) -> list[Pair]:
        return [
            (
                _vectors_of(source, self._width),
                self._writable(self._speller.units.encode(require_short(target.strip()))),
            )
            for source, target in zip(sources, targets, strict=True)
        ]

    def _encoder_inputs(self, sources: Sequence[np.ndarray]) -> Sequence[np.ndarray]:
        lengths = np.array(list(map(len, sources)), dtype=np.int64)
        padded = np.zeros((len(sources), lengths.max(), self._width), dtype=np.float32)
        for row, source in zip(padded, sources, strict=True):
            row[: len(source)] = (source - self._mean) / self._spread
        return padded, lengths

    def _examples(self) -> Sequence[np.ndarray]:
        return [np.ones((length, self._width), dtype=np.float32) for length in (3, 2)]

    def _usual_limit(self, source_length: int) -> int:
        return max(2 * int(self._longest_target), _LEAST_LIMIT)


def _vectors_of(source: str | Doc, width: int | None) -> np.ndarray:
    vectors = get_source_vectors(source) if isinstance(source, Doc) else None
    if vectors is None:
        raise ValueError(
            "This translator reads vectors, but got a plain text. Each of its Docs needs "
            "spacy_nnlect.set_source_vectors(doc, vectors), so it can't run in `predict`."
        )
    if width and vectors.shape[1] != width:
        raise ValueError(
            f"This translator reads vectors of {width} numbers, but those of "
            f"{str(source)[:60]!r} have {vectors.shape[1]}."
        )
    return vectors
