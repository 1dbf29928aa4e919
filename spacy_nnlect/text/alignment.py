"""What the attention weights say of a translation: its alignment, and what may be wrong."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from .placeholders import Encoded
from .protection import WORD, tag_partners

# A word that occurs three times in a row, or a phrase that occurs twice.
_LOOP = re.compile(
    r"\b(\w{1,40})(?:\W{1,3}\1\b){2}|\b((?:\w{1,40}\W{1,3}){1,7}\w{1,40})\W{1,3}\2\b|(\S{1,4}?)\3{7}"
)
# This many source units in a row, each with less attention than this in all, were left out.
_SKIPPED_UNITS, _LEAST_ATTENTION = 4, 0.25


def align(
    source: Encoded, units: Sequence[int], pieces: list[str], weights: np.ndarray
) -> np.ndarray:
    """(words, 3): for each target word, the offset of a source character, and its own extent.

    weights: (target units, source units), without the end marks.
    """
    piece_ends = list(accumulate(map(len, pieces)))
    # What a placeholder stands for is one word, whatever is in it.
    masked, extents = list(pieces), []
    for place, unit in enumerate(units) if source.spans else ():
        if unit in source.spans:
            masked[place] = " " * len(pieces[place])
            extents.append((piece_ends[place] - len(source.spans[unit].output), piece_ends[place]))
    extents = sorted(extents + [found.span() for found in WORD.finditer("".join(masked))])
    if not extents or not weights.size:
        return np.zeros((0, 3), dtype=np.int64)
    if source.spans:
        weights = weights.copy()
        for place, unit in enumerate(units):
            if unit in source.spans:
                weights[place, source.units.index(unit)] = len(units) + 1
    totals = np.concatenate([weights[:1] * 0, weights.cumsum(axis=0)])
    firsts = [bisect_right(piece_ends, start) for start, _ in extents]
    afters = [bisect_right(piece_ends, end - 1) + 1 for _, end in extents]
    best = (totals[afters] - totals[firsts]).argmax(axis=1).tolist()
    # A unit that is only a space belongs to the word after it.
    lasts = [max(source.ends[unit] - 1, 0) for unit in best]
    offsets = [last + source.text[last].isspace() for last in lasts]
    return np.array([(offset, *extent) for offset, extent in zip(offsets, extents, strict=True)])


def loops(source: str, target: str) -> bool:
    return bool(_LOOP.search(target)) and not _LOOP.search(source)


def skips_source(weights: np.ndarray) -> bool:
    skipped = (weights.sum(axis=0) < _LEAST_ATTENTION).tobytes()
    return b"\1" * _SKIPPED_UNITS in skipped


def is_misnested(source: Encoded, units: Sequence[int]) -> bool:
    """Whether tags that the source nests properly come out of order or crossed."""

    def is_nested(order: Sequence[int]) -> bool:
        opened: list[int] = []
        for unit in order:
            if unit in partners and source.spans[unit].kind == "open":
                opened.append(unit)
            elif unit in partners and (not opened or opened.pop() != partners[unit]):
                return False
        return True

    own = list(source.spans)
    pairs = tag_partners(list(source.spans.values()))
    partners = {own[first]: own[second] for first, second in pairs.items()}
    return is_nested(own) and not is_nested(units)
