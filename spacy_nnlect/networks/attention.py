"""Scaled dot-product attention with several heads (Vaswani et al. 2017)."""

from typing import NamedTuple

from torch import Tensor, nn


class Memory(NamedTuple):
    """An encoded source, projected once for every step and layer of the decoder."""

    keys: Tensor  # (batch, heads, head_width, source_time)
    values: Tensor  # (batch, heads, source_time, head_width)
    padding: Tensor  # (batch, 1, 1, source_time): -inf past the end, else 0


def split_heads(vectors: Tensor, heads: int) -> Tensor:
    """(batch, time, width) -> (batch, heads, time, head_width)"""
    return vectors.unflatten(2, (heads, -1)).transpose(1, 2)


class Attention(nn.Module):
    def __init__(self, *, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.query = nn.Linear(width, width)
        self.output = nn.Linear(width, width)

    def forward(self, states: Tensor, memory: Memory) -> Tensor:
        """states: (batch, n, width), for n time steps or n hypotheses -> (batch, n, width)."""
        queries = split_heads(self.query(states), self.heads)
        scores = queries @ memory.keys * queries.shape[-1] ** -0.5 + memory.padding
        context = scores.softmax(dim=-1) @ memory.values
        attended: Tensor = self.output(context.transpose(1, 2).flatten(2))
        return attended
