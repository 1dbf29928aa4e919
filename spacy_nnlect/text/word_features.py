"""What can be known of a word without its context, as arrays for the word encoder."""

import functools
import string
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from spacy.lang.lex_attrs import word_shape
from spacy.strings import get_string_id

# Longer words are spelled by their two ends, which bounds the work on any one token.
_END_CHARS = 12
_NGRAM_SIZES = np.array([3, 4, 5])
_NGRAM_PLACES = np.arange(5)
# Words of one outline have one shape, which spares most calls of spaCy's slow `word_shape`.
_ASCII_SHAPES = str.maketrans(string.ascii_letters + string.digits, "x" * 26 + "X" * 26 + "0" * 10)
_LONG_WORD = 100  # From this length on, spaCy gives all words one shape.
_MIXER = np.uint64(0x9E3779B97F4A7C15)
# An n-gram's key is a polynomial of its code points: (places, sizes).
_NGRAM_EXPONENTS = (_NGRAM_SIZES - _NGRAM_PLACES[:, None]).clip(min=0).astype(np.uint64)
_NGRAM_FACTORS = _MIXER**_NGRAM_EXPONENTS * (_NGRAM_EXPONENTS > 0)
# Features that `initialize` did not see share these rows, so later training can learn them.
_SPARE_ROWS, _SPARE_SHIFT = 4096, np.uint64(40)


class Bags(NamedTuple):
    """Items of all words end to end. Word i has `items[edges[i]:edges[i + 1]]`."""

    items: np.ndarray
    edges: np.ndarray


class FeatureIndex:
    """Gives each 64-bit feature key a row in an embedding table."""

    def __init__(self, known_keys: np.ndarray) -> None:
        # The largest key stands last, so that every search lands inside the array.
        self._keys = np.append(known_keys, np.uint64(2**64 - 1))

    def __len__(self) -> int:
        return len(self._keys) + _SPARE_ROWS

    def __call__(self, keys: np.ndarray) -> np.ndarray:
        places = self._keys.searchsorted(keys)
        new = (self._keys.take(places) != keys).nonzero()[0]
        if len(new):
            places[new] = len(self._keys) + (keys[new] >> _SPARE_SHIFT) % _SPARE_ROWS
        return places


def most_frequent_keys(keys: np.ndarray, *, limit: int) -> np.ndarray:
    """The sorted keys that a `FeatureIndex` should know."""
    distinct, counts = np.unique(keys, return_counts=True)
    return np.sort(distinct[np.argsort(-counts, kind="stable")[:limit]])


def normalize(words: Sequence[str]) -> list[str]:
    return [unicodedata.normalize("NFC", word) for word in words]


def word_keys(words: Sequence[str]) -> np.ndarray:
    """One key for each word in lower case."""
    return np.array([get_string_id("w" + word.lower()) for word in words], dtype=np.uint64)


def shape_keys(words: Sequence[str]) -> np.ndarray:
    """One key for each word's pattern of capitals and digits, such as Xxxxx."""
    return np.array(
        [_shape_key(word.translate(_ASCII_SHAPES)[:_LONG_WORD]) for word in words], dtype=np.uint64
    )


@functools.lru_cache(maxsize=4096)
def _shape_key(outline: str) -> int:
    return get_string_id("s" + word_shape(outline))


def pair_keys(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """One key for each ordered pair of keys."""
    keys: np.ndarray = (first * _MIXER + second) * _MIXER
    return keys


def ngram_keys(words: Sequence[str]) -> Bags:
    """Keys of the lower-case character n-grams of each word (Bojanowski et al. 2017)."""
    code_points, room, edges = _spell([word.lower() for word in words])
    keys = code_points[np.arange(len(room))[:, None] + _NGRAM_PLACES] @ _NGRAM_FACTORS
    fits = room[:, None] >= _NGRAM_SIZES
    return Bags(keys[fits], fits.nonzero()[0].searchsorted(edges))


def character_windows(words: Sequence[str]) -> Bags:
    """Each character's code point between its two neighbours: items are (characters, 3)."""
    code_points, room, edges = _spell(words)
    places = (room >= 3).nonzero()[0]
    windows = code_points[places[:, None] + np.arange(3)].view(np.int64)
    return Bags(windows, edges - 2 * np.arange(len(edges)))


def _spell(words: Sequence[str]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Code points of all words between marks, the room left at each, and the word edges."""
    marked = [
        f"\2{word if len(word) <= 2 * _END_CHARS else word[:_END_CHARS] + word[-_END_CHARS:]}\3"
        for word in words
    ]
    lengths = np.array([0, *map(len, marked)], dtype=np.int64)
    edges = lengths.cumsum()
    padded = "".join(marked) + "\0" * len(_NGRAM_PLACES)
    code_points = np.frombuffer(padded.encode("utf-32-le"), dtype="<u4").astype(np.uint64)
    return code_points, edges.repeat(lengths) - np.arange(edges[-1]), edges
