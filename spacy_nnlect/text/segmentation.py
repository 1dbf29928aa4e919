"""Cutting text into lines, sentences and parts of bounded length."""

import re
from collections.abc import Iterable, Iterator

from spacy.pipeline import Sentencizer
from spacy.tokens import Doc

Extent = tuple[int, int]

# The translator's limit: attention's memory grows with the product of the two lengths.
MAX_ITEM_CHARS = 2000

_LINE = re.compile(r"\S(?:[^\n\r]*\S)?")
_SENTENCIZER = Sentencizer()
# After a space: a French quote or a dash with its own space, then whatever touches the word.
_OPENING_MARKS = re.compile(r"(?<!\S)(?:[«–—-]\s)?[^\w\s]*\Z")
_MOST_OPENING_MARKS = 8


def lines(text: str) -> list[Extent]:
    """Character offsets of the lines that aren't blank, without their outer whitespace."""
    return [match.span() for match in _LINE.finditer(text)]


def sentences(doc: Doc, text: str) -> list[Extent]:
    """Like `lines`, but also cut between sentences: the Doc's own, if it has them."""
    if doc.has_annotation("SENT_START"):
        starts = [sentence.start_char for sentence in doc.sents]
    else:
        guesses = _SENTENCIZER.predict([doc])[0]
        starts = [doc[index].idx for index, is_start in enumerate(guesses) if is_start]
        starts = [_before_opening_marks(text, start) for start in starts]
    return [
        match.span()
        for start, end in zip(starts, [*starts[1:], len(text)], strict=False)
        for match in _LINE.finditer(text, start, end)
    ]


def gaps(text: str, extents: Iterable[Extent]) -> list[Extent]:
    """What lies before, between and after the extents: one more than there are of them."""
    edges = [0, *(edge for extent in extents for edge in extent), len(text)]
    return list(zip(edges[::2], edges[1::2], strict=True))


def bounded_parts(text: str, extent: Extent, *, max_chars: int) -> Iterator[Extent]:
    """Cut a stretch into parts of at most `max_chars`, at a space wherever there is one."""
    start, end = extent
    while start < end:
        cut = end
        if end - start > max_chars:
            space = text.rfind(" ", start + 1, start + max_chars + 1)
            cut = space if space >= 0 else start + max_chars
        yield from (match.span() for match in _LINE.finditer(text, start, cut))
        start = cut


def _before_opening_marks(text: str, start: int) -> int:
    """The sentencizer leaves all punctuation with the sentence before, even an opening quote."""
    marks = _OPENING_MARKS.search(text, max(start - _MOST_OPENING_MARKS, 0), start)
    return marks.start() if marks else start
