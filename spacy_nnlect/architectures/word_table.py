"""A bounded, thread-safe table of the vectors of words already seen."""

import threading
import weakref
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from ..bridge.processes import after_fork

CAPACITY = 40_000
_TABLES: "weakref.WeakSet[WordTable]" = weakref.WeakSet()


class WordTable:
    """Rows are only ever appended and a full table is replaced, so readers need no lock."""

    def __init__(self, width: int) -> None:
        self._width = width
        self.reset()
        _TABLES.add(self)

    def reset(self) -> None:
        self._lock = threading.Lock()
        self._start_afresh(0)

    def look_up(
        self, orths: list[int], encode: Callable[[list[int]], tuple[Tensor, np.ndarray]]
    ) -> tuple[Tensor, np.ndarray, np.ndarray]:
        """All vectors, all keys, and the row of each given word in both.

        `encode` gives the vectors and keys of the distinct words that the table lacks.
        """
        with self._lock:
            missing = list(set(orths).difference(self._rows))
            if missing:
                if len(self._rows) + len(missing) > len(self._keys):
                    missing = list(set(orths))
                    self._start_afresh(max(CAPACITY, len(missing)))
                start, end = len(self._rows), len(self._rows) + len(missing)
                self._vectors[start:end], self._keys[start:end] = encode(missing)
                self._rows.update(zip(missing, range(start, end), strict=True))
            rows = np.fromiter(map(self._rows.__getitem__, orths), np.int64, len(orths))
            return self._vectors, self._keys, rows

    def _start_afresh(self, capacity: int) -> None:
        self._rows: dict[int, int] = {}
        self._vectors = torch.empty(capacity, self._width)
        self._keys = np.empty(capacity, dtype=np.uint64)


def _reset_locked_tables() -> None:
    """The thread that held a lock does not exist in a forked child."""
    for table in _TABLES:
        if table._lock.locked():
            table.reset()


after_fork(_reset_locked_tables)
