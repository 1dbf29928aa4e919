"""The exported graphs against the torch modules that they come from."""

import multiprocessing

import numpy as np
import pytest
import torch

from spacy_nnlect import to_json
from spacy_nnlect.bridge.fast_path import FastPath

from . import toy

TEXTS = [*toy.TEXTS, "Oslo", "Eve Long loves Lima and " * 70]


@pytest.mark.parametrize(
    ("task", "model"),
    [
        ("textcat", {}),
        ("textcat", {"pooling": "window", "window": 3, "hidden_widths": (8,)}),
        ("textcat", {"pooling": "max", "activation": "tanh", "bag_width": 0}),
        ("textcat", {"word_width": 0}),
        ("ner", {}),
        ("ner", {"cell": "gru", "depth": 2}),
        ("ner", {"depth": 0, "window": 1}),
        ("lm", {}),
        ("lm", {"units": "word", "cell": "rnn"}),
        ("lm", {"units": "word", "cell": "window", "window": 2}),
        ("translator", {}),
        ("translator", {"attention": "additive", "cell": "gru"}),
        ("translator", {"attention": "none"}),
    ],
    ids=str,
)
def test_the_fast_path_equals_the_plain_one(task, model, monkeypatch):
    def results():
        nlp = toy.trained(task, **model)
        return [to_json(doc) for doc in (*nlp.pipe(TEXTS[:4]), nlp(TEXTS[4]))]

    with monkeypatch.context() as patch:
        patch.setattr(FastPath, "__call__", FastPath.plain)
        plain = results()
    monkeypatch.delattr(FastPath, "plain")
    toy.assert_same(results(), plain)


def test_a_loaded_pipeline_exports_before_it_forks_and_not_on_loading():
    nlp = toy.trained("ner")
    paths = toy.module_of(nlp)._fast_paths
    assert not any(path._graph for path in paths)
    worker = multiprocessing.get_context("fork").Process()
    worker.start()
    worker.join()
    assert all(path._graph for path in paths)


def test_the_graphs_hold_no_copy_of_the_tables():
    nlp = toy.trained("textcat")
    nlp("Ann loves Rome.")
    for path in toy.module_of(nlp)._fast_paths:
        assert len(path._graph.model) < path.tables[0].nbytes / 4


def test_after_an_update_the_graph_is_made_anew_and_training_is_undisturbed():
    nlp, untouched = toy.train("ner", epochs=6), toy.train("ner", epochs=6)
    expected = toy.outputs(nlp)
    toy.assert_same([toy.outputs(nlp) for _ in range(20)][-1], expected)
    assert toy.module_of(nlp)._run._graph
    for own in (nlp, untouched):
        torch.manual_seed(0)
        own.update(toy.examples(own, "ner"))
    assert np.array_equal(toy.weights_of(nlp), toy.weights_of(untouched))
    assert toy.outputs(nlp) != expected
