"""Recurrent layers that run as fused calls over whole padded sequences."""

from typing import Any, Literal

import torch
from torch import Tensor, nn

from .dropout import Dropout

Cell = Literal["rnn", "gru", "lstm"]
# (hidden,) or, for an LSTM, (hidden, memory); each is (batch, width).
State = tuple[Tensor, ...]

_MODULES = {"rnn": nn.RNN, "gru": nn.GRU, "lstm": nn.LSTM}
# What those modules call. Unlike them, these take weights that have been through dropout.
_SEQUENCE_FUNCTIONS: dict[str, Any] = {"rnn": torch.rnn_tanh, "gru": torch.gru, "lstm": torch.lstm}


class Recurrence(nn.Module):
    """One left-to-right layer, with the same interface for every kind of cell."""

    def __init__(
        self, *, cell: Cell, input_width: int, width: int, weight_dropout: float = 0.0
    ) -> None:
        """weight_dropout: the share of the dropout rate for the weights from state to state."""
        super().__init__()
        self.cell = cell
        self.width = width
        self.state_parts = 2 if cell == "lstm" else 1
        self.rnn = _MODULES[cell](input_width, width, batch_first=True)
        self.weight_dropout = Dropout(weight_dropout)

    def forward(self, inputs: Tensor, state: State | None = None) -> tuple[Tensor, State]:
        """inputs: (batch, time, input_width) -> (batch, time, width) and the last state."""
        start = [part[None] for part in state or self.start_state(inputs)]
        from_input, from_state, *biases = self.rnn.all_weights[0]
        outputs, *last = _SEQUENCE_FUNCTIONS[self.cell](
            inputs,
            start if self.cell == "lstm" else start[0],
            [from_input, self.weight_dropout(from_state), *biases],
            has_biases=True,
            num_layers=1,
            dropout=0.0,
            train=torch.is_grad_enabled(),
            bidirectional=False,
            batch_first=True,
        )
        return outputs, tuple(part[0] for part in last)

    def start_state(self, inputs: Tensor) -> State:
        return (inputs.new_zeros(inputs.shape[0], self.width),) * self.state_parts


class RecurrentEncoder(nn.Module):
    """A stack of layers over one or both directions. With no layers it returns its input."""

    def __init__(
        self, *, cell: Cell, input_width: int, width: int, depth: int, bidirectional: bool
    ) -> None:
        super().__init__()
        directions = 2 if bidirectional else 1
        widths = [input_width] + [directions * width] * depth
        self.output_width = widths[-1]
        self.forwards, self.backwards = (
            nn.ModuleList(
                Recurrence(cell=cell, input_width=below, width=width) for below in widths[:layers]
            )
            for layers in (depth, depth if bidirectional else 0)
        )
        self.dropout = Dropout()

    def forward(self, inputs: Tensor, lengths: Tensor) -> Tensor:
        """inputs: (batch, time, input_width), padded on the right; lengths: (batch,)."""
        batch, time, _ = inputs.shape
        # Each row is reversed within its own length, so padding stays last in both directions.
        mirrored = (lengths[:, None] - 1 - torch.arange(time)).clamp(min=0)
        mirrored = (mirrored + time * torch.arange(batch)[:, None]).flatten()

        def reverse(rows: Tensor) -> Tensor:
            return rows.flatten(0, 1).index_select(0, mirrored).view(batch, time, -1)

        for level, layer in enumerate(self.forwards):
            below = self.dropout(inputs) if level else inputs
            inputs, _ = layer(below)
            if self.backwards:
                backward, _ = self.backwards[level](reverse(below))
                inputs = torch.cat([inputs, reverse(backward)], dim=-1)
        return inputs
