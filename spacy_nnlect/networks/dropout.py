"""Dropout with cheap masks."""

import math

import torch
from torch import Tensor, nn


class Dropout(nn.Dropout):
    """Drops at `share` times the rate `p`, which the bridge sets from `training.dropout`.

    With `shared_dim`, one mask serves that whole dimension: time, for the locked dropout of
    Gal and Ghahramani (2016), or a vector's width, to drop whole words.
    """

    def __init__(self, share: float = 1.0, *, shared_dim: int | None = None) -> None:
        super().__init__(p=0.0)
        self.share = share
        self.shared_dim = shared_dim

    def __call__(self, input: Tensor) -> Tensor:
        # On one short text, going through torch's hooks would be a tenth of a prediction.
        return self.forward(input) if self.training else input

    def forward(self, input: Tensor) -> Tensor:
        threshold = min(round(256 * self.p * self.share), 255)
        if not threshold:
            return input
        shape = list(input.shape)
        if self.shared_dim is not None:
            shape[self.shared_dim] = 1
        count = math.prod(shape)
        # One random byte an element: on a CPU, torch's Bernoulli sampler is ten times slower.
        bits = torch.empty(count // 8 + 1, dtype=torch.int64, device=input.device)
        noise = bits.random_(-(2**63), None).view(torch.uint8)[:count].view(shape)
        return input * noise.float().ge_(threshold).mul_(256 / (256 - threshold))
