"""Hand-built features of a whole text, for the categorizer."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from spacy.tokens import Doc
from spacy.util import registry

WordLists = Mapping[str, frozenset[str]]

_PRONOUNS = frozenset(
    {"i", "me", "my", "mine", "myself", "we", "us", "our", "ours", "ourselves"}
    | {"you", "your", "yours", "yourself", "yourselves"}
)


@dataclass(frozen=True)
class HandFeatures:
    """A function of a Doc and of named word lists.

    The files are read once, by `initialize`, and their words are saved with the model.
    """

    extract: Callable[[Doc, WordLists], Sequence[float]]
    word_list_files: Mapping[str, str] = field(default_factory=dict)

    def read_word_lists(self) -> dict[str, list[str]]:
        """Each file has a lower-cased word to a line. Lines that start with ; or # are skipped."""
        return {name: _read_words(Path(file)) for name, file in self.word_list_files.items()}


@registry.misc("spacy_nnlect.sentiment_features.v1")
def make_sentiment_features(positive: str, negative: str) -> HandFeatures:
    return HandFeatures(sentiment_features, {"positive": positive, "negative": negative})


def sentiment_features(doc: Doc, word_lists: WordLists) -> list[float]:
    """Positive words, negative words, "no", first and second person pronouns, "!", log length."""
    words = [token.lower_ for token in doc if not token.is_space]
    return [
        sum(word in word_lists["positive"] for word in words),
        sum(word in word_lists["negative"] for word in words),
        float("no" in words),
        sum(word in _PRONOUNS for word in words),
        float("!" in words),
        math.log(max(len(words), 1)),
    ]


def _read_words(path: Path) -> list[str]:
    try:
        lines = path.read_text(encoding="utf-8-sig").lower().splitlines()
    except UnicodeError as error:
        raise ValueError(f"The word list {path} is not UTF-8 text. Save it as UTF-8.") from error
    return sorted({word for word in map(str.strip, lines) if word and word[0] not in ";#"})
