"""Entities from CoNLL columns: a token to a line, and a blank line between sentences."""

import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from spacy.language import Language
from spacy.tokens import Doc, Span

from ..text.tags import OUTSIDE, tags_to_spans
from .files import ContentError, CorpusError, ReadOptions, read_lines
from .labels import Spellings
from .text_checks import require_text

_TAG = re.compile(r"O|[BIESLU]-.+")
_OTHER_PREFIX = re.compile(r"(?P<place>[BIESLU])(?:[-_](?P<label>.+))?", re.IGNORECASE)
_SUFFIX = re.compile(r"(?P<label>.+)[-_](?P<place>[BIESLU])")
_ONLY_LABEL = "ENTITY"
_PHRASE_TAG = re.compile(r"[BIESLU]-(NP|VP|PP|NC|VC|PC)")
_SEPARATOR = re.compile(r"[ \t]+")
_TAB = re.compile(r" *\t[ \t]*")

# Each token's line number and cells.
_Sentence = list[tuple[int, list[str]]]


def read_conll(path: Path, nlp: Language, options: ReadOptions) -> Iterator[Doc]:
    """One Doc a sentence. Its spaces are unknown, which tells spaCy to keep these tokens."""
    sentences = list(_sentences(path, options.encoding))
    if not sentences:
        return
    tag_at = _chosen(path, options.label_column)
    tag_at = _find_tags(path, sentences) if tag_at is None else tag_at
    word_at = _chosen(path, options.text_column)
    word_at = _find_words(sentences, tag_at) if word_at is None else word_at
    # Tags may be spelled another way, or be bare names as in Stanford's files.
    is_bare = not any(tag != OUTSIDE and _TAG.fullmatch(tag) for tag in _column(sentences, tag_at))
    spellings = Spellings()
    for sentence in sentences:
        words, tags = [], []
        for number, cells in sentence:
            is_whole = len(cells) > max(1, word_at, tag_at)
            if not is_whole or not (is_bare or _TAG.fullmatch(cells[tag_at])):
                found = " ".join(cells)[:60]
                cause = f"expected a token and a tag such as O or B-PER, found {found!r}."
                raise ContentError(path, cause, number)
            tag = _spelled_out(cells[tag_at]) if is_bare else cells[tag_at]
            spellings.check([tag[2:]], path, number)
            words.append(cells[word_at])
            tags.append(tag)
        require_text(" ".join(words), path, sentence[0][0])
        doc = Doc(nlp.vocab, words=words)
        doc.set_ents([Span(doc, *span) for span in tags_to_spans(tags)])
        yield doc


def _spelled_out(tag: str) -> str:
    if tag.upper() == OUTSIDE:
        return OUTSIDE
    found = _OTHER_PREFIX.fullmatch(tag) or _SUFFIX.fullmatch(tag)
    return f"{found['place'].upper()}-{found['label'] or _ONLY_LABEL}" if found else f"I-{tag}"


def _sentences(path: Path, encoding: str) -> Iterator[_Sentence]:
    sentence: _Sentence = []
    for number, raw in enumerate(chain(read_lines(path, encoding), [""]), 1):
        line = raw.strip(" \t\n")
        if not line.strip() or "-DOCSTART-" in line:
            if sentence:
                yield sentence
            sentence = []
            continue
        cells = (_TAB if "\t" in line else _SEPARATOR).split(line)
        if sentence or not _is_comment(line, cells):
            sentence.append((number, cells))


def _is_comment(line: str, cells: list[str]) -> bool:
    """`#` can be a token, and a comment such as `# about plan B-52` can end in a tag."""
    if not line.startswith("#"):
        return False
    has_prose = "\t" not in line and any(cell.islower() or cell == "=" for cell in cells[1:-1])
    return has_prose or not any(map(_TAG.fullmatch, cells[1:]))


def _chosen(path: Path, column: object) -> int | None:
    if column is not None and not (str(column).isdecimal() and int(str(column))):
        raise CorpusError(path, f"CoNLL columns have numbers from 1 and no names: {column!r}.")
    return None if column is None else int(str(column)) - 1


def _column(sentences: list[_Sentence], place: int) -> list[str]:
    return [cells[place] for own in sentences for _, cells in own if len(cells) > max(place, 1)]


def _find_tags(path: Path, sentences: list[_Sentence]) -> int:
    """The column of entity tags. The last is -1, which holds if a token has a space in it."""
    number, first = sentences[0][0]
    columns = {place: _column(sentences, place) for place in [*range(len(first) - 1), -1]}
    tagged = {
        place: set(cells)
        for place, cells in columns.items()
        if 2 * sum(bool(_TAG.fullmatch(cell)) for cell in cells) > len(cells)
    }
    entities = [
        place
        for place, tags in tagged.items()
        if tags != {OUTSIDE} and not any(map(_PHRASE_TAG.fullmatch, tags))
    ]
    if len(entities) > 1:
        numbers = [place % len(first) + 1 for place in entities]
        cause = f"the columns {numbers} all hold tags. Choose one with --label-column."
        raise CorpusError(path, cause, number)
    if not tagged and 5 * sum(tag.upper() == OUTSIDE for tag in columns[-1]) <= len(columns[-1]):
        cause = f"found no column of tags such as O or B-PER, as in {' '.join(first)[:60]!r}."
        raise CorpusError(path, cause, number)
    return (entities or list(tagged) or [-1])[-1]


def _find_words(sentences: list[_Sentence], tag_at: int) -> int:
    """The first column that holds neither the tags nor the tokens' numbers."""
    width = len(sentences[0][0][1])
    others = [place for place in range(width) if place != tag_at % width]
    for place in others[:-1]:
        if not all(map(str.isdecimal, _column(sentences, place))):
            return place
    return others[-1] if others else 0
