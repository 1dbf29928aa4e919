"""The tagger's network reads a sentence at a time, however long the Doc is."""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate, pairwise

import numpy as np
from spacy.pipeline import Sentencizer

from ..text.segmentation import group_by_length
from ..text.word_features import word_keys
from .words import Tokens

_STOP_KEYS = frozenset(word_keys(Sentencizer.default_punct_chars).tolist())
_MAX_SEGMENT_TOKENS = 128
_PADDED_TOKENS = 768


def sentence_grids(tokens: Tokens) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Batches of sentences: (rows, width) token positions, and which of them aren't padding."""
    starts, lengths = _segments(tokens)
    for group in group_by_length(lengths.tolist(), padded_size=_PADDED_TOKENS):
        steps = np.arange(lengths[group[0]])
        real = steps < lengths[group, None]
        yield (starts[group, None] + steps) * real, real


def _segments(tokens: Tokens) -> tuple[np.ndarray, np.ndarray]:
    """Starts and lengths of the stretches between Doc edges and sentence-final punctuation."""
    edges, start = [0], 0
    stops = [place for place, key in enumerate(tokens.keys.tolist(), 1) if key in _STOP_KEYS]
    for end in accumulate(tokens.lengths.tolist()):
        # A stop among a Doc's last two tokens stays with its closing quote or bracket.
        edges += [*stops[bisect_right(stops, start) : bisect_right(stops, end - 2)], end]
        start = end
    starts = [
        cut for start, end in pairwise(edges) for cut in range(start, end, _MAX_SEGMENT_TOKENS)
    ]
    bounds = np.array([*starts, edges[-1]])
    return bounds[:-1], bounds[1:] - bounds[:-1]
