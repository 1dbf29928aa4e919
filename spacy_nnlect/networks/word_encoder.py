"""A vector for each distinct word, from everything but its context."""

from typing import Literal, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from .dropout import Dropout

Activation = Literal["relu", "tanh", "sigmoid"]
ACTIVATIONS = {"relu": torch.relu, "tanh": torch.tanh, "sigmoid": torch.sigmoid}

_CHARACTER_ROWS = 2039  # A prime, so that the code points of two scripts don't line up.
_CHARACTER_WIDTH = 32


class WordInputs(NamedTuple):
    """Features of some distinct words. A bag is (items of all words, each word's start)."""

    rows: Tensor  # (words, 2): embedding rows of the lower-case form and of the shape
    ngrams: tuple[Tensor, Tensor] | None  # a bag of embedding rows
    characters: tuple[Tensor, Tensor] | None  # a bag of three code points a character
    vectors: Tensor | None  # (words, vector_width)


def sparse_table(rows: int, width: int) -> nn.Parameter:
    """Starts at zero, so that a feature that training never saw says nothing."""
    return nn.Parameter(torch.zeros(rows, width))


class WordEncoder(nn.Module):
    """Learned embeddings, a character CNN and a static vector, through one non-linear layer."""

    def __init__(
        self,
        *,
        rows: int,
        vector_width: int,
        embedding_width: int,
        ngrams: bool,
        character_filters: int,
        width: int,
        activation: Activation,
    ) -> None:
        super().__init__()
        self.width = width
        self.uses_ngrams = ngrams
        self.uses_characters = character_filters > 0
        self.activation = activation
        self.table = sparse_table(rows, embedding_width)
        if self.uses_characters:
            self.characters = nn.Embedding(_CHARACTER_ROWS, _CHARACTER_WIDTH)
            self.filters = nn.Linear(3 * _CHARACTER_WIDTH, character_filters)
        input_width = (2 + ngrams) * embedding_width + character_filters + vector_width
        self.mix = nn.Linear(input_width, width)
        # Without a word's own embedding now and then, the rest learns to cope with new words.
        self.embedding_dropout = Dropout(shared_dim=-1)
        self.dropout = Dropout(0.6)

    def forward(self, words: WordInputs) -> Tensor:
        """-> (words, width)"""
        embedded = functional.embedding(words.rows, self.table, sparse=True)
        parts = [self.embedding_dropout(embedded).flatten(1)]
        if words.ngrams is not None:
            rows, starts = words.ngrams
            parts.append(functional.embedding_bag(rows, self.table, starts, sparse=True))
        if words.characters is not None:
            windows, starts = words.characters
            responses = self.filters(self.characters(windows % _CHARACTER_ROWS).flatten(1))
            every = torch.arange(len(responses))
            parts.append(functional.embedding_bag(every, responses, starts, mode="max"))
        if words.vectors is not None:
            parts.append(0.5 * words.vectors)
        return ACTIVATIONS[self.activation](self.mix(self.dropout(torch.cat(parts, dim=1))))
