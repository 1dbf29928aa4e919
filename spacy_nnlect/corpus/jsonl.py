"""Columns out of a file with one JSON object to a line."""

import json
import re
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path
from typing import Any

from .columns import Column, Row, join_cells
from .files import CorpusError, format_of, line_fault, read_raw_lines

_SURROGATE = re.compile(r"[\ud800-\udfff]")


def is_jsonl(path: Path) -> bool:
    return format_of(path) in (".jsonl", ".ndjson", ".json")


def read_jsonl(path: Path | None, columns: list[Column], encoding: str) -> Iterator[Row]:
    """Strings are as the file has them, so that character offsets hold."""
    # Some records may lack a key, but one that all lack is a mistake.
    seen: dict[Column, list[bool]] = {}
    names: list[str] = []
    for number, line in enumerate(read_raw_lines(path, encoding), 1):
        if not line.strip():
            continue
        record: dict[str, Any] = {}
        try:
            record = _parse(line, encoding)
            names, values = list(record), []
            for column in columns:
                found = _places(names, column)
                seen[column] = list(map(any, zip_longest(map(bool, found), seen.get(column, ()))))
                cells = [record[names[own[0]]] for own in found if own]
                values.append(join_cells(cells) if cells else None)
            if "\\u" in line and _SURROGATE.search(json.dumps(values, ensure_ascii=False)):
                raise ValueError("a \\u escape stands for only half of a character.")
        except ValueError as error:
            yield Row(number, [], record, str(error), line)
        else:
            yield Row(number, values, record, None, line)
    for column, parts in seen.items():
        if not all(parts):
            raise CorpusError(path, column.not_found(names))


def prodigy_answer(row: Row) -> str:
    """Prodigy's verdict on a JSON row: accept, reject or ignore. Other rows count as accepted."""
    answer = row.fields.get("answer")
    return str(answer) if row.raw and answer in ("reject", "ignore") else "accept"


def _parse(line: str, encoding: str) -> dict[str, Any]:
    if fault := line_fault(line, encoding):
        raise ValueError(fault)
    try:
        record = json.loads(line)
    except (ValueError, RecursionError) as error:
        cause = getattr(error, "msg", "nested too deeply or too large a number")
        raise ValueError(f"not one JSON object on one line ({cause}).") from error
    if not isinstance(record, dict):
        raise ValueError("each line must be a JSON object.")
    return record


def _places(names: list[str], column: Column) -> list[list[int]]:
    found = [[place for place in own if 0 <= place < len(names)] for own in column.find(names)]
    if any(len(own) > 1 for own in found) or not (any(found) or column.may_be_absent):
        raise ValueError(column.not_found(names))
    return found
