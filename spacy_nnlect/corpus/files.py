"""Opening users' text files."""

import gzip
import sys
import unicodedata
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO


class CorpusError(ValueError):
    """A file can't be read as asked. The message names the file, the line and the cause."""

    def __init__(self, path: Path | str, cause: str, line: int | None = None) -> None:
        super().__init__(f"{path}{f', line {line}' if line else ''}: {cause}")


@dataclass(frozen=True)
class ReadOptions:
    """A column is given by its name or by its number, counting from 1."""

    encoding: str = "utf-8"
    text_column: str | None = None  # the text, or the source of a translation
    label_column: str | None = None  # the label, or the target of a translation


def format_of(path: Path) -> str:
    """The lower-case file ending, looking through .gz."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def read_lines(path: Path | None, encoding: str, *, compose: bool = True) -> Iterator[str]:
    """Lines with line feeds and composed accents, and with no byte-order mark.

    With no path, those of standard input.
    """
    name = path or "standard input"
    try:
        with _open(path, encoding) as file:
            for line in file:
                if "\0" in line:
                    raise UnicodeError("a sign of UTF-16 read as another encoding")
                unmarked = line.removeprefix("\ufeff")
                yield unicodedata.normalize("NFC", unmarked) if compose else unmarked
    except UnicodeError as error:
        cause = f"this is not {encoding} text. Name its --encoding, such as cp1252 or utf-16."
        raise CorpusError(name, cause) from error
    except (OSError, EOFError, LookupError, zlib.error) as error:
        raise CorpusError(name, getattr(error, "strerror", None) or str(error)) from error


def _open(path: Path | None, encoding: str) -> TextIO:
    if path is None:
        return open(sys.stdin.fileno(), encoding=encoding, closefd=False)
    if path.suffix.lower() == ".gz":
        return gzip.open(path, "rt", encoding=encoding)
    return open(path, encoding=encoding)
