"""The entity tagger's model: Docs in, scored entities out."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from functools import cache, partial
from itertools import accumulate
from typing import Any, Literal, NamedTuple

import numpy as np
import torch
from spacy.tokens import Doc
from spacy.util import registry
from spacy.vectors import Vectors
from thinc.api import Model
from torch import Tensor

from ..bridge.device import on_device
from ..bridge.layer import torch_layer
from ..bridge.shim import BridgedModule, Facts
from ..decoding.viterbi import viterbi
from ..networks.crf import Lattice
from ..networks.recurrent import Cell
from ..networks.tagger import TaggerNetwork
from ..networks.word_encoder import CharacterWordEncoder
from ..text.tags import biluo_edges, biluo_tags, legal_transitions, soft_tag_scores
from .calibration import best_temperature, f_above_half_f, log_loss
from .sentence_grids import sentence_grids
from .variation import Variation
from .words import Encoded, WordEmbedder, learn_word_facts

# Of the word layer and the recurrence. With vectors, a wider network is slower and no better.
# Saved pipelines rely on these, so changing them needs a migration.
_WIDTHS_WITH_VECTORS, _WIDTHS_WITHOUT = (96, 80), (160, 128)
_NEW_TAG_SCORE = -8.0
_BONUSES = np.array([0, 0.5, 1, 1.5, 2, 3, 4])
# A bonus must earn this much F for each point of it, or the gain may be chance.
_F_PER_BONUS = 0.001


# BILUO tags that are well formed without whitespace, with None where unknown. Or a teacher's
# probabilities, as `soft_tag_scores` takes them.
Gold = Sequence[str | None] | dict[str, np.ndarray]


class Entity(NamedTuple):
    start: int
    end: int
    label: str
    confidence: float


class _Scored(NamedTuple):
    """The tokens of some Docs end to end, without the whitespace tokens."""

    scores: np.ndarray  # (tokens, tags)
    edges: np.ndarray  # (docs + 1,) where each Doc's tokens start
    places: np.ndarray  # (tokens,) each one's index among all tokens, whitespace included
    doc_starts: list[int]  # among those


class _Decoded(NamedTuple):
    transitions: np.ndarray  # (tags, tags), with the bonus
    path: np.ndarray  # (tokens,) tags
    firsts: np.ndarray  # (entities,) first tokens
    lasts: np.ndarray
    entities: list[tuple[int, int, int, str]]  # each one's Doc, start, end and label


class _Fitted(NamedTuple):
    """As plain arrays and numbers, since fetching them from torch is a tenth of a short call."""

    transitions: np.ndarray
    bonus: float
    temperature: float
    least_confidence: float


@registry.architectures("spacy_nnlect.Tagger.v1")
def build_tagger(
    *,
    embedding_width: int = 32,
    character_filters: int = 64,
    word_width: int | None = None,
    max_vectors: int = 180_000,
    window: int = 0,
    cell: Cell = "lstm",
    width: int | None = None,
    depth: int = 1,
    bidirectional: bool = True,
    output: Literal["crf", "softmax"] = "crf",
    lower_case: float = 0.12,
    upper_case: float = 0.03,
    joined: float = 0.5,
    tok2vec: Model | None = None,
    train_tok2vec: bool = True,
    rate_factor: float = 1.0,
) -> Model[list[Doc], Any]:
    """`lower_case`, `upper_case` and `joined` are the shares of training text that is so changed.

    A width that is None depends on whether there are static vectors. A `tok2vec` layer
    takes the place of the word encoder.
    """
    encoder = partial(
        CharacterWordEncoder,
        embedding_width=embedding_width,
        character_filters=character_filters,
    )
    network = partial(
        TaggerNetwork,
        window=window,
        cell=cell,
        depth=depth,
        bidirectional=bidirectional,
        crf=output == "crf",
    )
    variation = Variation(lower_case, upper_case, joined)
    return torch_layer(
        "nnlect_ner",
        learn=partial(_learn, max_vectors=max_vectors),
        build=partial(
            Tagger,
            encoder=encoder,
            network=network,
            widths=(word_width, width),
            variation=variation,
        ),
        tok2vec=tok2vec,
        train_tok2vec=train_tok2vec,
        rate_factor=rate_factor,
    )


def _learn(
    docs: Sequence[Doc],
    *,
    labels: list[str],
    vectors: Vectors | None,
    max_vectors: int,
    tok2vec_width: int = 0,
) -> Facts:
    if tok2vec_width:
        return {"labels": labels, "words": None, "tok2vec_width": tok2vec_width}
    words = learn_word_facts(docs, vectors, ngrams=False, max_vectors=max_vectors)
    return {"labels": labels, "words": words}


class Tagger(BridgedModule):
    # What `calibrate` fits: a divisor of all scores, a score added for each entity, and
    # the confidence below which an entity is expected to lower F.
    temperature: Tensor
    entity_bonus: Tensor
    least_confidence: Tensor

    def __init__(
        self,
        facts: Facts,
        *,
        encoder: Callable[..., CharacterWordEncoder],
        network: Callable[..., TaggerNetwork],
        widths: tuple[int | None, int | None],
        variation: Variation,
    ) -> None:
        super().__init__()
        self._labels, self._tags = facts["labels"], biluo_tags(facts["labels"])
        self._tag_ids: dict[str | None, int] = {tag: at for at, tag in enumerate(self._tags)}
        # The last row, for an unknown tag, allows them all.
        self._allowed = np.vstack([np.eye(len(self._tags)), np.ones(len(self._tags))])
        self._is_first, self._is_last = biluo_edges(np.arange(len(self._tags)))
        self._variation = variation
        usual = _WIDTHS_WITH_VECTORS if (facts["words"] or {}).get("vectors") else _WIDTHS_WITHOUT
        word_width, width = (own or other for own, other in zip(widths, usual, strict=True))
        self.words = WordEmbedder(
            facts["words"], partial(encoder, width=word_width), self.fast_path
        )
        legal, self._input_width = (
            legal_transitions(self._tags),
            facts.get("tok2vec_width", word_width),
        )
        self.network = network(word_width=self._input_width, width=width, legal_transitions=legal)
        self._run = self.fast_path(self.network, "forward", self._example)
        self.register_buffer("temperature", torch.ones(()))
        self.register_buffer("entity_bonus", torch.zeros(()))
        self.register_buffer("least_confidence", torch.zeros(()))
        self.weights_changed()

    def weights_changed(self) -> None:
        super().weights_changed()
        self.words.table.reset()
        self._fitted: _Fitted | None = None

    def warm_up(self) -> None:
        super().warm_up()
        scores = np.zeros((1, len(self._tags)))
        scores[0, -1] = 1000
        scored = _Scored(scores, np.array([0, 1]), np.array([0]), [0, 1])
        self._confidences(scored, self._decode(scored, 0.0), 1.0)

    def prepare_to_grow(self) -> None:
        self.network.output.weight.data.zero_()
        self.network.output.bias.data.fill_(_NEW_TAG_SCORE)

    def loss(
        self, docs: Sequence[Doc], *, golds: Sequence[Gold], encoded: Encoded = None
    ) -> Tensor:
        tokens = self.words(docs, encoded, self._variation.casings(len(docs)))
        joined = tokens._replace(lengths=self._variation.join(tokens.lengths))
        outputs, sources = [], []
        for places, lengths, real in sentence_grids(joined):
            inputs = map(torch.as_tensor, (tokens.rows[places], lengths))
            scores = self.network(*inputs, tokens.vectors).flatten(0, 1)
            outputs.append(scores.index_select(0, torch.as_tensor(np.flatnonzero(real))))
            sources.append(places[real])
        emissions, order = torch.cat(outputs), np.concatenate(sources).argsort()
        targets = np.concatenate(list(map(self._targets, docs, golds)))[tokens.kept]
        is_soft, crf = np.array([isinstance(gold, dict) for gold in golds]), self.network.crf
        total = torch.zeros(())
        for chosen, loss in ((~is_soft, crf.loss), (is_soft, crf.soft_loss)):
            if chosen.any():
                own = chosen.repeat(tokens.lengths)
                scores = emissions.index_select(0, torch.as_tensor(order[own]))
                total = total + loss(scores, _edges(tokens.lengths[chosen]), targets[own])
        # A fixed divisor gives a token the same weight in a batch of short or of long sentences.
        return total / 100

    def _targets(self, doc: Doc, gold: Gold) -> np.ndarray:
        """(tokens, tags): a teacher's log-probabilities, or 1 for each tag that may be right."""
        if isinstance(gold, dict):
            return soft_tag_scores(gold, self._labels, len(doc))
        return self._allowed.take([self._tag_ids.get(tag, -1) for tag in gold], axis=0)

    @on_device
    def predict(
        self,
        docs: Sequence[Doc],
        *,
        taken: np.ndarray | None = None,
        min_confidence: float | None = None,
        encoded: Encoded = None,
    ) -> list[list[Entity]]:
        """taken: for all tokens end to end, whether another entity has that token."""
        found: list[list[Entity]] = [[] for _ in docs]
        scored = self._score(docs, encoded, taken)
        _, bonus, temperature, least = self._current()
        least = least if min_confidence is None else min_confidence
        decoded = self._decode(scored, bonus)
        if decoded.entities:
            confidences = self._confidences(scored, decoded, temperature).tolist()
            for (index, *entity), confidence in zip(decoded.entities, confidences, strict=True):
                if confidence >= least:
                    found[index].append(Entity._make([*entity, confidence]))
        return found

    @on_device
    @torch.inference_mode()
    def calibrate(
        self,
        docs: Sequence[Doc],
        *,
        judge: Callable[[int, int, int, str], bool | None],
        gold_count: int,
        encoded: Encoded = None,
    ) -> None:
        """Fit the temperature, and the bonus and least confidence that give the highest F.

        `judge` says of a Doc's index and an entity whether it is right, or None if unknown.
        """
        scored, judge = self._score(docs, encoded, None), cache(judge)

        def trial(bonus: float) -> tuple[float, float]:
            """The F with this bonus, and the temperature that goes with it."""
            decoded = self._decode(scored, bonus)
            verdicts = [judge(*entity) for entity in decoded.entities]
            known = np.array([verdict is not None for verdict in verdicts], dtype=bool)
            right = np.array(verdicts, dtype=bool)[known]

            def confidences(temperature: float) -> np.ndarray:
                return self._confidences(scored, decoded, temperature).compress(known)

            temperature = best_temperature(lambda own: log_loss(confidences(own), right))
            return f_above_half_f(confidences(temperature), right, gold_count), temperature

        f_scores, temperatures = np.array(list(map(trial, _BONUSES))).T
        best = (f_scores - _F_PER_BONUS * _BONUSES).argmax()
        self.entity_bonus.fill_(_BONUSES[best])
        self.least_confidence.fill_(f_scores[best] / 2)
        self.temperature.fill_(temperatures[best])
        self._fitted = None

    def _current(self) -> _Fitted:
        if self._fitted is None:
            numbers = map(float, (self.entity_bonus, self.temperature, self.least_confidence))
            self._fitted = _Fitted(self.network.crf.transition_scores(), *numbers)
        return self._fitted

    def _score(self, docs: Sequence[Doc], encoded: Encoded, taken: np.ndarray | None) -> _Scored:
        tokens = self.words(docs, encoded)
        scores = np.empty((len(tokens.rows), len(self._tags)))
        for places, lengths, real in sentence_grids(tokens):
            (emissions,) = self._run(tokens.rows[places], lengths, tokens.vectors)
            scores[places[real]] = emissions[real]
        if taken is not None and np.count_nonzero(taken):
            scores[taken[tokens.kept], 1:] = -np.inf
        doc_starts = list(accumulate(map(len, docs), initial=0))
        return _Scored(scores, _edges(tokens.lengths), tokens.kept.nonzero()[0], doc_starts)

    def _decode(self, scored: _Scored, bonus: float) -> _Decoded:
        scores, edges, places, doc_starts = scored
        transitions = self._current().transitions + bonus * self._is_first
        path = viterbi(scores, edges, transitions)
        firsts, lasts = self._is_first[path].nonzero()[0], self._is_last[path].nonzero()[0]
        entities = []
        columns = places[firsts].tolist(), places[lasts].tolist(), path[firsts].tolist()
        for first, last, tag in zip(*columns, strict=True):
            index = bisect_right(doc_starts, first) - 1
            start = doc_starts[index]
            entities.append((index, first - start, last + 1 - start, self._tags[tag][2:]))
        return _Decoded(transitions, path, firsts, lasts, entities)

    def _confidences(self, scored: _Scored, decoded: _Decoded, temperature: float) -> np.ndarray:
        transitions = decoded.transitions / temperature
        lattice = Lattice(scored.scores / temperature, scored.edges, transitions)
        return lattice.probabilities(decoded.path, decoded.firsts, decoded.lasts)

    def _example(self) -> list[Tensor]:
        return [torch.eye(2, 3).long(), torch.tensor([3, 2]), torch.zeros(4, self._input_width)]


def _edges(lengths: np.ndarray) -> np.ndarray:
    return np.array([0, *accumulate(lengths.tolist())])
