import math
import random

import numpy as np
import pytest
import spacy
import torch
from hypothesis import given
from hypothesis import strategies as st
from spacy.scorer import Scorer
from spacy.training import Example

from spacy_nnlect import HandFeatures, to_json
from spacy_nnlect.components.metrics import calibration_error, threshold_for_precision
from spacy_nnlect.networks.pooling import pool
from spacy_nnlect.text.hand_features import sentiment_features

from .. import toy

NO_EMBEDDINGS = {"word_width": 0, "bag_width": 0}


@pytest.fixture
def nlp():
    return toy.trained("textcat")


def labelled(rows):
    return lambda nlp: [
        Example.from_dict(nlp.make_doc(text), {"cats": cats}) for text, cats in rows
    ]


def multi_label(nlp):
    tags = {"love": "loves", "rome": "Rome", "ann": "Ann"}
    rows = [
        (toy.sentence(r), {k: 1.0 for k, v in tags.items() if v in r} or {"ann": 0.0})
        for r in toy.ROWS
    ]
    return labelled(rows)(nlp)


@spacy.registry.misc("tests.length_feature")
def make_length_feature():
    return HandFeatures(lambda doc, _: [len(doc)])


@pytest.mark.parametrize(
    "model",
    [
        {"pooling": "mean", "activation": "tanh", "hidden_widths": [16]},
        {"pooling": "max", "activation": "sigmoid"},
        {"pooling": "window", "window": 5, "hidden_widths": [16, 8]},
        {"pooling": "last", "depth": 1, "recurrent_width": 16, "cell": "gru"},
        {"depth": 2, "recurrent_width": 8, "bidirectional": True},
        {"word_width": 0, "bag_width": 8},
    ],
    ids=str,
)
def test_each_network_learns_and_ignores_its_batch(model):
    nlp = toy.train("textcat", model={"bag_width": 0} | model, epochs=20)
    assert nlp.evaluate(toy.examples(nlp, "textcat"))["cats_accuracy"] > 0.95
    texts = [*toy.TEXTS, "", "Rome"]
    toy.assert_same([to_json(doc) for doc in nlp.pipe(texts)], toy.outputs(nlp, texts))
    assert len(toy.pipe_of(nlp).explain(nlp(texts[0]))) == 4


@given(lengths=st.lists(st.integers(0, 5), min_size=1, max_size=4))
def test_pooling_equals_its_definition_on_negative_vectors(lengths):
    vectors, tokens = -1 - torch.rand(7, 3), torch.randint(7, (sum(lengths),))
    edges = torch.tensor([0, *lengths]).cumsum(0)
    both, window, last = (
        pool(k, vectors, tokens, edges, window=2) for k in ("both", "window", "last")
    )
    for index, own in enumerate(vectors[tokens].split(lengths)):
        own = own if len(own) else torch.zeros(1, 3)
        torch.testing.assert_close(both[index], torch.stack([own.mean(0), own.amax(0)]))
        torch.testing.assert_close(window[index], torch.cat([own, torch.zeros(2, 3)])[:2])
        torch.testing.assert_close(last[index], own[-1:])


def test_typos_and_word_order():
    rows = [("dog bites man", {"usual": 1}), ("man bites dog", {"news": 1})] * 30
    nlp = toy.train("textcat", labelled([*rows, *[("international", {"world": 1})] * 30]))
    texts = ["dog bites man", "man bites dog", "internatoinal"]
    assert [doc._.category for doc in nlp.pipe(texts)] == ["usual", "news", "world"]
    assert toy.pipe_of(nlp).exclusive


def test_static_vectors_carry_over_to_unseen_words():
    def with_vectors(nlp):
        for words, sign in ((["good", "superb"], 1), (["bad", "awful"], -1)):
            for word in words:
                nlp.vocab.set_vector(word, sign * np.arange(-4, 4, dtype="float32"))
        return labelled([("good", {"up": 1}), ("bad", {"down": 1})] * 20)(nlp)

    nlp = toy.train("textcat", with_vectors)
    assert min(nlp("superb").cats["up"], nlp("awful").cats["down"]) > 0.7


def test_several_labels_at_once():
    nlp = toy.train("textcat", multi_label, epochs=25)
    pipe = toy.pipe_of(nlp)
    assert not pipe.exclusive
    pipe.calibrate(multi_label(nlp))
    assert nlp("Ann loves Rome.")._.categories == ["ann", "love", "rome"]
    assert nlp("Bob leaves Oslo.")._.categories == []
    assert nlp.evaluate(multi_label(nlp))["cats_macro_f"] == 1


def test_a_second_label_on_an_exclusive_model_is_an_error(nlp):
    with pytest.raises(ValueError, match="exclusive=False"):
        nlp.update(labelled([("Ann loves and leaves", {"loves": 1, "leaves": 1})])(nlp))


def test_a_label_a_hundred_times_rarer_is_learned():
    rare = [
        (f"{name} flees {place}.", {"flees": 1})
        for name, place in zip(toy.PEOPLE, toy.PLACES[:3], strict=False)
    ]
    nlp = toy.train(
        "textcat", lambda nlp: toy.examples(nlp, "textcat") * 10 + labelled(rare)(nlp), epochs=6
    )
    scores = nlp.evaluate(labelled([("Finn flees Lima.", {"flees": 1})])(nlp))
    assert scores["cats_f_per_type"]["flees"]["f"] == 1


def test_a_label_added_to_a_trained_model(nlp, tmp_path):
    before = nlp(toy.TEXTS[0]).cats
    assert toy.pipe_of(nlp).add_label("flees") == 1
    after = nlp(toy.TEXTS[0]).cats
    assert after == pytest.approx(before | {"flees": 0}, abs=0.01)
    new = labelled([(f"{name} flees Rome.", {"flees": 1}) for name in toy.PEOPLE] * 3)(nlp)
    toy.fit(nlp, toy.examples(nlp, "textcat") + new).to_disk(tmp_path)
    docs = spacy.load(tmp_path).pipe(["Ann flees Oslo.", "Ann loves Oslo."])
    assert [doc._.category for doc in docs] == ["flees", "loves"]


@pytest.mark.parametrize("text", ["1234567890", "quantum chromodynamics"])
def test_it_abstains_on_off_topic_text(nlp, text):
    toy.pipe_of(nlp).threshold = 0.8
    assert (nlp(text)._.category, nlp(text)._.categories) == (None, [])
    assert nlp("Ann loves Rome.")._.categories == ["loves"]


def test_calibration_matches_confidence_to_accuracy(nlp):
    examples = [example for _ in range(5) for example in toy.examples(nlp, "textcat")]
    for example in examples[:180]:
        example.reference.cats = {"visits": 1.0}
    before = nlp.evaluate(examples)["cats_calibration_error"]
    toy.pipe_of(nlp).calibrate(examples)
    assert nlp.evaluate(examples)["cats_calibration_error"] < 0.5 * before


def test_removing_the_top_token_lowers_the_score_most(nlp):
    for row in random.Random(0).sample(toy.ROWS, 20):
        doc = nlp(toy.sentence(row))
        tokens, contributions = zip(*toy.pipe_of(nlp).explain(doc), strict=True)
        without = [" ".join(t.text for t in doc if t != token) for token in tokens]
        remaining = [other.cats[doc._.category] for other in nlp.pipe(without)]
        assert np.argmax(contributions) == np.argmin(remaining)


def test_explaining_another_label_whitespace_and_empty_text(nlp):
    pipe = toy.pipe_of(nlp)
    (_, space), (_, verb) = pipe.explain(nlp("\nloves"), "visits")
    assert verb < space == 0
    assert pipe.explain(nlp("")) == []
    with pytest.raises(ValueError, match="no label 'hates'"):
        pipe.explain(nlp("Ann"), "hates")


def test_the_six_sentiment_features():
    lists = {"positive": frozenset({"great", "nice"}), "negative": frozenset({"dull"})}
    doc = spacy.blank("en")("Great, nice and no dull bit: I loved it, as will you!")
    assert sentiment_features(doc, lists) == [2, 1, 1, 2, 1, math.log(16)]


@pytest.mark.parametrize("model", [NO_EMBEDDINGS, {}], ids=["alone", "beside embeddings"])
def test_word_lists_are_saved_with_the_model(tmp_path, model):
    files = {"positive": tmp_path / "good.txt", "negative": tmp_path / "bad.txt"}
    files["positive"].write_text("\ufeff; comment\r\nGreat\r\nsuperb \r\n", encoding="utf-8")
    files["negative"].write_text("dull\nawful")
    features = {"@misc": "spacy_nnlect.sentiment_features.v1"} | {
        k: str(v) for k, v in files.items()
    }
    rows = [("a great film", {"up": 1}), ("a dull film", {"down": 1})] * 40
    toy.train("textcat", labelled(rows), model=model | {"features": features}).to_disk(
        tmp_path / "m"
    )
    for file in files.values():
        file.unlink()
    docs = spacy.load(tmp_path / "m").pipe(["a superb film", "an awful film"])
    assert [doc._.category for doc in docs] == ["up", "down"]


def test_a_users_own_features():
    rows = [("a b c d e f", {"long": 1}), ("a b", {"short": 1})] * 40
    model = NO_EMBEDDINGS | {"features": {"@misc": "tests.length_feature"}}
    nlp = toy.train("textcat", labelled(rows), model=model)
    assert [nlp(text)._.category for text in ("x", "x " * 9)] == ["short", "long"]


def test_the_scorer_agrees_with_spacys(nlp):
    examples = toy.examples(nlp, "textcat")
    for example in examples[::7]:
        example.reference.cats = dict.fromkeys(toy.VERBS, 0.0) | {"loves": 1.0}
    scores = nlp.evaluate(examples)
    predicted = [Example(nlp(example.text), example.reference) for example in examples]
    expected = Scorer.score_cats(predicted, "cats", labels=toy.VERBS, multi_label=False)
    for name in ("cats_score", "cats_macro_f", "cats_micro_f", "cats_f_per_type"):
        toy.assert_same(scores[name], expected[name])
    assert scores["cats_by_threshold"]["0.0"] == {
        "coverage": 1,
        "accuracy": scores["cats_accuracy"],
    }


def test_calibration_error_by_hand():
    assert calibration_error([0.9, 0.9, 0.3, 1.0], [True, False, False, True]) == pytest.approx(
        1.1 / 4
    )


@pytest.mark.filterwarnings("ignore:No threshold")
@given(
    answers=st.lists(st.tuples(st.sampled_from([0.3, 0.5, 0.6, 0.9]), st.booleans()), min_size=1),
    precision=st.sampled_from([0.5, 0.8, 1.0]),
)
def test_the_threshold_keeps_the_most_answers_that_reach_the_precision(answers, precision):
    def kept(threshold):
        return [right for confidence, right in answers if confidence >= threshold]

    reaching = [own for c, _ in answers if np.mean(own := kept(c)) >= precision]
    assert kept(threshold_for_precision(answers, precision)) == max(reaching, key=len, default=[])


def test_texts_with_a_label_that_the_model_lacks_raise_the_threshold(nlp):
    off_topic = labelled([(f"quantum field {n}", {"other": 1}) for n in range(90)])(nlp)
    toy.pipe_of(nlp).choose_threshold(toy.examples(nlp, "textcat") + off_topic, 1.0)
    assert {nlp(example.text)._.category for example in off_topic} == {None}
    assert nlp("Ann loves Rome.")._.category == "loves"
