"""Ragged sequences to padded arrays."""

from collections.abc import Sequence

import numpy as np


def pad(rows: Sequence[Sequence[int]]) -> np.ndarray:
    """The networks take negative ids as padding."""
    padded = np.full((len(rows), max(map(len, rows))), -1, dtype=np.int64)
    for target, row in zip(padded, rows, strict=True):
        target[: len(row)] = row
    return padded
