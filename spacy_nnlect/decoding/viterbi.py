"""The best path through a table of tag scores."""

import numpy as np


def viterbi(scores: np.ndarray, transitions: np.ndarray) -> np.ndarray:
    """scores: (batch, time, tags); transitions: (tags, tags) -> (batch, time) tags.

    Paths start from tag 0.
    """
    batch, length, _ = scores.shape
    best = np.array(scores.transpose(1, 2, 0), dtype=np.float64, order="C")
    best[0] += transitions[0, :, None]
    moves = transitions[:, :, None]
    for time in range(1, length):
        best[time] += np.maximum.reduce(best[time - 1, :, None] + moves, axis=0)
    # Finding one predecessor again on the way back is cheaper than storing them all.
    path = np.empty((length, batch), dtype=np.int64)
    path[-1] = best[-1].argmax(axis=0)
    for time in range(length - 2, -1, -1):
        path[time] = (best[time] + transitions.take(path[time + 1], axis=1)).argmax(axis=0)
    return path.T
