"""Writing results: a file appears whole or not at all, and users' text stays text."""

import gzip
import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

# A spreadsheet runs a cell that starts so, unless it is a plain number.
_FORMULA = re.compile(r"(?![-+]?\d+(?:[.,]\d+)?(?:[eE][-+]?\d+)?\Z)(?:\s*[-=+@＝＋－＠]|[\t\r])")


def require_absent(path: Path, *, overwrite: bool) -> None:
    if path.is_dir():
        raise IsADirectoryError(f"{path} is a folder. Name a file.")
    if path.exists() and not overwrite:
        raise FileExistsError(f"{path} exists. To replace it, add --overwrite.")


@contextmanager
def whole_file(path: Path, encoding: str = "utf-8", *, writer: str = "") -> Iterator[TextIO]:
    """Gzipped if the name says so. What could not be decoded is written as an escape."""
    path.parent.mkdir(parents=True, exist_ok=True)
    # A device such as /dev/null must be written to, not replaced.
    is_special = path.exists() and not path.is_file()
    partial = path if is_special else path.with_name(f".{path.name}{writer}.partial")
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(
            partial, "wt", encoding=encoding, errors="backslashreplace", newline=""
        ) as file:
            yield file
        os.replace(partial, path)
    finally:
        if not is_special:
            partial.unlink(missing_ok=True)


def json_line(record: Any) -> str:
    return json.dumps(record) + "\n"


def spreadsheet_cell(value: Any) -> str:
    """An apostrophe in front keeps a spreadsheet from taking text for a formula."""
    if isinstance(value, list | dict | tuple):
        value = json.dumps(value, ensure_ascii=False)
    text = "" if value is None else str(value)
    return f"'{text}" if _FORMULA.match(text) else text
