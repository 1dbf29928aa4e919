"""What the training pairs say of single words: which are known, and which translate which."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from .protection import WORD, Protected, plain_word

# An HTML entity. A corpus that writes its apostrophes so has taught the model to translate them.
_ENTITY = re.compile(r"&(#?\w{1,30});")
_NOT_A_LETTER = re.compile(r"[\d_]")
_MAX_KNOWN = 200_000
_RARE = 5
_PUNCTUATION = "’‘“”«»–—…\"'.,;:!?()-"
_COUNTED_PAIRS = 30_000
_LONGEST_COUNTED = 40
_LEAST_DICE = 0.4
# The most frequent words are grammar, for which no placeholder ever stands.
_FUNCTION_WORDS = 30
# Below this share of copied capitalised words, the language capitalises its nouns too.
_LEAST_COPIED = 0.3


class Lexicon:
    def __init__(self, saved: dict[str, Any]) -> None:
        self._known = frozenset(saved["known"])
        self._characters = frozenset(saved["characters"])
        self._capitals_are_names: bool = saved["capitals_are_names"]
        self.translations: dict[str, str] = saved["translations"]

    def find_names(self, text: str) -> Iterator[Protected]:
        """Unknown words with a capital, a digit or a character that training never saw."""
        for found in _ENTITY.finditer(text):
            if found[1] not in self._known:
                yield Protected(found.start(), found.end(), "word", found[0])
        for found in WORD.finditer(text):
            word = plain_word(found[0])
            if word.lower() not in self._known and self._is_name(word):
                yield Protected(found.start(), found.end(), "word", found[0])

    def unknown_share(self, text: str, *, by_character: bool) -> float:
        if by_character:
            return sum(own not in self._characters for own in text.lower()) / max(len(text), 1)
        words = [plain_word(word) for word in WORD.findall(text.lower()) if word[0].isalpha()]
        return sum(word not in self._known for word in words) / max(len(words), 1)

    def _is_name(self, word: str) -> bool:
        if len(word) == 1 and not word.isalnum():
            is_part_of_text = unicodedata.category(word)[0] in "MC" or word in _PUNCTUATION
            return word not in self._characters and not is_part_of_text
        if _NOT_A_LETTER.search(word) or not self._characters.issuperset(word.lower()):
            return True
        if self._capitals_are_names or not word.istitle():
            return word != word.lower()
        # Where nouns have capitals too, a new one is mostly a known word with more in front.
        lower = word.lower()
        return not any(
            lower[at:] in self._known for at in range(max(len(lower) - 30, 0), len(lower) - 3)
        )


def learn_lexicon(sources: Sequence[str], targets: Sequence[str]) -> dict[str, Any]:
    words = [[WORD.findall(text) for text in side] for side in (sources, targets)]
    counts = Counter(word.lower() for own in words[0] for word in own)
    copies = Counter(
        word.lower()
        for source, target in zip(*words, strict=True)
        for word in source
        if word in target
    )
    once = {word for own in words[0] for word in own if counts[word.lower()] == 1}
    capitalised = [copies[word.lower()] for word in once if word.istitle()]
    # A rare word that was copied every time is safer as a name than as something to spell.
    unseen = {word for word, count in copies.items() if count == counts[word] <= _RARE}
    grammar = {word for word, _ in counts.most_common(min(_FUNCTION_WORDS, len(counts) // 10))}
    return {
        "known": [word for word, _ in counts.most_common(_MAX_KNOWN) if word not in unseen],
        "characters": "".join(sorted(set("".join(sources).lower()))),
        "capitals_are_names": len(capitalised) < 20 or float(np.mean(capitalised)) > _LEAST_COPIED,
        "translations": {s: t for s, t in _best_pairs(*words).items() if s not in grammar},
    }


def _best_pairs(sources: list[list[str]], targets: list[list[str]]) -> dict[str, str]:
    """Each source word's target word by the Dice coefficient, where that is clear."""
    ids: dict[str, int] = {}
    sides: tuple[list[np.ndarray], list[np.ndarray]] = ([], [])
    step = len(sources) // _COUNTED_PAIRS + 1
    for side, texts in zip(sides, (sources, targets), strict=True):
        for words in texts[::step]:
            own = dict.fromkeys(w.lower() for w in words[:_LONGEST_COUNTED] if w.isalpha())
            side.append(np.array([ids.setdefault(w, len(ids)) for w in own], dtype=np.int64))
    codes = [(s[:, None] * len(ids) + t).ravel() for s, t in zip(*sides, strict=True)]
    pairs, together = np.unique(np.concatenate(codes), return_counts=True)
    source, target = np.divmod(pairs, max(len(ids), 1))
    alone = [np.bincount(np.concatenate(side), minlength=len(ids)) for side in sides]
    dice = 2 * together / (alone[0][source] + alone[1][target])
    chosen = ((dice >= _LEAST_DICE) & (together > 1)).nonzero()[0]
    names = list(ids)
    rising = chosen[dice[chosen].argsort(kind="stable")]
    return {names[source[place]]: names[target[place]] for place in rising.tolist()}
