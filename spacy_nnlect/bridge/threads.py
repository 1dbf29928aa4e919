"""How many threads to use.

torch's threads meet after every operation, so on a busy machine each of them keeps the others
waiting, and two are slower than one. ONNX Runtime's take over each other's work instead.
"""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import torch

_SECONDS_BETWEEN_PROBES, _PROBE_SECONDS = 30, 0.1
# Fewer threads must be this much faster, so that chance never changes a run on an idle machine.
_CLEAR_GAIN = 1.2

_allowed: ContextVar[int] = ContextVar("allowed", default=0)


def allowed_threads() -> int:
    """What the user has set for torch, also inside `one_torch_thread`."""
    return _allowed.get() or torch.get_num_threads()


@contextmanager
def one_torch_thread() -> Iterator[None]:
    """Other threads keep their setting, though one that starts meanwhile inherits this."""
    if (count := torch.get_num_threads()) == 1:
        yield
        return
    token = _allowed.set(count)
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(count)
        _allowed.reset(token)


class TrainingThreads:
    """Uses fewer threads while other programs hold the cores, unless OMP_NUM_THREADS is set."""

    def __init__(self, *, are_of_use: bool) -> None:
        self._original = torch.get_num_threads()
        most = self._original if are_of_use else 1
        counts = {self._original} if "OMP_NUM_THREADS" in os.environ else {most, most // 2 or 1, 1}
        self._counts, self._next_probe = sorted(counts, reverse=True), 0.0

    def adjust(self) -> None:
        if time.monotonic() < self._next_probe:
            return
        best, *fewer = self._counts
        pace = _pace(best) if fewer else 0.0
        for count in fewer:
            if (own := _pace(count)) > _CLEAR_GAIN * pace:
                best, pace = count, own
        if best != torch.get_num_threads():
            torch.set_num_threads(best)
        self._next_probe = time.monotonic() + _SECONDS_BETWEEN_PROBES

    def restore(self) -> None:
        if self._original != torch.get_num_threads():
            torch.set_num_threads(self._original)


def _pace(threads: int) -> float:
    """Operations a second, of about the size that training has."""
    torch.set_num_threads(threads)
    matrix, count, started = torch.ones(192, 192), 0, time.perf_counter()
    while (seconds := time.perf_counter() - started) < _PROBE_SECONDS:
        torch.mm(matrix, matrix)
        count += 1
    return count / seconds
