"""The Thinc layer around a `TorchShim`."""

from collections.abc import Callable, Iterable
from typing import Any, cast

import torch
from spacy.tokens import Doc
from thinc.api import Model
from torch import nn

from .shim import BridgedModule, Facts, TorchShim


class Batch(list[Doc]):
    """Docs, with the keyword arguments for the module's `loss` or `predict`."""

    def __init__(self, docs: Iterable[Doc], **arguments: Any) -> None:
        super().__init__(docs)
        self.arguments = arguments


def torch_layer(
    kind: str,
    *,
    learn: Callable[..., Facts],
    build: Callable[[Facts], BridgedModule],
    migrate: Callable[[Facts], Facts] = dict,
) -> Model[list[Doc], Any]:
    """A layer that returns one prediction a Doc or, in training, the batch's loss.

    The loss is computed in torch, so logits never cross into NumPy. `learn` takes the Docs
    and arguments of the batch given to `initialize`, and `migrate` completes the facts of an
    earlier saved format. The callables must be picklable.
    """
    return Model(
        kind,
        _forward,
        init=_Initializer(learn),
        shims=[TorchShim(kind, build, migrate)],
        attrs={"dropout_rate": 0.0},
    )


def shim_of(model: Model[Any, Any]) -> TorchShim:
    return cast(TorchShim, model.shims[0])


class _Initializer:
    def __init__(self, learn: Callable[..., Facts]) -> None:
        self._learn = learn

    def __call__(self, model: Model[Any, Any], X: Batch, Y: None = None) -> None:  # noqa: N803
        shim_of(model).initialize(self._learn(X, **X.arguments))


def _forward(
    model: Model[list[Doc], Any], docs: list[Doc], is_train: bool
) -> tuple[Any, Callable[[float], list[Doc]]]:
    module = shim_of(model).require_module()
    arguments = getattr(docs, "arguments", {})
    if not is_train:
        with torch.inference_mode():
            return module.predict(docs, **arguments), lambda _: []

    # Thinc's `set_dropout_rate` reaches only this attribute.
    for part in module.modules():
        if isinstance(part, nn.Dropout):
            part.p = model.attrs["dropout_rate"]
    module.train()
    try:
        with torch.enable_grad():
            loss = module.loss(docs, **arguments)
    finally:
        module.eval()

    def backprop(d_loss: float) -> list[Doc]:
        torch.autograd.backward(loss, torch.full_like(loss, d_loss))
        return []

    return loss.item(), backprop
