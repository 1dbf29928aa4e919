"""Token vectors from a Thinc layer, such as spaCy's tok2vec, a listener or a transformer."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from spacy.tokens import Doc
from thinc.api import Model, torch2xp, xp2torch
from torch import Tensor

from ..text.batching import group_by_length
from .processes import ForkSafeLock

Tok2Vec = Model[list[Doc], Any]

_PADDED_TOKENS = 2048
# What each of spaCy's listeners reads. Where that is missing, it would give zeros.
_HAS_INPUT: dict[str, Callable[[Doc], bool]] = {
    "tok2vec-listener": lambda doc: doc.tensor.size > 0,
    "transformer-listener": lambda doc: doc._.trf_data is not None,
}
# Thinc's shim switches a torch model's dropout back on after each prediction.
_predicting = ForkSafeLock()


def initialize(tok2vec: Tok2Vec, docs: Sequence[Doc]) -> int:
    """Returns its width, which not every layer declares."""
    sample = [doc[:50].as_doc() for doc in docs[:10]]
    tok2vec.initialize(X=sample)
    return int(tok2vec.predict(sample[:1])[0].shape[1])


def encode(tok2vec: Tok2Vec, docs: Sequence[Doc]) -> list[Tensor]:
    """For each Doc, (tokens, width), or an empty tensor if it has no tokens."""
    listeners = [node for node in tok2vec.walk() if node.name in _HAS_INPUT]
    for listener in listeners:
        if not all(_HAS_INPUT[listener.name](doc) for doc in docs if len(doc)):
            raise ValueError(
                f"This component listens to a {listener.name.partition('-')[0]} that did not run "
                "on the Doc. Enable that component, and list it in training.annotating_components "
                "if it is frozen. To move a listening component to another pipeline, first call "
                'nlp.replace_listeners(UPSTREAM, COMPONENT, ["model.tok2vec"]).'
            )
    # A transformer reads all that it is given as one padded batch.
    parts = [
        (index, part)
        for index, doc in enumerate(docs)
        for part in ([doc] if listeners else _bounded_parts(doc))
    ]
    arrays: dict[int, Any] = {}
    for group in group_by_length([len(part) for _, part in parts], padded_size=_PADDED_TOKENS):
        with _predicting:
            arrays.update(zip(group, tok2vec.predict([parts[at][1] for at in group]), strict=True))
    by_doc: list[list[Tensor]] = [[] for _ in docs]
    for place in sorted(arrays):
        by_doc[parts[place][0]].append(_tensor(arrays[place]))
    return [torch.cat(own) if own else torch.empty(0, 0) for own in by_doc]


def begin_update(tok2vec: Tok2Vec, docs: list[Doc]) -> tuple[list[Tensor], Callable[[], None]]:
    """Leaves for autograd, and a callback that passes their gradients on to the layer."""
    arrays, backprop = tok2vec.begin_update(docs)
    leaves = [_tensor(array).requires_grad_() for array in arrays]

    def pass_on() -> None:
        gradients = (torch.zeros_like(own) if own.grad is None else own.grad for own in leaves)
        backprop([torch2xp(gradient, ops=tok2vec.ops) for gradient in gradients])

    return leaves, pass_on


def _tensor(array: Any) -> Tensor:
    # An array from a Doc that has been serialized is read-only, which torch warns of.
    return torch.as_tensor(xp2torch(array.copy()))


def _bounded_parts(doc: Doc) -> list[Doc]:
    if len(doc) <= _PADDED_TOKENS:
        return [doc]
    # `Span.as_doc` takes time in proportion to the whole Doc.
    spans = (doc[start : start + _PADDED_TOKENS] for start in range(0, len(doc), _PADDED_TOKENS))
    return [
        Doc(doc.vocab, [token.text for token in span], [bool(token.whitespace_) for token in span])
        for span in spans
    ]
