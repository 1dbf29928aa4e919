"""The text categorizer's model: Docs in, a probability for each label out."""

from collections.abc import Callable, Iterable, Iterator, Sequence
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

from ..bridge.device import on_device
from ..bridge.layer import torch_layer
from ..bridge.shim import BridgedModule, Facts
from ..bridge.threads import one_torch_thread
from ..networks.categorizer import CategorizerNetwork
from ..networks.pooling import Pooling
from ..networks.recurrent import Cell, RecurrentEncoder
from ..networks.word_encoder import Activation, NgramWordEncoder
from ..text import word_features
from ..text.batching import group_by_length
from ..text.hand_features import HandFeatures
from .calibration import best_thresholds, fit_committee
from .words import Encoded, Tokens, WordEmbedder, learn_word_facts

_MAX_PAIRS = 150_000
_TOKENS_AT_ONCE = 50_000
# Up to this many, the graph is faster than torch, though it pads.
_FEW_TOKENS = 400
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
    tok2vec: Model | None = None,
    train_tok2vec: bool = True,
    rate_factor: float = 1.0,
) -> Model[list[Doc], Any]:
    """A `tok2vec` layer takes the place of the word encoder and the bag of words."""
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
        bag_width=0 if tok2vec else bag_width,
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
        tok2vec=tok2vec,
        train_tok2vec=train_tok2vec,
        rate_factor=rate_factor,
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
    tok2vec_width: int = 0,
) -> Facts:
    facts: Facts = {"labels": labels, "exclusive": exclusive, "shares": shares}
    facts["features"] = features and _learn_features(docs, features)
    if tok2vec_width:
        return facts | {
            "words": None,
            "pairs": np.zeros(0, np.uint64),
            "tok2vec_width": tok2vec_width,
        }
    words = [[token.text for token in doc if not token.is_space] for doc in docs]
    keys = word_features.word_keys(word_features.normalize([w for own in words for w in own]))
    pairs = _pair_keys(keys, np.cumsum([0, *map(len, words)]))
    return facts | {
        "words": learn_word_facts(docs, vectors, ngrams=True, max_vectors=max_vectors),
        "pairs": word_features.most_frequent_keys(pairs, limit=_MAX_PAIRS),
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
        self.words = WordEmbedder(facts["words"], partial(encoder, gain=gain), self.fast_path)
        own: Any = self.words.encoder
        self.network = network(
            layer_widths=own.layer_widths if own else [facts["tok2vec_width"]],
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
        self._input_width, self._label_count = facts.get("tok2vec_width", self.words.width), labels
        self._is_padded = len(self.network.recurrences) > 0
        self._run = self.fast_path(self, "_predict", self._example, [self.network.pairs])

    def weights_changed(self) -> None:
        super().weights_changed()
        self.words.table.reset()

    def loss(
        self, docs: Sequence[Doc], *, golds: Sequence[list[float]], encoded: Encoded = None
    ) -> Tensor:
        """Cross-entropy a text, averaged over the members."""
        logits = self.network(*map(torch.as_tensor, self._inputs(docs, self.words(docs, encoded))))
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

    @on_device
    def predict(self, docs: Sequence[Doc], *, encoded: Encoded = None) -> list[Categories]:
        found = [Categories([0.0] * self._label_count, None, [])] * len(docs)
        for group, inputs in self._groups(docs, encoded):
            tokens, edges = inputs[0], inputs[2]
            is_small = len(group) * len(tokens) <= _FEW_TOKENS and not self._is_padded
            lengths = (edges[1:] - edges[:-1]).tolist()
            run = self._run if is_small and all(lengths) else self._run.plain
            probabilities, best = run(*inputs)
            chosen: list[list[int]] = [[] for _ in group]
            if not self._exclusive:
                over = probabilities >= self.thresholds.numpy(force=True)
                for text, label in np.argwhere(over).tolist():
                    chosen[text].append(label)
            rows = map(Categories, probabilities.tolist(), best.tolist(), chosen)
            for index, length, row in zip(group, lengths, rows, strict=True):
                if length:
                    found[index] = row
        return found

    @on_device
    def calibrate(
        self, docs: Sequence[Doc], golds: Sequence[list[float]], *, encoded: Encoded = None
    ) -> None:
        logits = torch.zeros(len(self.votes), len(docs), self._label_count)
        with torch.inference_mode():
            for group, inputs in self._groups(docs, encoded):
                logits[:, list(group)] = self.network(*map(torch.as_tensor, inputs))
        targets = torch.tensor(golds, dtype=logits.dtype)
        self.votes, self.biases = fit_committee(logits, targets, exclusive=self._exclusive)
        self._run.reset()
        if not self._exclusive:
            probabilities = self._combine(logits).sigmoid().numpy(force=True)
            found = best_thresholds(probabilities, np.array(golds) >= 0.5)
            self.thresholds = torch.tensor(found, dtype=logits.dtype)

    @on_device
    @one_torch_thread()
    def contributions(self, doc: Doc, label: int, *, encoded: Encoded = None) -> list[float]:
        """For each token, gradient times input: its share of the label's log-odds."""
        with torch.inference_mode():
            tokens = self.words([doc], encoded)
        result = np.zeros(len(doc))
        if not len(tokens.rows):
            return list(result.tolist())
        with torch.inference_mode(False), torch.enable_grad():
            own = tokens.vectors[torch.as_tensor(tokens.rows)].clone().requires_grad_()
            apart = tokens._replace(vectors=own, rows=np.arange(len(own)))
            pair_weights = torch.ones(len(own), requires_grad=True)
            inputs = map(torch.as_tensor, self._inputs([doc], apart))
            logits = self._combine(self.network(*inputs, pair_weights=pair_weights))[0]
            others = logits[torch.arange(len(logits)) != label]
            log_odds = logits[label] - (others.logsumexp(0) if self._exclusive else 0)
            d_own, pairs = torch.autograd.grad(
                log_odds, [own, pair_weights], materialize_grads=True
            )
        # A pair is shared by its two tokens; the first pair has only one.
        halves = functional.pad(pairs[1:] / 2, (1, 0))
        shares = (own.detach() * d_own).sum(1) + pairs - halves + halves.roll(-1)
        result[tokens.kept] = shares.numpy(force=True)
        return list(result.tolist())

    def _groups(
        self, docs: Sequence[Doc], encoded: Encoded
    ) -> Iterator[tuple[Sequence[int], list[Any]]]:
        """Indices of Docs, a bounded amount of text at a time, and the inputs for those."""
        sizes = list(map(len, docs))
        groups: Iterable[Sequence[int]] = [range(len(docs))]
        if (len(docs) * max(sizes) if self._is_padded else sum(sizes)) > _TOKENS_AT_ONCE:
            groups = group_by_length(sizes, padded_size=_TOKENS_AT_ONCE)
        for group in groups:
            own = [docs[index] for index in group]
            tokens = self.words(own, encoded and [encoded[index] for index in group])
            if len(tokens.rows):
                yield group, self._inputs(own, tokens)

    def _inputs(self, docs: Sequence[Doc], tokens: Tokens) -> list[Any]:
        """The network's arguments."""
        edges = np.zeros(len(docs) + 1, dtype=np.int64)
        tokens.lengths.cumsum(out=edges[1:])
        inputs = [tokens.rows, self._pair_index(_pair_keys(tokens.keys, edges)), edges]
        if not self._features:
            return [*inputs, tokens.vectors]
        values = [self._features.extract(doc, self._word_lists) for doc in docs]
        centred = np.array(values, dtype=np.float32) - self._feature_facts["means"]
        return [*inputs, tokens.vectors, centred / self._feature_facts["spreads"]]

    def _combine(self, member_logits: Tensor) -> Tensor:
        return member_logits.permute(1, 2, 0) @ self.votes + self.biases

    def _predict(self, *inputs: Tensor) -> tuple[Tensor, Tensor]:
        logits = self._combine(self.network(*inputs))
        return logits.softmax(dim=1) if self._exclusive else logits.sigmoid(), logits.argmax(dim=1)

    def _example(self) -> list[Tensor]:
        tokens, edges = torch.arange(3), torch.tensor([0, 1, 3])
        inputs = [tokens, tokens.clone(), edges, torch.zeros(4, self._input_width)]
        features = self._feature_facts
        return inputs + ([torch.zeros(2, len(features["means"]))] if self._features else [])


def _pair_keys(keys: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """For each token, the key of it and the token before."""
    before = np.empty(len(keys) + 1, dtype=np.uint64)
    before[1:] = keys
    before[edges] = _TEXT_START
    return word_features.pair_keys(before[:-1], keys)
