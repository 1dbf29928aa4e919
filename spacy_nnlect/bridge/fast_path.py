"""The fast path: a method of a torch module, exported to ONNX Runtime."""

import contextlib
import io
import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from .device import CPU, current_device
from .processes import ForkSafeLock
from .threads import allowed_threads, one_torch_thread

# An export costs about as much as this many calls lose, so a training loop that predicts
# between its updates stays on the plain path.
_CALLS_BEFORE_EXPORT = 30
# On fewer positions, waking more threads costs more than they save.
_THREADED_POSITIONS = 256
_OPSET = 18

# torch's exporter keeps its state in globals.
_exporting = ForkSafeLock()


class _Graph(NamedTuple):
    model: bytes
    tables: list[np.ndarray]
    # By process and number of threads: a session, and the place of each input that it uses.
    sessions: dict[tuple[int, int], tuple[Any, list[tuple[str, int]]]]


# Freeing a parent process's session would wait for threads that this process lacks.
_inherited_sessions: list[Any] = []


class FastPath:
    """Arrays or tensors in, a list of arrays out. The graph is made in memory and never saved.

    `examples` makes inputs to trace with. Any axis may differ later, except the last axis of
    floats. The method must take its sizes from `shape`, since `len` is traced as a constant.
    The graph reads the parameters in `tables` where they lie, and holds a copy of the others.
    """

    def __init__(
        self,
        module: nn.Module,
        method: str,
        examples: Callable[[], Sequence[Tensor]],
        tables: Sequence[Tensor] = (),
    ) -> None:
        self._plain = _Method(module, method, len(tables))
        self._examples, self.tables = examples, tables
        self._is_on_cpu = current_device() == CPU
        self._graph: _Graph | None = None
        self._calls = 0

    def reset(self) -> None:
        sessions = self._graph.sessions.copy() if self._graph else {}
        _inherited_sessions.extend(own for key, own in sessions.items() if key[0] != os.getpid())
        self._graph, self._calls = None, 0

    def settle(self) -> None:
        """The weights are not expected to change, so the next call exports."""
        self._calls = _CALLS_BEFORE_EXPORT

    def prepare(self) -> _Graph | None:
        """The graph, if its time has come."""
        if self._calls >= _CALLS_BEFORE_EXPORT and self._is_on_cpu:
            with _exporting:
                self._graph = self._graph or self._export()
        return self._graph

    def __call__(self, *inputs: Any) -> list[np.ndarray]:
        if (graph := self._graph) is None:
            self._calls += 1
            if (graph := self.prepare()) is None:
                return self.plain(*inputs)
        arrays = [own if isinstance(own, np.ndarray) else own.numpy() for own in inputs]
        first = arrays[0]
        positions = first.size // (first.shape[-1] if first.dtype.kind == "f" else 1)
        key = os.getpid(), allowed_threads() if positions > _THREADED_POSITIONS else 1
        session, places = graph.sessions.get(key) or graph.sessions.setdefault(
            key, _open(graph.model, threads=key[1])
        )
        arrays += graph.tables
        outputs: list[np.ndarray] = session.run(None, {name: arrays[at] for name, at in places})
        return outputs

    def plain(self, *inputs: Any) -> list[np.ndarray]:
        with torch.inference_mode(), one_torch_thread():
            outputs = self._plain(*map(torch.as_tensor, inputs), *self.tables)
            return [output.numpy(force=True) for output in outputs]

    def _export(self) -> _Graph:
        model = io.BytesIO()
        with (
            torch.inference_mode(False),
            warnings.catch_warnings(action="ignore"),
            _without_importing_onnx(),
        ):
            examples = (*self._examples(), *self.tables)
            axes = {
                f"x{index}": {
                    axis: f"x{index}_{axis}"
                    for axis in range(example.ndim - example.is_floating_point())
                }
                for index, example in enumerate(examples)
            }
            # The tracing exporter takes a tenth of a second, and the default one many seconds.
            torch.onnx.export(
                self._plain.eval(),
                examples,
                model,  # type: ignore[arg-type]
                dynamo=False,
                opset_version=_OPSET,
                input_names=list(axes),
                dynamic_axes=axes,
            )
        tables, sessions = [table.detach().numpy() for table in self.tables], {}
        sessions[os.getpid(), 1] = _open(model.getvalue(), threads=1)
        return _Graph(model.getvalue(), tables, sessions)


class _Method(nn.Module):
    """The tracer knows a tensor by its identity, so a parameter among the inputs becomes one."""

    def __init__(self, module: nn.Module, method: str, tables: int) -> None:
        super().__init__()
        self.module, self.method, self.tables = module, method, tables

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        outputs = getattr(self.module, self.method)(*inputs[: len(inputs) - self.tables])
        return (outputs,) if isinstance(outputs, Tensor) else tuple(outputs)


def _open(model: bytes, *, threads: int) -> tuple[Any, list[tuple[str, int]]]:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    # Plans are kept for every shape of input, so they would grow without bound.
    options.enable_mem_pattern = False
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
    return session, [(own.name, int(own.name[1:])) for own in session.get_inputs()]


@contextlib.contextmanager
def _without_importing_onnx() -> Iterator[None]:
    """That takes most of a second, and only serves to look for custom operators. We have none."""
    from torch.onnx._internal.torchscript_exporter import onnx_proto_utils as steps

    original = steps._add_onnxscript_fn
    steps._add_onnxscript_fn = lambda model_bytes, custom_opsets: model_bytes
    try:
        yield
    finally:
        steps._add_onnxscript_fn = original
