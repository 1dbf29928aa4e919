"""Running text: a line break ends a sentence, and a blank line ends a document."""

import unicodedata
import zlib
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path

from spacy.tokens import DocBin
from spacy.vocab import Vocab

from ..text.segmentation import bounded_parts
from .files import CorpusError, ReadOptions, files_in, line_fault, open_text
from .tables import is_table, read_columns
from .text_checks import MAX_TEXT_CHARS, require_text
from .texts import text_column

# A line with no break in sight is cut between words at this many times a passage's size.
_LONGEST_LINE = 3
_READ_CHARS = MAX_TEXT_CHARS // 2


def read_running_lines(source: Path, options: ReadOptions) -> Iterator[str]:
    """The lines of a file or a folder, with an empty one after each document. Nothing is held."""
    for path in files_in(source):
        if path.suffix == ".spacy" or is_table(path):
            for text in _documents(path, options):
                yield from map(str.rstrip, text.split("\n"))
                yield ""
        else:
            yield from _plain_lines(path, options.encoding)
            yield ""


def documents(lines: Iterable[str]) -> Iterator[str]:
    """One that nears spaCy's limit on a text comes in parts."""
    for has_text, own in groupby(lines, key=bool):
        if has_text:
            yield from passages(own, size=MAX_TEXT_CHARS * 3 // 4)


def passages(lines: Iterable[str], *, size: int) -> Iterator[str]:
    """Runs of whole lines, each ending with the line that takes it past `size`.

    A blank line stays between the documents that share a passage.
    """
    run: list[str] = []
    total, longest = 0, min(_LONGEST_LINE * size, MAX_TEXT_CHARS - size - 2)
    for line in lines:
        if not line and run and run[-1]:
            run.append("")
        parts = [line] if line else []
        if len(line) > longest:
            extents = bounded_parts(line, (0, len(line)), max_chars=longest)
            parts = [line[start:end] for start, end in extents]
        for part in parts:
            if total >= size:
                yield "\n".join(run).rstrip()
                run, total = [], 0
            run.append(part)
            total += len(part) + 1
    if run:
        yield "\n".join(run).rstrip()


def blocks(lines: Iterable[str], *, size: int) -> Iterator[str]:
    """Runs of lines of about `size`. The lines say where they end, so new text moves few ends."""
    run: list[str] = []
    total = 0
    for line in lines:
        for part in passages([line], size=size) if line else [line]:
            run.append(part)
            total += len(part) + 1
            if zlib.crc32(part.encode()) % size < len(part) or total > _LONGEST_LINE * size:
                yield from ["\n".join(run)] if any(run) else ()
                run, total = [], 0
    if any(run):
        yield "\n".join(run)


def _documents(path: Path, options: ReadOptions) -> Iterator[str]:
    if path.suffix == ".spacy":
        try:
            yield from (doc.text for doc in DocBin().from_disk(path).get_docs(Vocab()))
        except ValueError as error:
            raise CorpusError(path, str(error)) from error
        return
    for row in read_columns(path, [text_column(options)], options):
        text = row.values[0]
        # Running text is cut into passages, so one document may be longer than spaCy's limit.
        require_text(text[:MAX_TEXT_CHARS] if isinstance(text, str) else text, path, row.line)
        yield text.replace("\r\n", "\n")


def _plain_lines(path: Path, encoding: str) -> Iterator[str]:
    """A whole corpus may be one line, so a line is read in pieces."""
    number, rest = 1, ""
    with open_text(path, encoding) as file:
        while line := rest + file.readline(_READ_CHARS):
            is_cut, rest = len(line) >= _READ_CHARS and not line.endswith("\n"), ""
            if is_cut and (space := line.rfind(" ", _READ_CHARS // 2)) > 0:
                line, rest = line[:space], line[space + 1 :]
            if fault := line_fault(line, encoding):
                raise CorpusError(path, fault, number)
            composed = unicodedata.normalize("NFC", line.removeprefix("\ufeff"))
            yield require_text(composed.rstrip(), path, number)
            number += not is_cut
