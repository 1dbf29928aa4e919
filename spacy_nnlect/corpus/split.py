"""Holding out development or test data by a hash of the text."""

import hashlib
import heapq
from collections.abc import Iterable, Iterator, Sequence
from itertools import repeat

from spacy.tokens import Doc

from ..extensions import get_source_vectors, is_caption
from .labels import labels_of

_SHARE = 0.1
_MAX_TEXTS = 2000
_MAX_RUNNING_CHARS = 400_000


def plain_form(text: str) -> str:
    """The same for texts that differ only in case or spacing, which count as duplicates."""
    return " ".join(text.casefold().split())


def text_hash(text: str, salt: str = "") -> float:
    """A number from 0 to 1 that is the same for duplicates."""
    plain = f"{salt} {plain_form(text)}"
    return int.from_bytes(hashlib.blake2b(plain.encode(), digest_size=6).digest()) / 2**48


def content_of(doc: Doc) -> str:
    """What a model reads of the Doc: its text, or else a digest of its source vectors."""
    vectors = get_source_vectors(doc)
    if vectors is None or not is_caption(doc):
        return doc.text
    return hashlib.blake2b(vectors.tobytes()).hexdigest()[:16]


def hold_out(docs: Sequence[Doc], part: str = "dev") -> tuple[list[Doc], list[Doc]]:
    """The rest and a tenth. Duplicates stay on one side, and every label keeps a training example.

    If nothing can be spared, as with a single text, both sides get everything.
    """
    hashes = [text_hash(content_of(doc), part) for doc in docs]
    ordered = sorted(set(hashes))
    held_out = {value for value in ordered[:_MAX_TEXTS] if value < _SHARE} or {ordered[0]}
    pairs = list(zip(docs, hashes, strict=True))
    trained = {label for doc, value in pairs if value not in held_out for label in labels_of(doc)}
    for doc, value in pairs:
        if value in held_out and not trained.issuperset(labels_of(doc)):
            held_out.remove(value)
            trained.update(labels_of(doc))
    train = [doc for doc, value in pairs if value not in held_out]
    dev = [doc for doc, value in pairs if value in held_out]
    return (train, dev) if train and dev else (list(docs), list(docs))


def hold_out_stream(texts: Iterable[str], held_out: list[str]) -> Iterator[str]:
    """Yields the rest, and at the end fills `held_out` with a tenth, of bounded size.

    Of duplicates that are held out, one is kept.
    """
    heap: list[tuple[float, str]] = []
    copies: dict[float, int] = {}
    size, ceiling = 0, 1.0
    for text in texts:
        value = text_hash(text, "dev")
        if value >= ceiling:
            yield text
            continue
        if value not in copies:
            heapq.heappush(heap, (-value, text))
            size += len(text)
        copies[value] = copies.get(value, 0) + 1
        while len(heap) > 1 and (size > _MAX_RUNNING_CHARS or -heap[0][0] >= _SHARE):
            negated, returned = heapq.heappop(heap)
            size, ceiling = size - len(returned), -negated
            yield from repeat(returned, copies.pop(ceiling))
    held_out += [text for _, text in sorted(heap)]
