import itertools
import signal
import subprocess
import sys
import time
from types import SimpleNamespace

import numpy as np
import pytest
import spacy
from spacy.cli.evaluate import evaluate as spacy_evaluate
from spacy.cli.train import train as spacy_train
from spacy.util import load_config

import spacy_nnlect
from spacy_nnlect.bridge.shim import TorchShim
from spacy_nnlect.corpus.documents import read_docs, write_docs
from spacy_nnlect.corpus.files import ReadOptions
from spacy_nnlect.training import budget, run
from spacy_nnlect.training.batcher import make_batcher
from spacy_nnlect.training.recipe import build_config

from .. import toy

SCORES = {"textcat": "cats_score", "ner": "ents_f", "lm": "perplexity", "translator": "chrf"}


def train(task, data, output, steps=30, overrides=(), **options):
    settings = toy.small_overrides(task, steps) | dict(overrides)
    return spacy_nnlect.train(task, data[task], output, overrides=settings, **options)


def logged_rows(capsys):
    return [line.split() for line in capsys.readouterr().out.splitlines() if line[:1] == " "]


def test_the_saved_pipeline_has_the_logged_score(task, data, tmp_path, capsys):
    averaging = {"training.optimizer.use_averages": True}
    nlp = train(task, data, tmp_path / "out", dev=data[task], overrides=averaging)
    headings, row = logged_rows(capsys)
    docs = read_docs(task, data[task], nlp, ReadOptions())
    write_docs(docs, tmp_path / "dev.spacy")
    score = spacy_evaluate(tmp_path / "out", tmp_path / "dev.spacy")[SCORES[task]]
    in_own_unit = score if task == "lm" else 100 * score
    assert float(row[headings.index(SCORES[task])]) == pytest.approx(in_own_unit, abs=0.01)


def test_the_last_step_is_evaluated_and_the_best_is_kept(data, tmp_path, capsys, monkeypatch):
    scores, weights = iter([0.1, 0.9, 0.5]), []

    def scripted(nlp, *_):
        weights.append(toy.weights_of(nlp))
        score = next(scores)
        return lambda: (score, {"lm_score": score})

    monkeypatch.setattr(run, "create_evaluation_callback", scripted)
    nlp = train("lm", data, tmp_path / "out", 25, {"training.eval_frequency": 10})
    assert [row[1] for row in logged_rows(capsys)] == ["step", "10", "20", "25"]
    assert np.array_equal(toy.weights_of(nlp), weights[1])


def test_a_time_limit_still_brings_the_rate_down(data, tmp_path, monkeypatch):
    clock, rates = itertools.count(), []
    monkeypatch.setattr(budget, "time", SimpleNamespace(monotonic=lambda: next(clock) / 2))
    monkeypatch.setattr(
        "spacy_nnlect.bridge.shim.TorchShim.finish_update",
        lambda _, optimizer: rates.append(optimizer.learn_rate),
    )
    train("lm", data, tmp_path / "out", 5000, minutes=1)
    assert 20 < len(rates) < 120
    assert rates[-1] < max(rates) / 10


def test_one_seed_gives_the_same_pipeline(data, tmp_path):
    runs = [
        train("ner", data, tmp_path / str(n), 10, seed=seed) for n, seed in enumerate([1, 1, 2])
    ]
    first, second, other = map(toy.weights_of, runs)
    assert np.array_equal(first, second)
    assert not np.array_equal(first, other)


def test_spacy_train_then_sourcing_and_freezing(task, data, tmp_path):
    name, recipe = f"nnlect_{task}", toy.ROOT / "configs" / f"{task}.cfg"
    paths = {"paths.train": str(data[task]), "paths.dev": str(data[task])}
    plan = {"training.max_steps": 0, "training.eval_frequency": 0, "training.max_epochs": 1}
    short = {"initialize.after_init.evaluations": 1}
    spacy_train(
        recipe, tmp_path / "first", overrides=paths | toy.small_overrides(task) | plan | short
    )
    first = spacy.load(tmp_path / "first" / "model-best")
    assert first.config["training"]["max_steps"] > 1

    config = load_config(recipe)
    config["components"][name] = {"source": str(tmp_path / "first" / "model-best")}
    config.to_disk(tmp_path / "sourced.cfg", interpolate=False)
    for frozen in ([name], []):
        steps = {"training.max_steps": 2, "training.frozen_components": frozen}
        spacy_train(tmp_path / "sourced.cfg", tmp_path / "second", overrides=paths | steps | short)
        change = toy.weights_of(spacy.load(tmp_path / "second" / "model-last")) - toy.weights_of(
            first
        )
        assert change.any() != bool(frozen)
        assert np.abs(change).mean() < 0.02


def test_a_trained_pipeline_goes_on_learning_in_python(data, tmp_path):
    nlp = train("lm", data, tmp_path / "out", 5)
    examples = toy.examples(nlp, "lm")
    losses = [nlp.update(examples)["nnlect_lm"] for _ in range(20)]
    assert losses[-1] < losses[0]
    assert nlp.create_optimizer().learn_rate >= 0.001


@pytest.mark.parametrize("stop", ["SIGINT", "SIGKILL"])
def test_an_interrupted_run_leaves_a_pipeline(data, tmp_path, stop):
    settings = toy.small_overrides("lm", 10**6) | {"training.eval_frequency": 1}
    options = [f"--{name}={value}" for name, value in settings.items()]
    command = ["-m", "spacy_nnlect", "train", "lm", data["lm"], "--output", tmp_path / "out"]
    with subprocess.Popen(
        [sys.executable, "-u", *command, *options], stdout=subprocess.PIPE
    ) as process:
        for _ in range(9):
            assert process.stdout.readline()
        time.sleep(0.02)
        process.send_signal(getattr(signal, stop))
        try:
            process.communicate(timeout=60)
        finally:
            process.kill()
    assert spacy.load(tmp_path / "out")("Ann loves Rome.")._.log_prob < 0


def test_nothing_is_overwritten_unasked(data, tmp_path):
    first = train("lm", data, tmp_path / "out", 2)
    with pytest.raises(FileExistsError, match="--overwrite"):
        train("ner", data, tmp_path / "out", 2)
    assert spacy.load(tmp_path / "out").pipe_names == first.pipe_names
    assert train("ner", data, tmp_path / "out", 2, overwrite=True).pipe_names == ["nnlect_ner"]
    with pytest.raises(FileExistsError, match="not a pipeline"):
        train("ner", data, data["ner"].parent, 2, overwrite=True)


def test_vectors_are_copied_and_not_saved_whole(data, tmp_path):
    source = spacy.blank("en")
    source.vocab.set_vector("Rome", np.arange(6, dtype="float32"))
    source.to_disk(tmp_path / "vectors")
    nlp = train("textcat", data, tmp_path / "out", 2, vectors=tmp_path / "vectors")
    assert nlp.vocab.vectors.size == 0
    assert toy.module_of(nlp).words.static(["Rome"]).any()


def test_prefix_and_pretokenized(data, tmp_path, capsys):
    nlp = train("lm", data, tmp_path / "out", 2, prefix="news", pretokenized=True, units="word")
    doc = nlp("<unk> don't go.")
    assert [token.text for token in doc] == ["<unk>", "don't", "go."]
    assert doc._.news_perplexity > 1
    assert "news_perplexity" in logged_rows(capsys)[0]


def test_five_lines_of_text_train(tmp_path):
    (tmp_path / "poem.txt").write_text("\n".join(map(toy.sentence, toy.ROWS[:5])))
    nlp = spacy_nnlect.train("lm", tmp_path / "poem.txt", tmp_path / "out")
    assert nlp("Ann visits Rome.")._.log_prob > nlp("Rome Ann. visits")._.log_prob


def test_the_recipes_agree_with_the_factories(task):
    nlp = spacy.blank("en")
    nlp.add_pipe(f"nnlect_{task}")
    assert build_config(task)["components"] == nlp.config["components"]


@pytest.mark.parametrize(
    "name",
    [
        "training.wrong",
        "wrong.dropout",
        "paths.wrong",
        "corpora.wrong",
        "training.optimizer.wrong",
        "components.nnlect_lm.wrong",
        "components.nnlect_lm.model.wrong",
    ],
)
def test_a_misspelt_setting_is_named(data, tmp_path, name):
    with pytest.raises(ValueError, match="wrong"):
        train("lm", data, tmp_path / "out", 2, {name: 1})


def test_the_batcher_keeps_every_example_and_shuffles():
    nlp = spacy.blank("en")
    examples = [spacy_nnlect.translation_example(nlp, "a " * n, "b") for n in range(1, 200)]
    batches = list(make_batcher(size=1000)(examples))
    assert sorted(len(example) for batch in batches for example in batch) == list(range(1, 200))
    longest = [max(map(len, batch)) for batch in batches]
    assert sorted(longest) != longest != sorted(longest, reverse=True)
    assert all(2 * size * len(batch) <= 1000 for size, batch in zip(longest, batches, strict=True))


def test_a_target_precision_saves_a_threshold_that_loading_can_override(data, tmp_path):
    dev = tmp_path / "dev.jsonl"
    dev.write_text(
        data["textcat"].read_text()
        + '{"text": "xyz", "label": "loves"}\n'
        + '{"text": "xyz", "label": "visits"}\n'
    )
    nlp = train("textcat", data, tmp_path / "out", 100, dev=dev, target_precision=1.0)
    assert [doc._.category for doc in nlp.pipe(["xyz", "Ann loves Rome."])] == [None, "loves"]
    relaxed = spacy.load(tmp_path / "out", config={"components.nnlect_textcat.threshold": None})
    assert relaxed("xyz")._.category is not None


def test_a_tagger_trained_on_given_tokens_also_reads_raw_text(tmp_path):
    rows = [f"a O\n{name}-based B-MISC\nfirm O\n" for name in ("Oslo", "Rome", "Lima")]
    data = {"ner": tmp_path / "firms.conll"}
    data["ner"].write_text("\n".join(rows))
    nlp = train("ner", data, tmp_path / "out", 150, dev=data["ner"])
    assert [(ent.text, len(ent)) for ent in nlp("a Rome-based firm").ents] == [("Rome-based", 3)]


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("training.batcher.size", 0, "makes no batches"),
        ("training.dropout", 30, "below 1, not 30"),
        ("components.nnlect_textcat.threshold", 95, "from 0 to 1, not 95"),
        ("components.nnlect_textcat.prefix", "my-x", "not 'my-x'"),
        ("nlp.pipeline", ["nnlect_ner"], "The task is nnlect_textcat"),
    ],
)
def test_an_impossible_value_is_refused(data, tmp_path, name, value, message):
    with pytest.raises(ValueError, match=message):
        train("textcat", data, tmp_path / "out", 2, {name: value})


def test_a_generous_time_limit_changes_nothing(data, tmp_path):
    free, limited = (train("ner", data, tmp_path / str(m), 40, minutes=m) for m in (None, 30))
    assert np.array_equal(toy.weights_of(free), toy.weights_of(limited))


def stop_at(monkeypatch, update):
    count, finish = itertools.count(), TorchShim.finish_update

    def interrupt_or_finish(shim, optimizer):
        if next(count) == update:
            raise KeyboardInterrupt
        finish(shim, optimizer)

    monkeypatch.setattr(TorchShim, "finish_update", interrupt_or_finish)


@pytest.mark.parametrize("task", ["textcat", "ner", "translator"])
def test_a_resumed_run_ends_as_one_that_was_never_stopped(task, data, tmp_path, monkeypatch):
    settings = {"training.eval_frequency": 8, "training.optimizer.use_averages": task == "ner"}
    whole = train(task, data, tmp_path / "whole", 20, settings)
    with monkeypatch.context() as patch:
        # As after a kill, all that is left is what the last checkpoint saved.
        patch.setattr(run.Run, "_save_progress", only_once(run.Run._save_progress))
        stop_at(patch, 13)
        with pytest.raises(KeyboardInterrupt):
            train(task, data, tmp_path / "out", 20, settings)
    with pytest.raises(FileExistsError, match="--resume"):
        train(task, data, tmp_path / "out", 20, settings)
    with pytest.raises(ValueError, match="other data or settings"):
        train(task, data, tmp_path / "out", 21, settings, resume=True)
    resumed = train(task, data, tmp_path / "out", 20, settings, resume=True)
    assert np.array_equal(toy.weights_of(resumed), toy.weights_of(whole))
    with pytest.raises(FileExistsError, match="has finished"):
        train(task, data, tmp_path / "out", 20, settings, resume=True)


def only_once(function):
    calls = itertools.count()
    return lambda self: time.monotonic() if next(calls) else function(self)


def test_ctrl_c_keeps_the_steps_since_the_last_checkpoint(data, tmp_path, monkeypatch, capsys):
    with monkeypatch.context() as patch:
        stop_at(patch, 7)
        with pytest.raises(KeyboardInterrupt):
            train("lm", data, tmp_path / "out", 20)
    train("lm", data, tmp_path / "out", 20, resume=True)
    assert "Going on from step 7." in capsys.readouterr().out


def test_a_trained_pipeline_goes_on_with_new_labels_and_keeps_its_other_parts(data, tmp_path):
    toy.combined().to_disk(tmp_path / "all")
    with data["textcat"].open("a") as file:
        file.writelines(
            f'{{"text": "{name} hates it.", "label": "hates"}}\n' for name in toy.PEOPLE * 3
        )
    nlp = spacy_nnlect.train(
        "textcat", data["textcat"], tmp_path / "out", start_from=tmp_path / "all"
    )
    assert [doc._.category for doc in nlp.pipe(["Bob hates it.", "Bob loves Oslo."])] == [
        "hates",
        "loves",
    ]
    for before, after in zip(toy.outputs(toy.combined()), toy.outputs(nlp), strict=True):
        for name in ("ents", "log_prob", "translation"):
            toy.assert_same(after[name], before[name])


def test_going_on_starts_from_the_trained_weights(task, data, tmp_path):
    first = toy.trained(task)
    first.to_disk(tmp_path / "first")
    options = {"start_from": tmp_path / "first", "overrides": {"training.max_steps": 2}}
    second = spacy_nnlect.train(task, data[task], tmp_path / "second", **options)
    assert 0 < np.abs(toy.weights_of(second) - toy.weights_of(first)).mean() < 0.01
    with pytest.raises(ValueError, match="the pipeline settles --lang"):
        spacy_nnlect.train(task, data[task], tmp_path / "third", lang="de", **options)


def test_a_trained_pipelines_config_is_planned_anew(data, tmp_path):
    train("textcat", data, tmp_path / "first", 3, dev=data["textcat"])
    config = build_config("textcat", config=tmp_path / "first" / "config.cfg")
    assert (config["training"]["max_steps"], config["paths"]["dev"]) == (0, None)
    assert config["components"]["nnlect_textcat"]["model"]["word_width"] == 32


def test_the_summary_of_the_data(tmp_path, capsys):
    rows = {"train": "a b,x\nA  b,y\nc,x\n" + "d,x\n" * 9, "dev": "c,x\ne,z\n"}
    for name, content in rows.items():
        (tmp_path / f"{name}.csv").write_text("text,label\n" + content)
    source = spacy.blank("en")
    source.vocab.set_vector("d", np.arange(6, dtype="float32"))
    source.to_disk(tmp_path / "vectors")
    options = {"dev": tmp_path / "dev.csv", "vectors": tmp_path / "vectors"}
    train("textcat", {"textcat": tmp_path / "train.csv"}, tmp_path / "out", 1, **options)
    assert capsys.readouterr().out.splitlines()[:7] == [
        "Training on 12 examples, choosing the best step on 2.",
        "Labels: x (11), y (1).",
        "Rare labels, with under 10 examples: y (1).",
        "Labels that only the development data has: z (1).",
        "Duplicates: 9. Texts annotated in conflicting ways: 1, such as 'a b'.",
        "Development texts that are also in the training data: 1 of 2.",
        "Vectors cover 64.3% of the training tokens and 20.0% of the distinct words.",
    ]


def test_a_large_corpus_streams_and_leaves_the_vocab_alone(tmp_path, monkeypatch):
    monkeypatch.setattr("spacy_nnlect.corpus.passage_store._LARGE_BYTES", 5000)
    monkeypatch.setattr("spacy_nnlect.components.lm._SAMPLE_CHARS", 5000)
    lines = (f"{toy.sentence(row)} tag{n}" for n, row in enumerate(toy.ROWS * 20))
    (tmp_path / "big.txt").write_text("\n".join(lines))
    nlp = train("lm", {"lm": tmp_path / "big.txt"}, tmp_path / "out", 150)
    assert nlp.config["training"]["max_epochs"] == -1
    assert sum(string.startswith("tag") for string in nlp.vocab.strings) < 0.4 * 20 * len(toy.ROWS)
    assert nlp("Ann loves Rome.")._.log_prob > nlp("loves Ann Rome.")._.log_prob
