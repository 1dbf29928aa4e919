"""A recurrent encoder-decoder with attention.

Attention sits between the decoder's recurrent layers, not inside the recurrence, so teacher
forcing is a few fused calls with no Python loop over time.
"""

from collections.abc import Sequence
from itertools import islice
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from .attention import Attention, Memory, Scoring, split_heads
from .dropout import Dropout
from .recurrent import Cell, Recurrence, RecurrentEncoder, State


class DecoderLayer(nn.Module):
    def __init__(self, *, cell: Cell, width: int, heads: int, additive: bool) -> None:
        super().__init__()
        self.recurrence = Recurrence(cell=cell, input_width=width, width=width)
        self.attention = Attention(width=width, heads=heads, additive=additive)
        self.query_norm = nn.LayerNorm(width)
        self.norm = nn.LayerNorm(width)
        self.dropout = Dropout()

    def forward(self, inputs: Tensor, state: State, memory: Memory) -> tuple[Tensor, Tensor, State]:
        """inputs: (batch, time, width) -> the same, the attention weights and the last state."""
        recurrent, last = self.recurrence(inputs, state)
        states = self.query_norm(self.dropout(recurrent))
        attended, weights = self.attention(states, memory)
        return self.norm(inputs + states + self.dropout(attended)), weights, last


class TranslatorNetwork(nn.Module):
    """Source, target and output share one embedding table, which makes copying easy to learn."""

    def __init__(
        self,
        *,
        units: int,
        outputs: Sequence[int],
        cell: Cell,
        width: int,
        encoder_depth: int,
        decoder_depth: int,
        attention: Scoring,
        heads: int,
        source_width: int = 0,
    ) -> None:
        """outputs: the units that a target can have. Logits are in their order.

        With a `source_width`, sources are vectors of that width in place of units.
        """
        super().__init__()
        self.heads, self.attends = heads, attention != "none"
        self._scale, self._outputs = width**0.5, torch.tensor(outputs)
        self.embeddings = nn.Parameter(torch.randn(units, width) / self._scale)
        self.output_bias = nn.Parameter(torch.zeros(len(outputs)))
        self.encoder = RecurrentEncoder(
            cell=cell, input_width=width, width=width // 2, depth=encoder_depth, bidirectional=True
        )
        self.context_norm = nn.LayerNorm(width)
        self.keys = nn.Linear(width, width)
        layers = [
            DecoderLayer(cell=cell, width=width, heads=heads, additive=attention == "additive")
            for _ in range(decoder_depth)
        ]
        self.layers = cast(list[DecoderLayer], nn.ModuleList(layers))
        self.output = nn.Linear(width, width)
        self.dropout = Dropout()
        if source_width:
            self.source_layer = nn.Linear(source_width, width)

    def encode(self, source: Tensor) -> Memory:
        """source: (batch, source_time), padded with negative ids."""
        return self._remember(self._embed(source), source >= 0)

    def encode_vectors(self, vectors: Tensor, lengths: Tensor) -> Memory:
        """vectors: (batch, source_time, source_width), padded on the right; lengths: (batch,)."""
        embedded = self.source_layer(vectors)
        real = torch.arange(vectors.shape[1]) < lengths[:, None]
        return self._remember(self.dropout(embedded), real)

    def _remember(self, embedded: Tensor, real: Tensor) -> Memory:
        """With no attention, the memory is one position: the last state of each direction."""
        lengths = real.sum(1)
        states = self.encoder(embedded, lengths)
        if self.attends:
            encoded = embedded + self.context_norm(states)
        else:
            forwards, backwards = states.chunk(2, dim=2)
            last = forwards[torch.arange(real.shape[0]), lengths - 1]
            encoded = self.context_norm(torch.cat([last, backwards[:, 0]], dim=1))[:, None]
            real = real[:, :1]
        encoded = self.dropout(encoded)
        keys, values = (split_heads(own, self.heads) for own in (self.keys(encoded), encoded))
        return Memory(keys, values, real.float().log()[:, :, None])

    def forward(self, memory: Memory, previous: Tensor) -> Tensor:
        """Teacher forcing. previous: (batch, time) -> logits for the ids that aren't negative."""
        hidden, _, _ = self._decode(previous, (), memory)
        real = (previous.flatten() >= 0).nonzero()[:, 0]
        return self._logits(hidden.flatten(0, 1).index_select(0, real))

    def step(self, previous: Tensor, sentences: Tensor, *carried: Tensor) -> tuple[Tensor, ...]:
        """One step of some hypotheses, each of which belongs to one of the memory's sentences.

        previous, sentences: (rows,); carried: the memory's three tensors, then the state.
        Returns log-probabilities (rows, outputs), weights (rows, source_time) and the new state.
        """
        memory = Memory(*(part.index_select(0, sentences) for part in carried[:3]))
        hidden, weights, state = self._decode(previous[:, None], carried[3:], memory)
        return self._logits(hidden[:, 0]).log_softmax(dim=1), weights[:, :, 0].mean(dim=1), *state

    def start_state(self, rows: int) -> State:
        inputs = self.embeddings.new_zeros(rows, 1)
        return tuple(part for own in self.layers for part in own.recurrence.start_state(inputs))

    def _decode(
        self, previous: Tensor, state: State, memory: Memory
    ) -> tuple[Tensor, Tensor, State]:
        """The top layer's outputs and attention weights, and every layer's last state."""
        hidden, remaining, new_state = self._embed(previous), iter(state), ()
        for layer in self.layers:
            own = tuple(islice(remaining, layer.recurrence.state_parts))
            hidden, weights, last = layer(hidden, own, memory)
            new_state += last
        return hidden, weights, new_state

    def _embed(self, ids: Tensor) -> Tensor:
        embedded: Tensor = self.dropout(
            functional.embedding(ids.clamp(min=0), self.embeddings) * self._scale
        )
        return embedded

    def _logits(self, hidden: Tensor) -> Tensor:
        table = self.embeddings.index_select(0, self._outputs)
        return functional.linear(self.output(hidden), table, self.output_bias)
