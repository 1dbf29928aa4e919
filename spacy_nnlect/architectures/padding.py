"""Ragged sequences to padded arrays."""

from collections.abc import Sequence

import numpy as np

PAD = -1


def pad(rows: Sequence[Sequence[int] | np.ndarray], *, fill: int = PAD) -> np.ndarray:
    padded = np.full((len(rows), max(map(len, rows))), fill, dtype=np.int64)
    for target, row in zip(padded, rows, strict=True):
        target[: len(row)] = row
    return padded
