import re

import pytest
import sacrebleu
import spacy
from spacy.training import Example

from spacy_nnlect import to_json, translation_example

from .. import toy


@pytest.fixture
def nlp():
    return toy.trained("translator")


@pytest.mark.parametrize("units", ["word", "char", "subword"])
def test_each_kind_of_unit_learns(units):
    nlp = toy.trained("translator", units=units)
    assert nlp.evaluate(toy.examples(nlp, "translator"))["chrf"] > 0.9


@pytest.mark.parametrize(
    "model",
    [
        {"attention": "additive", "cell": "gru"},
        {"attention": "none"},
        {"cell": "rnn", "encoder_depth": 2},
    ],
    ids=str,
)
def test_each_network_learns_and_ignores_its_batch(model):
    nlp = toy.trained("translator", **model)
    assert nlp.evaluate(toy.examples(nlp, "translator"))["chrf"] > 0.7
    toy.assert_same([to_json(doc) for doc in nlp.pipe(toy.TEXTS)], toy.outputs(nlp))
    assert (nlp(toy.TEXTS[0])._.alignment == []) == (model.get("attention") == "none")


def test_given_translations_get_the_scores_of_the_search(nlp):
    toy.pipe_of(nlp).n_best = 2
    for source in ("Ann loves Rome.", "Zoe leaves Oslo."):
        (best, score), (other, _) = nlp(source)._.translations[:2]
        scores = toy.pipe_of(nlp).score_pairs([source] * 3, [best, other, "\u2603" * 9])
        assert scores[0] == pytest.approx(score, abs=1e-4)
        assert scores == sorted(scores, reverse=True)
    with pytest.raises(ValueError, match="1 sources but 0 targets"):
        toy.pipe_of(nlp).score_pairs(["a"], [])


def test_the_best_translation_is_the_same_in_any_batch_and_for_any_n_best(nlp):
    texts = [f"{toy.sentence(row)[:-1]} and {row[0]} {n}" for n, row in enumerate(toy.ROWS[:64])]
    expected = {text: nlp(text)._.translation for text in texts}
    toy.pipe_of(nlp).n_best = 5
    for size in (7, 64):
        assert {d.text: d._.translation for d in nlp.pipe(texts[::-1], batch_size=size)} == expected


def test_the_docs_own_sentences_are_used_and_splitting_can_be_turned_off(nlp):
    pipe, doc = toy.pipe_of(nlp), nlp.make_doc("Ann loves Rome Bob loves Oslo. Dev loves Lima.")
    assert len(pipe.attention(doc)) == 2
    for token in doc:
        token.is_sent_start = token.text in ("Ann", "Bob", "Dev")
    assert len(pipe.attention(doc)) == 3
    pipe.split_sentences = False
    assert len(pipe.attention(doc)) == 1
    with pytest.raises(ValueError, match="at most 2,000 characters"):
        nlp("Ann loves Rome. " * 200)


def test_alignment_and_attention(nlp):
    doc = nlp("Zoe loves Rome.\n\nFinn visits 42.")
    links = {(doc[i].text, doc._.translation[start:end]) for i, start, end in doc._.alignment}
    assert {("Zoe", "Zoe"), ("42", "42")} < links
    assert [
        target for _, target in sorted((s, doc._.translation[s:e]) for _, s, e in doc._.alignment)
    ] == re.findall(r"\w+|\.", doc._.translation)
    with doc.retokenize() as retokenizer:
        retokenizer.merge(doc[:3])
    assert "42" in {doc[index].text for index, _, _ in doc._.alignment}
    url = nlp("https://a.example/x loves Rome.")
    linked = [(index, url._.translation[start:end]) for index, start, end in url._.alignment]
    assert (0, "https://a.example/x") in linked
    source, target, weights = toy.pipe_of(nlp).attention(doc)[0]
    assert ("".join(source), "".join(target)) == ("Zoe loves Rome.", "Zoe adore Rome.")
    assert weights.shape == (len(target), len(source))
    assert weights.sum(axis=1).max() <= 1 + 1e-5


def test_the_helper_keeps_the_target_off_the_predicted_doc(nlp):
    example = translation_example(nlp, "Hello", "Bonjour")
    assert example.reference._.translation == "Bonjour"
    assert (example.predicted.user_data, example.predicted._.translation) == ({}, None)


def test_a_missing_target_is_an_error(nlp):
    good, bad = toy.examples(nlp, "translator")[0], Example.from_dict(nlp.make_doc("Hello"), {})
    for call in (nlp.update, nlp.evaluate, lambda examples: nlp.initialize(lambda: examples)):
        with pytest.raises(ValueError, match="'Hello' has no target"):
            call([good, bad])
    with pytest.raises(ValueError, match="has no target"):
        translation_example(nlp, "Hello", " ")


def test_sentences_and_the_whitespace_between_them_are_kept(nlp):
    layout = " {}  {}\n\n{}\r\n{} {}\n{}\n"
    rows = toy.ROWS[::15]
    assert nlp(layout.format(*map(toy.sentence, rows)))._.translation == layout.format(
        *map(toy.french, rows)
    )


def test_settings_can_be_overridden_when_loading(nlp, tmp_path):
    nlp.to_disk(tmp_path)
    loaded = spacy.load(tmp_path, config={"components.nnlect_translator.n_best": 4})
    best, several = nlp(toy.TEXTS[0])._.translations, loaded(toy.TEXTS[0])._.translations
    texts, scores = zip(*several, strict=True)
    assert several[:1] == best
    assert len(set(texts)) == 4
    assert list(scores) == sorted(scores, reverse=True)


def test_impossible_settings_are_refused(nlp):
    toy.pipe_of(nlp).beam_size = 0
    with pytest.raises(ValueError, match="beam_size is 0"):
        nlp("Hello")


def test_output_that_hits_the_length_limit_is_flagged(nlp):
    assert nlp("Ann loves Rome.")._.translation_flags == []
    toy.module_of(nlp).network.output_bias.data[0] = -1000
    toy.module_of(nlp).weights_changed()
    assert "truncated" in nlp("Ann loves Rome.")._.translation_flags


def test_overlong_items_are_refused():
    nlp = toy.trained("translator", units="char")
    with pytest.raises(ValueError, match="at most 2,000 characters"):
        nlp("a" * 2001)
    with pytest.raises(ValueError, match="at most 2,000 characters"):
        nlp.update([translation_example(nlp, "a", "b" * 2001)])


def test_bleu_is_sacrebleus(nlp):
    sources = [toy.sentence(row) for row in toy.ROWS[:20]]
    targets = [toy.french(row) for row in toy.ROWS[1:21]]
    scores = nlp.evaluate(list(map(translation_example, [nlp] * 20, sources, targets)))
    expected = sacrebleu.corpus_bleu([doc._.translation for doc in nlp.pipe(sources)], [targets])
    assert 100 * scores["bleu"] == pytest.approx(expected.score)
    assert scores["bleu_signature"].startswith("nrefs:1|case:mixed|eff:no|tok:13a")
    assert scores["bleu_by_source_words"] == {"1-10": {"bleu": scores["bleu"], "texts": 20}}
