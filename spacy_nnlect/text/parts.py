"""Cutting a text into the parts that the translator reads one at a time."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from .placeholders import SLOT_COUNT, assign_slots
from .protection import Protected, tag_partners
from .segmentation import Extent


class Part(NamedTuple):
    start: int
    text: str
    spans: tuple[Protected, ...]  # by offsets into the part


def cut_parts(text: str, extents: Iterable[Extent], spans: Sequence[Protected]) -> Iterator[Part]:
    """No cut falls inside a span, and no part has more spans than there are placeholders.

    Tags around a whole part, and lone ones at its edges, stay outside it with the whitespace.
    """
    following = 0
    for start, end in _merged(extents, spans):
        first = following
        while following < len(spans) and spans[following].start < end:
            following += 1
        while True:
            count = len(assign_slots(spans[first : min(following, first + SLOT_COUNT + 1)]))
            cut = spans[first + count].start if first + count < following else end
            if part := _peeled(text, start, cut, list(spans[first : first + count])):
                yield part
            if cut == end:
                break
            start, first = cut, first + count


def _merged(extents: Iterable[Extent], spans: Sequence[Protected]) -> Iterator[Extent]:
    start, place = None, 0
    for own_start, end in extents:
        start = own_start if start is None else start
        while place < len(spans) and spans[place].end <= end:
            place += 1
        if place == len(spans) or spans[place].start >= end:
            yield start, end
            start = None


def _peeled(text: str, start: int, end: int, spans: list[Protected]) -> Part | None:
    while True:
        inside = text[start:end]
        start, end = end - len(inside.lstrip()), start + len(inside.rstrip())
        if start >= end:
            return None
        partners, last = tag_partners(spans), len(spans) - 1
        leads = bool(spans) and spans[0].kind != "word" and spans[0].start == start
        trails = bool(spans) and spans[-1].kind != "word" and spans[-1].end == end
        if leads and (0 not in partners or (trails and partners[0] == last)):
            start = spans.pop(0).end
        elif trails and last not in partners:
            end = spans.pop().start
        else:
            moved = (own._replace(start=own.start - start, end=own.end - start) for own in spans)
            return Part(start, text[start:end], tuple(moved))
