import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st
from spacy.training.iob_utils import biluo_to_iob, iob_to_biluo, tags_to_entities

from spacy_nnlect.text.batching import group_by_length
from spacy_nnlect.text.segmentation import bounded_parts, sentences
from spacy_nnlect.text.tags import tags_to_spans

NLP = spacy.blank("en")


@given(text=st.text(' \n\r\t.!?"(ab。', max_size=40), limit=st.integers(1, 9))
def test_cutting_loses_only_whitespace(text, limit):
    parts = [
        text[start:end]
        for sentence in sentences(NLP(text), text)
        for start, end in bounded_parts(text, sentence, max_chars=limit)
    ]
    assert "".join("".join(parts).split()) == "".join(text.split())
    assert all(0 < len(part) <= limit and part == part.strip() for part in parts)


def test_sentences_keep_abbreviations_and_opening_quotes():
    text = 'Mr. Li left. "Why?" No idea\nat all'
    found = [text[start:end] for start, end in sentences(NLP(text), text)]
    assert found == ["Mr. Li left.", '"Why?"', "No idea", "at all"]


@given(lengths=st.lists(st.integers(0, 30)), size=st.integers(1, 50))
def test_groups_hold_each_item_once_within_the_size(lengths, size):
    groups = list(group_by_length(lengths, padded_size=size))
    assert sorted(i for group in groups for i in group) == [i for i, n in enumerate(lengths) if n]
    assert all(len(g) == 1 or len(g) * max(lengths[i] for i in g) <= size for g in groups)


@pytest.mark.parametrize("scheme", ["as drawn", "iob2", "biluo", "bioes"])
@given(tags=st.lists(st.sampled_from(["O", "B-X", "I-X", "B-Y-Z", "I-Y-Z"])))
def test_every_scheme_reads_as_spacy_reads_it(scheme, tags):
    biluo = iob_to_biluo(tags)
    written = {
        "as drawn": tags,
        "iob2": biluo_to_iob(biluo),
        "biluo": biluo,
        "bioes": [tag.replace("L-", "E-").replace("U-", "S-") for tag in biluo],
    }[scheme]
    expected = [(first, last + 1, label) for label, first, last in tags_to_entities(biluo)]
    assert list(tags_to_spans(written)) == expected


@pytest.mark.parametrize("second", ["« Un chien. »", "- Yes", "#1 wins.", "%s left.", '"(No.)"'])
def test_opening_marks_go_with_their_own_sentence(second):
    text = f'He said "go!" {second}'
    found = sentences(spacy.blank("en")(text), text)
    assert [text[start:end] for start, end in found] == ['He said "go!"', second]
