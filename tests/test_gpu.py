"""Training and every method on a GPU, where there is one, and always on a stand-in for one."""

import contextlib

import numpy as np
import pytest
import spacy
import torch
from thinc.compat import has_cupy_gpu

import spacy_nnlect

from . import pretend_gpu, toy

MODULES_THAT_ASK = ("bridge.shim", "bridge.fast_path")


@pytest.fixture(params=["stand-in", "real"])
def gpu(request, monkeypatch):
    @contextlib.contextmanager
    def stand_in():
        with monkeypatch.context() as patch, pretend_gpu.PretendGpu():
            for module in MODULES_THAT_ASK:
                patch.setattr(f"spacy_nnlect.{module}.current_device", lambda: pretend_gpu.DEVICE)
            yield pretend_gpu.is_there

    @contextlib.contextmanager
    def real():
        spacy.require_gpu()
        try:
            yield lambda tensor: tensor.is_cuda
        finally:
            spacy.require_cpu()

    if request.param == "real" and not (has_cupy_gpu and torch.cuda.is_available()):
        pytest.skip("needs a GPU, CuPy and a CUDA build of torch")
    return real if request.param == "real" else stand_in


def everything(nlp, task):
    pipe = toy.pipe_of(nlp)
    methods = {
        "textcat": lambda: [share for _, share in pipe.explain(nlp(toy.TEXTS[0]))],
        "ner": list,
        "lm": lambda: [pipe.rank(toy.TEXTS, "Ann"), pipe.next_tokens("Ann"), pipe.sample(seed=0)],
        "translator": lambda: pipe.score_pairs(toy.TEXTS, toy.TEXTS),
    }
    many = " ".join(f"word{number}" for number in range(300 if task == "lm" else 40))
    return [toy.outputs(nlp, [*toy.TEXTS, many]), methods[task]()]


def test_a_model_from_the_cpu_gives_the_same_there(gpu, nlp, task, tmp_path):
    nlp.to_disk(tmp_path)
    with gpu() as is_there:
        moved = spacy.load(tmp_path)
        assert all(map(is_there, toy.module_of(moved).state_dict().values()))
        found = everything(moved, task)
    toy.assert_same(found, everything(nlp, task))


def test_a_model_trained_there_gives_the_same_on_the_cpu(gpu, task, data, tmp_path):
    with gpu():
        overrides = toy.small_overrides(task, steps=6) | {"training.eval_frequency": 3}
        nlp = spacy_nnlect.train(task, data[task], tmp_path / "model", overrides=overrides)
        found = toy.outputs(nlp)
    toy.assert_same(found, toy.outputs(spacy.load(tmp_path / "model")))


def test_the_stand_in_refuses_what_a_gpu_would():
    with pretend_gpu.PretendGpu(), pretend_gpu.DEVICE:
        with pytest.raises(RuntimeError, match="two devices"):
            torch.ones(2) + torch.from_numpy(np.ones(2))
        with pytest.raises(TypeError, match="array"):
            torch.ones(2)[:1].numpy()


@pytest.mark.skipif(has_cupy_gpu, reason="needs a machine with no GPU")
def test_a_missing_gpu_is_one_line(data, tmp_path):
    with pytest.raises(ValueError, match="GPU"):
        toy.run("train", "ner", data["ner"], "--output", tmp_path / "model", "--gpu-id", 0)
