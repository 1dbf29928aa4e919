"""The entity tagger's model: Docs in, scored entities out."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import torch
from spacy.pipeline import Sentencizer
from spacy.tokens import Doc
from spacy.util import registry
from spacy.vectors import Vectors
from thinc.api import Model
from torch import Tensor

from ..bridge.layer import torch_layer
from ..bridge.shim import BridgedModule, Facts
from ..decoding.viterbi import viterbi
from ..networks.crf import Lattice
from ..networks.recurrent import Cell
from ..networks.tagger import TaggerNetwork
from ..networks.word_encoder import WordEncoder
from ..text.segmentation import group_by_length
from ..text.tags import biluo_edges, biluo_tags, legal_transitions
from ..text.word_features import word_keys
from .words import Tokens, WordEmbedder, learn_word_facts

_SENTENCE_END_KEYS = np.sort(word_keys(Sentencizer.default_punct_chars))
_MAX_SEGMENT_TOKENS = 128
_PADDED_TOKENS = 4096


class Entity(NamedTuple):
    start: int
    end: int
    label: str
    confidence: float


@registry.architectures("spacy_nnlect.Tagger.v1")
def build_tagger(
    *,
    embedding_width: int = 32,
    character_filters: int = 64,
    word_width: int = 160,
    max_vectors: int = 180_000,
    cell: Cell = "lstm",
    width: int = 128,
    depth: int = 1,
    bidirectional: bool = True,
) -> Model[list[Doc], Any]:
    encoder = partial(
        WordEncoder,
        embedding_width=embedding_width,
        ngrams=False,
        character_filters=character_filters,
        width=word_width,
        activation="relu",
    )
    network = partial(
        TaggerNetwork,
        word_width=word_width,
        cell=cell,
        width=width,
        depth=depth,
        bidirectional=bidirectional,
    )
    return torch_layer(
        "nnlect_ner",
        learn=partial(_learn, max_vectors=max_vectors),
        build=partial(Tagger, encoder=encoder, network=network),
    )


def _learn(
    docs: Sequence[Doc], *, labels: list[str], vectors: Vectors | None, max_vectors: int
) -> Facts:
    words = learn_word_facts(docs, vectors, ngrams=False, max_vectors=max_vectors)
    return {"labels": labels, "words": words}


class Tagger(BridgedModule):
    def __init__(
        self,
        facts: Facts,
        *,
        encoder: Callable[..., WordEncoder],
        network: Callable[..., TaggerNetwork],
    ) -> None:
        super().__init__()
        self._tags = biluo_tags(facts["labels"])
        self._tag_ids = {tag: index for index, tag in enumerate(self._tags)}
        self.words = WordEmbedder(facts["words"], encoder)
        self.network = network(legal_transitions=legal_transitions(self._tags))

    def weights_changed(self) -> None:
        self.words.table.reset()

    def loss(self, docs: Sequence[Doc], *, golds: Sequence[Sequence[str | None]]) -> Tensor:
        """golds: BILUO tags that are well formed without whitespace; None where unknown."""
        tokens = self.words(docs)
        tag_ids = [-1 if tag is None else self._tag_ids[tag] for tags in golds for tag in tags]
        known = np.array(tag_ids)[tokens.kept]
        emissions = self._emissions(tokens)
        every_tag = np.arange(len(self._tags))
        total = torch.zeros(())
        for _, places, real in _lattice_batches(tokens.lengths):
            gold = np.where(real, known[places], 0)[:, :, None]
            total = total + self.network.crf.loss(
                emissions.index_select(0, torch.from_numpy(places.ravel())).view(*real.shape, -1),
                possible=real[:, :, None] | (every_tag == 0),
                gold=(gold == every_tag) | (gold < 0),
            )
        # A fixed divisor gives a token the same weight in a batch of short or of long sentences.
        return total / 100

    def predict(self, docs: Sequence[Doc], *, taken: np.ndarray | None = None) -> list[list[Entity]]:
        """taken: for all tokens end to end, whether another entity has that token."""
        entities: list[list[Entity]] = [[] for _ in docs]
        tokens = self.words(docs)
        if not len(tokens.rows):
            return entities
        emissions = self._emissions(tokens).numpy()
        if taken is not None:
            emissions[taken[tokens.kept], 1:] = -np.inf
        in_batch = tokens.kept.nonzero()[0].tolist()
        doc_starts = np.cumsum([0, *map(len, docs)]).tolist()
        transitions = self.network.crf.transition_scores()
        for group, places, real in _lattice_batches(tokens.lengths):
            scores = emissions[places]
            scores[~real, 1:] = -np.inf
            paths = viterbi(scores, transitions)
            if not paths.any():
                continue
            lattice = Lattice(scores, transitions)
            firsts, lasts = (np.argwhere(edge).tolist() for edge in biluo_edges(paths))
            for (row, first), (_, last) in zip(firsts, lasts, strict=True):
                tags, offset = paths[row, first : last + 1].tolist(), doc_starts[group[row]]
                entities[group[row]].append(
                    Entity(
                        start=in_batch[places[row, first]] - offset,
                        end=in_batch[places[row, last]] - offset + 1,
                        label=self._tags[tags[0]][2:],
                        confidence=lattice.probability(row, first, tags),
                    )
                )
        return entities

    def _emissions(self, tokens: Tokens) -> Tensor:
        """(tokens, tags). The network reads a sentence at a time, however long the Doc is."""
        starts, lengths = _segments(tokens)
        outputs, sources = [], []
        for group in group_by_length(lengths.tolist(), padded_size=_PADDED_TOKENS):
            places, real = _grid(starts[group], lengths[group], width=lengths[group[0]])
            scores = self.network(
                tokens.vectors,
                torch.from_numpy(tokens.rows[places]),
                torch.from_numpy(lengths[group]),
            )
            outputs.append(scores.flatten(0, 1))
            sources.append(np.where(real, places, len(tokens.rows)).ravel())
        order = np.concatenate(sources).argsort()[: len(tokens.rows)]
        return torch.cat(outputs).index_select(0, torch.from_numpy(order))


def _segments(tokens: Tokens) -> tuple[np.ndarray, np.ndarray]:
    """Starts and lengths of the stretches between Doc edges and sentence-final punctuation."""
    nearest = _SENTENCE_END_KEYS.searchsorted(tokens.keys) % len(_SENTENCE_END_KEYS)
    after_stops = (_SENTENCE_END_KEYS[nearest] == tokens.keys).nonzero()[0] + 1
    doc_ends = tokens.lengths.cumsum()
    # A stop among a Doc's last two tokens stays with its closing quote or bracket.
    room = doc_ends[doc_ends.searchsorted(after_stops)] - after_stops
    edges = sorted({0, *doc_ends.tolist(), *after_stops[room > 1].tolist()})
    starts = [
        cut for start, end in pairwise(edges) for cut in range(start, end, _MAX_SEGMENT_TOKENS)
    ]
    bounds = np.array([*starts, edges[-1]])
    return bounds[:-1], bounds[1:] - bounds[:-1]


def _lattice_batches(lengths: np.ndarray) -> Iterator[tuple[list[int], np.ndarray, np.ndarray]]:
    """Groups of whole Docs, each with the column of padding that the CRF needs at the end."""
    starts = lengths.cumsum() - lengths
    for group in group_by_length(lengths.tolist(), padded_size=_PADDED_TOKENS):
        yield group, *_grid(starts[group], lengths[group], width=lengths[group[0]] + 1)


def _grid(starts: np.ndarray, lengths: np.ndarray, *, width: int) -> tuple[np.ndarray, np.ndarray]:
    """(rows, width) token positions, and which of them are real rather than padding."""
    steps = np.arange(width)
    real = steps < lengths[:, None]
    return (starts[:, None] + steps) * real, real
