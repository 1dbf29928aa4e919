"""The entity tagger's model: Docs in, scored entities out."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import accumulate, pairwise
from typing import Any, Literal, NamedTuple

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
from ..networks.word_encoder import CharacterWordEncoder
from ..text.segmentation import group_by_length
from ..text.tags import biluo_edges, biluo_tags, legal_transitions
from ..text.word_features import word_keys
from .calibration import best_temperature, log_loss
from .variation import Variation
from .words import Tokens, WordEmbedder, learn_word_facts

_SENTENCE_END_KEYS = np.sort(word_keys(Sentencizer.default_punct_chars))
_MAX_SEGMENT_TOKENS = 128
_PADDED_TOKENS = 2048
_NEW_TAG_SCORE = -8.0


class Entity(NamedTuple):
    start: int
    end: int
    label: str
    confidence: float


class _Decoded(NamedTuple):
    """A group of Docs after Viterbi, with what is needed to work out confidences."""

    scores: np.ndarray  # (docs, time, tags)
    paths: list[tuple[int, int, list[int]]]  # each entity's row, first position and tags
    entities: list[tuple[int, int, int, str]]  # its Doc, start, end and label


@registry.architectures("spacy_nnlect.Tagger.v1")
def build_tagger(
    *,
    embedding_width: int = 32,
    character_filters: int = 64,
    word_width: int = 160,
    max_vectors: int = 180_000,
    window: int = 0,
    cell: Cell = "lstm",
    width: int = 128,
    depth: int = 1,
    bidirectional: bool = True,
    output: Literal["crf", "softmax"] = "crf",
    lower_case: float = 0.12,
    upper_case: float = 0.03,
    joined: float = 0.4,
) -> Model[list[Doc], Any]:
    """The last three are the shares of training text that are recased or run together."""
    encoder = partial(
        CharacterWordEncoder,
        embedding_width=embedding_width,
        character_filters=character_filters,
        width=word_width,
    )
    network = partial(
        TaggerNetwork,
        word_width=word_width,
        window=window,
        cell=cell,
        width=width,
        depth=depth,
        bidirectional=bidirectional,
        crf=output == "crf",
    )
    variation = Variation(lower_case, upper_case, joined)
    return torch_layer(
        "nnlect_ner",
        learn=partial(_learn, max_vectors=max_vectors),
        build=partial(Tagger, encoder=encoder, network=network, variation=variation),
    )


def _learn(
    docs: Sequence[Doc], *, labels: list[str], vectors: Vectors | None, max_vectors: int
) -> Facts:
    words = learn_word_facts(docs, vectors, ngrams=False, max_vectors=max_vectors)
    return {"labels": labels, "words": words}


class Tagger(BridgedModule):
    temperature: Tensor

    def __init__(
        self,
        facts: Facts,
        *,
        encoder: Callable[..., CharacterWordEncoder],
        network: Callable[..., TaggerNetwork],
        variation: Variation,
    ) -> None:
        super().__init__()
        self._tags = biluo_tags(facts["labels"])
        self._tag_ids = {tag: index for index, tag in enumerate(self._tags)}
        self._variation = variation
        self.words = WordEmbedder(facts["words"], encoder)
        self.network = network(legal_transitions=legal_transitions(self._tags))
        self.register_buffer("temperature", torch.ones(()))

    def weights_changed(self) -> None:
        self.words.table.reset()

    def prepare_to_grow(self) -> None:
        self.network.output.weight.data.zero_()
        self.network.output.bias.data.fill_(_NEW_TAG_SCORE)

    def loss(self, docs: Sequence[Doc], *, golds: Sequence[Sequence[str | None]]) -> Tensor:
        """golds: BILUO tags that are well formed without whitespace; None where unknown."""
        tokens = self.words(docs, self._variation.casings(len(docs)))
        tag_ids = [-1 if tag is None else self._tag_ids[tag] for tags in golds for tag in tags]
        known = np.array(tag_ids)[tokens.kept]
        emissions = self._emissions(tokens._replace(lengths=self._variation.join(tokens.lengths)))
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

    def predict(
        self, docs: Sequence[Doc], *, taken: np.ndarray | None = None
    ) -> list[list[Entity]]:
        """taken: for all tokens end to end, whether another entity has that token."""
        found: list[list[Entity]] = [[] for _ in docs]
        for decoded in self._decode(docs, taken):
            confidences = self._confidences(decoded, self.temperature.item())
            for (index, *entity), confidence in zip(decoded.entities, confidences, strict=True):
                found[index].append(Entity._make([*entity, confidence]))
        return found

    @torch.inference_mode()
    def calibrate(
        self, docs: Sequence[Doc], *, judge: Callable[[int, int, int, str], bool | None]
    ) -> None:
        """Fit the temperature that divides the CRF's scores, which leaves the best path as it is.

        `judge` says of a Doc's index and an entity whether it is right, or None if unknown.
        """
        groups = list(self._decode(docs, None))
        verdicts = [judge(*entity) for decoded in groups for entity in decoded.entities]
        known = np.array([verdict is not None for verdict in verdicts], dtype=bool)
        right = np.array(verdicts, dtype=bool)

        def loss_at(temperature: float) -> float:
            confidences = [c for decoded in groups for c in self._confidences(decoded, temperature)]
            return log_loss(np.array(confidences)[known], right[known])

        self.temperature.fill_(best_temperature(loss_at))

    def _decode(self, docs: Sequence[Doc], taken: np.ndarray | None) -> Iterator[_Decoded]:
        tokens = self.words(docs)
        if not len(tokens.rows):
            return
        emissions = self._emissions(tokens).numpy()
        if taken is not None:
            emissions[taken[tokens.kept], 1:] = -np.inf
        in_batch = tokens.kept.nonzero()[0]
        doc_starts = list(accumulate(map(len, docs), initial=0))
        transitions = self.network.crf.transition_scores()
        for group, places, real in _lattice_batches(tokens.lengths):
            decoded = _Decoded(emissions[places], [], [])
            decoded.scores[~real, 1:] = -np.inf
            paths = viterbi(decoded.scores, transitions)
            (rows, firsts), (_, lasts) = (edge.nonzero() for edge in biluo_edges(paths))
            starts, ends = in_batch[places[rows, firsts]], in_batch[places[rows, lasts]] + 1
            for row, first, last, start, end in np.array(
                [rows, firsts, lasts, starts, ends]
            ).T.tolist():
                tags, offset = paths[row, first : last + 1].tolist(), doc_starts[group[row]]
                label = self._tags[tags[0]][2:]
                decoded.paths.append((row, first, tags))
                decoded.entities.append((group[row], start - offset, end - offset, label))
            if decoded.entities:
                yield decoded

    def _confidences(self, decoded: _Decoded, temperature: float) -> list[float]:
        transitions = self.network.crf.transition_scores()
        lattice = Lattice(decoded.scores / temperature, transitions / temperature)
        return [lattice.probability(*path) for path in decoded.paths]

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
