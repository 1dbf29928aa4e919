import random

import numpy as np
import pytest
import spacy

import spacy_nnlect

from .. import toy

KINDS = {
    "The {} eats and sleeps.": ["Cat", "dog", "hare"],
    "We drove a {} to town!": ["car", "bus", "café\u2011van"],
}


@pytest.fixture
def text(tmp_path):
    lines = [frame.format(word) for frame, words in KINDS.items() for word in words] * 40
    random.Random(0).shuffle(lines)
    (tmp_path / "text.txt").write_text("\n".join(lines), encoding="utf-8")
    return tmp_path / "text.txt"


def test_the_project_command_gives_vectors_that_group_words(project, text, data, capsys):
    toy.run_project(project, "train-vectors", vectors_text=text)
    vectors = project / "training" / "demo-vectors"
    cat, dog, bus = spacy.load(vectors)("cat dog bus")
    assert cat.similarity(dog) > cat.similarity(bus)
    overrides = toy.small_overrides("textcat", 2)
    output = project / "model"
    spacy_nnlect.train("textcat", data["textcat"], output, vectors=vectors, overrides=overrides)
    assert "Vectors cover 2" in capsys.readouterr().out


def test_the_same_words_give_the_same_vectors_however_the_file_is_saved(text, tmp_path):
    other = tmp_path / "other.txt"
    saved = text.read_text("utf-8").replace("\n", "\r\n").replace("é", "e\u0301")
    other.write_text(saved.replace("a car", "a\u00a0car"), encoding="utf-8-sig", newline="")
    for source in (text, other):
        toy.run("vectors", source, "--output", source.with_suffix(".vec"), "--width", 4)
    table = text.with_suffix(".vec").read_text("utf-8")
    assert table == other.with_suffix(".vec").read_text("utf-8")
    heading, *rows = table.splitlines()
    assert heading == f"{len(rows)} 4"
    assert np.isfinite(np.array([row.split()[1:] for row in rows], dtype=float)).all()


def test_too_little_text_and_an_existing_file_are_refused(text, tmp_path):
    (tmp_path / "old.vec").touch()
    with pytest.raises(FileExistsError, match="--overwrite"):
        toy.run("vectors", text, "--output", tmp_path / "old.vec")
    for source in (text, tmp_path):
        with pytest.raises(ValueError, match="into the text"):
            toy.run("vectors", source, "--output", text, "--overwrite")
    text.write_text("Just one line.")
    with pytest.raises(ValueError, match="Give more text"):
        toy.run("vectors", text, "--output", tmp_path / "out.txt")
