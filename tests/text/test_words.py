import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from spacy.lang.lex_attrs import word_shape
from spacy.strings import StringStore, get_string_id
from spacy.vectors import Vectors

from spacy_nnlect.text import word_features as features
from spacy_nnlect.text.vectors import StaticVectors, compress_vectors

WORDS = st.lists(st.text(min_size=1, max_size=30), min_size=1, max_size=5)


def cosines(first, second):
    return (first * second).sum(1) / np.linalg.norm(first, axis=1) / np.linalg.norm(second, axis=1)


@pytest.mark.parametrize("make_bags", [features.ngram_keys, features.character_windows])
@given(words=WORDS)
def test_a_words_features_do_not_depend_on_its_neighbours(make_bags, words):
    items, edges = make_bags(words)
    for word, own in zip(words, np.split(items, edges[1:-1]), strict=True):
        assert len(own)
        assert np.array_equal(own, make_bags([word]).items)


@given(words=st.lists(st.text() | st.text("aB7é-", min_size=95, max_size=105)))
def test_shapes_are_spacys(words):
    expected = [get_string_id("s" + word_shape(word)) for word in words]
    assert features.shape_keys(words).tolist() == expected


def test_words_share_exactly_their_common_ngrams():
    first, second = (set(features.ngram_keys([word]).items) for word in ("Cards", "card"))
    assert len(first & second) == len(["<ca", "car", "ard", "<car", "card", "<card"])


def test_known_features_have_rows_of_their_own():
    keys = features.word_keys([f"word{index}" for index in range(200)])
    index = features.FeatureIndex(features.most_frequent_keys(keys[:100], limit=100))
    rows = index(keys)
    assert sorted(rows[:100]) == list(range(100))
    assert 100 < rows[100:].min() <= rows.max() < len(index)


def test_compression_keeps_frequent_and_training_words():
    words = ["the", "Paris", "rare", "rarer"]
    data = np.random.default_rng(0).normal(size=(4, 51)).astype("float32")
    vectors = Vectors(strings=StringStore(), data=data)
    for word, row in zip(words, [3, 2, 1, 0], strict=True):
        vectors.add(word, row=row)
    table = StaticVectors(compress_vectors(vectors, ["Rarer"], max_rows=2))
    found = table(["The", "PARIS", "rarer", "rare", "absent"])
    assert cosines(found[:3], data[[3, 2, 0]]).min() > 0.98
    assert not found[3:].any()


def test_floret_vectors_still_cover_every_word():
    data = np.random.default_rng(0).normal(size=(500, 40)).astype("float32")
    vectors = Vectors(data=data, mode="floret", minn=3, maxn=4, hash_count=2, hash_seed=7)
    words = ["never", "seen"]
    table = StaticVectors(compress_vectors(vectors, [], max_rows=1))
    assert cosines(table(words), vectors.get_batch(words)).min() > 0.98
