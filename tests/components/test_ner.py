import numpy as np
import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st
from spacy.scorer import get_ner_prf
from spacy.tokens import Doc, Span
from spacy.training import Example

from spacy_nnlect import to_json
from spacy_nnlect.components.ner_scorer import score_entities

from .. import toy

TEXT = "Carla Diaz visits New York."
EXPECTED = [("Carla Diaz", "PER"), ("New York", "LOC")]


@pytest.fixture
def nlp():
    return toy.trained("ner")


def found(spans):
    return [(span.text, span.label_) for span in spans]


@pytest.mark.parametrize(
    "model",
    [
        {"cell": "rnn"},
        {"cell": "gru", "depth": 2},
        {"bidirectional": False},
        {"depth": 0},
        {"depth": 0, "window": 1},
        {"output": "softmax"},
    ],
    ids=str,
)
def test_each_network_learns_and_ignores_its_batch(model):
    nlp = toy.trained("ner", **model)
    assert found(nlp(TEXT).ents) == EXPECTED
    toy.assert_same([to_json(doc) for doc in nlp.pipe(toy.TEXTS)], toy.outputs(nlp))


@pytest.mark.parametrize("recase", [str.lower, str.upper])
def test_other_letter_case(nlp, recase):
    assert found(nlp(recase(TEXT)).ents) == [(recase(text), label) for text, label in EXPECTED]


@pytest.mark.parametrize("stop", [".", ""])
def test_sentences_run_together(stop):
    texts = [toy.sentence(row)[:-1] + stop for row in toy.ROWS]

    def one_by_one(nlp):
        golds = ({"entities": toy.entities(row)} for row in toy.ROWS)
        return list(map(Example.from_dict, nlp.pipe(texts, disable=nlp.pipe_names), golds))

    nlp = toy.train("ner", one_by_one, epochs=25)
    assert len(nlp(" ".join(texts * 3)).ents) > 0.95 * 2 * 3 * len(texts)


def test_whitespace_neither_starts_nor_ends_an_entity(nlp):
    doc = nlp("\n Carla  Diaz \n visits\tNew\nYork\n.")
    assert found(doc.ents) == [("Carla  Diaz", "PER"), ("New\nYork", "LOC")]
    assert [e._.confidence for e in doc.ents] == [e._.confidence for e in nlp(TEXT).ents]


def test_gold_entities_with_whitespace_at_their_edges_train(nlp):
    doc = nlp.make_doc("Ann \n loves \n Rome")
    example = Example.from_dict(doc, {"entities": [(0, 6, "PER"), (12, 18, "LOC")]})
    assert found(example.reference.ents) == [("Ann \n ", "PER"), ("\n Rome", "LOC")]
    assert 0 <= nlp.update([example])["nnlect_ner"] < 1


def test_earlier_entities_stay_unless_overwritten(nlp):
    ruler = nlp.add_pipe("entity_ruler", first=True)
    ruler.add_patterns([{"label": "SHIRE", "pattern": "York", "id": "york"}])
    doc = nlp(TEXT)
    person, shire = doc.ents[0], doc.ents[-1]
    assert found([person, shire]) == [EXPECTED[0], ("York", "SHIRE")]
    assert (shire.id_, shire._.confidence) == ("york", None)
    assert person._.confidence > 0.5
    toy.pipe_of(nlp).overwrite = True
    assert found(nlp(TEXT).ents) == EXPECTED


def test_an_earlier_no_entity_is_no_constraint(nlp):
    doc = nlp.make_doc(TEXT)
    doc.set_ents([], default="outside")
    assert found(nlp(doc).ents) == EXPECTED


def test_spans_key(nlp):
    toy.pipe_of(nlp).spans_key = "names"
    doc = nlp(TEXT)
    assert (doc.ents, found(doc.spans["names"])) == ((), EXPECTED)
    assert doc.spans["names"][0]._.confidence > 0.5
    assert nlp.evaluate(toy.examples(nlp, "ner"))["ents_f"] == 1


def test_min_confidence(nlp):
    surer = max(nlp(TEXT).ents, key=lambda ent: ent._.confidence)
    toy.pipe_of(nlp).min_confidence = surer._.confidence
    assert found(nlp(TEXT).ents) == found([surer])


def test_confidence_belongs_to_one_span_only(nlp):
    doc = nlp(TEXT)
    confidence = doc.ents[1]._.confidence
    assert Span(doc, 3, 5, "PER")._.confidence is None
    assert Span(doc, 3, 4, "LOC")._.confidence is None
    assert doc[:3].as_doc(copy_user_data=True).ents[0]._.confidence is None
    with doc.retokenize() as retokenizer:
        retokenizer.merge(doc[:2])
    assert doc.ents[1]._.confidence == confidence


def test_unknown_tokens_are_not_trained_as_no_entity():
    def mostly_unannotated(nlp):
        examples = toy.examples(nlp, "ner")
        for example in examples[::2] + examples[1::4]:
            person, place = example.reference.ents
            example.reference.set_ents([person], missing=[place])
        return examples

    assert found(toy.train("ner", mostly_unannotated, epochs=20)(TEXT).ents) == EXPECTED


def test_gold_with_other_tokens_is_aligned():
    def split_names(nlp):
        words, spaces = ["An", "n", "loves", "Rome"], [False, True, True, False]
        reference = Doc(
            nlp.vocab, words=words, spaces=spaces, ents=["B-PER", "I-PER", "O", "B-LOC"]
        )
        return [Example(nlp.make_doc(reference.text), reference)] * 16

    nlp = toy.train("ner", split_names, epochs=30)
    assert found(nlp("Ann loves Rome").ents) == [("Ann", "PER"), ("Rome", "LOC")]


def test_a_label_added_to_a_trained_model(nlp, tmp_path):
    assert [toy.pipe_of(nlp).add_label("ORG") for _ in range(2)] == [1, 0]
    assert found(nlp(TEXT).ents) == EXPECTED
    new = Example.from_dict(nlp.make_doc("Acme"), {"entities": [(0, 4, "ORG")]})
    toy.fit(nlp, toy.examples(nlp, "ner") + [new] * 10).to_disk(tmp_path)
    loaded = spacy.load(tmp_path)
    assert (found(loaded("Acme").ents), found(loaded(TEXT).ents)) == ([("Acme", "ORG")], EXPECTED)


def test_calibration_lowers_confidence_when_the_model_is_often_wrong(nlp):
    examples = toy.examples(nlp, "ner")
    for example in examples[::3]:
        example.reference.set_ents([])
    before = nlp.evaluate(examples)
    toy.pipe_of(nlp).calibrate(examples)
    after = nlp.evaluate(examples)
    assert after["ents_calibration_error"] < 0.8 * before["ents_calibration_error"]
    assert after["ents_f"] == before["ents_f"]


def test_the_pipelines_own_vectors_are_copied(tmp_path):
    def with_vectors(nlp):
        for word in ("Ann", "Rome"):
            nlp.vocab.set_vector(word, np.random.default_rng(len(word)).normal(size=9).astype("f"))
        return toy.examples(nlp, "ner")

    nlp = toy.train("ner", with_vectors, epochs=3)
    assert toy.module_of(nlp).words.static.width == 9
    expected = toy.outputs(nlp)
    nlp.vocab.reset_vectors(width=0)
    nlp.to_disk(tmp_path)
    toy.assert_same(toy.outputs(spacy.load(tmp_path)), expected)


@given(st.lists(st.tuples(*[st.sampled_from(["O", "B-X", "B-Y"])] * 2), min_size=1), st.booleans())
def test_the_scorer_agrees_with_spacys(pairs, starts_unannotated):
    vocab = spacy.vocab.Vocab()
    predicted, gold = (
        Doc(vocab, words=["w"] * len(pairs), ents=list(t)) for t in zip(*pairs, strict=True)
    )
    gold.set_ents([], missing=[gold[: int(starts_unannotated)]], default="unmodified")
    examples = [Example(predicted, gold)]
    expected, scores = get_ner_prf(examples), score_entities(examples)
    for name in ("ents_p", "ents_r", "ents_f"):
        assert (scores[name] or 0) == pytest.approx(expected[name] or 0)


def test_added_labels_leave_unsure_answers_as_they_were(nlp):
    texts = ["Zed likes Bonn and Ann."]
    before = toy.outputs(nlp, texts)[0]["ents"]
    for label in "ABCD":
        toy.pipe_of(nlp).add_label(label)
    assert toy.outputs(nlp, texts)[0]["ents"] == [pytest.approx(ent, abs=0.02) for ent in before]


def test_a_second_tagger_keeps_the_firsts_confidences_and_exports_its_spans(nlp):
    expected = to_json(nlp(TEXT))["ents"]
    second = nlp.add_pipe("nnlect_ner", name="second", source=toy.trained("ner"))
    second.spans_key, second.min_confidence = "sure", max(ent["confidence"] for ent in expected)
    result = to_json(nlp(TEXT))
    assert result["ents"] == expected
    assert result["spans"] == {"sure": [max(expected, key=lambda ent: ent["confidence"])]}


def test_calibration_adds_a_bonus_where_entities_are_missed(nlp):
    toy.module_of(nlp).network.output.bias.data[0] += 6.5
    toy.module_of(nlp).weights_changed()
    toy.pipe_of(nlp).min_confidence = 0
    examples = toy.examples(nlp, "ner")
    before = nlp.evaluate(examples)["ents_r"]
    toy.pipe_of(nlp).calibrate(examples)
    assert before < nlp.evaluate(examples)["ents_r"]


def test_the_fitted_least_confidence_is_half_of_f_unless_the_setting_overrules_it(nlp):
    toy.pipe_of(nlp).calibrate(toy.examples(nlp, "ner"))
    assert toy.module_of(nlp).least_confidence == 0.5
    toy.module_of(nlp).temperature.fill_(100)
    toy.module_of(nlp).weights_changed()
    assert not nlp(TEXT).ents
    toy.pipe_of(nlp).min_confidence = 0
    assert found(nlp(TEXT).ents) == EXPECTED
