import math

import numpy as np
import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st
from spacy.tokens import Doc
from spacy.training import Example

from spacy_nnlect import to_json
from spacy_nnlect.architectures.lanes import Lanes

from .. import toy


@pytest.fixture(scope="module", params=["subword", "word", "char"])
def lm(request):
    return toy.trained("lm", units=request.param)


@given(text=st.text(" \n\tAnn loves Rome.don't é😀", max_size=30).filter(str.strip))
def test_token_scores_add_up_when_a_line_break_takes_the_end_mark(lm, text):
    text = text.rstrip("\n")
    doc = lm(text + "\n")
    scores = [token._.log_prob for token in doc]
    assert all(score <= 1e-9 and math.isfinite(score) for score in scores)
    assert all(token._.log_prob < 0 for token in doc if not token.is_space)
    assert sum(scores) == pytest.approx(doc._.log_prob)
    assert doc[:]._.log_prob == pytest.approx(doc._.log_prob)
    assert lm(text)._.log_prob == pytest.approx(doc._.log_prob)


def test_a_tokens_score_does_not_depend_on_what_follows(lm):
    first, second = lm("Ann loves Rome."), lm("Ann loves Oslo and more")
    assert first[:2]._.log_prob == pytest.approx(second[:2]._.log_prob, abs=1e-4)
    assert first[2]._.log_prob != second[2]._.log_prob


@pytest.mark.parametrize("units", ["subword", "word"])
def test_line_ends_and_blank_lines_do_not_matter(units):
    lm = toy.trained("lm", units=units)
    plain, untidy = (
        lm("Ann loves Rome.\nBob visits Oslo."),
        lm(" Ann loves Rome. \r\n\r\nBob visits Oslo.\n"),
    )
    assert untidy._.log_prob == pytest.approx(plain._.log_prob)
    assert untidy._.bits_per_char == pytest.approx(plain._.bits_per_char)


def test_character_units_score_every_character():
    lm = toy.trained("lm", units="char")
    text = " Ann loves Rome. \n\nBob"
    doc = lm(text)
    assert doc._.bits_per_char == pytest.approx(-doc._.log_prob / math.log(2) / (len(text) + 1))
    assert doc._.bits_per_char == pytest.approx(math.log2(doc._.perplexity))
    assert lm(text.replace("\n", "\r\n") + "\r\n")._.log_prob == pytest.approx(doc._.log_prob)


@pytest.mark.parametrize(
    "model",
    [
        {"cell": "rnn"},
        {"cell": "gru", "depth": 2, "embedding_width": None},
        {"cell": "window", "window": 2},
        {"cell": "window", "window": 1, "depth": 2},
    ],
    ids=str,
)
def test_each_network_learns_and_ignores_its_batch(model):
    lm = toy.trained("lm", units="word", **model)
    assert lm("Ann loves Rome.")._.log_prob > lm("loves Ann Rome.")._.log_prob + 3
    toy.assert_same([to_json(doc) for doc in lm.pipe(toy.TEXTS)], toy.outputs(lm))


def test_the_sliding_window_sees_only_its_last_words():
    lm = toy.trained("lm", units="word", cell="window", window=2)
    first, second = lm("Ann loves New York"), lm("Oslo loves New York")
    assert first[3]._.log_prob == pytest.approx(second[3]._.log_prob, abs=1e-5)
    assert first[2]._.log_prob != pytest.approx(second[2]._.log_prob, abs=1e-5)


def test_a_paragraph_scores_about_as_its_sentences_do_on_their_own_lines(lm):
    sentences = list(map(toy.sentence, toy.ROWS[::11]))
    lines, paragraph = (lm(gap.join(sentences))._.log_prob for gap in "\n ")
    assert (lines - paragraph) / (len(sentences) - 1) < 5


def test_training_carries_state_from_one_update_to_the_next():
    nlp = toy.trained("lm", units="word")
    module, doc = toy.module_of(nlp), nlp("Eve Long loves New York")
    lanes = Lanes(window=1, cold_starts=0.0, activation_penalty=1.0)
    lanes.add([doc], module.transcriber)
    losses = [lanes.advance(module.network).item() for _ in doc]
    assert losses == pytest.approx([-token._.log_prob for token in doc], abs=1e-4)


def test_embeddings_start_from_vectors(tmp_path):
    source, generator = spacy.blank("en"), np.random.default_rng(0)
    for word in ("Ann", "Oslo", "loves", "Rome"):
        vector = generator.normal(size=40).astype("f")
        source.vocab.set_vector(word, vector)
    source.vocab.set_vector("Lima", vector)
    source.to_disk(tmp_path)
    nlp = toy.untrained("lm", model={"units": "word", "embedding_width": 3})
    toy.pipe_of(nlp).initialize(lambda: toy.examples(nlp, "lm"), nlp=nlp, vectors=str(tmp_path))
    ann, rome, lima = (nlp(f"{word} loves")[1]._.log_prob for word in ("Ann", "Rome", "Lima"))
    assert rome == pytest.approx(lima, abs=1e-6) != pytest.approx(ann, abs=1e-6)


def test_denominators():
    doc = toy.trained("lm", units="word")("Ann loves Rome.")
    assert doc._.perplexity == pytest.approx(math.exp(-doc._.log_prob / 5))
    assert doc._.bits_per_char == pytest.approx(-doc._.log_prob / math.log(2) / 16)


def test_fluent_text_beats_shuffled_text_and_gibberish(lm):
    fluent, shuffled, gibberish = lm.pipe(["Ann loves Rome.", "loves Rome Ann.", "xqzvkjwpfhgbtrd"])
    assert fluent._.log_prob > shuffled._.log_prob > gibberish._.log_prob


def test_state_is_carried_across_the_blocks_of_a_long_text(lm, monkeypatch):
    text = "\n".join(map(toy.sentence, toy.ROWS[:9]))
    whole = lm(text)._.log_prob
    monkeypatch.setattr("spacy_nnlect.architectures.reading._BLOCK_UNITS", 7)
    assert lm(text)._.log_prob == pytest.approx(whole, abs=1e-3)


def test_scores_survive_retokenizing(lm):
    doc = lm("Ann loves New York.")
    city, name = doc[2:4]._.log_prob, doc[0]._.log_prob
    with doc.retokenize() as retokenizer:
        retokenizer.merge(doc[2:4])
    with doc.retokenize() as retokenizer:
        retokenizer.split(doc[0], ["A", "nn"], heads=[(doc[0], 0), (doc[0], 0)])
    assert doc[3]._.log_prob == pytest.approx(city)
    assert doc[0]._.log_prob + doc[1]._.log_prob == pytest.approx(name)


@pytest.mark.filterwarnings("ignore:.*W101")
def test_scores_copied_to_another_text_are_none(lm):
    doc = lm("Ann loves New York.")
    for other in (doc[2:].as_doc(copy_user_data=True), Doc.from_docs([doc, doc]), lm.make_doc("a")):
        assert {token._.log_prob for token in other} == {None}


def test_corpus_perplexity_pools_the_predictions():
    lm = toy.trained("lm", units="word")
    texts = ["Ann loves Rome.", "Oslo"]
    scores = lm.evaluate([Example.from_dict(lm.make_doc(text), {}) for text in texts])
    total = sum(doc._.log_prob for doc in lm.pipe(texts))
    assert scores["perplexity"] == pytest.approx(math.exp(-total / (5 + 2)))
