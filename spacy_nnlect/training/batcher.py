"""Batches of similar length, in random order."""

import random
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from spacy.training import Example
from spacy.util import registry

from ..extensions import get_source_vectors, get_target, text_length
from ..text.batching import group_by_length

Batcher = Callable[[Iterable[Example]], Iterable[list[Example]]]

_BUFFER_CHARS = 4_000_000
# Sorting by a slightly wrong length gives an example new neighbours in each epoch.
_LENGTH_NOISE = 0.05


@registry.batchers("spacy_nnlect.batch_by_characters.v1")
def make_batcher(size: int, min_batches: int = 30) -> Batcher:
    """Batches of about `size` characters, padding and translation targets included.

    A corpus too small to fill `min_batches` gets smaller batches. spaCy's `batch_by_padded`
    won't do, as it yields its batches from longest to shortest.
    """
    return partial(_batches, size=size, min_batches=min_batches)


def _batches(
    examples: Iterable[Example], *, size: int, min_batches: int
) -> Iterator[list[Example]]:
    for number, buffer in enumerate(_buffers(examples)):
        lengths = [round(own * random.uniform(1, 1 + _LENGTH_NOISE)) + 1 for _, own in buffer]
        if number == 0:
            size = min(size, max(sum(lengths) // min_batches, size // 10))
        groups = list(group_by_length(lengths, padded_size=size))
        random.shuffle(groups)
        for group in groups:
            yield [buffer[index][0] for index in group]


def _buffers(examples: Iterable[Example]) -> Iterator[list[tuple[Example, int]]]:
    """Examples with their lengths, a bounded amount of text at a time."""
    buffer, total = [], 0
    for example in examples:
        length = text_length(example.predicted) + len(get_target(example.reference))
        if (vectors := get_source_vectors(example.predicted)) is not None:
            length += len(vectors)
        buffer.append((example, length))
        total += length
        if total >= _BUFFER_CHARS:
            yield buffer
            buffer, total = [], 0
    if buffer:
        yield buffer
