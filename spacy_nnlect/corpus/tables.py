"""Columns out of a table: JSONL, CSV, TSV or Excel."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from .columns import Column, Row, join_cells, tidy
from .delimited import Cells, is_quoted_tsv, split_rows
from .excel import EXCEL_FORMATS, open_sheets, sheet_rows
from .files import CorpusError, ReadOptions, format_of, read_raw_lines
from .jsonl import is_jsonl, read_jsonl

_HEAD_LINES = 200
_HEADER_SEARCH_ROWS = 10


class _Layout(NamedTuple):
    header_line: int  # 0 with no header
    names: list[str]
    places: list[list[int]]  # for each wanted column, the cells that go into it


def is_table(path: Path) -> bool:
    return is_jsonl(path) or format_of(path) in (".csv", ".tsv", *EXCEL_FORMATS)


def read_columns(
    path: Path, columns: list[Column], options: ReadOptions, *, needs_header: bool = True
) -> Iterator[Row]:
    """The columns' tidied values in each row that isn't empty. A faulty row is an error."""
    for row in read_rows(path, format_of(path), columns, options, needs_header=needs_header):
        if row.fault:
            raise CorpusError(path, row.fault, row.line)
        if row.raw or any(map(str.strip, row.fields.values())):
            yield row._replace(values=tidy(row.values))


def read_rows(
    path: Path | None,
    ending: str,
    columns: list[Column],
    options: ReadOptions,
    *,
    needs_header: bool = True,
) -> Iterator[Row]:
    """Every row, faulty ones too, one at a time. With no path, those of standard input."""
    if is_jsonl(Path("any" + ending)):
        return read_jsonl(path, columns, options.encoding)
    if path and ending in EXCEL_FORMATS:
        return _read_workbook(path, columns, options.sheet, needs_header)
    return _read_delimited(path, ending, columns, options.encoding, needs_header)


def _read_workbook(
    path: Path, columns: list[Column], chosen: str | None, needs_header: bool
) -> Iterator[Row]:
    with open_sheets(path, chosen) as sheets:
        tops = {sheet: top for sheet in sheets if (top := _top(sheet_rows(sheet)))}
        headers = {
            sheet: _find_header(path, top, columns, needs_header) for sheet, top in tops.items()
        }
        usable = [sheet for sheet in tops if headers[sheet]] or list(tops) or sheets[:1]
        if len(usable) > 1:
            titles = [sheet.title for sheet in usable]
            raise CorpusError(path, f"the data could be in {titles}. Choose one with --sheet.")
        (sheet,) = usable
        top = tops.get(sheet, [])
        layout = headers.get(sheet) or _without_header(path, top, columns, needs_header)
        yield from _rows(path, sheet_rows(sheet), layout, delimiter=None)


def _read_delimited(
    path: Path | None, ending: str, columns: list[Column], encoding: str, needs_header: bool
) -> Iterator[Row]:
    lines = read_raw_lines(path, encoding)
    head = list(islice(lines, _HEAD_LINES))
    tops = {
        mark: _top(split_rows(head, mark, quoting=True, encoding=encoding, strict=False))
        for mark in (",;\t|" if ending == ".csv" else "\t")
    }
    for delimiter, top in tops.items():  # noqa: B007
        if layout := _find_header(path, top, columns, needs_header):
            break
    else:
        delimiter = max(tops, key=lambda mark: len(tops[mark][0].cells) if tops[mark] else 0)
    # A pipe can't be read twice, so its first lines must speak for it.
    judged = read_raw_lines(path, encoding) if path and path.is_file() else head
    quoting = delimiter != "\t" or is_quoted_tsv(judged)
    if layout is None:
        top = _top(split_rows(head, delimiter, quoting=quoting, encoding=encoding, strict=False))
        layout = _without_header(path, top, columns, needs_header)
    rows = split_rows(chain(head, lines), delimiter, quoting=quoting, encoding=encoding)
    yield from _rows(path, rows, layout, delimiter=delimiter)


def _top(rows: Iterable[Cells]) -> list[Cells]:
    return list(
        islice((row for row in rows if any(map(str.strip, row.cells))), _HEADER_SEARCH_ROWS)
    )


def _find_header(
    path: Path | None, top: list[Cells], columns: list[Column], needs_header: bool
) -> _Layout | None:
    """Rows above the header are a title, and are skipped."""
    if all(column.is_numbered for column in columns):
        return None
    widest = 0
    for number, cells, _ in top:
        found = [column.find(cells) for column in columns]
        filled = sum(bool(cell.strip()) for cell in cells)
        # Under a row that is as full, one cell that reads "message" is data.
        is_chance = len(columns) == 1 and not columns[0].chosen and 1 < filled <= widest
        widest = max(widest, filled)
        if all(map(all, found)) and not is_chance:
            for column, own in zip(columns, found, strict=True):
                if max(map(len, own)) > 1:
                    raise CorpusError(path, column.not_found(cells), number)
            width = max(place for place, cell in enumerate(cells, 1) if cell.strip())
            return _Layout(number, tidy(cells[:width]), [[at for (at,) in own] for own in found])
        if not needs_header and filled >= len(columns):
            break  # This is data already, not a title.
    return None


def _without_header(
    path: Path | None, top: list[Cells], columns: list[Column], needs_header: bool
) -> _Layout:
    if not top:
        raise CorpusError(path, "the file is empty.")
    number, cells, fault = top[0]
    if all(column.is_numbered for column in columns):
        places = [[at for (at,) in column.find([])] for column in columns]
        return _Layout(0, [""] * len(cells), places)
    if fault:
        raise CorpusError(path, fault, number)
    if needs_header or any(column.chosen for column in columns):
        # The likeliest header has the most of the columns, though not all, or it would be found.
        counts = [
            sum(all(column.find(row.cells)) for column in columns) % len(columns) for row in top
        ]
        number, cells, _ = top[counts.index(max(counts))]
        missing = next((own for own in columns if not all(own.find(cells))), columns[0])
        raise CorpusError(path, missing.not_found(tidy(cells)), number)
    if len(cells) < len(columns) or any(map(str.strip, cells[len(columns) :])):
        options = " and ".join(column.option for column in columns)
        cause = f"expected two cells with a tab between, found {len(cells)}."
        raise CorpusError(path, f"{cause} To choose columns by number, use {options}.", number)
    return _Layout(0, [""] * len(columns), [[place] for place in range(len(columns))])


def _rows(
    path: Path | None, rows: Iterable[Cells], layout: _Layout, *, delimiter: str | None
) -> Iterator[Row]:
    header_line, names, places = layout
    width = len(names)
    if not all(0 <= place < width for own in places for place in own):
        raise CorpusError(path, f"the columns are numbered 1 to {width}.", header_line)
    # Each column needs a name of its own, or one would hide another.
    keys = [
        name if name and name not in names[:place] else f"{name} {place + 1}".strip()
        for place, name in enumerate(names)
    ]
    for number, cells, fault in rows:
        is_blank_line = delimiter and width > 1 and len(cells) == 1 and not cells[0].strip()
        if number <= header_line or is_blank_line:
            continue
        # In a workbook no text can spill over, so such cells are notes beside the table.
        if delimiter and not fault and any(map(str.strip, cells[width:])):
            fault = f"{len(cells)} cells, not {width}. Is a {delimiter!r} in the text unquoted?"
        cells = cells + [""] * (width - len(cells))
        values = [join_cells([cells[place] for place in own]) for own in places]
        yield Row(number, values, dict(zip(keys, cells, strict=False)), fault)
