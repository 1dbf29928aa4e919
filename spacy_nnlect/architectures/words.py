"""From Docs to word vectors, computed once for each distinct word."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, cast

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

# From a tok2vec layer, if there is one: each Doc's vectors, (tokens, width).
Encoded = Sequence[Tensor] | None

CASINGS: tuple[Callable[[str], str], ...] = (str, str.lower, str.upper)

_MAX_FEATURES = 150_000
_WORDS_AT_ONCE = 1024
_FEW_WORDS = 32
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


class WordEmbedder(nn.Module):
    """The word encoder, with its features and, for prediction, a table of its results.

    With no encoder, the vectors are those that a tok2vec layer has `encoded`.
    """

    def __init__(
        self,
        facts: Facts | None,
        encoder: Callable[..., CharacterWordEncoder | NgramWordEncoder],
        fast_path: Callable[..., FastPath],
    ) -> None:
        super().__init__()
        self.static = StaticVectors(facts["vectors"]) if facts and facts["vectors"] else None
        self.encoder, self.width = None, 0
        if facts:
            self._index = features.FeatureIndex(facts["features"])
            vector_width = self.static.width if self.static else 0
            self.encoder = encoder(rows=len(self._index), vector_width=vector_width)
            self.width = self.encoder.width
            self._has_ngrams = isinstance(self.encoder, NgramWordEncoder)
            self._run = fast_path(self.encoder, "forward", self._example, [self.encoder.table])
        self.table = WordTable(self.width)

    def __call__(
        self, docs: Sequence[Doc], encoded: Encoded = None, casings: np.ndarray | None = None
    ) -> Tokens:
        """casings: in training, for each Doc, the index of its entry in `CASINGS`."""
        arrays = [doc.to_array(ORTH) for doc in docs]
        orths = np.concatenate(arrays) if len(arrays) > 1 else arrays[0]
        lengths = np.fromiter(map(len, arrays), np.int64, len(arrays))
        if self.training:
            distinct, rows = np.unique(orths, return_inverse=True)
            words = _strings(docs, distinct.tolist())
            if casings is not None:
                words, rows = _recase(words, rows, casings.repeat(lengths))
            vectors, keys = self._encode(words)
        else:
            vectors, keys, rows = self.table.look_up(
                orths.tolist(), lambda missing: self._encode(_strings(docs, missing))
            )
        keys = keys[rows]
        if encoded is not None and len(rows):
            vectors, rows = torch.cat([own for own in encoded if len(own)]), np.arange(len(rows))
        kept = keys != _WHITESPACE_KEY
        if np.count_nonzero(kept) < len(kept):
            rows, keys = rows[kept], keys[kept]
            lengths = np.bincount(np.arange(len(docs)).repeat(lengths)[kept], minlength=len(docs))
        return Tokens(vectors, rows, keys, lengths, kept)

    def _encode(self, words: list[str]) -> tuple[Tensor, np.ndarray]:
        words = features.normalize(words)
        keys = features.word_keys(words)
        blocks = (slice(at, at + _WORDS_AT_ONCE) for at in range(0, len(words), _WORDS_AT_ONCE))
        vectors = [self._vectors(words[block], keys[block]) for block in blocks]
        for place, word in enumerate(words):
            if word.isspace():
                keys[place] = _WHITESPACE_KEY
        return torch.cat(vectors) if len(vectors) > 1 else vectors[0], keys

    def _vectors(self, words: list[str], keys: np.ndarray) -> Tensor:
        if not self.width:
            return torch.empty(len(words), 0)
        inputs = self._inputs(words, keys)
        if self.training:
            return cast(Tensor, cast(nn.Module, self.encoder)(*map(torch.as_tensor, inputs)))
        # The graph pads each word's spelling to the longest word's, which torch need not.
        run = self._run if len(words) <= _FEW_WORDS else self._run.plain
        return torch.as_tensor(run(*inputs)[0])

    def _example(self) -> list[Tensor]:
        words = ["a", "word"]
        return list(map(torch.as_tensor, self._inputs(words, features.word_keys(words))))

    def _inputs(self, words: list[str], keys: np.ndarray) -> list[np.ndarray]:
        own = [keys, features.shape_keys(words)]
        if self._has_ngrams:
            ngrams, edges = features.ngram_keys(words)
            rows = self._index(np.concatenate([*own, ngrams]))
            spelling = rows[2 * len(words) :]
        else:
            spelling, edges = features.character_windows(words)
            rows = self._index(np.concatenate(own))
        vectors = self.static(words) if self.static else np.zeros((len(words), 0), np.float32)
        return [rows[: 2 * len(words)].reshape(2, -1).T.copy(), spelling, edges, vectors]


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
