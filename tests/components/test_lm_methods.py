"""The cache, `rank`, `next_tokens` and `sample`, each against plain scoring."""

import math
import random
from collections import Counter

import pytest
from spacy.training import Example

from spacy_nnlect import to_json

from .. import toy


def repetitive(nlp, seed):
    """Each text keeps to one sentence, which a cache can learn and the network can't."""
    rows = random.Random(seed).sample(toy.ROWS, 10)
    return [Example.from_dict(nlp.make_doc(f"{toy.sentence(row)}\n" * 6), {}) for row in rows]


@pytest.fixture(params=["subword", "word", "char"])
def nlp(request):
    """With a fitted cache."""
    nlp = toy.trained("lm", units=request.param, cache_size=40)
    toy.pipe_of(nlp).calibrate(repetitive(nlp, 0))
    return nlp


def test_the_cache_helps_where_text_repeats_and_can_be_turned_off(nlp):
    cached = nlp.evaluate(repetitive(nlp, 1))["perplexity"]
    toy.pipe_of(nlp).cache = False
    assert cached < 0.95 * nlp.evaluate(repetitive(nlp, 1))["perplexity"]


def test_the_cache_stays_off_where_it_does_not_help():
    nlp = toy.trained("lm", units="word")
    before = toy.outputs(nlp)
    toy.pipe_of(nlp).calibrate(toy.examples(nlp, "lm"))
    assert toy.outputs(nlp) == before


def test_the_cache_reaches_neither_across_documents_nor_by_block(nlp, monkeypatch):
    texts = [example.text[: 9 * n] for n, example in enumerate(repetitive(nlp, 2))] * 2
    single = toy.outputs(nlp, texts)
    monkeypatch.setattr("spacy_nnlect.architectures.reading._BLOCK_UNITS", 7)
    toy.assert_same([to_json(doc) for doc in nlp.pipe(texts)], single)


@pytest.mark.parametrize("prefix", ["", "Ann loves", "Ann loves Rome.\n" * 12 + "Ann loves Rome."])
def test_next_tokens_are_normalised_and_agree_with_scoring(nlp, prefix):
    every = toy.pipe_of(nlp).next_tokens(prefix, 10**6)
    probabilities = [probability for _, probability in every]
    assert sum(probabilities) == pytest.approx(1, abs=1e-5)
    assert probabilities == sorted(probabilities, reverse=True)
    if prefix:
        assert math.log(dict(every)["\n"]) == pytest.approx(
            nlp(prefix + "\n")[-1]._.log_prob, abs=1e-4
        )


def test_rank_orders_by_the_documents_own_scores(nlp):
    texts = ["Rome loves Ann.", "", "Ann loves Rome."]
    ranked = toy.pipe_of(nlp).rank(texts)
    assert ranked == [
        (texts[2], pytest.approx(nlp(texts[2])._.log_prob, abs=1e-4)),
        (texts[0], pytest.approx(nlp(texts[0])._.log_prob, abs=1e-4)),
        ("", -math.inf),
    ]


def test_rank_after_a_context_scores_only_what_follows(nlp):
    context = "Finn visits Oslo.\n" * 15
    for text, score in toy.pipe_of(nlp).rank(["Finn visits Oslo.", "Bob"], context):
        assert score == pytest.approx(
            nlp(context + text)._.log_prob - nlp(context)._.log_prob, abs=1e-3
        )


@pytest.mark.parametrize("context", ["Eve loves New", "Eve loves New "])
def test_a_context_and_its_candidates_are_separate_words(nlp, context):
    ((_, score),) = toy.pipe_of(nlp).rank(["York."], context)
    whole = nlp("Eve loves New York.")
    if context.endswith(" ") and toy.module_of(nlp).transcriber.verbatim:
        assert score > whole._.log_prob - whole[:3]._.log_prob
    else:
        assert score == pytest.approx(whole._.log_prob - whole[:3]._.log_prob, abs=1e-4)


def test_samples_follow_the_seed_and_the_prefix(nlp):
    sample = toy.pipe_of(nlp).sample
    assert sample(seed=1, lines=3) == sample(seed=1, lines=3) != sample(seed=2, lines=3)
    assert sample(seed=1, lines=3).count("\n") == 2
    greedy = sample("Carla Diaz loves New", temperature=0)
    toy.pipe_of(nlp).cache = False
    ((likeliest, _),) = toy.pipe_of(nlp).next_tokens("Carla Diaz loves New", 1)
    assert greedy.replace(" ", "").startswith("CarlaDiazlovesNew" + likeliest.strip())
    for narrow in ({"top_k": 1}, {"top_p": 1e-9}):
        assert sample("Carla Diaz loves New", **narrow) == greedy


@pytest.mark.parametrize("units", ["subword", "word"])
def test_after_a_prefix_that_ends_in_a_space_a_new_word_starts(units):
    sampled = toy.pipe_of(toy.trained("lm", units=units)).sample("Ann loves Rome ", temperature=0)
    assert not sampled.startswith("Ann loves Rome .")


def test_samples_have_the_models_frequencies_and_no_unknown_mark():
    def with_marks(nlp):
        texts = ["a", "a", "b", "c"] * 5 + [f"once{index}" for index in range(20)]
        return [Example.from_dict(nlp.make_doc(text), {}) for text in texts]

    pipe = toy.pipe_of(toy.train("lm", with_marks, model={"units": "word"}))
    chances = dict(pipe.next_tokens("", 5))
    assert chances["<unk>"] > 0.3
    drawn = Counter(pipe.sample(seed=seed, max_units=1) for seed in range(400))
    assert drawn.keys() == {"a", "b", "c"}
    assert drawn["a"] / 400 == pytest.approx(chances["a"] / sum(map(chances.get, "abc")), abs=0.07)


@pytest.mark.parametrize("setting", [{"temperature": -1}, {"top_k": 0}, {"top_p": 0}, {"lines": 0}])
def test_impossible_sampling_is_refused(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        toy.pipe_of(toy.trained("lm")).sample(**setting)
