"""Batches of similar length, in random order."""

import random
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from spacy.training import Example
from spacy.util import minibatch, registry

from ..extensions import get_target, text_length
from ..text.segmentation import group_by_length

Batcher = Callable[[Iterable[Example]], Iterable[list[Example]]]

_BUFFER = 50_000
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
    for number, buffer in enumerate(minibatch(examples, _BUFFER)):
        lengths = [round(_length(eg) * random.uniform(1, 1 + _LENGTH_NOISE)) + 1 for eg in buffer]
        if number == 0:
            size = min(size, max(sum(lengths) // min_batches, size // 10))
        groups = list(group_by_length(lengths, padded_size=size))
        random.shuffle(groups)
        for group in groups:
            yield [buffer[index] for index in group]


def _length(example: Example) -> int:
    return text_length(example.predicted) + len(get_target(example.reference))
