"""A component's own compressed copy of pretrained word vectors."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import spacy
from spacy.strings import get_string_id
from spacy.vectors import Vectors
from thinc.api import NumpyOps

# Four bits a number, in even steps of each row's standard deviation. This step size gives
# the least squared error on normally distributed numbers.
_STEP = 0.3352
_MIDDLE = 7.5
_SPREAD = 0.5
_LEVELS_OF_BYTE = (np.stack(np.divmod(np.arange(256), 16), axis=1) - _MIDDLE).astype(np.float32)
_FLORET_SETTINGS = ("minn", "maxn", "hash_count", "hash_seed", "bow", "eow")
_ROWS_AT_ONCE = 20_000


class StaticVectors:
    """Looks words up in the output of `compress_vectors`. Unknown words get zeros."""

    def __init__(self, saved: dict[str, Any]) -> None:
        self.width: int = saved["width"]
        self._codes, self._scales = saved["codes"], saved["scales"]
        self._keys, self._rows = saved["keys"], saved["rows"]
        self._floret = None
        if saved["floret"]:
            data = self._expand(np.arange(len(self._codes)))
            self._floret = Vectors(data=data, mode="floret", **saved["floret"])

    def __call__(self, words: Sequence[str]) -> np.ndarray:
        if self._floret is not None:
            return NumpyOps().asarray2f(self._floret.get_batch(words))
        rows = self._find(words)
        for respell in (str.lower, str.title):
            missing = (rows < 0).nonzero()[0].tolist()
            if not missing:
                return self._expand(rows)
            rows[missing] = self._find([respell(words[index]) for index in missing])
        vectors = self._expand(rows)
        vectors[rows < 0] = 0
        return vectors

    def covers(self, words: Sequence[str]) -> np.ndarray:
        return np.asarray(self(words).any(axis=1))

    def _find(self, words: Sequence[str]) -> np.ndarray:
        keys = np.array([get_string_id(word) for word in words], dtype=np.uint64)
        places = self._keys.searchsorted(keys)
        rows: np.ndarray = self._rows.take(places, mode="clip")
        rows[self._keys.take(places, mode="clip") != keys] = -1
        return rows

    def _expand(self, rows: np.ndarray) -> np.ndarray:
        levels = _LEVELS_OF_BYTE.take(self._codes.take(rows, 0), 0).reshape(len(rows), -1)
        vectors: np.ndarray = levels[:, : self.width] * self._scales.take(rows)[:, None]
        return vectors


def load_vectors(pipeline: str) -> Vectors:
    # Keys are hashes, so the strings can stay on disk, as can the pipeline's components.
    no_components: dict[str, Any] = {"nlp.pipeline": [], "nlp.disabled": []}
    vectors = spacy.load(pipeline, exclude=["strings"], config=no_components).vocab.vectors
    if not vectors.size:
        raise ValueError(f"The pipeline '{pipeline}' has no word vectors. Try en_core_web_lg.")
    return vectors


def compress_vectors(vectors: Vectors, words: Iterable[str], *, max_rows: int) -> dict[str, Any]:
    """Keep the rows of the `max_rows` most frequent words and of the given training words."""
    data = NumpyOps().asarray2f(vectors.data)
    keys = np.fromiter(vectors.key2row, dtype=np.uint64)
    rows = np.fromiter(vectors.key2row.values(), dtype=np.int64)
    floret = None
    if vectors.mode == "floret":
        floret = {name: getattr(vectors, name) for name in _FLORET_SETTINGS}
        kept = np.arange(len(data))
    else:
        # spaCy's pipelines list their keys by frequency, but not their rows.
        frequent = rows[np.sort(np.unique(rows, return_index=True)[1])[:max_rows]]
        spellings = [get_string_id(form) for word in words for form in (word, word.lower())]
        kept = np.union1d(frequent, rows[np.isin(keys, np.array(spellings, dtype=np.uint64))])
    order = keys.argsort()
    order = order[np.isin(rows[order], kept)]
    blocks = [
        _quantize(data[kept[start : start + _ROWS_AT_ONCE]])
        for start in range(0, len(kept), _ROWS_AT_ONCE)
    ]
    codes, spreads = (np.concatenate(parts) for parts in zip(*blocks, strict=True))
    # Tables differ in scale by orders of magnitude, and one recipe must suit them all.
    typical_spread = max(float(spreads.mean()), 1e-12)
    return {
        "width": data.shape[1],
        "codes": codes,
        "scales": spreads * (_STEP * _SPREAD / typical_spread),
        "keys": keys[order],
        "rows": kept.searchsorted(rows[order]).astype(np.int32),
        "floret": floret,
    }


def _quantize(data: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    spreads = np.sqrt(np.square(data).mean(axis=1))
    steps = data / np.maximum(spreads * _STEP, 1e-12)[:, None]
    levels = np.rint(steps + _MIDDLE).clip(0, 15).astype(np.uint8)
    levels = np.pad(levels, ((0, 0), (0, data.shape[1] % 2)))
    return levels[:, 0::2] * np.uint8(16) + levels[:, 1::2], spreads
