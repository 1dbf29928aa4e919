"""Pipelines and corpora saved by a release must open in every later one.

Each folder of saved/ was written with that format version. Never regenerate one: add another.
"""

import pytest
import spacy
import srsly

from spacy_nnlect.corpus.documents import read_docs
from spacy_nnlect.corpus.files import ReadOptions

from . import toy

RELEASES = sorted((toy.ROOT / "tests" / "saved").iterdir())


@pytest.mark.parametrize("folder", RELEASES, ids=lambda folder: folder.name)
def test_a_saved_pipeline_and_corpus_give_what_they_gave(folder):
    nlp = spacy.load(folder / "pipeline")
    expected = srsly.read_json(folder / "outputs.json")
    assert len(nlp.pipe_names) == 4
    for saved, now in zip(
        expected, toy.outputs(nlp, [own["text"] for own in expected]), strict=True
    ):
        # A later release may add outputs and flags, but changes none.
        assert set(saved.pop("translation_flags")) <= set(now["translation_flags"])
        toy.assert_same({name: now[name] for name in saved}, saved)
    (pair,) = read_docs("translator", folder / "pairs.spacy", nlp, ReadOptions())
    assert (pair.text, pair._.translation) == ("Ann loves Rome.", "Ann adore Rome.")
