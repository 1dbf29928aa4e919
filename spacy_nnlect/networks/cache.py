"""The continuous cache (Grave et al. 2017): a text tends to repeat its own units."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

_SHARPNESSES = (5.0, 8.0, 12.0, 18.0, 27.0, 40.0)
# Nats a unit. For less, the cache isn't worth its time.
_LEAST_GAIN = 0.002
_TINY = 1e-30


class Recollection(NamedTuple):
    """What the cache has to say at some positions. Each field has their shape."""

    share: Tensor  # the cache's probability of the unit that came
    total: Tensor  # the sum of the weights of all entries
    entries: Tensor  # how many there were


class Cache(nn.Module):
    """Each of the last `size` positions votes for the unit that came there.

    A vote weighs more the closer that position's state is to the present one, and the cache
    as a whole counts for more the heavier its votes are. It has no say until `fit` finds that
    it helps.
    """

    sharpness: Tensor
    gate: Tensor

    def __init__(self, *, size: int) -> None:
        super().__init__()
        self.size = size
        self.register_buffer("sharpness", torch.zeros(()))
        self.register_buffer("gate", torch.zeros(3))

    @property
    def is_fitted(self) -> bool:
        return bool(self.size and self.sharpness)

    def recall(self, keys: Tensor, units: Tensor, *, last: int, sharpness: float) -> Recollection:
        """keys: (batch, time, width) of length 1; units: (batch, time) -> the `last` positions."""
        time = units.shape[1]
        places = torch.arange(time - last, time)
        weights = _weigh(keys[:, -last:] @ keys.transpose(1, 2), sharpness)
        weights = weights.tril_(time - last - 1).triu_(time - last - self.size)
        total = weights.sum(dim=2).clamp_(min=_TINY)
        share = weights.mul_(units[:, -last:, None] == units[:, None]).sum(dim=2) / total
        return Recollection(share, total, places.clamp(max=self.size).expand_as(total))

    def poll(self, key: Tensor, keys: Tensor, units: Tensor, *, inventory: int) -> Recollection:
        """key: (width,); keys: (entries, width); units: (entries,) -> every unit's share."""
        weights = _weigh(keys @ key, self.sharpness.item())
        total = weights.sum().clamp(min=_TINY)
        shares = torch.zeros(inventory).index_add_(0, units, weights) / total
        return Recollection(shares, total, torch.tensor(len(units)))

    def forward(self, log_probs: Tensor, recollection: Recollection) -> Tensor:
        """Mix the network's log-probabilities with the cache's, which keeps them normalised."""
        return _mix(log_probs, recollection, self.gate)

    def fit(self, observe: Callable[[float], tuple[Tensor, Recollection]]) -> None:
        """`observe` gives the network's log-probabilities and the cache's at a sharpness."""
        gain, sharpness, gate = max(
            (*_fit_gate(*observe(sharpness), sharpness),) for sharpness in _SHARPNESSES
        )
        self.sharpness = torch.tensor(sharpness if gain > _LEAST_GAIN else 0.0)
        self.gate = gate


def _weigh(cosines: Tensor, sharpness: float) -> Tensor:
    return cosines.sub_(1).mul_(sharpness).exp_()


def _mix(log_probs: Tensor, recollection: Recollection, gate: Tensor) -> Tensor:
    share, total, entries = recollection
    odds = gate[0] * total.log() + gate[1] * entries.clamp(min=1).log() + gate[2]
    mixed = torch.logaddexp(
        log_probs + functional.logsigmoid(-odds),
        share.clamp(min=_TINY).log() + functional.logsigmoid(odds),
    )
    return torch.where(entries > 0, mixed, log_probs)


def _fit_gate(
    log_probs: Tensor, recollection: Recollection, sharpness: float
) -> tuple[float, float, Tensor]:
    """The gain in nats a unit, the sharpness, and the gate that gives it."""
    gate = torch.tensor([0.5, 0.0, -2.0], requires_grad=True)
    optimizer = torch.optim.LBFGS([gate], max_iter=30, line_search_fn="strong_wolfe")

    def objective() -> Tensor:
        optimizer.zero_grad()
        # The penalty keeps a tiny development set from driving the gate to an extreme.
        loss = (gate.square().sum() - _mix(log_probs, recollection, gate).sum()) / len(log_probs)
        torch.autograd.backward(loss)
        return loss

    with torch.enable_grad():
        optimizer.step(objective)
    fitted = gate.detach()
    return (_mix(log_probs, recollection, fitted) - log_probs).mean().item(), sharpness, fitted
