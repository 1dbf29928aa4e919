"""What a person should know of their data before training on it."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example

from ..architectures.words import WordEmbedder
from ..bridge.layer import shim_of
from ..components.base import NeuralPipe
from ..corpus.labels import labels_of
from ..corpus.passage_store import PassageExamples
from ..corpus.split import content_of, plain_form
from ..extensions import get_target

_RARE = 10
_SHOWN = 5


def summarize_data(
    nlp: Language, train: Sequence[Example] | PassageExamples, dev: Sequence[Example]
) -> Iterator[str]:
    """Lines for the log."""
    dev_texts = [content_of(example.reference) for example in dev]
    if isinstance(train, PassageExamples):
        yield (
            f"Training on {len(train):,} passages ({train.bytes:,} bytes), choosing the best "
            f"step on {len(dev):,} texts ({sum(map(len, dev_texts)):,} characters)."
        )
        lines = [plain for text in dev_texts for plain in _plain_lines(text)]
        wanted = set(lines)
        seen = {line for text in train.texts() for line in _plain_lines(text) if line in wanted}
        yield _overlap("lines", lines, seen)
        return
    # A sentence that is trained with two tokenizations is one reference.
    docs = list({id(example.reference): example.reference for example in train}.values())
    yield f"Training on {len(docs):,} examples, choosing the best step on {len(dev):,}."
    yield from _labels(docs, [example.reference for example in dev])
    golds: dict[str, set[Hashable]] = {}
    for doc in docs:
        golds.setdefault(plain_form(content_of(doc)), set()).add(_gold(doc))
    conflicts = [text for text, own in golds.items() if len(own) > 1]
    yield (
        f"Duplicates: {len(docs) - len(golds):,}. Texts annotated in conflicting ways: "
        f"{len(conflicts):,}" + (f", such as {conflicts[0][:60]!r}." if conflicts else ".")
    )
    yield _overlap("texts", list(map(plain_form, dev_texts)), golds)
    yield from _vector_coverage(nlp, docs)


def _plain_lines(text: str) -> Iterator[str]:
    return filter(None, map(plain_form, text.split("\n")))


def _overlap(noun: str, dev: list[str], train: Any) -> str:
    shared = sum(text in train for text in dev)
    return f"Development {noun} that are also in the training data: {shared:,} of {len(dev):,}."


def _gold(doc: Doc) -> Hashable:
    entities = tuple((plain_form(ent.text), ent.label_) for ent in doc.ents)
    return tuple(labels_of(doc)), entities, get_target(doc)


def _labels(train: list[Doc], dev: list[Doc]) -> Iterator[str]:
    counts, wanted = (
        Counter(label for doc in docs for label in labels_of(doc)) for docs in (train, dev)
    )
    if counts:
        yield f"Labels: {_listed(counts.most_common())}."
    if rare := [pair for pair in reversed(counts.most_common()) if pair[1] < _RARE]:
        yield f"Rare labels, with under {_RARE} examples: {_listed(rare)}."
    if unseen := [pair for pair in wanted.most_common() if pair[0] not in counts]:
        yield f"Labels that only the development data has: {_listed(unseen)}."


def _listed(counts: list[tuple[str, int]]) -> str:
    shown = ", ".join(f"{label} ({count:,})" for label, count in counts[:_SHOWN])
    return shown + (f" and {len(counts) - _SHOWN} more" if len(counts) > _SHOWN else "")


def _vector_coverage(nlp: Language, docs: list[Doc]) -> Iterator[str]:
    modules = (shim_of(p.model).module for _, p in nlp.pipeline if isinstance(p, NeuralPipe))
    for words in (getattr(module, "words", None) for module in modules):
        if isinstance(words, WordEmbedder) and words.static:
            counts = Counter(token.text for doc in docs for token in doc if not token.is_space)
            found = words.static.covers(list(counts))
            covered = sum(n for n, has in zip(counts.values(), found, strict=True) if has)
            yield (
                f"Vectors cover {covered / counts.total():.1%} of the training tokens and "
                f"{found.mean():.1%} of the distinct words."
            )
            return
