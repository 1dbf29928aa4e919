"""Finding, in raw text, what must reach a translation as it is."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

Kind = Literal["word", "open", "close"]

_EMOJI = "\U0001f000-\U0001faff\u2600-\u27bf\u2b00-\u2bff\u2300-\u23ff"
# Every repeat is bounded or starts at a boundary, so that matching stays linear in the text.
_CODE = re.compile(
    r"""
    (?P<close></[A-Za-z0-9][\w:.-]{0,60}\ ?>)
    | (?P<open><(?!https?:)[A-Za-z0-9][\w:.-]{0,60}(?:\ [^<>\n]{0,1000})?(?<!/)>)
    | <[A-Za-z0-9][^<>\n]{0,1000}/>
    | \b(?:[a-z]{2,8}://|www\.)[^\s<>"]*[^\s<>"'.,;:!?)\]}»”]
    | (?<![\w.+-])[\w.+-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63}){1,8}
    | (?<![\w%])%(?:\d{1,2}\$|\(\w{1,60}\))?[-+0#]?\d{0,3}(?:\.\d{1,2})?
      (?:ll|l|h)?[sdifuxXcegr@](?![^\W\d])
    | \$?\{\{[^{}\n]{0,200}\}\} | [$%]?\{[^{}\n]{0,200}\}
    """
    rf"| (?:[#*0-9]\ufe0f?\u20e3|[{_EMOJI}][\ufe0f\u200d\U000e0020-\U000e007f]*)+",
    re.VERBOSE,
)
# Scripts with no spaces between words are left out, or a number among them would be no word.
_SPACED = r"[^\W\u3040-\u9fff]"
_NUMBER = re.compile(rf"(?<!{_SPACED})(?>\d+(?:[.,:/-]\d+|[\u00a0\u202f]\d{{3}})*)(?!{_SPACED})")
WORD = re.compile(rf"{_SPACED}+|\S")


class Protected(NamedTuple):
    start: int
    end: int
    kind: Kind  # markup tags open or close; all else stands where a word would
    output: str


def find_code(text: str) -> Iterator[Protected]:
    """Markup tags, URLs, e-mail addresses, printf and brace placeholders, and emoji."""
    for found in _CODE.finditer(text):
        kind: Kind = "open" if found["open"] else "close" if found["close"] else "word"
        yield Protected(*found.span(), kind, found[0])


def find_numbers(text: str) -> Iterator[Protected]:
    return find_matches(text, _NUMBER)


def find_matches(text: str, pattern: re.Pattern[str]) -> Iterator[Protected]:
    return (as_it_is(text, *found.span()) for found in pattern.finditer(text) if found[0].strip())


def as_it_is(text: str, start: int, end: int) -> Protected:
    """Without the whitespace at its edges."""
    covered = text[start:end]
    first = end - len(covered.lstrip())
    return Protected(first, first + len(covered.strip()), "word", covered.strip())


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
            opened = waiting.setdefault(span.output.strip("</>").partition(" ")[0], [])
            if span.kind == "open":
                opened.append(index)
            elif opened:
                partners[index] = opened.pop()
                partners[partners[index]] = index
    return partners
