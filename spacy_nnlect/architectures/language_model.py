"""The language model: Docs in, log-probabilities by character offset out."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from spacy.attrs import IDX, IS_SPACE, LENGTH, ORTH
from spacy.tokens import Doc
from spacy.util import registry
from thinc.api import Model
from torch import Tensor

from ..bridge.layer import torch_layer
from ..bridge.shim import BridgedModule, Facts
from ..networks.language_model import LanguageModelNetwork
from ..networks.recurrent import Cell, State
from ..text.segmentation import group_by_length, lines
from ..text.token_units import TokenUnits, learn_token_units
from ..text.units import END, UnitKind, Units, learn_units, load_units
from .padding import pad

_PADDED_UNITS = 4096
_MAX_BACKPROP_UNITS = 256


class TextScore(NamedTuple):
    log_prob: float
    units: int  # predictions made, end marks included
    characters: int  # of the lines, and one for each end mark
    curve: np.ndarray  # (2, points): character offsets, and the log-probability up to each


class _Line(NamedTuple):
    start: int
    end: int
    units: list[int]
    unit_ends: Sequence[int] | np.ndarray
    spelling: list[float]  # for each unit, the log-probability of what it leaves unsaid


@registry.architectures("spacy_nnlect.LanguageModel.v1")
def build_language_model(
    *,
    units: UnitKind = "subword",
    max_subwords: int = 8000,
    max_words: int = 50_000,
    cell: Cell = "lstm",
    width: int = 320,
    depth: int = 1,
) -> Model[list[Doc], Any]:
    if depth < 1:
        raise ValueError(f"The language model needs a depth of at least 1, not {depth}.")
    network = partial(LanguageModelNetwork, cell=cell, width=width, depth=depth)
    max_units = max_words if units == "word" else max_subwords
    return torch_layer(
        "nnlect_lm",
        learn=partial(_learn, kind=units, max_units=max_units),
        build=partial(LanguageModel, network=network),
    )


def _learn(docs: Sequence[Doc], *, kind: UnitKind, max_units: int) -> Facts:
    if kind == "word":
        words = (word for doc in docs for word in _words(doc)[0])
        saved = learn_token_units(words, max_units=max_units)
    else:
        texts = [text[a:b] for text in (doc.text for doc in docs) for a, b in lines(text)]
        saved = learn_units(kind, texts, max_units=max_units)
    units = _load(saved)
    stream = [unit for doc in docs for unit in _stream(_read_lines(doc, doc.text, units))]
    return {"units": saved, "counts": np.bincount(stream, minlength=len(units)).tolist()}


class LanguageModel(BridgedModule):
    def __init__(self, facts: Facts, *, network: Callable[..., LanguageModelNetwork]) -> None:
        super().__init__()
        self.units = _load(facts["units"])
        self.network = network(counts=facts["counts"])

    def loss(self, docs: Sequence[Doc], *, golds: Sequence[Doc]) -> Tensor:
        """Mean cross-entropy a unit. The text is its own gold standard."""
        streams = [_stream(_read_lines(doc, doc.text, self.units)) for doc in docs]
        blocks = self._score_blocks(streams, max_time=_MAX_BACKPROP_UNITS)
        return -torch.cat([log_probs for _, _, log_probs in blocks]).mean()

    def predict(self, docs: Sequence[Doc]) -> list[TextScore | None]:
        """None for a Doc with nothing but whitespace."""
        raws = [doc.text for doc in docs]
        texts = [_read_lines(doc, raw, self.units) for doc, raw in zip(docs, raws, strict=True)]
        parts: list[list[np.ndarray]] = [[] for _ in docs]
        blocks = self._score_blocks([_stream(text) for text in texts], max_time=_PADDED_UNITS)
        for group, counts, log_probs in blocks:
            rows = np.split(log_probs.numpy(), counts.cumsum()[:-1])
            for index, row in zip(group, rows, strict=True):
                parts[index].append(row)
        return [
            _summarize(raw, text, np.concatenate(rows, dtype=np.float64)) if text else None
            for raw, text, rows in zip(raws, texts, parts, strict=True)
        ]

    def _score_blocks(
        self, streams: list[list[int]], *, max_time: int
    ) -> Iterator[tuple[list[int], np.ndarray, Tensor]]:
        """Streams, their counts of units and those units' scores, a bounded block at a time.

        State passes from block to block of a long stream, but gradients do not.
        """
        for group in group_by_length(list(map(len, streams)), padded_size=_PADDED_UNITS):
            padded = torch.from_numpy(pad([[END, *streams[index]] for index in group]))
            previous, following = padded[:, :-1].clamp(min=0), padded[:, 1:]
            states: list[State] | None = None
            for start in range(0, following.shape[1], max_time):
                targets = following[:, start : start + max_time]
                log_probs, last = self.network(
                    previous[:, start : start + max_time], targets, states
                )
                states = [tuple(part.detach() for part in state) for state in last]
                yield group, (targets >= 0).sum(dim=1).numpy(), log_probs


def _load(saved: dict[str, Any]) -> Units | TokenUnits:
    return TokenUnits(saved) if saved["kind"] == "word" else load_units(saved)


def _words(doc: Doc) -> tuple[list[str], list[int]]:
    """The tokens that aren't whitespace, and the offsets at which they end."""
    table = doc.to_array([ORTH, IDX, LENGTH, IS_SPACE])
    table = table[table[:, 3] == 0]
    strings: Any = doc.vocab.strings
    words = [strings[orth] for orth in table[:, 0].tolist()]
    return words, (table[:, 1] + table[:, 2]).tolist()


def _read_lines(doc: Doc, text: str, units: Units | TokenUnits) -> list[_Line]:
    """`text` is `doc.text`, which spaCy builds anew each time it is asked."""
    result = []
    if isinstance(units, TokenUnits):
        words, ends = _words(doc)
        for start, end in lines(text):
            inside = slice(bisect_left(ends, start + 1), bisect_left(ends, end + 1))
            spelling = list(map(units.spelling_log_prob, words[inside]))
            result.append(_Line(start, end, units.encode(words[inside]), ends[inside], spelling))
    else:
        for start, end in lines(text):
            ids = units.encode(text[start:end])
            result.append(_Line(start, end, ids, units.character_ends(ids) + start, []))
    return result


def _stream(text: list[_Line]) -> list[int]:
    return [unit for line in text for unit in (*line.units, END)]


def _summarize(raw: str, text: list[_Line], log_probs: np.ndarray) -> TextScore:
    """Lay the units' scores along the text. An end mark falls on its line break, if any."""
    offsets: list[Any] = []
    scores: list[Any] = []
    position = 0
    for line in text:
        own = log_probs[position : position + len(line.units)]
        position += len(line.units) + 1
        # A unit that is only the space before the line's first word belongs to that word.
        offsets += [[line.start], np.maximum(line.unit_ends, line.start + 1)]
        scores += [[0.0], own + line.spelling if line.spelling else own]
        line_break = _next_line_break(raw, line.end)
        offsets.append([line_break, line_break + 1])
        scores.append([0.0, log_probs[position - 1]])
    curve = np.stack([np.concatenate(offsets), np.concatenate(scores).cumsum()])
    # Of several points at one offset, as with the bytes of a character, the last has them all.
    is_last = np.append(curve[0, 1:] > curve[0, :-1], True)
    return TextScore(
        log_prob=float(curve[1, -1]),
        units=len(log_probs),
        characters=sum(line.end - line.start + 1 for line in text),
        curve=np.ascontiguousarray(curve[:, is_last]),
    )


def _next_line_break(text: str, start: int) -> int:
    while start < len(text) and text[start] not in "\r\n":
        start += 1
    return start
