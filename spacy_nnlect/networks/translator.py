"""A recurrent encoder-decoder with attention.

Attention sits between the decoder's recurrent layers, not inside the recurrence, so teacher
forcing is a few fused calls with no Python loop over time.
"""

from dataclasses import dataclass
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from .attention import Attention, Memory, split_heads
from .dropout import Dropout
from .recurrent import Cell, Recurrence, RecurrentEncoder, State


@dataclass
class DecoderState:
    """Where the hypotheses of each sentence stand. Recurrent states list them by sentence."""

    memory: Memory
    recurrent: list[State] | None = None

    def select(self, sentences: Tensor, hypotheses: Tensor) -> "DecoderState":
        memory = self.memory
        if len(sentences) < len(memory.keys):
            memory = Memory(*(part.index_select(0, sentences) for part in memory))
        recurrent = [
            tuple(part.index_select(0, hypotheses) for part in state)
            for state in self.recurrent or []
        ]
        return DecoderState(memory, recurrent)


class DecoderLayer(nn.Module):
    def __init__(self, *, cell: Cell, width: int, heads: int) -> None:
        super().__init__()
        self.recurrence = Recurrence(cell=cell, input_width=width, width=width)
        self.attention = Attention(width=width, heads=heads)
        self.query_norm = nn.LayerNorm(width)
        self.norm = nn.LayerNorm(width)
        self.dropout = Dropout()

    def forward(self, inputs: Tensor, recurrent: Tensor, memory: Memory) -> Tensor:
        """inputs, and the recurrence's output for them: (batch, n, width)."""
        states = self.query_norm(self.dropout(recurrent))
        outputs: Tensor = self.norm(inputs + states + self.dropout(self.attention(states, memory)))
        return outputs


class TranslatorNetwork(nn.Module):
    """Source, target and output share one embedding table, which makes copying easy to learn."""

    def __init__(
        self,
        *,
        units: int,
        cell: Cell,
        width: int,
        encoder_depth: int,
        decoder_depth: int,
        heads: int,
    ) -> None:
        super().__init__()
        self.heads = heads
        self.embeddings = nn.Parameter(torch.randn(units, width) * width**-0.5)
        self.output_bias = nn.Parameter(torch.zeros(units))
        self.encoder = RecurrentEncoder(
            cell=cell, input_width=width, width=width // 2, depth=encoder_depth, bidirectional=True
        )
        self.context_norm = nn.LayerNorm(width)
        self.keys = nn.Linear(width, width)
        layers = [DecoderLayer(cell=cell, width=width, heads=heads) for _ in range(decoder_depth)]
        self.layers = cast(list[DecoderLayer], nn.ModuleList(layers))
        self.output = nn.Linear(width, width)
        self.dropout = Dropout()

    def encode(self, source: Tensor) -> Memory:
        """source: (batch, source_time), padded with negative ids."""
        real = source >= 0
        embedded = self._embed(source)
        encoded = self.dropout(embedded + self.context_norm(self.encoder(embedded, real.sum(1))))
        return Memory(
            keys=split_heads(self.keys(encoded), self.heads).transpose(2, 3).contiguous(),
            values=split_heads(encoded, self.heads).contiguous(),
            padding=real.float().log()[:, None, None],
        )

    def forward(self, memory: Memory, previous: Tensor) -> Tensor:
        """Teacher forcing. previous: (batch, time) -> logits for the ids that aren't negative."""
        hidden = self._embed(previous)
        for layer in self.layers:
            hidden = layer(hidden, layer.recurrence(hidden)[0], memory)
        real = (previous.flatten() >= 0).nonzero()[:, 0]
        return self._logits(hidden.flatten(0, 1).index_select(0, real))

    def step(self, previous: Tensor, state: DecoderState) -> tuple[Tensor, DecoderState]:
        """previous: (batch, hypotheses) -> log-probabilities (batch, hypotheses, units)."""
        hidden = self._embed(previous)
        recurrent = []
        for level, layer in enumerate(self.layers):
            inputs, recurrence = hidden.flatten(0, 1), layer.recurrence
            before = state.recurrent[level] if state.recurrent else recurrence.start_state(inputs)
            recurrent.append(recurrence.step(inputs, before))
            hidden = layer(hidden, recurrent[-1][0].view_as(hidden), state.memory)
        return self._logits(hidden).log_softmax(dim=-1), DecoderState(state.memory, recurrent)

    def _embed(self, ids: Tensor) -> Tensor:
        vectors = functional.embedding(ids.clamp(min=0), self.embeddings)
        embedded: Tensor = self.dropout(vectors * vectors.shape[-1] ** 0.5)
        return embedded

    def _logits(self, hidden: Tensor) -> Tensor:
        return functional.linear(self.output(hidden), self.embeddings, self.output_bias)
