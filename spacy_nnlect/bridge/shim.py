"""The Thinc shim: builds, steps, averages and saves a torch module."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any, Self

import srsly
import torch
from thinc.api import Optimizer, Shim
from torch import Tensor, nn

from .device import computing_on, current_device, on_device
from .fast_path import FastPath
from .optimizer import FusedAdam
from .processes import before_next_fork, guard_against_fork, share_the_cores
from .weights import pack, round_table, unpack

# What `initialize` learned from the data, such as labels and vocabularies, as msgpack can hold it.
Facts = dict[str, Any]

FORMAT_VERSION = 3
_MAX_AVERAGE_DECAY = 0.9999


class BridgedModule(nn.Module):
    """What the bridge asks of a torch module. It is built from its facts alone."""

    loss: Callable[..., Tensor]
    predict: Callable[..., list[Any]]

    def __init__(self) -> None:
        super().__init__()
        self.device = current_device()
        self._fast_paths: list[FastPath] = []

    def fast_path(self, *arguments: Any) -> FastPath:
        """One that follows this module's weights."""
        self._fast_paths.append(FastPath(*arguments))
        return self._fast_paths[-1]

    def weights_changed(self) -> None:
        """Forget whatever was derived from the weights."""
        for path in self._fast_paths:
            path.reset()

    def settle(self) -> None:
        """After loading, when the weights are unlikely to change."""
        for path in self._fast_paths:
            path.settle()
        before_next_fork(self.warm_up)

    def warm_up(self) -> None:
        """Do what the first prediction would, so that each forked worker need not."""
        for path in self._fast_paths:
            path.prepare()

    def round_tables(self) -> None:
        """Round the large embedding tables, so that they are saved in a quarter of the space."""
        for path in self._fast_paths:
            for table in path.tables:
                round_table(table)
        self.weights_changed()

    def prepare_to_grow(self) -> None:
        """Set the weights from which added labels start. The old ones then get theirs back."""


class TorchShim(Shim):
    """Holds no module until it has facts, since loading a pipeline skips `initialize`.

    The module is in evaluation mode except while a loss is computed, so predicting changes
    no state and is safe in threads.
    """

    def __init__(
        self,
        kind: str,
        build: Callable[[Facts], BridgedModule],
        migrate: Callable[[Facts], Facts],
        rate_factor: float,
    ) -> None:
        super().__init__(None)
        self.kind = kind
        self.facts: Facts | None = None
        self.module: BridgedModule | None = None
        self._build, self._migrate, self._rate_factor = build, migrate, rate_factor
        self._adam: FusedAdam | None = None
        guard_against_fork()

    @property
    def device(self) -> torch.device:
        return self.require_module().device

    def initialize(self, facts: Facts) -> BridgedModule:
        with computing_on(current_device()):
            return self._adopt(facts, self._build(facts))

    def grow(self, facts: Facts) -> None:
        """Rebuild for new facts. The old weights fill the start of each larger tensor."""
        old_weights = self.require_module().state_dict()
        module = self.initialize(facts)
        module.prepare_to_grow()
        for name, weights in module.state_dict().items():
            weights[tuple(map(slice, old_weights[name].shape))] = old_weights[name]

    def require_module(self) -> BridgedModule:
        if self.module is None:
            raise ValueError(f"The {self.kind} model has not been initialized.")
        return self.module

    @on_device
    def finish_update(self, optimizer: Optimizer) -> None:
        module = self.require_module()
        adam = self._adam_for(optimizer)
        adam.step()
        module.weights_changed()
        if optimizer.averages is not None:
            decay = min((1 + adam.steps.item()) / (10 + adam.steps.item()), _MAX_AVERAGE_DECAY)
            averages: dict[Any, Any] = optimizer.averages
            for name, weights in module.named_parameters():
                average = averages.get((self.id, name))
                if average is None or average.shape != weights.shape:
                    averages[self.id, name] = weights.detach().clone()
                else:
                    average.lerp_(weights.detach(), 1 - decay)

    @on_device
    def training_state(self, optimizer: Optimizer) -> dict[str, Tensor]:
        """The live tensors that a run must get back in order to go on where it stopped."""
        module, adam = self.require_module(), self._adam_for(optimizer)
        state = {f"weights.{name}": own for name, own in module.state_dict().items()}
        state |= {f"adam.{place}": own for place, own in enumerate(adam.tensors())}
        if optimizer.averages is not None:
            averages: dict[Any, Any] = optimizer.averages
            for name, own in module.named_parameters():
                state[f"average.{name}"] = averages.setdefault((self.id, name), own.data.clone())
        return state

    @contextlib.contextmanager
    def use_params(self, params: dict[tuple[int, str], Tensor]) -> Iterator[None]:
        module = self.module
        if module is None:
            yield
            return
        swapped = [
            (weights, weights.data, params[self.id, name])
            for name, weights in module.named_parameters()
            # An average from before a label was added no longer fits.
            if (self.id, name) in params and params[self.id, name].shape == weights.shape
        ]
        try:
            for weights, _, replacement in swapped:
                weights.data = replacement
            module.weights_changed()
            yield
        finally:
            for weights, own, _ in swapped:
                weights.data = own
            module.weights_changed()

    def to_bytes(self) -> bytes:
        weights = None if self.module is None else pack(self.module.state_dict())
        data: bytes = srsly.msgpack_dumps(
            {"kind": self.kind, "format": FORMAT_VERSION, "facts": self.facts, "weights": weights}
        )
        return data

    def from_bytes(self, data: bytes) -> Self:
        saved = srsly.msgpack_loads(data)
        if saved["kind"] != self.kind:
            raise ValueError(f"these are the weights of {saved['kind']}, not of {self.kind}")
        if saved["facts"] is not None:
            is_old = saved.get("format", 1) == 1
            facts = self._migrate(saved["facts"]) if is_old else saved["facts"]
            # Building draws random weights. Loading must not move the caller's random state.
            device = current_device()
            gpus = [device] if device.type == "cuda" else []
            with torch.random.fork_rng(devices=gpus), computing_on(device):
                module = self._build(facts)
            # Buffers that format 1 lacks start at values that change nothing.
            defaults = dict(module.named_buffers()) if is_old else {}
            module.load_state_dict(defaults | unpack(saved["weights"]))
            self._adopt(facts, module).settle()
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        # A copy gets an id of its own, and so shares no averages with the original.
        arguments = self.kind, self._build, self._migrate, self._rate_factor
        return type(self), arguments, self.to_bytes()

    def __setstate__(self, data: bytes) -> None:
        share_the_cores()
        self.from_bytes(data)

    def _adam_for(self, optimizer: Optimizer) -> FusedAdam:
        if self._adam is None or self._adam.settings is not optimizer:
            self._adam = FusedAdam(self.require_module(), optimizer, self._rate_factor)
        return self._adam

    def _adopt(self, facts: Facts, module: BridgedModule) -> BridgedModule:
        self.facts, self.module, self._adam = facts, module.eval(), None
        return module
