"""Rows of cells out of an Excel workbook."""

import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime, time
from pathlib import Path
from typing import Any

from .delimited import Cells
from .files import CorpusError, naming_errors

EXCEL_FORMATS = (".xlsx", ".xlsm", ".xls", ".ods")
# A few kilobytes of zip can unpack to more than any memory.
_MAX_UNPACKED_BYTES = 2 * 2**30


@contextmanager
def open_sheets(path: Path, chosen: str | None) -> Iterator[list[Any]]:
    """The sheet of that name, or else all that are visible."""
    import openpyxl

    try:
        with naming_errors(path), zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > _MAX_UNPACKED_BYTES:
                raise CorpusError(path, "the workbook unpacks to over 2 GB. Save it as CSV.")
        # The warnings are about styles and validation rules, which play no part here.
        with warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(path, read_only=True, data_only=True)
    except (
        zipfile.BadZipFile,
        KeyError,
        SyntaxError,
        openpyxl.utils.exceptions.InvalidFileException,
    ) as error:
        raise CorpusError(path, "can't open this workbook. Save it as .xlsx or CSV.") from error
    with closing(book):
        sheets = [
            sheet
            for sheet in book.worksheets
            if (
                sheet.title.casefold() == chosen.casefold()
                if chosen
                else sheet.sheet_state == "visible"
            )
        ]
        if not sheets:
            raise CorpusError(path, f"has no sheet {chosen!r}, only {book.sheetnames}.")
        try:
            yield sheets
        except (SyntaxError, zipfile.BadZipFile) as error:  # The first is what bad XML raises.
            raise CorpusError(path, f"the workbook is damaged ({error}).") from error


def sheet_rows(sheet: Any) -> Iterator[Cells]:
    """Up to the last row with a value. Formatting alone can reach a million rows further."""
    # Some programs write a wrong size, at which reading would stop.
    sheet.reset_dimensions()
    last = 0
    for number, row in enumerate(sheet.iter_rows(values_only=True), 1):
        cells = list(map(_as_text, row))
        if any(cells):
            yield from (Cells(empty, [""]) for empty in range(last + 1, number))
            yield Cells(number, cells)
            last = number


def _as_text(value: object) -> str:
    from openpyxl.utils.escape import unescape

    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, str):
        return str(unescape(value)).replace("\r\n", "\n")
    return "" if value is None else str(value)
