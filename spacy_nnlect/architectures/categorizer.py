"""The text categorizer's model: Docs in, a probability for each label out."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from spacy.tokens import Doc
from spacy.util import registry
from spacy.vectors import Vectors
from thinc.api import Model
from torch import Tensor
from torch.nn import functional

from ..bridge.layer import torch_layer
from ..bridge.shim import BridgedModule, Facts
from ..networks.categorizer import CategorizerNetwork
from ..networks.word_encoder import WordEncoder
from .words import WordEmbedder, learn_word_facts


@registry.architectures("spacy_nnlect.Categorizer.v1")
def build_categorizer(
    *, embedding_width: int = 64, word_width: int = 256, max_vectors: int = 100_000
) -> Model[list[Doc], Any]:
    encoder = partial(
        WordEncoder,
        embedding_width=embedding_width,
        ngrams=True,
        character_filters=0,
        width=word_width,
        activation="relu",
    )
    network = partial(
        CategorizerNetwork, word_width=word_width, hidden_widths=[256], activation="relu"
    )
    return torch_layer(
        "nnlect_textcat",
        learn=partial(_learn, max_vectors=max_vectors),
        build=partial(Categorizer, encoder=encoder, network=network),
    )


def _learn(
    docs: Sequence[Doc],
    *,
    labels: list[str],
    exclusive: bool,
    vectors: Vectors | None,
    max_vectors: int,
) -> Facts:
    words = learn_word_facts(docs, vectors, ngrams=True, max_vectors=max_vectors)
    return {"labels": labels, "exclusive": exclusive, "words": words}


class Categorizer(BridgedModule):
    def __init__(
        self,
        facts: Facts,
        *,
        encoder: Callable[..., WordEncoder],
        network: Callable[..., CategorizerNetwork],
    ) -> None:
        super().__init__()
        self._exclusive = facts["exclusive"]
        self.words = WordEmbedder(facts["words"], encoder)
        self.network = network(labels=len(facts["labels"]))

    def weights_changed(self) -> None:
        self.words.table.reset()

    def _logits(self, docs: Sequence[Doc]) -> tuple[Tensor, np.ndarray]:
        tokens = self.words(docs)
        starts = tokens.lengths.cumsum() - tokens.lengths
        return self.network(tokens.vectors, torch.from_numpy(tokens.rows), torch.from_numpy(starts)), tokens.lengths

    def loss(self, docs: Sequence[Doc], *, golds: Sequence[list[float]]) -> Tensor:
        return functional.cross_entropy(self._logits(docs)[0], torch.tensor(golds), label_smoothing=0.05)

    def predict(self, docs: Sequence[Doc]) -> list[list[float] | None]:
        logits, lengths = self._logits(docs)
        return [row if n else None for row, n in zip(logits.softmax(1).tolist(), lengths)]
