"""Fused Adam for a torch module, with the settings of a Thinc optimizer."""

import math
import warnings

import torch
from thinc.api import Optimizer
from torch import Tensor, nn
from torch.optim.adam import adam


class FusedAdam:
    """Thinc's own step clips tensor by tensor, decays biases and can't take sparse gradients."""

    def __init__(self, module: nn.Module, settings: Optimizer, rate_factor: float = 1.0) -> None:
        self.settings, self._rate_factor = settings, rate_factor
        self.steps = torch.zeros((), dtype=torch.int64)
        self._parameters = list(module.parameters())
        # For each parameter: Adam's two moments and its count of steps.
        self._states = {
            parameter: (torch.zeros_like(parameter), torch.zeros_like(parameter), torch.zeros(()))
            for parameter in self._parameters
        }

    def tensors(self) -> list[Tensor]:
        """All the state that steps have built up, to be saved or filled in place."""
        return [self.steps, *(tensor for state in self._states.values() for tensor in state)]

    @torch.no_grad()
    def step(self) -> None:
        """Apply and clear the gradients. Of a sparse table only the rows in use are touched."""
        updates: list[tuple[Tensor, ...]] = []
        rows_to_write_back: list[tuple[Tensor, Tensor, Tensor]] = []
        for parameter in self._parameters:
            gradient, parameter.grad = parameter.grad, None
            if gradient is None:
                continue
            *moments, count = self._states[parameter]
            tensors = [parameter, *moments]
            if gradient.is_sparse:
                rows, gradient = _sum_by_row(gradient)
                gathered = [table.index_select(0, rows) for table in tensors]
                rows_to_write_back += zip(tensors, [rows] * 3, gathered, strict=True)
                tensors = gathered
            updates.append((gradient.contiguous(), *tensors, count))
        if not updates:
            return
        norm = math.sqrt(sum(float(flat @ flat) for flat in (u[0].view(-1) for u in updates)))
        if not math.isfinite(norm):
            warnings.warn("Skipped an update whose gradient was not finite.", stacklevel=2)
            return
        clip = self.settings.grad_clip
        divisor = torch.tensor(norm / clip) if 0 < clip < norm else None
        self._adam([u for u in updates if u[1].ndim > 1], divisor, decay=self.settings.L2)
        self._adam([u for u in updates if u[1].ndim <= 1], divisor, decay=0.0)
        for table, rows, values in rows_to_write_back:
            table.index_copy_(0, rows, values)
        self.steps += 1

    def _adam(
        self, updates: list[tuple[Tensor, ...]], divisor: Tensor | None, *, decay: float
    ) -> None:
        if not updates:
            return
        gradients, weights, means, squares, counts = map(list, zip(*updates, strict=True))
        adam(
            weights,
            gradients,
            means,
            squares,
            [],
            counts,
            fused=True,
            grad_scale=divisor,
            decoupled_weight_decay=self.settings.L2_is_weight_decay,
            amsgrad=False,
            beta1=self.settings.b1,
            beta2=self.settings.b2,
            lr=self.settings.learn_rate * self._rate_factor,
            weight_decay=decay,
            eps=self.settings.eps,
            maximize=False,
        )


def _sum_by_row(gradient: Tensor) -> tuple[Tensor, Tensor]:
    coalesced = gradient.coalesce()
    return coalesced.indices()[0], coalesced.values()
