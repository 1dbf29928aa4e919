"""Columns out of a JSONL, CSV or TSV file."""

import csv
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from .columns import Column, Row
from .files import CorpusError, format_of, read_lines
from .jsonl import is_jsonl, read_jsonl, tidy

_HEADER_SEARCH_ROWS = 10
_MAX_CELL_CHARS = 10_000_000
_QUOTED_CELL = r'"(?:[^"]++|"")*+"'
_SPREADSHEET_TSV = re.compile(rf'(?:(?:{_QUOTED_CELL}|[^"\t\n]*+)(?:[\t\n]|\Z))*+')

Cells = tuple[int, list[str]]


def read_columns(
    path: Path, columns: list[Column], encoding: str, *, needs_header: bool = True
) -> Iterator[Row]:
    """The columns' values in each row that isn't empty."""
    if is_jsonl(path):
        return (Row(line, tidy(values)) for line, values in read_jsonl(path, columns, encoding))
    return _read_delimited(path, columns, encoding, needs_header=needs_header)


def _read_delimited(
    path: Path, columns: list[Column], encoding: str, *, needs_header: bool
) -> Iterator[Row]:
    lines = list(read_lines(path, encoding))
    delimiters = ",;\t|" if format_of(path) == ".csv" else "\t"
    headers = (
        _find_header(path, lines, delimiter, columns, needs_header=needs_header)
        for delimiter in delimiters
    )
    found = next((header for header in headers if header), None)
    if found is None:
        found = _without_header(path, lines, delimiters, columns, needs_header=needs_header)
    delimiter, header_line, width, places = found
    if not all(0 <= place < width for place in places):
        raise CorpusError(path, f"the columns are numbered 1 to {width}.", header_line)
    for number, cells in _split(path, lines, delimiter):
        if number <= header_line:
            continue
        if any(cells[width:]):
            cause = f"{len(cells)} cells, not {width}. Is a {delimiter!r} in the text unquoted?"
            raise CorpusError(path, cause, number)
        yield Row(number, [cells[place] if place < len(cells) else "" for place in places])


def _find_header(
    path: Path, lines: list[str], delimiter: str, columns: list[Column], *, needs_header: bool
) -> tuple[str, int, int, list[int]] | None:
    """The delimiter, the header's line and width, and the columns' places. Titles are skipped."""
    if all(column.position is not None for column in columns):
        return None
    top = islice(_split(path, lines, delimiter, strict=False), _HEADER_SEARCH_ROWS)
    for number, cells in top:
        places = [c.find(cells) if c.position is None else [c.position] for c in columns]
        if all(places):
            for column, own in zip(columns, places, strict=True):
                if len(own) > 1:
                    raise CorpusError(path, column.not_found(cells), number)
            width = max(place for place, cell in enumerate(cells, 1) if cell)
            return delimiter, number, width, [own[0] for own in places]
        if not needs_header and sum(map(bool, cells)) >= len(columns):
            break  # This is data already, not a title.
    return None


def _without_header(
    path: Path, lines: list[str], delimiters: str, columns: list[Column], *, needs_header: bool
) -> tuple[str, int, int, list[int]]:
    firsts = {d: next(_split(path, lines, d, strict=False), (0, [])) for d in delimiters}
    delimiter = max(firsts, key=lambda candidate: len(firsts[candidate][1]))
    number, cells = firsts[delimiter]
    if not cells:
        raise CorpusError(path, "the file is empty.")
    positions = [column.position for column in columns if column.position is not None]
    if len(positions) == len(columns):
        return delimiter, 0, len(cells), positions
    if needs_header or any(column.chosen for column in columns):
        missing = next(c for c in columns if c.position is None and not c.find(cells))
        raise CorpusError(path, missing.not_found(cells), number)
    if len(cells) < len(columns) or any(cells[len(columns) :]):
        options = " and ".join(column.option for column in columns)
        cause = f"expected two cells with a tab between, found {len(cells)}."
        raise CorpusError(path, f"{cause} To choose columns by number, use {options}.", number)
    return delimiter, 0, len(columns), list(range(len(columns)))


def _split(path: Path, lines: list[str], delimiter: str, *, strict: bool = True) -> Iterator[Cells]:
    """The rows that aren't empty, each with the line on which it starts."""
    csv.field_size_limit(max(csv.field_size_limit(), _MAX_CELL_CHARS))
    has_quoting = delimiter != "\t" or _is_quoted_tsv("".join(lines))
    reader = csv.reader(
        lines,
        delimiter=delimiter,
        quoting=csv.QUOTE_MINIMAL if has_quoting else csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=strict,
    )
    number = 1
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            if any(cells):
                yield number, cells
            number = reader.line_num + 1
    except csv.Error as error:
        raise CorpusError(path, f"the quoting is broken ({error}).", number) from error


def _is_quoted_tsv(text: str) -> bool:
    """Quotes in a TSV file are text, unless every one of them is where a spreadsheet puts it."""
    # Speech that opens in one row and closes in a later one would pass for a single cell.
    return _SPREADSHEET_TSV.fullmatch(text) is not None and not any(
        "\t" in cell and "\n" in cell for cell in re.findall(_QUOTED_CELL, text)
    )
