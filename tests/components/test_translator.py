import pytest
import sacrebleu
import spacy
from spacy.training import Example

from spacy_nnlect import translation_example

from .. import toy


@pytest.fixture
def nlp():
    return toy.trained("translator")


@pytest.mark.parametrize("units", ["word", "char", "subword"])
def test_each_kind_of_unit_learns(units):
    nlp = toy.trained("translator", units=units)
    assert nlp.evaluate(toy.examples(nlp, "translator"))["chrf"] > 0.9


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
    assert nlp("Ann loves Rome.")._.translation_flags == ["truncated"]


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
