"""The translator's units, with placeholder units standing in for protected spans."""

import codecs
from collections.abc import Sequence
from typing import NamedTuple

from .protection import Kind, Protected, tag_partners
from .units import BYTES, Units

# A pair of tags takes an opening slot and the closing slot with the same place in its range.
SLOTS: dict[Kind, range] = {"word": range(6), "open": range(6, 9), "close": range(9, 12)}
SLOT_COUNT = 12


class Encoded(NamedTuple):
    text: str
    units: list[int]
    ends: list[int]  # the offset at which each unit ends
    spans: dict[int, Protected]  # by placeholder unit, in the text's order


def assign_slots(spans: Sequence[Protected], turn: int = 0) -> list[int]:
    """Slots for as many of the first spans as fit. Each `turn` gives another assignment."""
    partners, slots = tag_partners(spans), list[int]()
    words = tags = 0
    for index, span in enumerate(spans):
        own = SLOTS[span.kind]
        if partners.get(index, index) < index:
            slots.append(slots[partners[index]] + len(own))
            continue
        used = words if span.kind == "word" else tags
        if used == len(own):
            break
        slots.append(own[(used + turn) % len(own)])
        words, tags = (words + 1, tags) if span.kind == "word" else (words, tags + 1)
    return slots


class Speller:
    """Placeholder units follow the inventory's own."""

    def __init__(self, units: Units) -> None:
        self.units = units
        self.first_placeholder = len(units)
        self._texts = [units.spell([unit]).decode(errors="replace") for unit in range(len(units))]

    def encode(self, text: str, spans: Sequence[Protected], slots: Sequence[int]) -> Encoded:
        """A tag takes no room: the words around it are cut as if it weren't there."""
        encoded = Encoded(text, [], [], {})
        cursor, carried = 0, self.units.lead
        for span, slot in zip(spans, slots, strict=True):
            before = self._continued(carried, text[cursor : span.start])
            kept = before if span.kind == "word" else before.rstrip(" ")
            self._add(encoded, kept, span.start - len(before))
            carried = " " if kept != before else ""
            encoded.units.append(self.first_placeholder + slot)
            encoded.ends.append(span.end)
            encoded.spans[encoded.units[-1]] = span
            cursor = span.end
        rest = self._continued(carried, text[cursor:])
        self._add(encoded, rest, len(text) - len(rest))
        return encoded

    def pieces(self, units: Sequence[int], source: Encoded) -> list[str]:
        """The text of each unit of a translation. Joined, they are the translation."""
        first, spans = self.first_placeholder, source.spans
        pieces = [spans[unit].output if unit >= first else self._texts[unit] for unit in units]
        if "\ufffd" in pieces:
            decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
            for place, unit in enumerate(units):
                if unit in BYTES:
                    goes_on = place + 1 < len(units) and units[place + 1] in BYTES
                    pieces[place] = decoder.decode(self.units.spell([unit]), final=not goes_on)
        for place in range(len(units) - 1, -1, -1) if spans else ():
            span = spans.get(units[place])
            if span and span.kind != "word":
                _space_tag(pieces, place, span, source.text)
        if pieces:
            pieces[0] = pieces[0].removeprefix(self.units.lead)
        return pieces

    def _continued(self, carried: str, text: str) -> str:
        return text if text.startswith(" ") else carried + text

    def _add(self, encoded: Encoded, text: str, start: int) -> None:
        units = self.units.cut(text)
        start += len(self.units.lead)
        encoded.units.extend(units)
        encoded.ends.extend(start + end for end in self.units.character_ends(units))


def _space_tag(pieces: list[str], place: int, span: Protected, source: str) -> None:
    """The model writes a tag before the space. It goes after it if the source had it so."""
    follows_space = not source[span.start - 1 : span.start].strip()
    hugs_next = bool(source[span.end : span.end + 1].strip())
    has_space_next = place + 1 < len(pieces) and pieces[place + 1].startswith(" ")
    if hugs_next and has_space_next and (follows_space or span.kind == "open"):
        pieces[place : place + 2] = " " + pieces[place], pieces[place + 1][1:]
    elif follows_space and not hugs_next:
        pieces[place] = " " + pieces[place]
