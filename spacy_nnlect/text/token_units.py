"""The language model's word units: a Doc's own tokens, with an unknown-word mark."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np

UNKNOWN = 1
UNKNOWN_MARK = "<unk>"
_WORD_END = 256


class TokenUnits:
    """Known words have ids from 2. Any other word is `UNKNOWN` and is then spelled out."""

    def __init__(self, saved: dict[str, Any]) -> None:
        self._ids = {word: unit for unit, word in enumerate(saved["words"], UNKNOWN + 1)}
        self._ids[UNKNOWN_MARK] = UNKNOWN
        self._byte_log_probs: list[float] = saved["byte_log_probs"]

    def __len__(self) -> int:
        return len(self._ids) + 1

    def encode(self, words: Iterable[str]) -> list[int]:
        return [self._ids.get(word, UNKNOWN) for word in words]

    def spelling_log_prob(self, word: str) -> float:
        """What a word costs beyond its unit, so that gibberish never looks fluent."""
        if word in self._ids:
            return 0.0
        return sum(self._byte_log_probs[byte] for byte in (*word.encode(), _WORD_END))


def learn_token_units(words: Iterable[str], *, max_units: int) -> dict[str, Any]:
    counts = Counter(words)
    # The mark must occur in training. Unless the corpus writes it, one-off words stand in.
    min_count = 1 if counts.pop(UNKNOWN_MARK, 0) else 2
    spelled = np.frombuffer("".join(counts).encode(), dtype=np.uint8)
    byte_counts = np.append(np.bincount(spelled, minlength=_WORD_END), len(counts)) + 1
    return {
        "kind": "word",
        "words": [word for word, count in counts.most_common(max_units) if count >= min_count],
        "byte_log_probs": np.log(byte_counts / byte_counts.sum()).tolist(),
    }
