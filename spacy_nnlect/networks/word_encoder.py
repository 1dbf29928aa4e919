"""A vector for each distinct word, from everything but its context.

Both encoders take these features of some distinct words:
- rows (words, 2): embedding rows of the lower-case form and of the shape;
- spelling, of all words end to end: n-grams' rows, or (characters, 3) code points;
- edges (words + 1,): where each word's spelling starts;
- vectors (words, vector_width), whose width is 0 without static vectors.
"""

from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional

from .dropout import Dropout
from .pooling import lengths_of, pool_max, pool_sum

Activation = Literal["relu", "tanh", "sigmoid"]
ACTIVATIONS = {"relu": torch.relu, "tanh": torch.tanh, "sigmoid": torch.sigmoid}

_CHARACTER_ROWS = 2039  # A prime, so that the code points of two scripts don't line up.
_CHARACTER_WIDTH = 32


def sparse_table(rows: int, width: int) -> nn.Parameter:
    """Starts at zero, so that a feature that training never saw says nothing."""
    return nn.Parameter(torch.zeros(rows, width))


class CharacterWordEncoder(nn.Module):
    """The tagger's: embeddings, a character CNN and a static vector, through one layer."""

    def __init__(
        self,
        *,
        rows: int,
        vector_width: int,
        embedding_width: int,
        character_filters: int,
        width: int,
    ) -> None:
        super().__init__()
        self.width = width
        self.table = sparse_table(rows, embedding_width)
        self.characters = nn.Embedding(_CHARACTER_ROWS, _CHARACTER_WIDTH)
        self.filters = nn.Linear(3 * _CHARACTER_WIDTH, character_filters)
        self.mix = nn.Linear(2 * embedding_width + character_filters + vector_width, width)
        # Without a word's own embedding now and then, the rest learns to cope with new words.
        self.embedding_dropout = Dropout(shared_dim=-1)
        self.dropout = Dropout(0.6)

    def forward(self, rows: Tensor, spelling: Tensor, edges: Tensor, vectors: Tensor) -> Tensor:
        """-> (words, width)"""
        embedded = functional.embedding(rows, self.table, sparse=True)
        responses = self.filters(self.characters(spelling % _CHARACTER_ROWS).flatten(1))
        parts = [
            self.embedding_dropout(embedded).flatten(1),
            pool_max(responses, torch.arange(responses.shape[0]), edges),
            vectors,
        ]
        return torch.relu(self.mix(self.dropout(torch.cat(parts, dim=1))))


class NgramWordEncoder(nn.Module):
    """The categorizer's: up to three vectors side by side, which share no weights.

    They are a layer over the static vector, a layer over embeddings of the word, its shape
    and its character n-grams, and a plain sum of other such embeddings. Mixed in one layer,
    the embeddings would memorise a small corpus before the static vectors were put to use.
    """

    def __init__(
        self,
        *,
        rows: int,
        vector_width: int,
        embedding_width: int,
        layer_width: int,
        bag_width: int,
        activation: Activation,
        gain: float,
    ) -> None:
        """gain: multiplies the embeddings, and so sets how fast they learn."""
        super().__init__()
        self.activation = activation
        self.gain = gain
        self.embedding_width = embedding_width if layer_width else 0
        self.bag_width = bag_width
        self.table = sparse_table(rows, self.embedding_width + bag_width)
        self.static, self.learned = (
            nn.Linear(inputs, layer_width) if inputs and layer_width else None
            for inputs in (vector_width, 3 * embedding_width)
        )
        self.layer_widths = [layer_width for layer in (self.static, self.learned) if layer]
        self.width = sum(self.layer_widths) + bag_width
        self.embedding_dropout = Dropout(shared_dim=-1)
        self.dropout = Dropout()

    def forward(self, rows: Tensor, spelling: Tensor, edges: Tensor, vectors: Tensor) -> Tensor:
        """-> (words, width)"""
        layers, cut = [], self.embedding_width
        if self.static is not None:
            layers.append(self.static(self.dropout(vectors)))
        if not self.table.shape[1]:
            return ACTIVATIONS[self.activation](layers[0])
        embedded = self.gain * functional.embedding(rows, self.table, sparse=True)
        ngrams = pool_sum(self.table, spelling, edges, sparse=True)
        ngrams = ngrams * (self.gain * lengths_of(edges).float().rsqrt())[:, None]
        if self.learned is not None:
            own = self.embedding_dropout(embedded[:, :, :cut]).flatten(1)
            layers.append(self.learned(self.dropout(torch.cat([own, ngrams[:, :cut]], dim=1))))
        bag = embedded[:, 0, cut:] + ngrams[:, cut:]
        return torch.cat([*map(ACTIVATIONS[self.activation], layers), bag], dim=1)
