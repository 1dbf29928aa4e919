"""Texts to predict on."""

from collections.abc import Iterator
from pathlib import Path

from .columns import Column
from .files import CorpusError, ReadOptions, format_of, read_lines
from .jsonl import is_jsonl
from .tables import read_columns


def text_column(options: ReadOptions) -> Column:
    names = ("text", "sentence", "document", "content", "message", "utterance")
    return Column("text", names, options.text_column, "--text-column")


def is_table(path: Path) -> bool:
    return is_jsonl(path) or format_of(path) in (".csv", ".tsv")


def read_texts(path: Path | None, options: ReadOptions) -> Iterator[str]:
    """The text column of a JSONL, CSV or TSV file, or each line of any other file.

    With no path, the lines of standard input.
    """
    if path is None or not is_table(path):
        yield from (line.removesuffix("\n") for line in read_lines(path, options.encoding))
        return
    for line, (text,) in read_columns(path, [text_column(options)], options.encoding):
        yield require_text(text, path, line)


def require_text(value: object, path: Path, line: int) -> str:
    if not isinstance(value, str):
        raise CorpusError(path, f"the text must be a string, not {value!r}.", line)
    return value
