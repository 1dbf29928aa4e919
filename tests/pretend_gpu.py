"""A stand-in for a GPU. It computes on the CPU, but refuses what CUDA would refuse."""

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

DEVICE = torch.device("cpu", 1)
# CUDA takes indices from the host, and copies from it.
MAY_MIX = {"__getitem__", "copy_"}


def _holder(tensor):
    return tensor.untyped_storage() if tensor.layout == torch.strided else tensor


def is_there(tensor):
    return getattr(_holder(tensor), "is_there", False)


class PretendGpu(TorchFunctionMode):
    def __torch_function__(self, function, types, arguments=(), keywords=None):
        keywords = keywords or {}
        name = getattr(getattr(function, "__self__", None), "__name__", None)
        name = name if function.__name__ == "__get__" else function.__name__
        inputs = [own for own in tree_leaves((arguments, keywords)) if torch.is_tensor(own)]
        there = any(map(is_there, inputs))
        if there and name in ("numpy", "__array__") and not keywords.get("force"):
            raise TypeError("A tensor on the GPU can't become an array.")
        if there and name not in MAY_MIX and any(own.ndim and not is_there(own) for own in inputs):
            raise RuntimeError(f"{name} got tensors on two devices.")
        if there and name in ("is_cpu", "device"):
            return {"is_cpu": False, "device": DEVICE}[name]
        is_made_there = keywords.get("device") == DEVICE
        if name == "cpu" or (is_made_there and inputs and not there):
            arguments = [inputs[0].clone()]
        result = function(*arguments, **keywords)
        if name != "cpu" and (there or is_made_there):
            for own in filter(torch.is_tensor, tree_leaves(result)):
                _holder(own).is_there = True
        return result
