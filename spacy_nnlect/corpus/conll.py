"""Entities from CoNLL columns: token first, tag last, a blank line between sentences."""

import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from spacy.language import Language
from spacy.tokens import Doc, Span

from ..text.tags import tags_to_spans
from .files import CorpusError, ReadOptions, read_lines

_TAG = re.compile(r"O|[BIESLU]-.+")
_SEPARATOR = re.compile(r"[ \t]+")
_TAB = re.compile(r" *\t[ \t]*")


def read_conll(path: Path, nlp: Language, options: ReadOptions) -> Iterator[Doc]:
    """One Doc a sentence. Its spaces are unknown, which tells spaCy to keep these tokens."""
    sentences = list(_sentences(path, options.encoding))
    if sentences and all(_is_numbered(words) for words, _ in sentences):
        raise CorpusError(path, "the first column numbers the tokens. Put the token first.")
    for words, tags in sentences:
        doc = Doc(nlp.vocab, words=words)
        doc.set_ents([Span(doc, *span) for span in tags_to_spans(tags)])
        yield doc


def _sentences(path: Path, encoding: str) -> Iterator[tuple[list[str], list[str]]]:
    words: list[str] = []
    tags: list[str] = []
    for number, raw in enumerate(chain(read_lines(path, encoding), [""]), 1):
        line = raw.strip(" \t\n")
        if not line.strip() or line.startswith("-DOCSTART-"):
            if words:
                yield words, tags
            words, tags = [], []
            continue
        cells = (_TAB if "\t" in line else _SEPARATOR).split(line)
        is_tagged = len(cells) > 1 and _TAG.fullmatch(cells[-1])
        if not words and _is_comment(line, cells, is_tagged=bool(is_tagged)):
            continue
        if not is_tagged:
            cause = (
                f"expected a token first and a tag such as O or B-PER last, found {line[:60]!r}."
            )
            raise CorpusError(path, cause, number)
        words.append(cells[0])
        tags.append(cells[-1])


def _is_comment(line: str, cells: list[str], *, is_tagged: bool) -> bool:
    """`#` can be a token, and a comment such as `# about plan B-52` can end in a tag."""
    has_prose = "\t" not in line and any(cell.islower() or cell == "=" for cell in cells[1:-1])
    return line.startswith("#") and (has_prose or not is_tagged)


def _is_numbered(words: list[str]) -> bool:
    return words == [str(number) for number in range(1, len(words) + 1)]
