import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from spacy.tokens import Doc
from spacy.vocab import Vocab

from spacy_nnlect.text.token_units import UNKNOWN, TokenUnits, learn_token_units
from spacy_nnlect.text.units import END, learn_units, load_units

CORPUS = ["the cat sat on the mat.", "a ﬁne café  ʃɑ̃", "日本語 の 文", "<unk> <0x41> ▁ x"] * 3


@pytest.fixture(scope="module", params=["word", "char", "subword"])
def units(request):
    return load_units(learn_units(request.param, CORPUS, max_units=100))


@given(text=st.text())
@example(text="  ʃɑ̃ ﬁ ﬃ  Ωμέγα\t中文 😀 \u2581x\u2581 <unk> <0x41>\0\n ")
def test_units_give_the_text_back(units, text):
    ids = units.encode(text)
    assert decode(units, ids) == text
    assert all(END < unit < len(units) for unit in ids)


@given(text=st.text(min_size=1))
def test_offsets_agree_with_decoding_each_prefix(units, text):
    ids = units.encode(text)
    lengths = [len(decode(units, ids[: count + 1])) for count in range(len(ids))]
    assert units.character_ends(ids) == lengths


@pytest.mark.parametrize(
    "texts", [["a"], ["x" * 100_000], ["".join(map(chr, range(0x4E00, 0x5E00)))]]
)
def test_subwords_can_be_learned_from_odd_corpora(texts):
    units = load_units(learn_units("subword", texts, max_units=50))
    assert decode(units, units.encode(texts[0])) == texts[0]


def decode(units, ids):
    return units.spell(ids).decode(errors="replace").removeprefix(units.lead)


def learn(words):
    return learn_token_units([Doc(Vocab(), words)], max_units=9)


def test_rare_words_stand_in_for_the_unknown_mark_unless_the_corpus_writes_it():
    words = ["a", "a", "b"]
    assert TokenUnits(learn(words)).encode("ab") == [2, UNKNOWN]
    marked = TokenUnits(learn([*words, "<unk>"]))
    assert marked.encode(["a", "b", "<unk>"]) == [2, 3, UNKNOWN]
    assert marked.spelling_log_prob("<unk>") == 0 > marked.spelling_log_prob("c")


def test_spelling_probabilities_are_normalised():
    assert np.exp(learn(["ab", "é"])["byte_log_probs"]).sum() == (pytest.approx(1))
