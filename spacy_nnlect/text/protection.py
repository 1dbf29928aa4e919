"""Finding, in raw text, what must reach a translation as it is."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

import regex

Kind = Literal["word", "open", "close"]

_EMOJI = "\U0001f000-\U0001faff\u2600-\u27bf\u2b00-\u2bff\u2300-\u23ff"
# Scripts with no spaces between words are left out, or a number among them would be no word.
_UNSPACED = r"\u3000-\u9fff\uff00-\uffef"
_URL_CHARACTER = rf"""[^\s<>"()\[\]{{}}{_UNSPACED}]"""
_BRACKETED = rf"(?:\({_URL_CHARACTER}*+\)|\[{_URL_CHARACTER}*+\]|\{{+{_URL_CHARACTER}*+\}}+)"
_ATTRIBUTES = r"""(?:\s(?:"[^"<\n]{0,1000}"|[^<>]){0,1000}+)?"""
# Every repeat is bounded or starts at a boundary, so that matching stays linear in the text.
_CODE = re.compile(
    "|".join(
        [
            r"(?P<close></[A-Za-z0-9][\w:.-]{0,60} ?>)",
            rf"(?P<open><[A-Za-z0-9][\w:.-]{{0,60}}+{_ATTRIBUTES}(?<!/)>)",
            rf"<[A-Za-z0-9][\w:.-]{{0,60}}+{_ATTRIBUTES}/?>|<!--[^<>]{{0,1000}}-->",
            r"(?<![A-Za-z0-9.-])(?i:[a-z]{2,8}://|www\.|(?:[a-z0-9-]{1,63}\.){1,8}[a-z]{2,6}(?=/\w))"
            rf"(?:{_URL_CHARACTER}|{_BRACKETED})+(?<!['.,;:!?»”])",
            r"(?<![\w.+-])[\w.+-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63}){1,8}",
            # After a digit, the sign is one of percent.
            r"%%|(?<!\d)%(?:\d{1,2}\$|\(\w{1,60}\))?[-+0#]?\d{0,3}(?:\.\d{1,2})?"
            r"(?:ll|[lhz])?[sdifuxXcegrpo@]",
            r"[$%]?\{(?:[^{}\n]|\{[^{}\n]{0,200}\}){0,300}+\}",
            rf"(?:[#*0-9]\ufe0f?\u20e3|[{_EMOJI}][\ufe0f\u200d\U000e0020-\U000e007f]*)+",
        ]
    )
)
# To the regex package, unlike re, a combining mark is part of its word.
_SPACED = rf"[^\W{_UNSPACED}]"
WORD = regex.compile(rf"{_SPACED}+|\S")
_WITH_DIGITS = regex.compile(
    rf"(?:(?<![^\s(])[-+−.](?=\d)|(?<!{_SPACED})[A-Za-z]*+)\d{_SPACED}*+"
    rf"(?:(?<=\d)(?:[.,:/-]\d|[\u00a0\u202f]\d{{3}}){_SPACED}*+)*+"
)


class Protected(NamedTuple):
    start: int
    end: int
    kind: Kind  # markup tags open or close; all else stands where a word would
    output: str


def find_code(text: str) -> Iterator[Protected]:
    """Markup tags, URLs, e-mail addresses, printf and brace placeholders, and emoji."""
    for found in _CODE.finditer(text):
        kind: Kind = "open" if found["open"] else "close" if found["close"] else "word"
        yield Protected(found.start(), found.end(), kind, found[0])


def find_numbers(text: str) -> Iterator[Protected]:
    """Such as -5, 3.5km and v1.2.3. A plain word with a digit, as 3rd is, may be translated."""
    for found in _WITH_DIGITS.finditer(text):
        if found[0].isdecimal() or not found[0].isalnum():
            yield Protected(found.start(), found.end(), "word", found[0])


def find_matches(text: str, pattern: re.Pattern[str]) -> Iterator[Protected]:
    return (as_it_is(text, *found.span()) for found in pattern.finditer(text) if found[0].strip())


def as_it_is(text: str, start: int, end: int) -> Protected:
    """Without the whitespace at its edges."""
    covered = text[start:end]
    first = end - len(covered.lstrip())
    return Protected(first, first + len(covered.strip()), "word", covered.strip())


def fuse(text: str, spans: Iterable[Protected]) -> list[Protected]:
    """Of spans that stay as they are, those that overlap become one."""
    fused: list[Protected] = []
    for span in sorted(spans, key=lambda own: (own.start, -own.end)):
        if not fused or span.start >= fused[-1].end:
            fused.append(span)
        elif span.end > fused[-1].end:
            fused[-1] = as_it_is(text, fused[-1].start, span.end)
    return fused


def plain_word(word: str) -> str:
    """One form for the ways in which accents and apostrophes are typed."""
    return word if word.isascii() else unicodedata.normalize("NFC", word).replace("’", "'")


def settle(text: str, candidates: Iterable[Protected]) -> list[Protected]:
    """In the text's order. Of two that overlap, the one that came first wins."""
    taken, kept = bytearray(len(text)), []
    for span in candidates:
        if span.output and taken.find(1, span.start, span.end) < 0:
            taken[span.start : span.end] = b"\1" * (span.end - span.start)
            kept.append(span)
    return sorted(kept)


def tag_partners(spans: Sequence[Protected]) -> dict[int, int]:
    """For the index of each tag whose pair is among the spans, the index of that pair."""
    partners: dict[int, int] = {}
    waiting: dict[str, list[int]] = {}
    for index, span in enumerate(spans):
        if span.kind != "word":
            opened = waiting.setdefault(span.output.strip("</>").split()[0], [])
            if span.kind == "open":
                opened.append(index)
            elif opened:
                partners[index] = opened.pop()
                partners[partners[index]] = index
    return partners
