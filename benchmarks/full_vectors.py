"""Like accuracy.py, but with every vector and learned embedding at full precision.

The pipelines that this saves work only in this process.
"""

import functools
import sys
from unittest import mock

import accuracy
import numpy as np

from spacy_nnlect.text.vectors import StaticVectors, load_vectors


@functools.cache
def full_table() -> tuple[np.ndarray, dict[str, np.ndarray]]:
    vectors = load_vectors(sys.argv[sys.argv.index("--vectors") + 1])
    keys, rows = np.array(sorted(vectors.key2row.items()), dtype=np.uint64).T
    return vectors.data, {"keys": keys.copy(), "rows": rows.astype(np.int32)}


class FullVectors(StaticVectors):
    def __init__(self, saved: dict) -> None:
        self._data, index = full_table()
        # At the scale that the compressed table has.
        compressed = StaticVectors(saved)
        some = saved["keys"][::100]
        own = self._data[index["rows"][index["keys"].searchsorted(some)]]
        self._factor = compressed._expand(saved["rows"][::100]).std() / own.std()
        super().__init__(saved | index)

    def _expand(self, rows: np.ndarray) -> np.ndarray:
        return self._data[rows] * self._factor


if __name__ == "__main__":
    with (
        mock.patch("spacy_nnlect.architectures.words.StaticVectors", FullVectors),
        mock.patch("spacy_nnlect.bridge.shim.round_table"),
    ):
        accuracy.main()
