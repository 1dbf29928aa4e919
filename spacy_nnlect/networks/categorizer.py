"""A feed-forward network over pooled word vectors (Iyyer et al. 2015)."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from .dropout import Dropout
from .word_encoder import ACTIVATIONS, Activation


class CategorizerNetwork(nn.Module):
    def __init__(
        self, *, word_width: int, hidden_widths: Sequence[int], activation: Activation, labels: int
    ) -> None:
        super().__init__()
        self.activation = activation
        widths = [2 * word_width, *hidden_widths]
        self.hidden = nn.ModuleList(nn.Linear(*pair) for pair in pairwise(widths))
        self.output = nn.Linear(widths[-1], labels)
        self.dropout = Dropout()

    def forward(self, words: Tensor, tokens: Tensor, starts: Tensor) -> Tensor:
        """words: (words, width); tokens: rows of it, texts end to end -> (texts, labels)."""
        pooled = [functional.embedding_bag(tokens, words, starts, mode=m) for m in ("mean", "max")]
        hidden = torch.cat(pooled, dim=1)
        for layer in self.hidden:
            hidden = ACTIVATIONS[self.activation](layer(self.dropout(hidden)))
        logits: Tensor = self.output(self.dropout(hidden))
        return logits
