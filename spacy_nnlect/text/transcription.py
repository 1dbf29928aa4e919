"""Text to the language model's units and back, and the units' scores laid along the text."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np
from spacy.pipeline import Sentencizer
from spacy.tokens import Doc

from .segmentation import Extent, gaps, lines
from .token_units import UNKNOWN, TokenUnits, words_of
from .units import BYTES, END, Units, load_units

_LINE_BREAK = re.compile(r"\r\n?|\n")
_STOPS = frozenset(Sentencizer.default_punct_chars)


class Source(NamedTuple):
    text: str
    doc: Doc | None  # only word units need tokens

    @classmethod
    def of(cls, doc: Doc) -> "Source":
        # spaCy builds the text anew each time it is asked.
        return cls(doc.text, doc)


class Line(NamedTuple):
    start: int
    end: int
    line_break: int  # where the end mark falls: on the line break, or just past the text
    units: list[int]  # without the end mark
    unit_ends: list[int]
    spelling: list[float]  # for each unit, if any is unknown, the cost of what it leaves unsaid


class TextScore(NamedTuple):
    log_prob: float
    units: int  # predictions made, end marks included
    characters: int  # of the lines, and one for each end mark
    curve: np.ndarray  # (2, points): character offsets, and the log-probability up to each


class Transcriber:
    """With `verbatim`, blank lines and the whitespace at a line's edges are units too."""

    def __init__(self, saved_units: dict[str, Any], *, verbatim: bool) -> None:
        self.needs_tokens = is_word = saved_units["kind"] == "word"
        self.units: Units | TokenUnits = (TokenUnits if is_word else load_units)(saved_units)
        self.verbatim = verbatim
        # What stands between two sentences of one line. Words and subwords bring their own.
        self.space = self.units.encode(" ") if saved_units["kind"] == "char" else []
        self.unsayable = [UNKNOWN] if is_word else []

    def read(self, source: Source) -> list[Line]:
        units, text, result = self.units, source.text, []
        words, _, ends = words_of(source.doc) if source.doc and self.needs_tokens else ([], [], [])
        for start, end in _every_line(text) if self.verbatim else lines(text):
            spelling = []
            if isinstance(units, TokenUnits):
                inside = slice(bisect_right(ends, start), bisect_right(ends, end))
                ids, unit_ends = units.encode(words[inside]), ends[inside]
                if UNKNOWN in ids:
                    spelling = list(map(units.spelling_log_prob, words[inside]))
            else:
                ids = units.encode(text[start:end])
                # A unit that is only the space before the first word belongs to that word.
                unit_ends = [start + (offset or 1) for offset in units.character_ends(ids)]
            found = _LINE_BREAK.search(text, end)
            line_break = found.start() if found else len(text)
            result.append(Line(start, end, line_break, ids, unit_ends, spelling))
        return result

    def read_beginning(self, source: Source) -> list[int]:
        """The units of a text that will go on, and so has no end mark of its own."""
        read, text = self.read(source), source.text
        is_mid_line = bool(read) and read[-1].line_break == len(text)
        return stream(read)[: -1 if is_mid_line else None]

    def ends_sentence(self, text: str, line: Line) -> bool:
        """Whether the line ends in a stop of its own, which that of "inc." as one word is not."""
        is_long_word = isinstance(self.units, TokenUnits) and bool(
            line.units and self.units.words[line.units[-1]] not in _STOPS
        )
        return bool(line.units) and text[line.end - 1] in _STOPS and not is_long_word

    def name(self, unit: int) -> str:
        """A unit's text. A byte that spells what the inventory lacks reads like \\xe2."""
        if unit == END:
            return "\n"
        if isinstance(self.units, TokenUnits):
            return self.units.words[unit]
        spelled = self.units.spell([unit])
        is_character = bool(self.space) and spelled.isascii() and spelled != b"\n"
        return f"\\x{spelled.hex()}" if unit in BYTES and not is_character else spelled.decode()

    def continuing_units(self) -> list[int]:
        """The words or subwords that can't follow a space, as they join what is before them."""
        units = range(END + 1, len(self.units))
        if isinstance(self.units, TokenUnits):
            return [unit for unit in units if not self.units.space_between("", self.name(unit))]
        return [] if self.space else [u for u in units if self.units.spell([u])[:1] != b" "]

    def extend(self, text: str, ids: list[int]) -> str:
        """The text, gone on with these units."""
        breaks = [-1, *(place for place, unit in enumerate(ids) if unit == END), len(ids)]
        first, *others = (ids[before + 1 : end] for before, end in pairwise(breaks))
        head, line_break, line = text.rpartition("\n")
        written = [self._write(line, first), *(self._write("", own) for own in others)]
        return head + line_break + "\n".join(written)

    def _write(self, line: str, ids: list[int]) -> str:
        if isinstance(self.units, TokenUnits):
            words = [*line.split()[-1:], *(self.units.words[unit] for unit in ids)]
            spaced = [self.units.space_between(*pair) + pair[1] for pair in pairwise(words)]
            added = "".join(spaced if line.strip() else words[:1] + spaced)
        else:
            added = self.units.spell(ids).decode(errors="ignore")
        is_spaced = not self.verbatim and (not line or line[-1].isspace())
        return line + (added.removeprefix(" ") if is_spaced else added)


def stream(text: Sequence[Line]) -> list[int]:
    return [unit for line in text for unit in (*line.units, END)]


def summarize(texts: Sequence[Sequence[Line]], log_probs: np.ndarray) -> list[TextScore | None]:
    """log_probs: of all the texts' streams, end to end. A text with no lines gets None."""
    offsets: list[int] = []
    silent: list[int] = []  # points at which nothing is scored: a line's start, and its break
    spelled: list[tuple[int, list[float]]] = []
    point_edges = [0]
    for text in texts:
        for line in text:
            silent += (len(offsets), len(offsets) + len(line.units) + 1)
            if line.spelling:
                spelled.append((len(offsets) + 1, line.spelling))
            offsets += (line.start, *line.unit_ends, line.line_break, line.line_break + 1)
        point_edges.append(len(offsets))
    if not offsets:
        return [None] * len(texts)
    curves, is_scored = np.zeros((2, len(offsets))), np.ones(len(offsets), dtype=bool)
    is_scored[silent] = False
    curves[0], curves[1, is_scored] = offsets, log_probs
    for place, costs in spelled:
        curves[1, place : place + len(costs)] += costs
    # Of several points at one offset, as with the bytes of a character, the last has them all.
    is_last = np.append(curves[0, 1:] != curves[0, :-1], True)
    is_last[np.array(point_edges[1:]) - 1] = True
    curves[1] = curves[1].cumsum()
    totals = [0.0, *curves[1].tolist()]
    kept_before = list(accumulate(is_last.tolist(), initial=0))
    curves = curves[:, is_last]
    scores: list[TextScore | None] = []
    for text, (start, end) in zip(texts, pairwise(point_edges), strict=True):
        if not text:
            scores.append(None)
            continue
        curve = curves[:, kept_before[start] : kept_before[end]].copy()
        curve[1] -= totals[start]
        characters = sum(line.end - line.start + 1 for line in text)
        scores.append(
            TextScore(totals[end] - totals[start], end - start - 2 * len(text), characters, curve)
        )
    return scores


def _every_line(text: str) -> list[Extent]:
    if text.isspace():
        return []
    extents = gaps(text, (found.span() for found in _LINE_BREAK.finditer(text)))
    # A final line break and the end of the text are one mark.
    return extents if extents[-1][0] < len(text) else extents[:-1]
