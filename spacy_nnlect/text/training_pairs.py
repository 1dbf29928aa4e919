"""Placeholders in training pairs: those that the pairs hold, and more that are made up.

Most corpora have few numbers and no markup, and yet the model must learn to carry them over.
"""

import random
from collections import Counter
from collections.abc import Sequence

from .lexicon import Lexicon
from .placeholders import Speller, assign_slots
from .protection import WORD, Protected, find_code, find_numbers, settle

# The shares of pairs in which words become placeholders, get tags, or are followed by one.
_REPLACED, _TAGGED, _TRAILED = 0.12, 0.04, 0.02
_MOST_REPLACED = 4

# A span of the source and the span of the target that stands for it.
_Link = tuple[Protected, Protected]


def encode_pair(
    speller: Speller,
    pair: tuple[str, str],
    spans: Sequence[Protected],
    *,
    lexicon: Lexicon | None = None,
    generator: random.Random | None = None,
) -> tuple[list[int], list[int]]:
    """A source's span becomes a placeholder if the target has it. A `generator` adds more."""
    source, target = pair
    links = _link(spans, target)
    turn = 0
    if generator and lexicon:
        turn, draw = generator.randrange(6), generator.random()
        if draw < _REPLACED:
            words = _word_links(source, target, links, lexicon)
            count = min(
                len(words), generator.choice([1, 1, 2, generator.randint(2, _MOST_REPLACED)])
            )
            links += generator.sample(words, count)
        elif draw < _REPLACED + _TAGGED:
            words = _word_links(source, target, links, lexicon)
            links += _tags(generator.sample(words, min(len(words), generator.randint(1, 2))))
        elif draw < _REPLACED + _TAGGED + _TRAILED:
            source, target = source + " *", target + " *"
            links.append((_last_character(source), _last_character(target)))
    links.sort()
    slots = assign_slots([own for own, _ in links], turn)
    encoded = []
    for side, text in enumerate((source, target)):
        placed = sorted((link[side], slot) for link, slot in zip(links, slots, strict=False))
        encoded.append(speller.encode(text, [s for s, _ in placed], [n for _, n in placed]).units)
    return encoded[0], encoded[1]


def _link(spans: Sequence[Protected], target: str) -> list[_Link]:
    """The k-th copy of a span in the source goes with its k-th copy in the target."""
    if not spans:
        return []
    wanted = {span.output for span in spans}
    whole = [*find_code(target), *find_numbers(target)]
    edges = {edge for word in WORD.finditer(target) for edge in word.span()}
    others = [
        Protected(at, at + len(output), "word", output)
        for output in sorted(wanted, key=lambda own: (-len(own), own))
        for at in sorted(edges)
        if target.startswith(output, at) and at + len(output) in edges
    ]
    copies: dict[str, list[Protected]] = {}
    for found in settle(target, [*(own for own in whole if own.output in wanted), *others]):
        copies.setdefault(found.output, []).append(found)
    return [
        (span, copies[span.output].pop(0)._replace(kind=span.kind))
        for span in spans
        if copies.get(span.output)
    ]


def _word_links(source: str, target: str, taken: list[_Link], lexicon: Lexicon) -> list[_Link]:
    """Words that occur once on each side and translate each other."""
    sides = []
    for side, text in enumerate((source, target)):
        words = [
            Protected(found.start(), found.end(), "word", found[0].lower())
            for found in WORD.finditer(text)
        ]
        counts = Counter(word.output for word in words)
        free = set(settle(text, [*(link[side] for link in taken), *words]))
        sides.append({w.output: w for w in words if counts[w.output] == 1 and w in free})
    return [
        (word, sides[1].pop(translated))
        for name, word in sides[0].items()
        if (translated := lexicon.translations.get(name)) in sides[1]
    ]


def _tags(words: list[_Link]) -> list[_Link]:
    """Tags of no width, around each word or, for neighbours in both texts, around them all."""
    extents = [[(own.start, own.end) for own in link] for link in words]
    if len(extents) == 2:
        sides = [sorted(side) for side in zip(*extents, strict=True)]
        if all(second[0] - first[1] <= 6 for first, second in sides):
            extents = [[(first[0], second[1]) for first, second in sides]]
    links: list[_Link] = []
    for source, target in extents:
        for edge, kind, tag in ((0, "open", "<b>"), (1, "close", "</b>")):
            first, second = (Protected(own[edge], own[edge], kind, tag) for own in (source, target))  # type: ignore[arg-type]
            links.append((first, second))
    return links


def _last_character(text: str) -> Protected:
    return Protected(len(text) - 1, len(text), "word", text[-1])
