"""Columns out of a file with one JSON object to a line."""

import json
import logging
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .columns import Column, Row
from .files import CorpusError, format_of, read_lines

_SURROGATE = re.compile(r"[\ud800-\udfff]")

_logger = logging.getLogger(__name__)


def is_jsonl(path: Path) -> bool:
    return format_of(path) in (".jsonl", ".ndjson", ".json")


def read_jsonl(path: Path, columns: list[Column], encoding: str) -> Iterator[Row]:
    """Strings are as the file has them, so that character offsets hold."""
    unseen = dict.fromkeys(columns)
    names: list[str] = []
    for number, record in _records(path, encoding):
        names, values = list(record), []
        for column in columns:
            places = column.find(names)
            if len(places) > 1 or not (places or column.may_be_absent):
                raise CorpusError(path, column.not_found(names), number)
            if places:
                unseen.pop(column, None)
            values.append(record[names[places[0]]] if places else None)
        if _SURROGATE.search(json.dumps(values, ensure_ascii=False)):
            raise CorpusError(path, "a \\u escape stands for only half of a character.", number)
        yield Row(number, values)
    if names and unseen:
        raise CorpusError(path, next(iter(unseen)).not_found(names))


def tidy(value: Any) -> Any:
    """Strings without outer spaces and with composed accents, as those of a CSV file are."""
    if isinstance(value, list):
        return list(map(tidy, value))
    return unicodedata.normalize("NFC", value).strip() if isinstance(value, str) else value


def _records(path: Path, encoding: str) -> Iterator[tuple[int, dict[str, Any]]]:
    rejected = 0
    for number, line in enumerate(read_lines(path, encoding, compose=False), 1):
        if not line.strip():
            continue
        try:
            record = json.loads(line)
        except json.JSONDecodeError as error:
            cause = f"not one JSON object on one line ({error.msg})."
            raise CorpusError(path, cause, number) from error
        if not isinstance(record, dict):
            raise CorpusError(path, "each line must be a JSON object.", number)
        if record.get("answer") in ("reject", "ignore") and "_input_hash" in record:
            rejected += 1
        else:
            yield number, record
    if rejected:
        _logger.warning("%s: skipped %d rows that were not accepted in Prodigy.", path, rejected)
