"""Tiny corpora and quickly trained pipelines."""

import functools
import itertools
import json
import pickle
import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import spacy
from spacy.training import Example
from spacy.util import fix_random_seed, minibatch
from thinc.api import Adam
from typer.testing import CliRunner

from spacy_nnlect import to_json, translation_example
from spacy_nnlect.bridge.layer import shim_of
from spacy_nnlect.cli.main import app

ROOT = Path(__file__).parents[1]
TASKS = ["textcat", "ner", "lm", "translator"]
SMALL = {
    "textcat": {"embedding_width": 16, "word_width": 32},
    "ner": {"embedding_width": 8, "character_filters": 16, "word_width": 24, "width": 16},
    "lm": {"embedding_width": 24, "width": 32},
    "translator": {"width": 48, "decoder_depth": 1},
}
PEOPLE = ["Ann", "Bob", "Carla Diaz", "Dev", "Eve Long", "Finn"]
PLACES = ["Paris", "Rome", "New York", "Oslo", "Lima"]
VERBS = {"visits": "visite", "loves": "adore", "leaves": "quitte"}
ROWS = list(itertools.product(PEOPLE, VERBS, PLACES))
TEXTS = [
    "Ann loves Rome.",
    "Zoe Quinn leaves New York today!",
    "Finn visits Oslo.\nBob loves Lima.",
]


def sentence(row):
    return "{} {} {}.".format(*row)


def french(row):
    return sentence((row[0], VERBS[row[1]], row[2]))


def entities(row):
    end = len(sentence(row)) - 1
    return [(0, len(row[0]), "PER"), (end - len(row[2]), end, "LOC")]


def examples(nlp, task, rows=ROWS):
    if task == "translator":
        return [translation_example(nlp, sentence(row), french(row)) for row in rows]
    gold = {
        "textcat": lambda row: {"cats": {verb: float(verb == row[1]) for verb in VERBS}},
        "ner": lambda row: {"entities": entities(row)},
        "lm": lambda row: {},
    }[task]
    return [Example.from_dict(nlp.make_doc(sentence(row)), gold(row)) for row in rows]


def untrained(task, *, nlp=None, model=(), **config):
    nlp = nlp or spacy.blank("en")
    nlp.add_pipe(f"nnlect_{task}", config={"model": SMALL[task] | dict(model), **config})
    return nlp


def fit(nlp, training, *, epochs=12, rate=0.01, drop=0.1):
    training, optimizer = list(training), Adam(rate, use_averages=False)
    for _ in range(epochs):
        random.shuffle(training)
        for batch in minibatch(training, 16):
            nlp.update(batch, drop=drop, sgd=optimizer)
    return nlp


def train(task, training=None, *, epochs=12, seed=0, **config):
    """`training` makes the Examples from the pipeline."""
    fix_random_seed(seed)
    nlp = untrained(task, **config)
    made = training(nlp) if training else examples(nlp, task)
    nlp.initialize(lambda: made)
    return fit(nlp, made, epochs=epochs)


@functools.cache
def _pickled(task, model):
    epochs = 40 if task == "translator" else 12
    return pickle.dumps(train(task, model=model, epochs=epochs))


def trained(task, **model):
    """A fresh copy of a pipeline that is trained only once."""
    return pickle.loads(_pickled(task, tuple(model.items())))


def combined():
    nlp = spacy.blank("en")
    for task in TASKS:
        nlp.add_pipe(f"nnlect_{task}", source=trained(task))
    return nlp


def pipe_of(nlp):
    return nlp.pipeline[-1][1]


def module_of(nlp):
    return shim_of(pipe_of(nlp).model).module


def weights_of(nlp):
    return np.concatenate([w.numpy().ravel() for w in module_of(nlp).state_dict().values()])


def outputs(nlp, texts=TEXTS):
    return [to_json(nlp(text)) for text in texts]


def assert_same(actual, expected):
    """Equal labels, spans and translations, and scores within 1e-4."""
    if isinstance(expected, dict):
        assert actual.keys() == expected.keys()
        for key, value in expected.items():
            assert_same(actual[key], value)
    elif isinstance(expected, list | tuple):
        for own, other in zip(actual, expected, strict=True):
            assert_same(own, other)
    elif isinstance(expected, float):
        assert actual == pytest.approx(expected, abs=1e-4, rel=1e-5)
    else:
        assert actual == expected


def write_files(folder):
    def conll(row):
        tagged = [(row[0], "PER"), (row[1], None), (row[2], "LOC"), (".", None)]
        return "".join(
            f"{word} {'O' if label is None else ('I-' if place else 'B-') + label}\n"
            for phrase, label in tagged
            for place, word in enumerate(phrase.split())
        )

    contents = {
        "textcat.jsonl": [json.dumps({"text": sentence(row), "label": row[1]}) for row in ROWS],
        "ner.conll": map(conll, ROWS),
        "lm.txt": [sentence(row) + "\n" for row in ROWS],
        "translator.tsv": [f"{sentence(row)}\t{french(row)}" for row in ROWS],
    }
    folder.mkdir(parents=True)
    for name, lines in contents.items():
        (folder / name).write_text("\n".join(lines) + "\n", encoding="utf-8")
    return {name.partition(".")[0]: folder / name for name in contents}


def small_overrides(task, steps=30):
    sizes = {f"components.nnlect_{task}.model.{key}": value for key, value in SMALL[task].items()}
    return sizes | {"training.max_steps": steps, "training.eval_frequency": steps}


def run(*arguments):
    """What a command prints."""
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def run_python(*arguments, check=True, timeout=240, **options):
    command = [sys.executable, *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=timeout, **options)
    assert not check or result.returncode == 0, result.stdout + result.stderr
    return result


def run_project(project, name, check=True, **variables):
    overrides = [part for key, value in variables.items() for part in (f"--vars.{key}", value)]
    command = ["-m", "spacy", "project", "run", name, ".", *overrides]
    return run_python(*command, cwd=project, check=check, timeout=400)
