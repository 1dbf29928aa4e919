"""Rows of cells out of a CSV or TSV file."""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

from .files import MAX_RECORD_CHARS, line_fault

_QUOTED_CELL = r'"(?:[^"]++|"")*+"'
_SPREADSHEET_ROW = re.compile(rf'(?:(?:{_QUOTED_CELL}|[^"\t\n]*+)(?:[\t\n]|\Z))*+')


class Cells(NamedTuple):
    line: int  # on which the row starts
    cells: list[str]
    fault: str | None = None


def split_rows(
    lines: Iterable[str], delimiter: str, *, quoting: bool, encoding: str, strict: bool = True
) -> Iterator[Cells]:
    """Every row but blank lines. A stray quote costs its own line only, not those that follow."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_CHARS + 1))
    source, returned, taken = iter(lines), deque[str](), list[str]()

    def feed() -> Iterator[str]:
        while line := returned.popleft() if returned else next(source, ""):
            taken.append(line)
            yield line

    kind: Any = csv.QUOTE_MINIMAL if quoting else csv.QUOTE_NONE
    parse = partial(csv.reader, delimiter=delimiter, skipinitialspace=True, strict=strict)
    reader, number = parse(feed(), quoting=kind), 1
    while True:
        try:
            row, fault = next(reader, None), None
            if len(taken) > 1 and delimiter == "\t" and not _is_spreadsheets("".join(taken)):
                raise csv.Error
        except csv.Error as error:
            returned.extendleft(reversed(taken[1:]))
            del taken[1:]
            reader, row = parse(feed(), quoting=kind), taken[0].removesuffix("\n").split(delimiter)
            fault = None if delimiter == "\t" else f"the quoting is broken ({error})."
        if row is None:
            return
        if row:
            yield Cells(number, row, line_fault(delimiter.join(row), encoding) or fault)
        number += len(taken)
        taken.clear()


def is_quoted_tsv(lines: Iterable[str]) -> bool:
    """Quotes in a TSV file are text, unless every one of them is where a spreadsheet puts it."""
    row: list[str] = []
    quotes = size = 0
    for line in lines:
        row.append(line)
        quotes, size = quotes + line.count('"'), size + len(line)
        if quotes % 2 == 0:
            if quotes and not _is_spreadsheets("".join(row)):
                return False
            row, quotes, size = [], 0, 0
        elif size > MAX_RECORD_CHARS:
            return False
    return not row


def _is_spreadsheets(row: str) -> bool:
    # Speech that opens in one row and closes in a later one would pass for a single cell.
    return _SPREADSHEET_ROW.fullmatch(row) is not None and not any(
        "\t" in cell and "\n" in cell for cell in re.findall(_QUOTED_CELL, row)
    )
