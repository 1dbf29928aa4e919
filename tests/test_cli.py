import json
import os
import subprocess
import sys

import pytest
import spacy

from spacy_nnlect.cli.main import app, main

from . import toy
from .toy import run


def test_the_files_in_configs_are_the_commands_output(task):
    written = (toy.ROOT / "configs" / f"{task}.cfg").read_text()
    assert run("config", task) == written, "Run `make configs`."


@pytest.mark.parametrize("task", ["textcat", "ner"])
def test_so_are_those_for_a_transformer(task):
    written = (toy.ROOT / "configs" / f"{task}_transformer.cfg").read_text()
    assert run("config", task, "--transformer", "distilbert/distilbert-base-uncased") == written


def test_train_takes_options_a_config_and_overrides(data, tmp_path):
    (tmp_path / "mine.cfg").write_text("[training]\ndropout = 0.05\nmax_steps = 99\n")
    run(
        *("train", "translator", data["translator"], "--output", tmp_path / "out"),
        *("--lang", "de", "--units", "char", "--seed", 3, "--config", tmp_path / "mine.cfg"),
        *("--training.max_steps", 1, "--components.nnlect_translator.model.width=8"),
    )
    config = spacy.load(tmp_path / "out").config.interpolate()
    training, model = config["training"], config["components"]["nnlect_translator"]["model"]
    assert (training["dropout"], training["max_steps"], training["seed"]) == (0.05, 1, 3)
    assert (config["nlp"]["lang"], model["units"], model["width"]) == ("de", "char", 8)


def test_evaluate_prints_every_components_scores(pipeline, data, tmp_path):
    printed = run("evaluate", pipeline, *data.values(), "--output", tmp_path / "scores.json")
    saved = json.loads((tmp_path / "scores.json").read_text())
    assert [list(scores) for scores in saved.values()] == [[f"nnlect_{t}"] for t in toy.TASKS]
    lines = [line.split() for line in printed.splitlines()]
    perplexity = saved[str(data["lm"])]["nnlect_lm"]["perplexity"]
    bleu = saved[str(data["translator"])]["nnlect_translator"]["bleu"]
    assert ["perplexity", f"{perplexity:.3f}"] in lines
    assert ["bleu", f"{100 * bleu:.2f}"] in lines
    assert ["ents_f", "100.00"] in lines
    assert ["cats_accuracy", "100.00"] in lines


def test_predict_reads_a_files_lines_or_its_text_column(pipeline, data):
    expected = toy.outputs(spacy.load(pipeline), map(toy.sentence, toy.ROWS))
    from_jsonl, from_lines = (
        list(map(json.loads, run("predict", pipeline, data[task]).splitlines()))
        for task in ("textcat", "lm")
    )
    assert [own.pop("label") for own in from_jsonl] == [row[1] for row in toy.ROWS]
    toy.assert_same(from_jsonl, expected)
    toy.assert_same(from_lines[::2], expected)


def test_predict_answers_each_typed_line_at_once(pipeline):
    pty = pytest.importorskip("pty")
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "spacy_nnlect", "predict", pipeline]
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs) as process:
        os.close(theirs)
        os.write(ours, b"Ann loves Rome.\n")
        screen = b""
        while b"Ann adore Rome." not in screen:
            screen += os.read(ours, 1000)
        os.write(ours, b"\x04")
    os.close(ours)
    assert process.returncode == 0
    assert b"Ann (PER " in screen


def test_convert_holds_out_what_a_folder_lacks(data, tmp_path):
    folder = tmp_path / "source"
    folder.mkdir()
    (folder / "eng.train").write_bytes(data["ner"].read_bytes())
    (folder / "my-test.conll").write_text("Oslo B-LOC\n")
    printed = run("convert", "ner", folder, tmp_path / "out")
    train, dev, test = (int(line.split()[1]) for line in printed.splitlines()[3:])
    assert "dev: held out" in printed
    assert (train + dev, test) == (len(toy.ROWS), 1)
    assert 0 < dev < train
    with pytest.raises(FileExistsError, match="--overwrite"):
        run("convert", "ner", folder, tmp_path / "out")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train ner absent.conll --output out", "absent.conll: no such file."),
        ("train nerr a --output out", "'nerr' is not one of"),
        ("train ner a", "Missing option '--output'"),
        ("train ner a --output out --training.dropout", "needs a value"),
        ("config ner --components.nnlect_ner.model.width wide", "width"),
        ("config ner --lang klingon", "klingon"),
        ("train ner a --output out --minutes inf", "--minutes must be"),
        ("config ner --training.max_epochs ten", "must be a whole number"),
        ("predict absent", "absent"),
        ("predict absent --n-process two", "--n-process"),
        ("predikt", "No such command"),
    ],
)
def test_a_mistake_gives_one_line(arguments, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["spacy_nnlect", *arguments.split()])
    with pytest.raises(SystemExit) as stop:
        main()
    (line,) = capsys.readouterr().err.splitlines()
    assert stop.value.code
    assert line.startswith("Error: ")
    assert message in line
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("command", app.registered_commands, ids=lambda command: command.name)
def test_help_shows_an_example(command):
    assert f"Example: python -m spacy_nnlect {command.name}" in run(command.name, "--help")


def test_sample(pipeline):
    printed = run("sample", pipeline, "--prefix", "Ann loves", "--count", 3, "--seed", 5)
    pipe = spacy.load(pipeline).get_pipe("nnlect_lm")
    assert printed.splitlines() == [pipe.sample("Ann loves", seed=seed) for seed in (5, 6, 7)]


def test_evaluate_tells_the_task_from_the_content(pipeline, data, tmp_path):
    (tmp_path / "tags.txt").write_bytes(data["ner"].read_bytes())
    (tmp_path / "labels.tsv").write_text("text\tlabel\nAnn loves Rome.\tloves\n")
    assert run("evaluate", pipeline, tmp_path / "tags.txt").startswith("nnlect_ner on")
    assert run("evaluate", pipeline, tmp_path / "labels.tsv").startswith("nnlect_textcat on")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("Ann\tB-PER\nBo\tB-per\n", "differ only by case"),
        ("text\tlabel\nAnn loves Rome.\tLoves\n", "'Loves' is 'loves' in the model"),
    ],
)
def test_evaluate_names_a_fault_instead_of_scoring_something_else(
    pipeline, tmp_path, content, message
):
    (tmp_path / "test.tsv").write_text(content)
    with pytest.raises(ValueError, match=message):
        run("evaluate", pipeline, tmp_path / "test.tsv")


def test_scores_replace_no_data(pipeline, data):
    with pytest.raises(FileExistsError, match="would replace"):
        run("evaluate", pipeline, data["ner"], "--output", data["lm"])


def test_convert_takes_all_of_a_folder_of_books(data, tmp_path):
    for title in ("Emma", "The Great Train Robbery"):
        (tmp_path / "books").mkdir(exist_ok=True)
        (tmp_path / "books" / f"{title}.txt").write_text(
            "".join(f"{title} {n}\n" for n in range(900))
        )
    assert f"train: {tmp_path / 'books'}\n" in run(
        "convert", "lm", tmp_path / "books", tmp_path / "out"
    )
