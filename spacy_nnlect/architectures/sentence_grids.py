"""The tagger's network reads a sentence at a time, however long the Doc is."""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate, pairwise

import numpy as np
from spacy.pipeline import Sentencizer

from ..text.batching import group_by_length
from ..text.word_features import word_keys
from .words import Tokens

_STOP_KEYS = frozenset(word_keys(Sentencizer.default_punct_chars).tolist())
_MAX_SEGMENT_TOKENS = 128
_PADDED_TOKENS = 768


def sentence_grids(tokens: Tokens) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Batches of sentences: (rows, width) token positions, the lengths, and a mask of those."""
    starts, lengths = _segments(tokens)
    for group in group_by_length(lengths, padded_size=_PADDED_TOKENS):
        columns = np.array([(starts[index], lengths[index]) for index in group])
        steps = np.arange(lengths[group[0]])
        real = steps < columns[:, 1:]
        yield (columns[:, :1] + steps) * real, columns[:, 1].copy(), real


def _segments(tokens: Tokens) -> tuple[list[int], list[int]]:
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
    return starts, [end - start for start, end in pairwise([*starts, edges[-1]])]
