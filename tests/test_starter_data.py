"""The starter data is small, keeps its held-out material apart, and can be regenerated."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
DATA = ROOT / "assets" / "starter"
SCRIPTS = ROOT / "scripts" / "starter"


def read(task, split):
    (path,) = (DATA / task).glob(f"{split}.*")
    return path.read_text(encoding="utf-8")


def words(text):
    return set(re.findall(r"\w+", text.lower()))


def sentences(split):
    """Every task's English, as bare letters so that tokenization hides no match."""
    texts = [json.loads(line)["text"] for line in read("textcat", split).splitlines()]
    texts += re.sub(r"(?m) \S+$", "", read("ner", split)).split("\n\n")
    texts += read("lm", split).splitlines()
    texts += [line.split("\t")[0] for line in read("translator", split).splitlines()]
    return {re.sub(r"\W", "", text.lower()) for text in texts if text}


def files(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.glob("*/*")}


def test_data_is_under_two_megabytes():
    assert 0 < sum(map(len, files(DATA).values())) < 2_000_000


@pytest.mark.parametrize("split", ["dev", "test"])
def test_held_out_sentences_are_not_in_training(split):
    assert not sentences(split) & sentences("train")


@pytest.mark.parametrize("split", ["dev", "test"])
def test_held_out_names_are_not_in_training(split):
    grammar = (SCRIPTS / "common.txt").read_text(encoding="utf-8")
    generic = words(re.search(r"(?m)^\[generic\](.*)", grammar)[1])
    names = words(" ".join(re.findall(r"(?m)^(\S+) [BI]-", read("ner", split))))
    # The other tasks have no tags, but a capitalised word in the name lists is a name.
    listed = words((SCRIPTS / "names.txt").read_text(encoding="utf-8"))
    for task in ("textcat", "lm", "translator"):
        names |= listed & words(" ".join(re.findall(r"(?<=[a-z,] )[A-Z]\w+", read(task, split))))
    training = words(" ".join(read(task.name, "train") for task in DATA.iterdir()))
    assert len(names) > 50
    assert not (names - generic) & training


def test_generator_reproduces_the_files(tmp_path):
    subprocess.run([sys.executable, SCRIPTS / "generate.py", tmp_path], check=True)
    fresh, committed = files(tmp_path), files(DATA)
    assert fresh.keys() == committed.keys()
    assert [name for name in fresh if fresh[name] != committed[name]] == []
