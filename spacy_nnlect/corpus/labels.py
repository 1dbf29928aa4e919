"""Checks and notices that the readers of labelled data share."""

import logging
import unicodedata
from collections.abc import Collection, Iterable
from pathlib import Path

from spacy.tokens import Doc

from .files import ContentError

_logger = logging.getLogger(__name__)


class Spellings:
    """The labels met so far. Two that differ only as typing does may or may not be meant as one."""

    def __init__(self) -> None:
        self._labels: set[str] = set()
        self._first: dict[str, str] = {}

    def check(self, labels: Iterable[str], path: Path, line: int | None) -> None:
        for label in labels:
            if label in self._labels:
                continue
            self._labels.add(label)
            plain = " ".join(unicodedata.normalize("NFKC", label).casefold().split())
            other = self._first.setdefault(plain.rstrip(".") or plain, label)
            if other != label:
                how = "case" if other.casefold() == label.casefold() else "spacing, width or a stop"
                cause = (
                    f"the labels {other!r} and {label!r} differ only by {how}. Spell them alike."
                )
                raise ContentError(path, cause, line)

    def labels(self) -> list[str]:
        return sorted(self._labels)


def labels_of(doc: Doc) -> list[str]:
    """Its categories, and the label of each of its entities."""
    return [label for label, own in doc.cats.items() if own >= 0.5] + [e.label_ for e in doc.ents]


def check_against_model(known: Collection[str], docs: Iterable[Doc], source: str | Path) -> None:
    """A label that is the model's but for its case would count as another one."""
    own = {label.casefold(): label for label in known}
    for label in {label for doc in docs for label in labels_of(doc)}.difference(known):
        if other := own.get(label.casefold()):
            raise ContentError(
                source, f"the label {label!r} is {other!r} in the model. Spell it so."
            )


def report_skipped(path: Path, lines: list[int], reason: str) -> None:
    if lines:
        _logger.warning(
            "%s: skipped %d rows %s, first on line %d.", path, len(lines), reason, lines[0]
        )
