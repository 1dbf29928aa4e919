"""A source text made ready for the translator: cut into parts, with its protected spans."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from spacy.tokens import Doc

from . import protection
from .glossary import Glossary
from .lexicon import Lexicon
from .parts import Part, cut_parts
from .placeholders import Encoded
from .protection import Protected
from .segmentation import MAX_ITEM_CHARS, Extent, bounded_parts, gaps, lines, sentences

# A source with this share of unknown words, or of unknown characters, is unlike the data.
_UNLIKE_WORDS, _UNLIKE_CHARACTERS = 0.5, 0.01


class Settings(NamedTuple):
    beam_size: int = 1
    n_best: int = 1
    split_sentences: bool = True
    protect: bool = False
    patterns: Sequence[re.Pattern[str]] = ()
    keep_entities: Sequence[str] = ()
    glossary: Glossary = Glossary({})


class SourceReader:
    def __init__(self, facts: dict[str, Any]) -> None:
        self.by_character: bool = facts["units"]["kind"] == "char"
        self.has_placeholders: bool = facts["placeholders"]
        self.lexicon = facts["lexicon"] and Lexicon(facts["lexicon"])
        self._max_part_chars = facts["max_part_chars"]

    def cut(self, doc: Doc, text: str, settings: Settings) -> list[Part]:
        extents: list[Extent]
        if self.by_character:
            item = require_short(text.strip())
            extents = [(text.index(item), text.index(item) + len(item))] if item else []
        elif settings.split_sentences:
            extents = [
                part
                for sentence in sentences(doc, text)
                for part in bounded_parts(text, sentence, max_chars=self._max_part_chars)
            ]
        else:
            extents = [
                (start, start + len(require_short(text[start:end]))) for start, end in lines(text)
            ]
        entities = [
            protection.as_it_is(text, entity.start_char, entity.end_char)
            for entity in (doc.ents if settings.keep_entities else ())
            if entity.label_ in settings.keep_entities
        ]
        return list(cut_parts(text, extents, self.protected(text, settings, entities)))

    def protected(
        self, text: str, settings: Settings, entities: Sequence[Protected] = ()
    ) -> list[Protected]:
        if not self.has_placeholders:
            return []
        as_they_are = [*entities, *(protection.find_code(text) if settings.protect else ())]
        for pattern in settings.patterns:
            as_they_are += protection.find_matches(text, pattern)
        chosen = _longest_first(
            [*settings.glossary.find(text), *protection.fuse(text, as_they_are)]
        )
        if settings.protect:
            chosen += _longest_first(
                [*protection.find_numbers(text), *self.lexicon.find_names(text)]
            )
        return protection.settle(text, chosen)

    def is_unlike(self, source: Encoded) -> bool:
        if not self.lexicon:
            return False
        unprotected = _unprotected(source)
        if self.by_character:
            return bool(
                self.lexicon.unknown_share(unprotected, by_character=True) > _UNLIKE_CHARACTERS
            )
        # A heading of unknown words, or text in another script, is all names and was copied.
        kept = (source.text[span.start : span.end] for span in source.spans.values())
        names = " ".join(filter(protection.WORD.fullmatch, kept))
        judged = unprotected if any(map(str.isalpha, unprotected)) else names
        return bool(self.lexicon.unknown_share(judged, by_character=False) >= _UNLIKE_WORDS)

    def is_copied(self, source: Encoded, settings: Settings) -> bool:
        """Whether there is nothing in it to translate."""
        may_be = bool(source.spans) or (settings.protect and not self.by_character)
        return may_be and not any(map(str.isalnum, _unprotected(source)))


def _longest_first(spans: list[Protected]) -> list[Protected]:
    return sorted(spans, key=lambda span: span.start - span.end)


def _unprotected(source: Encoded) -> str:
    extents = gaps(source.text, (span[:2] for span in source.spans.values()))
    return " ".join(source.text[start:end] for start, end in extents)


def require_short(text: str) -> str:
    if len(text) > MAX_ITEM_CHARS:
        raise ValueError(
            f"The translator takes at most {MAX_ITEM_CHARS:,} characters as one item, but "
            f"{text[:40]!r}... has {len(text):,}. Split it into sentences."
        )
    return text
