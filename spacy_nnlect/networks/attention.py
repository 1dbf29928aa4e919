"""Attention with several heads: scaled dot-product (Vaswani et al. 2017) or additive."""

from typing import Literal, NamedTuple

from torch import Tensor, nn

Scoring = Literal["dot", "additive", "none"]


class Memory(NamedTuple):
    """An encoded source, projected once for every step and layer of the decoder."""

    keys: Tensor  # (batch, heads, source_time, head_width)
    values: Tensor  # the same shape
    padding: Tensor  # (batch, source_time, 1): -inf past the end, else 0


def split_heads(vectors: Tensor, heads: int) -> Tensor:
    """(batch, time, width) -> (batch, heads, time, head_width)"""
    batch, time, _ = vectors.shape
    return vectors.reshape(batch, time, heads, -1).transpose(1, 2)


class Attention(nn.Module):
    """An additive score is v . tanh(W query + U key), as in Bahdanau et al. (2015)."""

    def __init__(self, *, width: int, heads: int, additive: bool) -> None:
        super().__init__()
        self.heads = heads
        self._scale = (width // heads) ** -0.5
        self.query = nn.Linear(width, width)
        self.output = nn.Linear(width, width)
        self.energy = nn.Linear(width // heads, 1, bias=False) if additive else None

    def forward(self, states: Tensor, memory: Memory) -> tuple[Tensor, Tensor]:
        """states: (batch, time, width) -> the same, and weights (batch, heads, time, source)."""
        queries = split_heads(self.query(states), self.heads)
        if self.energy is None:
            scores = queries @ memory.keys.transpose(2, 3) * self._scale
        else:
            scores = self.energy((queries[:, :, :, None] + memory.keys[:, :, None]).tanh())[..., 0]
        weights = (scores + memory.padding.transpose(1, 2)[:, None]).softmax(dim=3)
        context = (weights @ memory.values).transpose(1, 2).reshape(states.shape)
        return self.output(context), weights
