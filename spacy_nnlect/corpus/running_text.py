"""Running text: a line break ends a sentence, and a blank line ends a document."""

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from spacy.language import Language
from spacy.tokens import Doc

from .files import ReadOptions, read_lines
from .texts import is_table, read_texts

# A line with no break in sight is cut between words at this many times the window.
_LONGEST_LINE = 3


def read_running_text(path: Path, nlp: Language, options: ReadOptions) -> Iterator[Doc]:
    if is_table(path):
        yield from (nlp.tokenizer(text) for text in read_texts(path, options) if text)
        return
    stripped = map(str.strip, read_lines(path, options.encoding))
    for has_text, lines in groupby(stripped, key=bool):
        if has_text:
            yield nlp.tokenizer("\n".join(lines))


def cut_into_windows(doc: Doc, *, window_chars: int) -> Iterator[Doc]:
    """Runs of whole lines, each ending with the line that takes it past `window_chars`."""
    words: list[str] = []
    spaces: list[bool] = []
    start = 0
    for token in doc:
        size = token.idx - start
        at_line_break = token.is_space and "\n" in token.text
        is_overlong = size >= _LONGEST_LINE * window_chars and spaces[-1]
        if words and ((at_line_break and size >= window_chars) or is_overlong):
            yield Doc(doc.vocab, words=words, spaces=spaces)
            words, spaces, start = [], [], token.idx
        words.append(token.text)
        spaces.append(bool(token.whitespace_))
    if words:
        yield Doc(doc.vocab, words=words, spaces=spaces)
