import gzip
import json

import pytest
import spacy
from spacy.training import Example

from .. import toy
from ..toy import run

FLUENT = [toy.sentence(row) for row in toy.ROWS[:30]]
GARBLED = [text[::-1] for text in FLUENT[:10]]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lm")
    toy.trained("lm", units="word").to_disk(folder)
    return folder


@pytest.fixture
def shards(tmp_path):
    folder = tmp_path / "in"
    (folder / "deep").mkdir(parents=True)
    (folder / "a.txt").write_text("\n".join([*FLUENT[:20], "", *GARBLED[:5]]))
    lines = [json.dumps({"id": n, "text": t}) for n, t in enumerate(GARBLED[5:] + FLUENT[20:])]
    (folder / "deep" / "b.jsonl.gz").write_bytes(gzip.compress("\n".join(["{", *lines]).encode()))
    return folder


def kept(output):
    records = gzip.decompress((output / "deep" / "b.jsonl.gz").read_bytes()).splitlines()
    return (output / "a.txt").read_text().splitlines() + [json.loads(r)["text"] for r in records]


@pytest.mark.parametrize("rule", [["--max-bits", 2], ["--percentile", 75, "--n-process", 2]])
def test_fluent_records_are_kept_and_bad_ones_listed(model, shards, tmp_path, rule):
    output = tmp_path / "out"
    printed = run("filter", model, shards, "--output", output, "--write-scores", *rule)
    assert kept(output) == FLUENT
    assert printed.startswith("Kept 30 records and dropped 11.")
    bad = json.loads((output / "deep" / "b.jsonl.gz.bad").read_text())
    assert (bad["line"], bad["record"], bad["error"][:12]) == (1, "{", "not one JSON")
    first = json.loads((output / "a.txt.scores").read_text().splitlines()[0])
    expected = spacy.load(model)(FLUENT[0])._.bits_per_char
    assert first == {"line": 1, "score": pytest.approx(expected, abs=1e-4), "kept": True}


def test_moore_lewis_keeps_what_the_first_model_likes_better(model, shards, tmp_path):
    def garbled(nlp):
        return [Example.from_dict(nlp.make_doc(text), {}) for text in GARBLED * 9]

    toy.train("lm", garbled).to_disk(tmp_path / "other")
    run("filter", tmp_path / "other", shards, "--against", model, "--output", tmp_path / "out")
    assert kept(tmp_path / "out") == GARBLED


def test_only_the_start_of_a_record_can_be_scored(model, tmp_path):
    line = "Ann loves Rome." + " xq" * 400_000
    (tmp_path / "long.txt").write_text(line)
    options = ["--max-bits", 2, "--first-chars", 15, "--output", tmp_path / "out"]
    run("filter", model, tmp_path / "long.txt", *options)
    assert (tmp_path / "out" / "long.txt").read_text() == line + "\n"


def test_a_rerun_skips_finished_files_and_refuses_other_settings(model, shards, tmp_path):
    command = ["filter", model, shards, "--output", tmp_path / "out", "--max-bits"]
    run(*command, 2)
    (shards / "a.txt").write_text(FLUENT[0])
    assert "Kept 1 records" in (printed := run(*command, 2))
    assert "finished: 1." in printed
    with pytest.raises(FileExistsError, match="other models or settings"):
        run(*command, 99)
    run(*command, 99, "--overwrite")
    assert len(kept(tmp_path / "out")) == 16


def test_nothing_of_the_users_is_written_over(model, shards, data):
    with pytest.raises(ValueError, match="one inside the other"):
        run("filter", model, shards, "--output", shards, "--max-bits", 2, "--overwrite")
    with pytest.raises(FileExistsError, match="is not filter's"):
        run("filter", model, shards, "--output", data["lm"].parent, "--max-bits", 2, "--overwrite")
