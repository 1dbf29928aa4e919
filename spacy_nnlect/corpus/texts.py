"""Texts to predict on."""

import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from .columns import Column, tidy
from .files import ReadOptions, format_of, line_fault, read_raw_lines
from .tables import is_table, read_rows
from .text_checks import text_fault


class Record(NamedTuple):
    line: int
    text: str  # empty if there is a fault
    fields: dict[str, Any]  # the user's own columns
    fault: str | None
    raw: str  # the line itself, where a line is a record


def text_column(options: ReadOptions) -> Column:
    names = ("text", "sentence", "document", "content", "message", "utterance")
    return Column("text", names, options.text_column, "--text-column")


def read_records(
    path: Path | None,
    options: ReadOptions,
    ending: str | None = None,
    *,
    first_chars: int | None = None,
) -> Iterator[Record]:
    """The rows of a table, or the lines of any other file or of standard input.

    `ending` overrules the file's own, and `first_chars` cuts each text. A bad record comes in
    its place, with its fault.
    """
    ending = ending or (format_of(path) if path else ".txt")
    if is_table(Path("any" + ending)):
        for row in read_rows(path, ending, [text_column(options)], options):
            value = None if row.fault else row.values[0]
            value = value[:first_chars] if isinstance(value, str) else value
            fault = row.fault or text_fault(value)
            # Offsets into a JSON string must hold, while a cell's outer spaces are an accident.
            text: Any = "" if fault else value if row.raw else tidy(value)
            yield Record(row.line, text, row.fields, fault, row.raw)
        return
    for number, line in enumerate(read_raw_lines(path, options.encoding), 1):
        text = line.removesuffix("\n")[:first_chars]
        fault = line_fault(line, options.encoding) or text_fault(text)
        composed = "" if fault else unicodedata.normalize("NFC", text)
        yield Record(number, composed, {}, fault, line)
