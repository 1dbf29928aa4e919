"""From Docs to word vectors, computed once for each distinct word."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from spacy.attrs import ORTH
from spacy.strings import StringStore
from spacy.tokens import Doc
from spacy.vectors import Vectors
from torch import Tensor, nn

from ..bridge.shim import Facts
from ..networks.word_encoder import WordEncoder, WordInputs
from ..text import word_features as features
from ..text.vectors import StaticVectors, compress_vectors
from .word_table import WordTable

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


class WordEmbedder(nn.Module):
    """The word encoder, with its features and, for prediction, a table of its results."""

    def __init__(self, facts: Facts, encoder: Callable[..., WordEncoder]) -> None:
        super().__init__()
        self._index = features.FeatureIndex(facts["features"])
        self._static = StaticVectors(facts["vectors"]) if facts["vectors"] else None
        self.encoder = encoder(
            rows=len(self._index), vector_width=self._static.width if self._static else 0
        )
        self.table = WordTable(self.encoder.width)

    def forward(self, docs: Sequence[Doc]) -> Tokens:
        arrays = [doc.to_array(ORTH) for doc in docs]
        orths = np.concatenate(arrays)
        lengths = np.array([len(array) for array in arrays])
        encode = partial(self._encode, _string_stores(docs))
        if self.training:
            distinct, rows = np.unique(orths, return_inverse=True)
            vectors, keys = encode(distinct.tolist())
        else:
            vectors, keys, rows = self.table.look_up(orths.tolist(), encode)
        keys = keys[rows]
        kept = keys != _WHITESPACE_KEY
        if not kept.all():
            rows, keys = rows[kept], keys[kept]
            lengths = np.bincount(np.arange(len(docs)).repeat(lengths)[kept], minlength=len(docs))
        return Tokens(vectors, rows, keys, lengths, kept)

    def _encode(self, stores: list[StringStore], orths: list[int]) -> tuple[Tensor, np.ndarray]:
        words = features.normalize(_strings(stores, orths))
        keys = features.word_keys(words)
        vectors = [
            self.encoder(self._inputs(words[block], keys[block]))
            for start in range(0, len(words), _WORDS_AT_ONCE)
            for block in [slice(start, start + _WORDS_AT_ONCE)]
        ]
        keys[[word.isspace() for word in words]] = _WHITESPACE_KEY
        return torch.cat(vectors), keys

    def _inputs(self, words: list[str], keys: np.ndarray) -> WordInputs:
        ngrams = characters = None
        if self.encoder.uses_ngrams:
            items, starts = features.ngram_keys(words)
            ngrams = torch.from_numpy(self._index(items)), torch.from_numpy(starts)
        if self.encoder.uses_characters:
            items, starts = features.character_windows(words)
            characters = torch.from_numpy(items), torch.from_numpy(starts)
        rows = self._index(np.stack([keys, features.shape_keys(words)], axis=1))
        vectors = torch.from_numpy(self._static(words)) if self._static else None
        return WordInputs(torch.from_numpy(rows), ngrams, characters, vectors)


def _string_stores(docs: Sequence[Doc]) -> list[StringStore]:
    """The Docs' own stores: a sourced component's vocab is that of another pipeline."""
    return [vocab.strings for vocab in {id(doc.vocab): doc.vocab for doc in docs}.values()]


def _strings(stores: list[StringStore], orths: list[int]) -> list[str]:
    if len(stores) == 1:
        return list(map(stores[0].__getitem__, orths))
    return [next(store[orth] for store in stores if orth in store) for orth in orths]
