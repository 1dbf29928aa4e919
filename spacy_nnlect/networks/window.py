"""The feed-forward language model's layer (Bengio et al. 2003)."""

import torch
from torch import Tensor, nn

from .recurrent import State


class SlidingWindow(nn.Module):
    """A layer over the last `size` inputs side by side, with the interface of `Recurrence`.

    Its state is the inputs before the latest, which are zeros at the start of a text.
    """

    def __init__(self, *, size: int, input_width: int, width: int) -> None:
        super().__init__()
        self.state_parts = size - 1
        self.layer = nn.Conv1d(input_width, width, size)

    def forward(self, inputs: Tensor, state: State | None = None) -> tuple[Tensor, State]:
        """inputs: (batch, time, input_width) -> (batch, time, width) and the last state."""
        earlier = [part[:, None] for part in state or self.start_state(inputs)]
        seen = torch.cat([*earlier, inputs], dim=1)
        outputs = self.layer(seen.transpose(1, 2)).transpose(1, 2).tanh()
        return outputs, tuple(seen[:, place] for place in range(-self.state_parts, 0))

    def start_state(self, inputs: Tensor) -> State:
        return (inputs.new_zeros(inputs.shape[0], inputs.shape[2]),) * self.state_parts
