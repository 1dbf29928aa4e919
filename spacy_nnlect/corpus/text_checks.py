"""Which texts spaCy can take."""

import re
from pathlib import Path
from typing import Any

from .files import CorpusError

MAX_TEXT_CHARS = 1_000_000  # spaCy's own limit
_LONG_CHUNK = re.compile(r"(?<!\S)\S{100,}")
_LEADING_MARKS = re.compile(r"[\W_]*")
_TRAILING_MARKS_REVERSED = re.compile(r"(?:[\W_]|[sS]['’])*+")
# About a third of a second in the tokenizer, on top of what any text of that length may take.
_MAX_TOKENIZER_WORK = 1_000_000
_WORK_PER_CHARACTER = 20


def text_fault(text: object) -> str | None:
    if not isinstance(text, str):
        return f"the text must be a string, not {repr(text)[:60]}."
    if len(text) > MAX_TEXT_CHARS:
        return f"the text has over {MAX_TEXT_CHARS:,} characters. Split it."
    work = sum(map(_tokenizer_work, _LONG_CHUNK.findall(text)))
    if work > _MAX_TOKENIZER_WORK + _WORK_PER_CHARACTER * len(text):
        return "the text has so many punctuation marks in a row that spaCy's tokenizer would stall."
    return None


def _tokenizer_work(chunk: str) -> int:
    """spaCy takes marks off a chunk's ends one by one, and searches all of it each time."""
    ends = (_LEADING_MARKS.match(chunk), _TRAILING_MARKS_REVERSED.match(chunk[::-1]))
    return min(sum(found.end() for found in ends if found), len(chunk)) * len(chunk)


def check_text(text: str) -> str:
    """The text, or a ValueError if it is too long or would stall spaCy's tokenizer."""
    if fault := text_fault(text):
        raise ValueError(fault[0].upper() + fault[1:])
    return text


def require_text(value: Any, path: Path, line: int | None) -> str:
    if fault := text_fault(value):
        raise CorpusError(path, fault, line)
    text: str = value
    return text
