"""Variants of scarce text. The teacher labels them, so they need not keep their meaning."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from spacy.tokens import Doc, Token

_REPLACED_WORDS = 0.2
_MOST_ROUNDS = 20


def variants(docs: Sequence[Doc], *, words: int, seed: int) -> Iterator[str]:
    """New texts with about this many words in all. A larger number only adds to them.

    Each is a span of a text, or has some words replaced. Entities are replaced whole, by
    others with their label.
    """
    if words <= 0:
        return
    generator, maker = random.Random(seed), _Maker(docs)
    seen = {doc.text for doc in docs}
    for _ in range(_MOST_ROUNDS):
        for doc in generator.sample(docs, len(docs)):
            if words <= 0:
                return
            parts = maker.vary(doc, generator)
            if (text := "".join(parts).strip()) and text not in seen:
                seen.add(text)
                words -= len(parts)
                yield text


class _Maker:
    def __init__(self, docs: Sequence[Doc]) -> None:
        self._counts = Counter(token.text for doc in docs for token in doc)
        self._words: dict[object, list[str]] = defaultdict(list)
        entities: dict[str, dict[str, None]] = defaultdict(dict)
        for doc in docs:
            for token in doc:
                if token.is_alpha and not token.ent_type:
                    self._words[self._kind(token)].append(token.text)
            for entity in doc.ents:
                entities[entity.label_][entity.text] = None
        self._entities = {label: list(texts) for label, texts in entities.items()}

    def vary(self, doc: Doc, generator: random.Random) -> list[str]:
        """Words and entities, each with the space after it."""
        # A tagger needs whole sentences. A categorizer learns most from short spans, which
        # show what each phrase counts for.
        is_span = generator.random() < (0.2 if self._entities else 0.85)
        replaced = 0.0 if is_span and generator.random() < 0.7 else _REPLACED_WORDS
        ends = {entity.start: entity[-1] for entity in doc.ents}
        parts = []
        for token in doc:
            if token.i in ends:
                entity = generator.choice(self._entities[token.ent_type_])
                parts.append(entity + ends[token.i].whitespace_)
            elif token.is_alpha and not token.ent_type and generator.random() < replaced:
                parts.append(generator.choice(self._words[self._kind(token)]) + token.whitespace_)
            elif not token.ent_type:
                parts.append(token.text_with_ws)
        if is_span:
            length = round(len(parts) ** generator.random())
            start = generator.randint(0, len(parts) - length)
            return parts[start : start + length]
        return parts

    def _kind(self, token: Token) -> object:
        """Words of like frequency and case tend to fit the same places."""
        return self._counts[token.text].bit_length() // 2, token.is_lower
