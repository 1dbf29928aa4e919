"""From Docs to word vectors, computed once for each distinct word."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
import torch
from spacy.attrs import ORTH
from spacy.tokens import Doc
from spacy.vectors import Vectors
from torch import Tensor, nn

from ..bridge.fast_path import FastPath
from ..bridge.shim import Facts
from ..networks.word_encoder import CharacterWordEncoder, NgramWordEncoder
from ..text import word_features as features
from ..text.vectors import StaticVectors, compress_vectors
from .word_table import WordTable

EncoderT = TypeVar("EncoderT", bound=CharacterWordEncoder | NgramWordEncoder)

CASINGS: tuple[Callable[[str], str], ...] = (str, str.lower, str.upper)

_MAX_FEATURES = 150_000
_WORDS_AT_ONCE = 2048
_WHITESPACE_KEY = 0


class Tokens(NamedTuple):
    """The tokens of some Docs end to end, without the whitespace tokens."""

    vectors: Tensor  # (words, width)
    rows: np.ndarray  # (tokens,) each token's row of `vectors`
    keys: np.ndarray  # (tokens,) keys of the lower-case forms
    lengths: np.ndarray  # (docs,) tokens kept
    kept: np.ndarray  # (all tokens,) false for whitespace


def learn_word_facts(
    docs: Sequence[Doc], vectors: Vectors | None, *, ngrams: bool, max_vectors: int
) -> Facts:
    strings = [doc.vocab.strings[orth] for doc in docs for orth in doc.to_array(ORTH).tolist()]
    distinct, places = np.unique(np.array(strings, dtype=object), return_inverse=True)
    words = features.normalize(distinct.tolist())
    keys = [features.word_keys(words)[places], features.shape_keys(words)[places]]
    if ngrams:
        keys.append(features.ngram_keys(words).items)
    return {
        "features": features.most_frequent_keys(np.concatenate(keys), limit=_MAX_FEATURES),
        "vectors": vectors and compress_vectors(vectors, words, max_rows=max_vectors),
    }


class WordEmbedder(nn.Module, Generic[EncoderT]):
    """The word encoder, with its features and, for prediction, a table of its results."""

    def __init__(
        self,
        facts: Facts,
        encoder: Callable[..., EncoderT],
        fast_path: Callable[..., FastPath] | None = None,
    ) -> None:
        super().__init__()
        self._index = features.FeatureIndex(facts["features"])
        self.static = StaticVectors(facts["vectors"]) if facts["vectors"] else None
        self.encoder: EncoderT = encoder(
            rows=len(self._index), vector_width=self.static.width if self.static else 0
        )
        self.table = WordTable(self.encoder.width)
        self._run = fast_path and fast_path(self.encoder, "forward", self._example)

    def forward(self, docs: Sequence[Doc], casings: np.ndarray | None = None) -> Tokens:
        """casings: in training, for each Doc, the index of its entry in `CASINGS`."""
        arrays = [doc.to_array(ORTH) for doc in docs]
        orths = np.concatenate(arrays)
        lengths = np.array([len(array) for array in arrays])
        spell = partial(_strings, docs)
        if self.training:
            distinct, rows = np.unique(orths, return_inverse=True)
            words = spell(distinct.tolist())
            if casings is not None:
                words, rows = _recase(words, rows, casings.repeat(lengths))
            vectors, keys = self._encode(words)
        else:
            vectors, keys, rows = self.table.look_up(
                orths.tolist(), lambda missing: self._encode(spell(missing))
            )
        keys = keys[rows]
        kept = keys != _WHITESPACE_KEY
        if not kept.all():
            rows, keys = rows[kept], keys[kept]
            lengths = np.bincount(np.arange(len(docs)).repeat(lengths)[kept], minlength=len(docs))
        return Tokens(vectors, rows, keys, lengths, kept)

    def _encode(self, words: list[str]) -> tuple[Tensor, np.ndarray]:
        words = features.normalize(words)
        keys = features.word_keys(words)
        blocks = (slice(at, at + _WORDS_AT_ONCE) for at in range(0, len(words), _WORDS_AT_ONCE))
        vectors = [torch.empty(len(words), 0)]
        if self.encoder.width:
            vectors = [self._vectors(self._inputs(words[block], keys[block])) for block in blocks]
        keys[[word.isspace() for word in words]] = _WHITESPACE_KEY
        return torch.cat(vectors), keys

    def _vectors(self, inputs: list[np.ndarray]) -> Tensor:
        if self._run and not self.training:
            return torch.from_numpy(self._run(*inputs)[0])
        vectors: Tensor = self.encoder(*map(torch.from_numpy, inputs))
        return vectors

    def _example(self) -> list[Tensor]:
        words = ["any", "two"]
        return list(map(torch.from_numpy, self._inputs(words, features.word_keys(words))))

    def _inputs(self, words: list[str], keys: np.ndarray) -> list[np.ndarray]:
        if isinstance(self.encoder, NgramWordEncoder):
            ngrams, edges = features.ngram_keys(words)
            spelling = self._index(ngrams)
        else:
            spelling, edges = features.character_windows(words)
        rows = self._index(np.stack([keys, features.shape_keys(words)], axis=1))
        vectors = self.static(words) if self.static else np.zeros((len(words), 0), np.float32)
        return [rows, spelling, edges, vectors]


def _strings(docs: Sequence[Doc], orths: list[int]) -> list[str]:
    """From the Docs' own stores: a sourced component's vocab is that of another pipeline."""
    stores: list[Any] = list({id(doc.vocab): doc.vocab.strings for doc in docs}.values())
    if len(stores) == 1:
        return list(map(stores[0].__getitem__, orths))
    return [next(store[orth] for store in stores if orth in store) for orth in orths]


def _recase(
    words: list[str], rows: np.ndarray, casings: np.ndarray
) -> tuple[list[str], np.ndarray]:
    """The distinct words, and each token's row among them, after changing the tokens' case."""
    variants, rows = np.unique(rows * len(CASINGS) + casings, return_inverse=True)
    pairs = (divmod(variant, len(CASINGS)) for variant in variants.tolist())
    return [CASINGS[casing](words[row]) for row, casing in pairs], rows
