"""The best path through a table of tag scores."""

import numpy as np

from ..kernels import kernel


@kernel
def viterbi(scores: np.ndarray, edges: np.ndarray, transitions: np.ndarray) -> np.ndarray:
    """scores: (tokens, tags); transitions: (tags, tags) -> (tokens,) tags.

    Text i is the tokens from `edges[i]` to `edges[i + 1]`. Its path leaves from tag 0 before
    its first token and returns there after its last.
    """
    tokens, tags = scores.shape
    best = np.full((tokens, tags), -np.inf)
    path = np.empty(tokens, dtype=np.int64)
    for text in range(len(edges) - 1):
        start, end = edges[text], edges[text + 1]
        for token in range(start, end):
            for before in range(tags if token > start else 1):
                reached = best[token - 1, before] if token > start else 0.0
                for tag in range(tags):
                    best[token, tag] = max(best[token, tag], reached + transitions[before, tag])
            for tag in range(tags):
                best[token, tag] += scores[token, tag]
        # Finding one predecessor again on the way back is cheaper than storing them all.
        following = 0
        for token in range(end - 1, start - 1, -1):
            chosen, highest = 0, -np.inf
            for tag in range(tags):
                if best[token, tag] + transitions[tag, following] > highest:
                    chosen, highest = tag, best[token, tag] + transitions[tag, following]
            path[token] = following = chosen
    return path
