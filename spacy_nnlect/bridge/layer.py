"""The Thinc layer around a `TorchShim`."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, cast

import torch
from spacy.tokens import Doc
from thinc.api import Model
from torch import nn

from . import tok2vec as upstream
from .device import computing_on
from .shim import BridgedModule, Facts, TorchShim


class Batch(list[Doc]):
    """Docs, with the keyword arguments for the module's `loss` or `predict`.

    In training they include `golds`, in which None marks a Doc that is not to be learned.
    """

    def __init__(self, docs: Iterable[Doc], **arguments: Any) -> None:
        super().__init__(docs)
        self.arguments = arguments


def torch_layer(
    kind: str,
    *,
    learn: Callable[..., Facts],
    build: Callable[[Facts], BridgedModule],
    migrate: Callable[[Facts], Facts] = dict,
    tok2vec: upstream.Tok2Vec | None = None,
    train_tok2vec: bool = True,
    rate_factor: float = 1.0,
) -> Model[list[Doc], Any]:
    """A layer that returns one prediction a Doc or, in training, the batch's loss.

    The loss is computed in torch, so logits never cross into NumPy. `learn` takes the Docs
    and arguments of the batch given to `initialize`, and `migrate` completes the facts of saved
    format 1. The callables must be picklable.

    With a `tok2vec`, `learn` also gets `tok2vec_width`, and the module gets `encoded`. The
    module learns at `rate_factor` times the optimizer's rate.
    """
    if not rate_factor > 0:
        raise ValueError(f"The rate_factor must be above 0, not {rate_factor}.")
    return Model(
        kind,
        _Forward(train_tok2vec),
        init=_Initializer(learn),
        layers=[tok2vec] if tok2vec else [],
        refs={"tok2vec": tok2vec} if tok2vec else {},
        shims=[TorchShim(kind, build, migrate, rate_factor)],
        attrs={"dropout_rate": 0.0},
    )


def shim_of(model: Model[Any, Any]) -> TorchShim:
    return cast(TorchShim, model.shims[0])


def encoding(model: Model[Any, Any], docs: Sequence[Doc]) -> dict[str, Any]:
    """The module's keyword arguments from the layer's tok2vec, if it has one."""
    if not model.layers:
        return {}
    with computing_on(shim_of(model).device):
        return {"encoded": upstream.encode(model.layers[0], docs)}


class _Initializer:
    def __init__(self, learn: Callable[..., Facts]) -> None:
        self._learn = learn

    def __call__(self, model: Model[Any, Any], X: Batch, Y: None = None) -> None:  # noqa: N803
        widths = {"tok2vec_width": upstream.initialize(model.layers[0], X)} if model.layers else {}
        shim_of(model).initialize(self._learn(X, **X.arguments, **widths))


class _Forward:
    def __init__(self, trains_tok2vec: bool) -> None:
        self._trains_tok2vec = trains_tok2vec

    def __call__(
        self, model: Model[list[Doc], Any], docs: list[Doc], is_train: bool
    ) -> tuple[Any, Callable[[float], list[Doc]]]:
        module, arguments = shim_of(model).require_module(), getattr(docs, "arguments", {})
        if not is_train:
            arguments = arguments | encoding(model, docs)
            with torch.inference_mode():
                return module.predict(docs, **arguments), lambda _: []

        with computing_on(module.device):
            # A listener must get the very batch that its upstream component saw, and a gradient.
            if model.layers and self._trains_tok2vec:
                encoded, pass_on = upstream.begin_update(model.layers[0], list(docs))
                arguments = arguments | {"encoded": encoded}
            else:
                arguments, pass_on = arguments | encoding(model, docs), lambda: None
            loss = _loss(module, docs, arguments, dropout=model.attrs["dropout_rate"])

        def backprop(d_loss: float) -> list[Doc]:
            if loss is not None:
                torch.autograd.backward(loss, torch.full_like(loss, d_loss))
            pass_on()
            return []

        return 0.0 if loss is None else loss.item(), backprop


def _loss(
    module: BridgedModule, docs: list[Doc], arguments: dict[str, Any], *, dropout: float
) -> torch.Tensor | None:
    used = [index for index, gold in enumerate(arguments["golds"]) if gold is not None]
    if not used:
        return None
    by_doc = arguments.keys() & {"golds", "encoded"}
    arguments = arguments | {name: [arguments[name][index] for index in used] for name in by_doc}
    # Thinc's `set_dropout_rate` reaches only the layer's attribute.
    for part in module.modules():
        if isinstance(part, nn.Dropout):
            part.p = dropout
    module.train()
    try:
        with torch.enable_grad():
            return module.loss([docs[index] for index in used], **arguments)
    finally:
        module.eval()
