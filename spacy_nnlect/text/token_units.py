"""The language model's word units: a Doc's own tokens, with an unknown-word mark."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from spacy.attrs import IDX, IS_SPACE, LENGTH, ORTH
from spacy.tokens import Doc

UNKNOWN = 1
UNKNOWN_MARK = "<unk>"
_WORD_END = 256


class TokenUnits:
    """Known words have ids from 2. Any other word is `UNKNOWN` and is then spelled out."""

    def __init__(self, saved: dict[str, Any]) -> None:
        self.words: list[str] = ["", UNKNOWN_MARK, *saved["words"]]
        self._ids = {word: unit for unit, word in enumerate(self.words) if word}
        self._byte_log_probs: list[float] = saved["byte_log_probs"]
        self._joins_left, self._joins_right = set(saved["joins_left"]), set(saved["joins_right"])

    def __len__(self) -> int:
        return len(self.words)

    def encode(self, words: Iterable[str]) -> list[int]:
        return [self._ids.get(word, UNKNOWN) for word in words]

    def spelling_log_prob(self, word: str) -> float:
        """What a word costs beyond its unit, so that gibberish never looks fluent."""
        if word in self._ids:
            return 0.0
        return sum(self._byte_log_probs[byte] for byte in (*word.encode(), _WORD_END))

    def space_between(self, first: str, second: str) -> str:
        """None beside a word that mostly had none on that side, as a comma has."""
        return "" if first in self._joins_right or second in self._joins_left else " "


def words_of(doc: Doc) -> tuple[list[str], list[int], list[int]]:
    """The tokens that aren't whitespace, and the offsets at which they start and end."""
    strings: Any = doc.vocab.strings
    rows = [row for row in doc.to_array([ORTH, IDX, LENGTH, IS_SPACE]).tolist() if not row[3]]
    words = [strings[row[0]] for row in rows]
    return words, [row[1] for row in rows], [row[1] + row[2] for row in rows]


def learn_token_units(docs: Sequence[Doc], *, max_units: int) -> dict[str, Any]:
    counts: Counter[str] = Counter()
    joined: list[tuple[str, str]] = []
    for words, starts, ends in map(words_of, docs):
        counts.update(words)
        joined += [
            (words[at - 1], words[at]) for at in range(1, len(words)) if starts[at] == ends[at - 1]
        ]
    # The mark must occur in training. Unless the corpus writes it, one-off words stand in.
    min_count = 1 if counts.pop(UNKNOWN_MARK, 0) else 2
    known = [word for word, count in counts.most_common(max_units) if count >= min_count]
    on_left = Counter(second for _, second in joined)
    joins_left = {word for word in known if 2 * on_left[word] > counts[word]}
    on_right = Counter(first for first, second in joined if second not in joins_left)
    spelled = np.frombuffer("".join(counts).encode(), dtype=np.uint8)
    byte_counts = np.append(np.bincount(spelled, minlength=_WORD_END), len(counts)) + 1
    return {
        "kind": "word",
        "words": known,
        "byte_log_probs": np.log(byte_counts / byte_counts.sum()).tolist(),
        "joins_left": sorted(joins_left),
        "joins_right": [word for word in known if 2 * on_right[word] > counts[word]],
    }
