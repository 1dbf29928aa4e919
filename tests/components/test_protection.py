"""Nothing is lost: placeholders, the glossary and kept entities."""

import itertools
import time
import timeit

import numpy as np
import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st

from spacy_nnlect import translation_example
from spacy_nnlect.architectures.assembly import describe
from spacy_nnlect.architectures.search import Candidate
from spacy_nnlect.text import protection
from spacy_nnlect.text.alignment import is_misnested, loops
from spacy_nnlect.text.glossary import Glossary
from spacy_nnlect.text.lexicon import Lexicon, learn_lexicon
from spacy_nnlect.text.placeholders import Speller, assign_slots
from spacy_nnlect.text.training_pairs import encode_pair
from spacy_nnlect.text.units import learn_units, load_units

from .. import toy

PRECIOUS = [
    *("3.14", "1999-09-09", "https://a.example/x?y=1&z=(2)x", "zoe@mail.example", "Quetzalli"),
    *("👩‍👩‍👧", "🇫🇷", "{count}", "{{ user name }}", "%1$s", "%(name)s", "%.2f", "A320", "東"),
    *("-5", "7.5km", "10:30am", "v1.2.3", "%d", "%zu", "&amp;", "Zoe\u0301", "<!-- a note -->"),
    *("HTTPS://B.EXAMPLE/{id}", "c.org/wiki/P_(x)", '<a title="a>b">', "{n, plural, one {# file}}"),
    *('<b class="x. Y">', "</b>", "<br/>"),
]


@pytest.fixture(scope="module")
def shared():
    return toy.trained("translator")


@pytest.fixture
def nlp():
    return toy.trained("translator")


@given(st.lists(st.sampled_from([*PRECIOUS, "Ann", "loves", "Rome.", "\n"]), max_size=14))
def test_each_protected_span_comes_out_as_often_as_it_went_in(shared, words):
    translation = shared(" ".join(words))._.translation
    for precious in [*PRECIOUS, "\n"]:
        assert translation.count(precious) == " ".join(words).count(precious)


@pytest.mark.parametrize("name", ["Quetzalli", "{name}", "%s", "42"])
def test_a_placeholder_takes_the_place_of_a_word(shared, name):
    doc = shared(f"{name} loves Rome.")
    assert (doc._.translation, doc._.translation_flags) == (f"{name} adore Rome.", [])


@pytest.mark.parametrize("text", ["????", "3.14", "<p>😀 {x}</p>"])
def test_a_text_with_nothing_to_translate_is_copied(shared, text):
    assert shared(text)._.translation == text


@pytest.mark.parametrize(
    ("text", "spans"),
    [
        ("file%d.txt %s%s %dx%d", ["%d", "%s", "%s", "%d", "%d"]),
        ("请看https://a.example/x，(see www.b.example).", ["https://a.example/x", "www.b.example"]),
        ("<a\nhref='x'><br /></a>", ["<a\nhref='x'>", "<br />", "</a>"]),
    ],
)
def test_where_code_starts_and_ends(text, spans):
    assert [span.output for span in protection.find_code(text)] == spans


def test_the_longer_of_two_overlapping_spans_wins(nlp):
    toy.pipe_of(nlp).patterns, toy.pipe_of(nlp).glossary = [r"[A-Z]+-\d+"], {"browse": "x"}
    url = "https://a.example/browse/ABC-12"
    assert nlp(f"{url} loves Rome.")._.translation == f"{url} adore Rome."


def test_a_glossary_term_is_whole_words_on_one_line_however_it_was_typed():
    glossary = Glossary({"कम": "less", "café": "coffee", "l'eau": "water", "new york": "NYC"})
    found = glossary.find("कमी कम cafe\u0301 l’eau New\nYork")
    assert [span.output for span in found] == ["less", "coffee", "water"]


def test_tags_around_a_sentence_stay_around_it(shared):
    assert shared("<p><i>Ann loves Rome.</i></p>")._.translation == "<p><i>Ann adore Rome.</i></p>"


def test_protection_can_be_turned_off_and_is_off_for_characters(nlp):
    toy.pipe_of(nlp).protect = False
    assert "3.14" not in nlp("Ann loves 3.14")._.translation
    by_character = toy.trained("translator", units="char")
    assert "3.14" not in by_character("Ann loves 3.14")._.translation
    toy.pipe_of(by_character).glossary = {"a": "b"}
    with pytest.raises(ValueError, match="trained without placeholders"):
        by_character("a")


def test_a_placeholder_that_the_model_will_not_write_is_put_back_and_flagged(nlp):
    toy.module_of(nlp).network.output_bias.data[-12:] = -1000
    toy.module_of(nlp).weights_changed()
    doc = nlp("Ann loves 3.14 Rome.")
    assert doc._.translation.count("3.14") == 1
    assert "lost_placeholder" in doc._.translation_flags


def test_a_source_unlike_the_training_data_is_flagged(shared):
    for text in ("this was never seen", "Привет, мир", "Delete All Files"):
        assert "unlike_training_data" in shared(text)._.translation_flags


def test_a_users_patterns_and_entities(nlp):
    pipe = toy.pipe_of(nlp)
    pipe.patterns = [r"\[\[.*?\]\]"]
    assert nlp("[[ann loves]] loves Rome.")._.translation == "[[ann loves]] adore Rome."
    nlp.add_pipe("entity_ruler", first=True).add_patterns(
        [{"label": "BAND", "pattern": "Eve loves"}]
    )
    pipe.keep_entities = ["BAND"]
    assert nlp("Eve loves visits Rome.")._.translation == "Eve loves visite Rome."
    pipe.patterns = ["("]
    with pytest.raises(ValueError, match="is not valid"):
        nlp("a")


def test_the_glossary_takes_whole_words_and_the_longest_term(nlp):
    toy.pipe_of(nlp).glossary = {
        "new york": "la Grosse Pomme",
        "new": "neuf",
        "Rom": "x",
        "ANN": "x",
    }
    assert nlp("Ann loves New York.")._.translation == "Ann adore la Grosse Pomme."
    toy.pipe_of(nlp).glossary["Ann"] = "Anne"
    assert nlp("Ann loves Rome.")._.translation == "Anne adore Rome."


@pytest.mark.parametrize("way", ["mapping", "file", "configured mapping", "configured file"])
def test_the_glossary_is_saved_with_the_model(nlp, way, tmp_path):
    file, terms = tmp_path / "terms.tsv", {"Rome": "Roma 1", "St. Paul = x: y": "z"}
    file.write_text("Rome\tRoma 1\n")
    glossary = str(file) if way.endswith("file") else terms
    if way == "configured mapping":
        with pytest.raises(ValueError, match="would garble"):
            toy.untrained("translator", glossary=terms)
        glossary = {"Rome": "Roma 1", "New York": "z"}
    if way.startswith("configured"):
        nlp.to_disk(tmp_path / "first")
        nlp = spacy.load(
            tmp_path / "first", config={"components.nnlect_translator.glossary": glossary}
        )
    else:
        toy.pipe_of(nlp).glossary = glossary
    nlp.to_disk(tmp_path / "saved")
    file.unlink()
    assert spacy.load(tmp_path / "saved")("Ann loves Rome.")._.translation == "Ann adore Roma 1."


def test_tags_are_learned_from_a_corpus_that_has_none():
    nouns = {f"{a}{b}ox": f"{b}{a}eu" for a, b in itertools.product("bcd", "aei")}
    pairs = [
        (f"{a} sees {b}", f"{nouns[b]} vu par {nouns[a]}")
        for a, b in itertools.permutations(nouns, 2)
    ]
    nlp = toy.train(
        "translator",
        lambda nlp: [translation_example(nlp, *pair) for pair in pairs * 3],
        epochs=60,
        model={"units": "word"},
    )
    assert nlp("baox sees <i>ceox</i>")._.translation == "<i>eceu</i> vu par abeu"


SPELLER = Speller(load_units(learn_units("subword", ["Ann loves Rome."] * 9, max_units=50)))


def encoded(text):
    spans = protection.settle(text, [*protection.find_code(text), *protection.find_numbers(text)])
    return SPELLER.encode(text, spans, assign_slots(spans))


@pytest.mark.parametrize(
    "text",
    [
        "Ann <b>loves</b> Rome",
        "a <b> é😀 </b> c",
        "<i><b>é</b></i>, (3) x<u>y</u>z",
        "l'{x}: 1 <br/>2",
    ],
)
def test_units_with_placeholders_give_the_text_back(text):
    source = encoded(text)
    assert "".join(SPELLER.pieces(source.units, source)) == text
    assert source.ends[-1] == len(text)


def test_only_what_the_target_has_too_becomes_a_placeholder_in_training():
    source = "2 of 13 at 2"
    spans = list(protection.find_numbers(source))
    read, written = encode_pair(SPELLER, (source, "two of 130, 2"), spans)
    first = SPELLER.first_placeholder
    assert (
        [unit for unit in read if unit >= first]
        == [unit for unit in written if unit >= first]
        == [first]
    )


def test_crossed_tags_and_loops_are_found():
    source = encoded("<b>a <i>b</i></b>")
    b, i, end_i, end_b = source.spans
    assert [
        is_misnested(source, order)
        for order in ([i, end_i, b, end_b], [b, i, end_b, end_i], [end_b, b])
    ] == [False, True, True]
    assert loops("x", "a man in a man in a hat")
    assert not loops("x", "on 1999-09-09 he had had it")
    assert not loops("non non non", "no no no")


@pytest.mark.parametrize("text", ["100% sure", "a < b and c > d", "50%de", "and/or", "<3"])
def test_ordinary_text_is_not_taken_for_code(text):
    assert list(protection.find_code(text)) == []


@pytest.mark.parametrize("unit", ["<a ", "{", "a.", "a@", "1,", "www.", "%0", '<a "', "a.b/("])
def test_finding_takes_linear_time(unit):
    def seconds(count):
        finders = protection.find_code, protection.find_numbers
        # timeit turns off the garbage collector, whose pauses grow with the other tests' objects.
        return timeit.timeit(
            lambda: [list(find(unit * count + "x")) for find in finders],
            timer=time.process_time,
            number=1,
        )

    assert seconds(40_000) < 30 * seconds(4000) + 0.05


@pytest.mark.parametrize(
    ("sources", "text", "names"),
    [
        (
            ["le chat et Tom", "le café de"],
            "Le chat de Tom et Léa cafe\u0301 ¤ x2",
            ["Tom", "Léa", "¤", "x2"],
        ),
        (["كتاب قلم"], "كاتب", []),
        (
            [f"der H{a}{b}nd und Kuchen" for a in "aeiou" for b in "aeiou"],
            "Hundekuchen und Kirchner",
            ["Kirchner"],
        ),
    ],
    ids=["French", "no capitals", "nouns with capitals"],
)
def test_which_words_count_as_names(sources, text, names):
    lexicon = Lexicon(learn_lexicon(sources, ["Tom"] * len(sources)))
    assert [span.output for span in lexicon.find_names(text)] == names


def test_a_placeholder_written_after_the_full_stop_is_moved_and_flagged():
    source = encoded("Ann loves 42.")
    units = [*SPELLER.units.encode("Ann loves. "), *source.spans]
    weights = np.zeros((len(units), len(source.units)))
    weights[len(SPELLER.units.encode("Ann loves")) - 1] = 1
    outcome = describe(SPELLER, source, [Candidate(-1.0, units, weights, False)])
    assert (outcome.candidates[0][0], outcome.flags) == ("Ann loves 42.", {"lost_placeholder"})
