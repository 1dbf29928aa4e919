"""The two heads on other encoders than their own."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import spacy
from spacy.cli.train import train
from spacy.tokens import DocBin
from spacy.training import Example

import spacy_nnlect
from spacy_nnlect import to_json
from spacy_nnlect.training.recipe import build_config
from spacy_nnlect.training.run import Run

from .. import tiny_transformers, toy

HEADS = ["textcat", "ner"]
CNN = {
    "@architectures": "spacy.HashEmbedCNN.v2",
    "pretrained_vectors": None,
    "width": 32,
    "depth": 1,
    "embed_size": 200,
    "window_size": 1,
    "maxout_pieces": 2,
    "subword_features": True,
}
LISTENER = {"@architectures": "spacy.Tok2VecListener.v1", "width": 32, "upstream": "*"}
ODD_TEXTS = ["Ann loves Rome.", "", " ", "\n", "\u200b", "Bob  visits\nOslo.", ""]


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    return tiny_transformers.save(
        tmp_path_factory.mktemp("bert"), *tiny_transformers.build("Model")
    )


def both_examples(nlp):
    """With an empty Doc, and Docs that only one head can learn from."""
    made = toy.examples(nlp, "ner")
    for example, other in zip(made[5:], toy.examples(nlp, "textcat")[5:], strict=True):
        example.reference.cats = other.reference.cats
    return [*made, *toy.examples(nlp, "textcat")[:5], Example(nlp.make_doc(""), nlp.make_doc(""))]


def assert_learned(nlp):
    doc = nlp("Carla Diaz leaves New York.")
    if "nnlect_textcat" in nlp.pipe_names:
        assert doc._.category == "leaves"
    if "nnlect_ner" in nlp.pipe_names:
        assert [(e.text, e.label_) for e in doc.ents] == [
            ("Carla Diaz", "PER"),
            ("New York", "LOC"),
        ]


def assert_dependable(nlp, folder):
    single = toy.outputs(nlp, ODD_TEXTS)
    toy.assert_same([to_json(doc) for doc in nlp.pipe(ODD_TEXTS)], single)
    nlp.to_disk(folder)
    toy.assert_same(toy.outputs(spacy.load(folder), ODD_TEXTS), single)


def assert_heads_can_move(nlp, upstream, folder):
    with nlp.select_pipes(disable=upstream), pytest.raises(ValueError, match="did not run"):
        nlp("Ann loves Rome.")
    expected, other = toy.outputs(nlp), spacy.blank("en")
    for task in HEADS:
        nlp.replace_listeners(upstream, f"nnlect_{task}", ["model.tok2vec"])
        other.add_pipe(f"nnlect_{task}", source=nlp)
    other.to_disk(folder)
    toy.assert_same(toy.outputs(spacy.load(folder)), expected)


def encoder_weights(nlp):
    nodes = toy.pipe_of(nlp).model.get_ref("tok2vec").walk()
    return np.concatenate([n.get_param(p).ravel() for n in nodes for p in n.param_names])


@pytest.mark.parametrize("task", HEADS)
@pytest.mark.parametrize("trains", [True, False])
def test_a_head_on_spacys_tok2vec(task, trains, tmp_path):
    nlp = toy.train(task, model={"tok2vec": CNN, "train_tok2vec": trains}, epochs=0)
    before = encoder_weights(nlp)
    toy.fit(nlp, toy.examples(nlp, task), epochs=20)
    assert np.array_equal(encoder_weights(nlp), before) != trains
    assert_learned(nlp)
    assert_dependable(nlp, tmp_path)


def test_both_heads_listen_to_one_tok2vec(tmp_path):
    nlp = spacy.blank("en")
    nlp.add_pipe("tok2vec", config={"model": CNN})
    for task in HEADS:
        toy.untrained(task, nlp=nlp, model={"tok2vec": LISTENER})
    examples = both_examples(nlp)
    nlp.initialize(lambda: examples)
    before = nlp.get_pipe("tok2vec").model.to_bytes()
    toy.fit(nlp, examples)
    assert nlp.get_pipe("tok2vec").model.to_bytes() != before
    assert_learned(nlp)
    shares = dict(nlp.get_pipe("nnlect_textcat").explain(nlp("Ann loves Rome.")))
    assert any(shares.values())
    assert_dependable(nlp, tmp_path / "shared")
    assert_heads_can_move(nlp, "tok2vec", tmp_path / "apart")


def fine_tune(task, data, output, encoder, **options):
    overrides = {"training.max_steps": 120, "training.optimizer.learn_rate.peak": 0.002}
    overrides[f"components.nnlect_{task}.model.rate_factor"] = 5
    options |= {"transformer": encoder, "overrides": overrides, "dev": data[task]}
    return spacy_nnlect.train(task, data[task], output, **options)


@pytest.mark.parametrize("task", HEADS)
def test_train_with_a_transformer(task, data, encoder, tmp_path):
    nlp = fine_tune(task, data, tmp_path / "model", encoder)
    assert_learned(nlp)
    assert_dependable(nlp, tmp_path / "copy")
    texts = [toy.sentence(row) for row in toy.ROWS[:40]]
    with ThreadPoolExecutor(4) as pool:
        toy.assert_same(list(map(to_json, pool.map(nlp, texts))), toy.outputs(nlp, texts))
    long = nlp("Ann loves Paris. " * 600)
    assert long._.category == "loves" if task == "textcat" else long.ents[-1].start > 2300
    assert "trf_data" not in str(list(long.user_data))

    further = spacy_nnlect.train(
        *(task, data[task], tmp_path / "further"),
        start_from=tmp_path / "model",
        overrides={"training.max_steps": 2},
    )
    assert further.config["training"]["optimizer"]["learn_rate"]["peak"] < 0.001


def test_resuming_keeps_the_transformers_weights(data, encoder, tmp_path, monkeypatch):
    def weights(run):
        node = next(n for n in toy.pipe_of(run.nlp).model.walk() if n.name == "transformer")
        return node.transformer.embeddings.word_embeddings.weight.detach().clone()

    def stop(run, _):
        seen.append(weights(run))
        if len(seen) == 1:
            next(run._updates())
            seen.append(weights(run))
        raise KeyboardInterrupt

    seen = []
    monkeypatch.setattr(Run, "_update_until_done", stop)
    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            fine_tune("ner", data, tmp_path / "model", encoder, resume=True)
    assert not seen[0].equal(seen[1])
    assert seen[2].equal(seen[1])


def test_the_config_for_a_shared_transformer(encoder, tmp_path):
    corpus = tmp_path / "both.spacy"
    DocBin(docs=[own.reference for own in both_examples(spacy.blank("en"))]).to_disk(corpus)
    overrides = {"paths.train": str(corpus), "paths.dev": str(corpus), "training.max_steps": 150}
    overrides |= {"components.transformer.model.name": str(encoder)}
    overrides |= {"training.optimizer.learn_rate.peak": 0.001}
    train(toy.ROOT / "configs/shared_transformer.cfg", tmp_path, overrides=overrides)
    nlp = spacy.load(tmp_path / "model-best")
    assert_learned(nlp)
    assert toy.module_of(nlp).least_confidence > 0
    assert_dependable(nlp, tmp_path / "shared")
    assert_heads_can_move(nlp, "transformer", tmp_path / "apart")


def test_a_transformers_recipe_leaves_the_factorys_defaults_alone():
    build_config("ner", transformer="any")
    assert not spacy.blank("en").add_pipe("nnlect_ner").model.layers


def test_the_core_imports_no_extra():
    code = "import sys, spacy_nnlect.cli.main; print(*sys.modules)"
    loaded = set(toy.run_python("-c", code).stdout.split())
    assert not loaded & {"transformers", "spacy_transformers", "dask", "numba", "onnxruntime"}
