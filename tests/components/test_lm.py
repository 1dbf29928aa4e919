import math

import pytest
from hypothesis import given
from hypothesis import strategies as st
from spacy.tokens import Doc
from spacy.training import Example

from .. import toy


@pytest.fixture(scope="module", params=["subword", "word", "char"])
def lm(request):
    return toy.trained("lm", units=request.param)


@given(text=st.text(" \n\tAnn loves Rome.don't é😀", max_size=30).filter(str.strip))
def test_token_scores_add_up_when_a_line_break_takes_the_end_mark(lm, text):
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


def test_line_ends_and_blank_lines_do_not_matter(lm):
    plain, untidy = (
        lm("Ann loves Rome.\nBob visits Oslo."),
        lm(" Ann loves Rome. \r\n\r\nBob visits Oslo.\n"),
    )
    assert untidy._.log_prob == pytest.approx(plain._.log_prob)
    assert untidy._.bits_per_char == pytest.approx(plain._.bits_per_char)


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
    monkeypatch.setattr("spacy_nnlect.architectures.language_model._PADDED_UNITS", 7)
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
