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
    words: list[str] = []
    tags: list[str] = []
    for number, raw in enumerate(chain(read_lines(path, options.encoding), [""]), 1):
        line = raw.strip(" \t\n")
        if not line.strip() or line.startswith("-DOCSTART-"):
            if words:
                doc = Doc(nlp.vocab, words=words)
                doc.set_ents([Span(doc, *span) for span in tags_to_spans(tags)])
                yield doc
            words, tags = [], []
            continue
        cells = (_TAB if "\t" in line else _SEPARATOR).split(line)
        if len(cells) > 1 and _TAG.fullmatch(cells[-1]) and not _is_comment(line):
            words.append(cells[0])
            tags.append(cells[-1])
        elif not line.startswith("#"):
            cause = (
                f"expected a token first and a tag such as O or B-PER last, found {line[:60]!r}."
            )
            raise CorpusError(path, cause, number)


def _is_comment(line: str) -> bool:
    """A comment such as `# text = Plan B-52` can end in what looks like a tag."""
    return re.match(r"# *\w[\w ]* = ", line) is not None
