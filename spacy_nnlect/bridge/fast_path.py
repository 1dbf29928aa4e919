"""The fast path: a method of a torch module, exported to ONNX Runtime."""

import io
import os
import threading
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

# An export costs about as much as this many calls lose, so a training loop that predicts
# between its updates stays on the plain path.
_CALLS_BEFORE_EXPORT = 30
# On smaller inputs, waking more threads costs more than they save.
_THREADED_SIZE = 2**15
_OPSET = 18

# torch's exporter keeps its state in globals.
_exporting = threading.Lock()


class FastPath:
    """Arrays in, a list of arrays out. The graph is made in memory and is never saved.

    `examples` makes inputs to trace with. Any axis may differ later, except the last axis of
    floats. The method must take its sizes from `shape`, since `len` is traced as a constant.
    """

    def __init__(
        self, module: nn.Module, method: str, examples: Callable[[], Sequence[Tensor]]
    ) -> None:
        self._plain = _Method(module, method)
        self._examples = examples
        self._sessions: dict[tuple[int, int], Any] = {}
        self.reset()

    def reset(self) -> None:
        """Forget the graph, which holds a copy of the weights."""
        self._graph: bytes | None = None
        self._calls = 0
        # Freeing a parent process's session would wait for threads that this process lacks.
        self._sessions = {key: s for key, s in self._sessions.items() if key[0] != os.getpid()}

    def __call__(self, *arrays: np.ndarray) -> list[np.ndarray]:
        if self._graph is None:
            self._calls += 1
            if self._calls < _CALLS_BEFORE_EXPORT:
                return self.plain(*arrays)
            self.export()
        threads = torch.get_num_threads() if arrays[0].size > _THREADED_SIZE else 1
        session, names = self._sessions.get((os.getpid(), threads)) or self._open(threads)
        inputs = {name: arrays[int(name[1:])] for name in names}
        outputs: list[np.ndarray] = session.run(None, inputs)
        return outputs

    def plain(self, *arrays: np.ndarray) -> list[np.ndarray]:
        with torch.inference_mode():
            return [output.numpy() for output in self._plain(*map(torch.from_numpy, arrays))]

    def export(self) -> None:
        graph = io.BytesIO()
        with _exporting, torch.inference_mode(False), warnings.catch_warnings(action="ignore"):
            examples = tuple(self._examples())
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
                graph,  # type: ignore[arg-type]
                dynamo=False,
                opset_version=_OPSET,
                input_names=list(axes),
                dynamic_axes=axes,
            )
        self._graph = graph.getvalue()
        self._open(1)

    def _open(self, threads: int) -> tuple[Any, list[str]]:
        """A session, and the inputs that its graph did not drop as unused."""
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 3
        # Plans are kept for every shape of input, so they would grow without bound.
        options.enable_mem_pattern = False
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        session = onnxruntime.InferenceSession(self._graph, options, ["CPUExecutionProvider"])
        opened = session, [argument.name for argument in session.get_inputs()]
        return self._sessions.setdefault((os.getpid(), threads), opened)


class _Method(nn.Module):
    def __init__(self, module: nn.Module, method: str) -> None:
        super().__init__()
        self.module, self.method = module, method

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        outputs = getattr(self.module, self.method)(*inputs)
        return (outputs,) if isinstance(outputs, Tensor) else tuple(outputs)


def _renew_lock() -> None:
    """The thread that held the lock does not exist in a forked child."""
    global _exporting
    _exporting = threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_lock)
