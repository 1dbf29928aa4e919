"""Where a module's tensors live.

Code in this package names no device. It makes tensors with torch's factories and
`torch.as_tensor`, which follow `computing_on`, and reads them with `numpy(force=True)`.
"""

import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar, cast

import torch
from thinc.api import get_current_ops

MethodT = TypeVar("MethodT", bound=Callable[..., Any])

CPU = torch.device("cpu")


def current_device() -> torch.device:
    """The GPU that `spacy.require_gpu` chose, or the CPU. Apple's GPU lacks sparse tensors."""
    if get_current_ops().name == "cupy":
        return torch.device("cuda", torch.cuda.current_device())
    return CPU


def quickest_floats(device: torch.device) -> torch.dtype:
    """For learning and labelling, which can bear rounding. Emulated bfloat16 would be slower."""
    is_native = device == CPU and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if is_native else torch.float32


@contextmanager
def computing_on(device: torch.device) -> Iterator[None]:
    if device == CPU:
        yield
        return
    # With cuDNN's shortened floats, a score would depend on its batch in the third digit.
    # The flag is the whole process's, so putting it back would be a race between threads.
    torch.backends.cudnn.allow_tf32 = False
    with device:
        yield


def on_device(method: MethodT) -> MethodT:
    """For the methods through which outside code enters an object that has a `device`."""

    @functools.wraps(method)
    def run(self: Any, *arguments: Any, **keywords: Any) -> Any:
        if self.device == CPU:
            return method(self, *arguments, **keywords)
        with computing_on(self.device):
            return method(self, *arguments, **keywords)

    return cast(MethodT, run)
