"""What must hold for every factory."""

import json
import pickle
import random
import re
import textwrap
import warnings
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import distribution

import numpy as np
import pytest
import spacy
import srsly
from spacy.tokens import Doc, DocBin
from spacy.training import Example
from spacy.util import registry
from thinc.api import Adam

from spacy_nnlect import to_json

from .. import toy
from ..toy import assert_same, outputs

MAIN_SCORES = {"textcat": "cats_score", "ner": "ents_f", "lm": "lm_score", "translator": "bleu"}


def test_it_learns(nlp, task):
    scores = nlp.evaluate(toy.examples(nlp, task))
    assert scores[MAIN_SCORES[task]] > (0.7 if task == "lm" else 0.9)


def test_every_entry_point_is_what_the_registry_holds():
    entry_points = list(distribution("spacy_nnlect").entry_points)
    assert len(entry_points) > 4
    for entry in entry_points:
        kind = entry.group.partition("_")[2]
        if kind == "factories":
            assert spacy.blank("en").has_factory(entry.name)
        else:
            assert getattr(registry, kind).get(entry.name) is entry.load()


def test_a_new_process_loads_it_without_importing_us(tmp_path):
    nlp = toy.combined()
    nlp.to_disk(tmp_path)
    program = """
import json, sys, spacy
docs = list(spacy.load(sys.argv[1]).pipe(sys.argv[2:]))
from spacy_nnlect import to_json
print(json.dumps([to_json(doc) for doc in docs]))"""
    result = toy.run_python("-c", program, tmp_path, *toy.TEXTS, cwd=tmp_path)
    assert_same(json.loads(result.stdout), outputs(nlp))


def test_bytes(nlp, task):
    restored = toy.untrained(task).from_bytes(nlp.to_bytes())
    assert_same(outputs(restored), outputs(nlp))


def test_pickle_registers_the_extensions_again(nlp):
    expected, data = outputs(nlp), pickle.dumps(nlp)
    for name in toy.pipe_of(nlp).doc_extensions:
        Doc.remove_extension(name)
    assert_same(outputs(pickle.loads(data)), expected)


def test_an_untrained_pipeline_can_be_saved(task, tmp_path):
    toy.untrained(task).to_disk(tmp_path)
    with pytest.raises(ValueError, match="has not been trained"):
        spacy.load(tmp_path)("hi")


def test_initializing_without_data_is_an_error(task):
    with pytest.raises(ValueError, match="got none"):
        toy.untrained(task).initialize()


def test_the_untrained_error_shows_a_recipe_that_leaves_the_host_alone(task):
    nlp = spacy.blank("en")
    nlp.add_pipe("tagger")
    tagged = Example.from_dict(nlp.make_doc("Ann loves Rome"), {"tags": ["N", "V", "N"]})
    nlp.initialize(lambda: [tagged])
    nlp.update([tagged])
    host = nlp.get_pipe("tagger").model.to_bytes()
    toy.untrained(task, nlp=nlp)
    with pytest.raises(ValueError, match=r"spacy_nnlect train.*\n.*source=") as error:
        nlp("hi")

    recipe = textwrap.dedent(str(error.value).partition("other component:\n")[2])
    examples = toy.examples(nlp, task)
    exec(recipe, {"nlp": nlp, "examples": examples, "spacy": spacy, "random": random})
    assert nlp.get_pipe("tagger").model.to_bytes() == host
    assert nlp.evaluate(examples)[MAIN_SCORES[task]] > 0.3


@pytest.mark.parametrize(
    "texts",
    [["Hi Bob", "", " ", "\n", "Paris", ""], ["", " "], ["Rome", "Ann loves New York and " * 60]],
    ids=["empty", "all empty", "short and long"],
)
def test_a_batch_equals_single_calls(nlp, texts):
    batched = [to_json(doc) for doc in nlp.pipe(texts)]
    json.dumps(batched, allow_nan=False)
    assert_same(batched, outputs(pickle.loads(pickle.dumps(nlp)), texts))


@pytest.mark.parametrize("text", ["", " ", "\n"])
def test_nothing_is_invented_for_empty_text(text):
    doc = toy.combined()(text)
    assert (doc._.category, doc._.categories, doc.ents) == (None, [], ())
    assert not any(doc.cats.values())
    assert (doc._.log_prob, doc._.perplexity, doc._.translation) == (None, None, text)


def test_updating_on_empty_text_changes_nothing(nlp):
    before = toy.weights_of(nlp)
    losses = nlp.update([Example.from_dict(nlp.make_doc(text), {}) for text in ("", " ")])
    assert list(losses.values()) == [0.0]
    assert np.array_equal(toy.weights_of(nlp), before)


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_two_processes_after_two_threads(method, tmp_path, monkeypatch):
    nlp = toy.combined()
    nlp.to_disk(tmp_path / "model")
    (tmp_path / "run.py").write_text(f"""
import json, multiprocessing, sys, spacy, torch
if __name__ == "__main__":
    multiprocessing.set_start_method("{method}")
    torch.set_num_threads(2)
    nlp = spacy.load("model")
    nlp("Ann loves Rome. " * 300)
    texts = sys.argv[1:] + ["Bob leaves Oslo and " * 100]
    docs = list(nlp.pipe(texts, n_process=2, batch_size=2))[:-1]
    from spacy_nnlect import to_json
    print(json.dumps([to_json(doc) for doc in docs]))
""")
    monkeypatch.delenv("OMP_NUM_THREADS")
    result = toy.run_python("run.py", *toy.TEXTS, cwd=tmp_path, timeout=120)
    assert_same(json.loads(result.stdout), outputs(nlp))


def test_threads_equal_serial_calls(nlp, task, monkeypatch):
    monkeypatch.setattr("spacy_nnlect.architectures.word_table.CAPACITY", 16)
    texts = [f"{toy.sentence(row)} word{index}" for index, row in enumerate(toy.ROWS)]
    with ThreadPoolExecutor(4) as pool:
        threaded = [to_json(doc) for doc in pool.map(nlp, texts)]
    assert_same(threaded, outputs(toy.trained(task), texts))


def test_every_output_survives_serializing_the_doc():
    docs = list(toy.combined().pipe(toy.TEXTS))
    expected, vocab = [to_json(doc) for doc in docs], spacy.blank("en").vocab
    assert [to_json(Doc(vocab).from_bytes(doc.to_bytes())) for doc in docs] == expected
    data = DocBin(docs=docs, store_user_data=True).to_bytes()
    assert [to_json(doc) for doc in DocBin().from_bytes(data).get_docs(vocab)] == expected


def test_one_seed_gives_the_same_weights(task):
    first, second, other = (toy.train(task, epochs=2, seed=seed) for seed in (1, 1, 2))
    assert np.array_equal(toy.weights_of(first), toy.weights_of(second))
    assert not np.array_equal(toy.weights_of(first), toy.weights_of(other))


def test_dropout_reaches_the_network(nlp, task):
    pipe, examples = toy.pipe_of(nlp), toy.examples(nlp, task)
    plain, dropped = (pipe.update(examples, drop=drop)[pipe.name] for drop in (0.0, 0.7))
    assert dropped > 1.2 * plain


def test_predictions_follow_updates_and_averages(nlp, task):
    before, optimizer = outputs(nlp), Adam(0.02, use_averages=True)
    for _ in range(4):
        nlp.update(toy.examples(nlp, task), drop=0.3, sgd=optimizer)
    updated = outputs(nlp)
    with nlp.use_params(optimizer.averages):
        averaged, saved = outputs(nlp), nlp.to_bytes()
    assert before != updated != averaged
    assert_same(outputs(nlp), updated)
    assert_same(outputs(toy.untrained(task).from_bytes(saved)), averaged)


def test_a_gradient_that_is_not_finite_is_skipped(nlp, task):
    pipe, before = toy.pipe_of(nlp), toy.weights_of(nlp)
    pipe.update(toy.examples(nlp, task))
    dense = (p.grad for p in toy.module_of(nlp).parameters() if not p.grad.is_sparse)
    next(dense).fill_(float("nan"))
    with pytest.warns(UserWarning, match="not finite"):
        pipe.finish_update(Adam(0.1))
    assert np.array_equal(toy.weights_of(nlp), before)


def test_it_moves_into_a_pipeline_with_other_vectors(nlp, tmp_path):
    host = spacy.blank("en")
    host.vocab.set_vector("Rome", np.ones(7, dtype="float32"))
    with warnings.catch_warnings(action="ignore"):
        host.add_pipe(nlp.pipe_names[0], source=nlp)
    moved = outputs(host)
    host.to_disk(tmp_path)
    assert_same(moved, outputs(toy.trained(toy.pipe_of(nlp).task)))
    assert_same(outputs(spacy.load(tmp_path)), moved)


def test_another_language_gets_a_warning(nlp):
    host = spacy.blank("de")
    host.add_pipe(nlp.pipe_names[0], source=nlp)
    with pytest.warns(UserWarning, match="trained on the language 'en'"):
        host("Ann liebt Rom.")


@pytest.mark.parametrize("damage", ["truncated", "empty", "pickle", "other task", "other size"])
def test_a_bad_weights_file_is_named(nlp, task, damage, tmp_path):
    nlp.to_disk(tmp_path)
    file = tmp_path / f"nnlect_{task}" / "model"
    if damage == "other size":
        wider = {"word_width" if task == "textcat" else "width": 64}
        content = toy.pipe_of(toy.train(task, epochs=0, model=wider)).model.to_bytes()
    else:
        content = {
            "truncated": file.read_bytes()[:-100],
            "empty": b"",
            "pickle": pickle.dumps({"weights": [1]}),
            "other task": toy.pipe_of(
                toy.trained("ner" if task == "lm" else "lm")
            ).model.to_bytes(),
        }[damage]
    file.write_bytes(content)
    with pytest.raises(ValueError, match=re.escape(str(file))):
        spacy.load(tmp_path)


def test_a_newer_format_is_refused(nlp, task, tmp_path):
    nlp.to_disk(tmp_path)
    file = tmp_path / f"nnlect_{task}" / "cfg"
    assert srsly.read_json(file)["format_version"] == 3
    srsly.write_json(file, {"format_version": 4})
    with pytest.raises(ValueError, match="format version is 4"):
        spacy.load(tmp_path)


def test_two_instances_live_together_under_prefixes(nlp, task, tmp_path):
    name = f"nnlect_{task}"
    nlp.to_disk(tmp_path)
    second = spacy.load(tmp_path, config={f"components.{name}.prefix": "twin"})
    nlp.add_pipe(name, name="second", source=second)
    scores = nlp.evaluate(toy.examples(nlp, task))
    assert scores[f"twin_{MAIN_SCORES[task]}"] == pytest.approx(scores[MAIN_SCORES[task]])
    doc = nlp(toy.TEXTS[0])
    for extension in toy.pipe_of(nlp).doc_extensions:
        assert doc._.get(f"twin_{extension}") == doc._.get(extension) is not None


def test_a_clash_with_another_extension_is_named():
    Doc.set_extension("taken_translation", default=None)
    try:
        with pytest.raises(ValueError, match=r"Doc\._\.taken_translation"):
            toy.untrained("translator", prefix="taken")
    finally:
        Doc.remove_extension("taken_translation")


@pytest.mark.parametrize(
    ("task", "setting", "changed", "override"),
    [
        ("textcat", "threshold", 0.9, 0.5),
        ("ner", "min_confidence", 0.9, 0.5),
        ("lm", "prefix", "first", "second"),
        ("translator", "n_best", 3, 2),
    ],
)
def test_a_changed_setting_is_saved_and_can_be_overridden(
    nlp, task, setting, changed, override, tmp_path
):
    setattr(toy.pipe_of(nlp), setting, changed)
    nlp.to_disk(tmp_path)
    spacy.load(tmp_path).to_disk(tmp_path)
    for loaded in (spacy.load(tmp_path), toy.untrained(task).from_bytes(nlp.to_bytes())):
        assert getattr(toy.pipe_of(loaded), setting) == changed
    overridden = spacy.load(tmp_path, config={f"components.nnlect_{task}.{setting}": override})
    assert getattr(toy.pipe_of(overridden), setting) == override


def test_saved_docs_export_without_the_extensions():
    doc = toy.combined()(toy.TEXTS[0])
    expected = to_json(doc)
    assert {"category", "ents", "perplexity", "tokens", "translation"} < expected.keys()
    for name in ("category", "perplexity", "translation"):
        Doc.remove_extension(name)
    try:
        assert to_json(doc) == expected
    finally:
        toy.combined()


@pytest.mark.parametrize("task", ["textcat", "ner"])
def test_labels_added_before_training_or_after_averaging(nlp, task):
    early = toy.untrained(task)
    toy.pipe_of(early).add_label("EARLY")
    assert toy.pipe_of(toy.untrained(task).from_bytes(early.to_bytes())).labels == ("EARLY",)
    optimizer = Adam(1e-6, use_averages=True)
    nlp.update(toy.examples(nlp, task), sgd=optimizer)
    toy.pipe_of(nlp).add_label("LATE")
    toy.pipe_of(nlp).calibrate([])
    with nlp.use_params(optimizer.averages):
        assert nlp.evaluate(toy.examples(nlp, task))[MAIN_SCORES[task]] == 1
