"""The real workflows, in a copy of the project, at a tiny size."""

import functools
import hashlib
import http.server
import re
import runpy
import threading

import pytest
import spacy
import srsly

from . import toy


def script(name):
    return runpy.run_path(toy.ROOT / "scripts" / f"{name}.py")


@pytest.mark.filterwarnings("ignore:.*trained on the language 'de'")
def test_the_workflow_all(project, data):
    for task in toy.TASKS:
        path = project / "configs" / f"{task}.cfg"
        config = spacy.util.load_config(path, overrides=toy.small_overrides(task, steps=20))
        config.to_disk(path, interpolate=False)
    own_files = {f"{task}_data": data[task] for task in ("textcat", "lm", "translator")}
    printed = toy.run_project(project, "all", source_lang="de", **own_files).stdout

    assembled = spacy.load(project / "training" / "demo")
    assert assembled.pipe_names == [f"nnlect_{task}" for task in toy.TASKS]
    assert set(assembled("Hi").cats) == set(toy.VERBS)
    packaged = spacy.load(project / "packages" / "en_demo-0.1.0" / "en_demo" / "en_demo-0.1.0")
    toy.assert_same(toy.outputs(packaged), toy.outputs(assembled))
    meta = srsly.read_json(project / "packages" / "en_demo-0.1.0" / "meta.json")
    assert any(line.replace("-", "_").startswith("spacy_nnlect") for line in meta["requirements"])
    assert printed.count("on starter data") == 1
    assert "model-written" in printed
    assert "-m spacy_nnlect predict training/demo" in printed


def test_downloads_are_verified(project, tmp_path):
    served = tmp_path / "served"
    served.mkdir()
    (served / "corpus.txt").write_bytes(b"the corpus")
    settings = srsly.read_yaml(project / "project.yml")
    asset = {"dest": "assets/corpora/corpus.txt", "url": "${vars.host}/corpus.txt"}
    settings["assets"] = [asset | {"checksum": hashlib.md5(b"the corpus").hexdigest()}]
    srsly.write_yaml(project / "project.yml", settings)
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=served)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        host = f"http://127.0.0.1:{server.server_port}"
        try:
            assert "match their checksums" in toy.run_project(project, "download", host=host).stdout
            for copy in (served / "corpus.txt", project / asset["dest"]):
                copy.write_bytes(b"something else")
            failed = toy.run_project(project, "download", check=False, host=host)
        finally:
            server.shutdown()
    assert failed.returncode != 0
    assert "corpus.txt has the checksum" in failed.stderr


def test_a_users_variables_outrank_those_of_the_corpora():
    defaults = srsly.read_yaml(toy.ROOT / "project.yml")["vars"]
    current = {name: str(defaults[name]) for name in defaults["corpora"]}
    chosen = script("run_on_corpora")["choose"](current | {"translator_data": "my.tsv"}, defaults)
    assert (chosen["translator_data"], chosen["source_lang"]) == ("my.tsv", "en")
    assert (chosen["name"], chosen["textcat_data"]) == ("corpora", "assets/corpora/banking77")


def test_no_tatoeba_sentence_straddles_the_parts():
    pairs = [(f"fr {index // 2}", f"en {(index + 1) // 3}") for index in range(12_000)]
    parts = script("split_tatoeba")["split"](pairs)
    for side in (0, 1):
        train, dev, test = ({pair[side] for pair in part} for part in parts.values())
        assert len(train | dev | test) == len(train) + len(dev) + len(test)
        assert min(len(dev), len(test)) > 0


def test_the_workflow_dates(project):
    generator = project / "scripts" / "make_dates.py"
    small = 'SIZES = {"train": 200, "dev": 5, "test": 5}'
    generator.write_text(re.sub("SIZES = .*", small, generator.read_text()))
    printed = toy.run_project(project, "dates", dates_minutes=0.1).stdout
    assert "exact_match" in printed
    assert "July 20th 1969" in printed


def test_the_workflow_distill(project, pipeline, data):
    variables = {"teacher": pipeline, "unlabelled": data["lm"], "distill_minutes": 0.15}
    printed = toy.run_project(
        project, "distill", distill_task="textcat", augment_to=0, **variables
    ).stdout
    assert "Agreement (accuracy)" in printed
    assert set(spacy.load(project / "training" / "demo-student")("Hi").cats) == set(toy.VERBS)


def test_generated_dates_are_right_and_none_straddles_the_parts():
    parts = script("make_dates")["make_pairs"](dict.fromkeys(["train", "dev", "test"], 2000))
    train, dev, test = ({iso for _, iso in part} for part in parts.values())
    assert len(train | dev | test) == len(train) + len(dev) + len(test)
    for written, iso in parts["test"]:
        year, _, day = map(int, iso.split("-"))
        assert {year, day} <= set(map(int, re.findall(r"\d+", written)))
