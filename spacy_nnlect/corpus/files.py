"""Opening users' text files."""

import gzip
import unicodedata
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path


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


def read_lines(path: Path, encoding: str, *, compose_accents: bool = True) -> Iterator[str]:
    """Lines ending in a line feed, whatever the file's line ends, with no byte-order mark."""
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding=encoding) as file:
            for line in file:
                unmarked = line.removeprefix("\ufeff")
                yield unicodedata.normalize("NFC", unmarked) if compose_accents else unmarked
    except UnicodeError as error:
        cause = f"this is not {encoding} text. Name its encoding, as in --encoding cp1252."
        raise CorpusError(path, cause) from error
    except (OSError, EOFError, LookupError, zlib.error) as error:
        raise CorpusError(path, getattr(error, "strerror", None) or str(error)) from error
