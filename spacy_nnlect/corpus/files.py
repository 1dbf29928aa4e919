"""Opening users' text files, and the limits on what they hold."""

import gzip
import hashlib
import os
import re
import sys
import unicodedata
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

MAX_RECORD_CHARS = 10_000_000

# What decoding leaves of a byte that it can't read.
_UNDECODED = re.compile("[\udc80-\udcff]")

_descriptors: dict[Path | None, int] = {}


class CorpusError(ValueError):
    """A file can't be read as asked. The message names the file, the line and the cause."""

    def __init__(self, path: Path | str | None, cause: str, line: int | None = None) -> None:
        super().__init__(f"{path or 'standard input'}{f', line {line}' if line else ''}: {cause}")


class ContentError(CorpusError):
    """The file is plainly in the reader's format, so no other reader should be tried."""


@dataclass(frozen=True)
class ReadOptions:
    """A column is given by its name or by its number, counting from 1."""

    encoding: str = "utf-8"
    text_column: str | tuple[str, ...] | None = None  # the text, or the source of a translation
    label_column: str | None = None  # the label, or the target of a translation
    label_separator: str | None = None
    sheet: str | None = None
    source_lang: str | None = None
    target_lang: str | None = None


def format_of(path: Path) -> str:
    """The lower-case file ending, looking through .gz."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def files_in(folder: Path) -> list[Path]:
    """At any depth, without what systems and editors hide there. A file gives itself."""
    if not folder.is_dir():
        return [folder]
    return sorted(
        path
        for path in folder.rglob("*")
        if path.is_file()
        and path.name.lower() not in ("thumbs.db", "desktop.ini")
        and not any(
            part.startswith((".", "~$", "__MACOSX")) for part in path.relative_to(folder).parts
        )
    )


def digest_of(paths: Iterable[Path]) -> str:
    """Of the files' contents, wherever they lie."""
    digest = hashlib.blake2b()
    for path in paths:
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def read_lines(path: Path | None, encoding: str, *, compose: bool = True) -> Iterator[str]:
    """Lines with line feeds and composed accents, and with no byte-order mark."""
    for number, line in enumerate(read_raw_lines(path, encoding), 1):
        if fault := line_fault(line, encoding):
            raise CorpusError(path, fault, number)
        yield unicodedata.normalize("NFC", line) if compose else line


def read_raw_lines(path: Path | None, encoding: str) -> Iterator[str]:
    """Lines that `line_fault` has yet to check. With no path, those of standard input.

    Of a line past the limit only the start is kept, so memory stays bounded.
    """
    with open_text(path, encoding) as file:
        while line := file.readline(MAX_RECORD_CHARS + 1):
            yield line if len(line) > MAX_RECORD_CHARS else line.removeprefix("\ufeff")
            while len(line) > MAX_RECORD_CHARS and not line.endswith("\n"):
                line = file.readline(MAX_RECORD_CHARS + 1)


def line_fault(line: str, encoding: str) -> str | None:
    if len(line) > MAX_RECORD_CHARS:
        return f"the record has over {MAX_RECORD_CHARS:,} characters."
    if _UNDECODED.search(line):
        return _wrong_encoding(encoding)
    if "\0" in line:
        return f"it has a NUL character, so perhaps {_wrong_encoding(encoding)}"
    return None


@contextmanager
def naming_errors(path: Path | None) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, zlib.error) as error:
        raise CorpusError(path, getattr(error, "strerror", None) or str(error)) from error


@contextmanager
def open_text(path: Path | None, encoding: str) -> Iterator[TextIO]:
    """A bad byte becomes a surrogate, so that the fault is its line's and not the file's."""
    try:
        with naming_errors(path), _open(path, encoding) as file:
            is_outermost = _descriptors.setdefault(path, file.fileno()) == file.fileno()
            try:
                yield file
            finally:
                if is_outermost:
                    _descriptors.pop(path, None)
    except UnicodeError as error:
        raise CorpusError(path, _wrong_encoding(encoding)) from error


def bytes_read(path: Path) -> int | None:
    """How far into a file that is open the reading has come, for a progress bar."""
    is_seekable = path in _descriptors and path.is_file()
    return os.lseek(_descriptors[path], 0, os.SEEK_CUR) if is_seekable else None


def _open(path: Path | None, encoding: str) -> TextIO:
    try:
        if path is not None and path.suffix.lower() == ".gz":
            return gzip.open(path, "rt", encoding=encoding, errors="surrogateescape")
        source = path or sys.stdin.fileno()
        return open(source, encoding=encoding, errors="surrogateescape", closefd=bool(path))
    except LookupError as error:
        raise CorpusError(path, f"{error}. Check --encoding.") from error


def _wrong_encoding(encoding: str) -> str:
    return f"this is not {encoding} text. Name its --encoding, such as cp1252 or utf-16."
