"""The text categorizer's model: Docs in, a probability for each label out."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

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
from ..networks.pooling import Pooling
from ..networks.recurrent import Cell, RecurrentEncoder
from ..networks.word_encoder import Activation, NgramWordEncoder
from ..text import word_features
from ..text.hand_features import HandFeatures
from ..text.segmentation import group_by_length
from .calibration import best_thresholds, fit_committee
from .words import Tokens, WordEmbedder, learn_word_facts

_MAX_PAIRS = 150_000
_TOKENS_AT_ONCE = 50_000
_TEXT_START = 1
_MAX_POSITIVE_WEIGHT = 30
_LABELS_FOR_FULL_GAIN = 64


class Categories(NamedTuple):
    probabilities: list[float]  # all 0 for a text with no words
    best: int | None
    chosen: list[int]  # for several labels at once: those over their thresholds


@registry.architectures("spacy_nnlect.Categorizer.v1")
def build_categorizer(
    *,
    embedding_width: int = 48,
    word_width: int = 256,
    bag_width: int = 32,
    max_vectors: int = 100_000,
    features: HandFeatures | None = None,
    depth: int = 0,
    cell: Cell = "lstm",
    recurrent_width: int = 128,
    bidirectional: bool = False,
    pooling: Pooling = "both",
    window: int = 20,
    hidden_widths: Sequence[int] = (),
    activation: Activation = "relu",
    label_smoothing: float = 0.05,
) -> Model[list[Doc], Any]:
    if pooling == "last" and not depth:
        raise ValueError('The pooling "last" takes a recurrent state, so it needs a depth above 0.')
    encoder = partial(
        NgramWordEncoder,
        embedding_width=embedding_width,
        layer_width=word_width,
        bag_width=bag_width,
        activation=activation,
    )
    recurrence = partial(
        RecurrentEncoder, cell=cell, width=recurrent_width, depth=depth, bidirectional=bidirectional
    )
    network = partial(
        CategorizerNetwork,
        bag_width=bag_width,
        recurrence=recurrence if depth else None,
        pooling=pooling,
        window=window,
        hidden_widths=hidden_widths,
        activation=activation,
    )
    return torch_layer(
        "nnlect_textcat",
        learn=partial(_learn, max_vectors=max_vectors, features=features),
        build=partial(
            Categorizer,
            encoder=encoder,
            network=network,
            features=features,
            label_smoothing=label_smoothing,
        ),
    )


def _learn(
    docs: Sequence[Doc],
    *,
    labels: list[str],
    exclusive: bool,
    shares: list[float],
    vectors: Vectors | None,
    max_vectors: int,
    features: HandFeatures | None,
) -> Facts:
    words = [[token.text for token in doc if not token.is_space] for doc in docs]
    keys = word_features.word_keys(word_features.normalize([w for own in words for w in own]))
    pairs = _pair_keys(keys, np.cumsum([0, *map(len, words)]))
    return {
        "labels": labels,
        "exclusive": exclusive,
        "shares": shares,
        "words": learn_word_facts(docs, vectors, ngrams=True, max_vectors=max_vectors),
        "pairs": word_features.most_frequent_keys(pairs, limit=_MAX_PAIRS),
        "features": features and _learn_features(docs, features),
    }


def _learn_features(docs: Sequence[Doc], features: HandFeatures) -> Facts:
    lists = features.read_word_lists()
    sets = {name: frozenset(words) for name, words in lists.items()}
    values = np.array([features.extract(doc, sets) for doc in docs], dtype=np.float32)
    spreads = values.std(axis=0)
    return {"lists": lists, "means": values.mean(axis=0), "spreads": spreads + (spreads == 0)}


class Categorizer(BridgedModule):
    # What `calibrate` fits: each member's weight and, for several labels at once, each label's
    # bias and threshold.
    votes: Tensor
    biases: Tensor
    thresholds: Tensor

    def __init__(
        self,
        facts: Facts,
        *,
        encoder: Callable[..., NgramWordEncoder],
        network: Callable[..., CategorizerNetwork],
        features: HandFeatures | None,
        label_smoothing: float,
    ) -> None:
        super().__init__()
        self._exclusive, self._label_smoothing = facts["exclusive"], label_smoothing
        self._pair_index = word_features.FeatureIndex(facts["pairs"])
        self._features, self._feature_facts = features, facts["features"]
        lists = facts["features"]["lists"] if features else {}
        self._word_lists = {name: frozenset(words) for name, words in lists.items()}
        labels = len(facts["labels"])
        # A label added later starts as a rare one, so that it leaves the answers as they were.
        shares = functional.pad(torch.tensor(facts["shares"]), (0, labels - len(facts["shares"])))
        # The fewer the labels, the sooner a rare word's embedding can settle a text by itself.
        gain = min(1.0, len(facts["shares"]) / _LABELS_FOR_FULL_GAIN)
        self.words = WordEmbedder(facts["words"], partial(encoder, gain=gain))
        self.network = network(
            layer_widths=self.words.encoder.layer_widths,
            pair_rows=len(self._pair_index),
            pair_gain=gain,
            features=len(facts["features"]["means"]) if features else 0,
            prior=shares.clamp(min=1e-4).log() if self._exclusive else shares.logit(1e-4),
        )
        # In the loss, a rare label's texts count for more.
        rarity = torch.where(shares > 0, shares.max() / shares, 1)
        self._positive_weights = rarity.sqrt().clamp(max=_MAX_POSITIVE_WEIGHT)
        members = len(self.network.members)
        self.register_buffer("votes", torch.full((members,), 1 / members))
        self.register_buffer("biases", torch.zeros(labels))
        self.register_buffer("thresholds", torch.full((labels,), 0.5))

    def weights_changed(self) -> None:
        super().weights_changed()
        self.words.table.reset()

    def loss(self, docs: Sequence[Doc], *, golds: Sequence[list[float]]) -> Tensor:
        """Cross-entropy a text, averaged over the members."""
        logits = self._member_logits(docs, self.words(docs))
        targets = torch.tensor(golds, dtype=logits.dtype).expand_as(logits).flatten(0, 1)
        flat, weights = logits.flatten(0, 1), self._positive_weights
        if self._exclusive:
            losses = functional.cross_entropy(
                flat, targets, label_smoothing=self._label_smoothing, reduction="none"
            )
            return (losses * (targets @ weights)).mean()
        # Each label has a threshold of its own here, so the shift restores its true odds.
        shifted = flat + weights.log()
        mean = functional.binary_cross_entropy_with_logits(shifted, targets, pos_weight=weights)
        return mean * targets.shape[1]

    def predict(self, docs: Sequence[Doc]) -> list[Categories]:
        logits, has_words = self._all_member_logits(docs)
        probabilities = self._probabilities(logits).numpy()
        chosen: list[list[int]] = [[] for _ in docs]
        if not self._exclusive:
            for text, label in np.argwhere(probabilities >= self.thresholds.numpy()).tolist():
                chosen[text].append(label)
        rows = zip(probabilities.tolist(), probabilities.argmax(1).tolist(), chosen, strict=True)
        return [
            Categories(*row) if real else Categories([0.0] * len(self.biases), None, [])
            for row, real in zip(rows, has_words, strict=True)
        ]

    def calibrate(self, docs: Sequence[Doc], golds: Sequence[list[float]]) -> None:
        with torch.inference_mode():
            logits, _ = self._all_member_logits(docs)
        targets = torch.tensor(golds, dtype=logits.dtype)
        self.votes, self.biases = fit_committee(logits.clone(), targets, exclusive=self._exclusive)
        if not self._exclusive:
            found = best_thresholds(self._probabilities(logits).numpy(), targets.numpy() >= 0.5)
            self.thresholds = torch.tensor(found, dtype=logits.dtype)

    def contributions(self, doc: Doc, label: int) -> list[float]:
        """For each token, gradient times input: its share of the label's log-odds."""
        with torch.inference_mode():
            tokens = self.words([doc])
        result = np.zeros(len(doc))
        if not len(tokens.rows):
            return list(result.tolist())
        with torch.inference_mode(False), torch.enable_grad():
            own = tokens.vectors[torch.from_numpy(tokens.rows)].clone().requires_grad_()
            apart = tokens._replace(vectors=own, rows=np.arange(len(own)))
            pair_weights = torch.ones(len(own), requires_grad=True)
            logits = self._combine(self._member_logits([doc], apart, pair_weights))[0]
            others = logits[torch.arange(len(logits)) != label]
            log_odds = logits[label] - (others.logsumexp(0) if self._exclusive else 0)
            d_own, pairs = torch.autograd.grad(
                log_odds, [own, pair_weights], materialize_grads=True
            )
        # A pair is shared by its two tokens; the first pair has only one.
        halves = functional.pad(pairs[1:] / 2, (1, 0))
        result[tokens.kept] = (own.detach() * d_own).sum(1) + pairs - halves + halves.roll(-1)
        return list(result.tolist())

    def _all_member_logits(self, docs: Sequence[Doc]) -> tuple[Tensor, list[int]]:
        """In groups of bounded size. Also the number of words in each Doc."""
        sizes = [len(doc) + 1 for doc in docs]
        is_padded = len(self.network.recurrences) > 0
        if (len(docs) * max(sizes) if is_padded else sum(sizes)) <= _TOKENS_AT_ONCE:
            tokens = self.words(docs)
            return self._member_logits(docs, tokens), tokens.lengths.tolist()
        logits = torch.empty(len(self.votes), len(docs), len(self.biases))
        lengths = np.empty(len(docs), dtype=np.int64)
        for group in group_by_length(sizes, padded_size=_TOKENS_AT_ONCE):
            own = [docs[index] for index in group]
            tokens = self.words(own)
            logits[:, group], lengths[group] = self._member_logits(own, tokens), tokens.lengths
        return logits, lengths.tolist()

    def _member_logits(
        self, docs: Sequence[Doc], tokens: Tokens, pair_weights: Tensor | None = None
    ) -> Tensor:
        if not len(tokens.rows):
            return torch.zeros(len(self.votes), len(docs), len(self.biases))
        edges = np.zeros(len(docs) + 1, dtype=np.int64)
        tokens.lengths.cumsum(out=edges[1:])
        pairs = self._pair_index(_pair_keys(tokens.keys, edges))
        features = None
        if self._features:
            values = [self._features.extract(doc, self._word_lists) for doc in docs]
            centred = np.array(values, dtype=np.float32) - self._feature_facts["means"]
            features = torch.from_numpy(centred / self._feature_facts["spreads"])
        arrays = map(torch.from_numpy, (tokens.rows, pairs, edges))
        logits: Tensor = self.network(tokens.vectors, *arrays, features, pair_weights)
        return logits

    def _combine(self, member_logits: Tensor) -> Tensor:
        return (self.votes @ member_logits.flatten(1)).view(member_logits.shape[1:]) + self.biases

    def _probabilities(self, member_logits: Tensor) -> Tensor:
        logits = self._combine(member_logits)
        return logits.softmax(dim=1) if self._exclusive else logits.sigmoid()


def _pair_keys(keys: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """For each token, the key of it and the token before."""
    before = np.empty(len(keys) + 1, dtype=np.uint64)
    before[1:] = keys
    before[edges] = _TEXT_START
    return word_features.pair_keys(before[:-1], keys)
