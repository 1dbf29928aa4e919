"""Holding out development or test data by a hash of the text."""

import hashlib
from collections.abc import Sequence

from spacy.tokens import Doc

_SHARE = 0.1
_MAX_TEXTS = 2000


def text_hash(text: str, salt: str = "") -> float:
    """A number from 0 to 1 that is the same for texts that differ only in case or spacing."""
    plain = " ".join([salt, *text.casefold().split()])
    return int.from_bytes(hashlib.blake2b(plain.encode(), digest_size=6).digest()) / 2**48


def hold_out(docs: Sequence[Doc], part: str = "dev") -> tuple[list[Doc], list[Doc]]:
    """The rest and a tenth. Duplicates stay on one side, and every label keeps a training example.

    If nothing can be spared, as with a single text, both sides get everything.
    """
    hashes = [text_hash(doc.text, part) for doc in docs]
    ordered = sorted(set(hashes))
    held_out = {value for value in ordered[:_MAX_TEXTS] if value < _SHARE} or {ordered[0]}
    pairs = list(zip(docs, hashes, strict=True))
    trained = {label for doc, value in pairs if value not in held_out for label in _labels(doc)}
    for doc, value in pairs:
        if value in held_out and not _labels(doc) <= trained:
            held_out.remove(value)
            trained |= _labels(doc)
    train = [doc for doc, value in pairs if value not in held_out]
    dev = [doc for doc, value in pairs if value in held_out]
    return (train, dev) if train and dev else (list(docs), list(docs))


def _labels(doc: Doc) -> set[str]:
    return {label for label, value in doc.cats.items() if value} | {e.label_ for e in doc.ents}
