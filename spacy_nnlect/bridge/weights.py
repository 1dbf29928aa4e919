"""Weights as bytes. A table that was rounded to eight bits a number is saved in eight."""

from collections.abc import Mapping

import safetensors.torch
import torch
from torch import Tensor

_CODES, _STEPS = ":codes", ":steps"
_LEAST_TABLE_ROWS = 4096


def round_table(table: Tensor) -> None:
    """In place. Saving itself loses nothing, so that a loaded model gives the same answers."""
    if table.numel():
        codes, steps = _quantize(table.detach())
        table.detach().copy_(codes * steps)


def pack(weights: Mapping[str, Tensor]) -> bytes:
    packed = {name: tensor.cpu() for name, tensor in weights.items()}
    for name, tensor in list(packed.items()):
        if tensor.ndim == 2 and len(tensor) >= _LEAST_TABLE_ROWS and tensor.numel():
            codes, steps = _quantize(tensor)
            if torch.equal(codes * steps, tensor):
                del packed[name]
                packed |= {name + _CODES: codes, name + _STEPS: steps}
    return safetensors.torch.save(packed)


def unpack(data: bytes) -> dict[str, Tensor]:
    weights = safetensors.torch.load(data)
    for name in [name.removesuffix(_CODES) for name in weights if name.endswith(_CODES)]:
        weights[name] = weights.pop(name + _CODES).float().mul_(weights.pop(name + _STEPS))
    return weights


def _quantize(table: Tensor) -> tuple[Tensor, Tensor]:
    """Each row's step is a power of two, so rounding a second time changes nothing."""
    largest = table.abs().amax(dim=1, keepdim=True).clamp(min=2**-60)
    steps = largest / torch.frexp(largest).mantissa / 128
    return (table / steps).round_().clamp_(-127, 127).to(torch.int8), steps
