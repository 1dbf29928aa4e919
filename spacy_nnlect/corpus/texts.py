"""Texts to predict on, and which texts spaCy can take."""

import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from .columns import Column, tidy
from .files import CorpusError, ReadOptions, format_of, line_fault, read_raw_lines
from .tables import is_table, read_rows

MAX_TEXT_CHARS = 1_000_000  # spaCy's own limit
_LONG_CHUNK = re.compile(r"(?<!\S)\S{100,}")
_LEADING_MARKS = re.compile(r"[\W_]*")
_TRAILING_MARKS_REVERSED = re.compile(r"(?:[\W_]|[sS]['’])*+")
# About a third of a second in the tokenizer, on top of what any text of that length may take.
_MAX_TOKENIZER_WORK = 1_000_000
_WORK_PER_CHARACTER = 20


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


def text_fault(text: object) -> str | None:
    if not isinstance(text, str):
        return f"the text must be a string, not {repr(text)[:60]}."
    if len(text) > MAX_TEXT_CHARS:
        return f"the text has over {MAX_TEXT_CHARS:,} characters. Split it."
    work = sum(map(_tokenizer_work, _LONG_CHUNK.findall(text)))
    if work > _MAX_TOKENIZER_WORK + _WORK_PER_CHARACTER * len(text):
        return "the text has so many punctuation marks in a row that spaCy's tokenizer would stall."
    return None


def _tokenizer_work(chunk: str) -> int:
    """spaCy takes marks off a chunk's ends one by one, and searches all of it each time."""
    ends = (_LEADING_MARKS.match(chunk), _TRAILING_MARKS_REVERSED.match(chunk[::-1]))
    return min(sum(found.end() for found in ends if found), len(chunk)) * len(chunk)


def check_text(text: str) -> str:
    """The text, or a ValueError if it is too long or would stall spaCy's tokenizer."""
    if fault := text_fault(text):
        raise ValueError(fault[0].upper() + fault[1:])
    return text


def require_text(value: Any, path: Path, line: int | None) -> str:
    if fault := text_fault(value):
        raise CorpusError(path, fault, line)
    text: str = value
    return text
