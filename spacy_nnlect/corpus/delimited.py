"""Rows of cells out of a CSV or TSV file."""

import csv
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from .files import MAX_RECORD_CHARS, TOO_LONG, line_fault

_QUOTED_CELL = r'"(?:[^"]++|"")*+"'
_SPREADSHEET_ROW = re.compile(rf'(?:(?:{_QUOTED_CELL}|[^"\t\n]*+)(?:[\t\n]|\Z))*+')


class Cells(NamedTuple):
    line: int  # on which the row starts
    cells: list[str]
    fault: str | None = None


def split_rows(
    lines: Iterable[str], delimiter: str, *, quoting: bool, encoding: str, strict: bool = True
) -> Iterator[Cells]:
    """Every row but blank lines. A faulty one does not stop the rest."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_CHARS + 1))
    reader = csv.reader(
        lines,
        delimiter=delimiter,
        quoting=csv.QUOTE_MINIMAL if quoting else csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=strict,
    )
    while True:
        number = reader.line_num + 1
        try:
            row = next(reader, None)
        except csv.Error as error:
            broken = f"the quoting is broken ({error}) by line {reader.line_num}."
            yield Cells(number, [], TOO_LONG if "field larger" in str(error) else broken)
            continue
        if row is None:
            return
        if row:
            yield Cells(number, row, line_fault(delimiter.join(row), encoding))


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
