"""Checks and notices that the readers of labelled data share."""

import logging
from collections.abc import Iterable
from pathlib import Path

from .files import CorpusError

_logger = logging.getLogger(__name__)


class Spellings:
    """The labels met so far. Two that differ only by case may or may not be meant as one."""

    def __init__(self) -> None:
        self._first: dict[str, str] = {}

    def check(self, labels: Iterable[str], path: Path, line: int | None) -> None:
        for label in labels:
            other = self._first.setdefault(label.casefold(), label)
            if other != label:
                cause = f"the labels {other!r} and {label!r} differ only by case. Spell them alike."
                raise CorpusError(path, cause, line)

    def labels(self) -> list[str]:
        return sorted(self._first.values())


def report_skipped(path: Path, lines: list[int], reason: str) -> None:
    if lines:
        _logger.warning(
            "%s: skipped %d rows %s, first on line %d.", path, len(lines), reason, lines[0]
        )
