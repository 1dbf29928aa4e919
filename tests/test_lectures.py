"""The lectures' models run, and their worked examples come out of this package's layers."""

import math

import numpy as np
import pytest
import torch

import spacy_nnlect
from spacy_nnlect.decoding.beam import beam_search
from spacy_nnlect.networks.attention import Attention, Memory
from spacy_nnlect.networks.categorizer import FeedForward
from spacy_nnlect.networks.language_model import ClassSoftmax
from spacy_nnlect.networks.recurrent import Recurrence

from . import toy

CONFIGS = sorted((toy.ROOT / "configs" / "lectures").glob("*.cfg"))
ON_TEXT = [path for path in CONFIGS if path.stem != "translator_captioning"]


@pytest.mark.parametrize("config", ON_TEXT, ids=lambda path: path.stem)
def test_a_config_trains_a_model_that_answers_alike_in_a_batch(config, data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "positive.txt").write_text("loves\n")
    (tmp_path / "negative.txt").write_text("leaves\n")
    task, steps = (
        config.stem.partition("_")[0],
        {"training.max_steps": 2, "training.eval_frequency": 2},
    )
    nlp = spacy_nnlect.train(task, data[task], "model", config=config, overrides=steps)
    toy.assert_same(list(map(spacy_nnlect.to_json, nlp.pipe(toy.TEXTS))), toy.outputs(nlp))


def test_the_manual_names_every_config():
    page = (toy.ROOT / "docs" / "lectures.md").read_text("utf-8")
    assert [path.stem for path in CONFIGS if f"`{path.stem}`" not in page] == []


@torch.no_grad()
def test_two_relu_units_separate_the_four_points():
    network = FeedForward([2, 2], "relu", prior=torch.zeros(1)).eval()
    network.hidden[0].weight.fill_(1)
    network.hidden[0].bias.copy_(torch.tensor([0, -1]))
    network.output.weight.copy_(torch.tensor([[1, -2]]))
    points = torch.tensor([[0.0, 0], [0, 1], [1, 0], [1, 1]])
    assert network(points)[:, 0].tolist() == [0, 1, 1, 0]


@torch.no_grad()
def test_the_softmax_of_six_scores():
    softmax = ClassSoftmax(counts=torch.ones(6), width=1)
    softmax.bias.zero_()
    scores = torch.tensor([0.6, 1.1, -1.5, 1.2, 3.2, -1.1])
    found = softmax.distribution(torch.ones(1), scores[:, None]).exp().tolist()
    assert [float(f"{own:.2g}") for own in found] == [0.055, 0.090, 0.0067, 0.10, 0.74, 0.010]


@pytest.mark.parametrize("cell", ["rnn", "gru", "lstm"])
@torch.no_grad()
def test_one_step_of_a_cell_follows_its_equations(cell):
    layer = Recurrence(cell=cell, input_width=3, width=2).eval()
    x, h, c = torch.randn(3), torch.randn(2), torch.randn(2)
    w, u, w_bias, u_bias = layer.rnn.all_weights[0]
    from_input, from_state = (w @ x + w_bias).view(-1, 2), (u @ h + u_bias).view(-1, 2)
    sums = from_input + from_state
    if cell == "rnn":
        expected = [sums[0].tanh()]
    elif cell == "gru":
        reset, kept = sums[:2].sigmoid()
        expected = [kept * h + (1 - kept) * (from_input[2] + reset * from_state[2]).tanh()]
    else:
        update, forget, _, output = sums.sigmoid()
        memory = update * sums[2].tanh() + forget * c
        expected = [output * memory.tanh(), memory]
    _, state = layer(x[None, None], (h[None], c[None])[: len(expected)])
    torch.testing.assert_close([part[0] for part in state], expected)


@pytest.mark.parametrize("additive", [False, True])
def test_attention_weights_sum_to_one_over_the_real_positions(additive):
    padding = torch.tensor([[0, 0, -math.inf]])[:, :, None]
    memory = Memory(torch.randn(1, 2, 3, 4), torch.randn(1, 2, 3, 4), padding)
    _, weights = Attention(width=8, heads=2, additive=additive)(torch.randn(1, 5, 8), memory)
    torch.testing.assert_close(weights[..., :2].sum(dim=3), torch.ones(1, 2, 5))


def test_beam_search_beats_greedy():
    """The likelier first word has no likely word after it."""
    following = np.log(
        np.array([[0, 0.6, 0.4, 0], [0.3, 0.3, 0, 0.4], [0, 0, 0, 1], [1, 0, 0, 0]]) + 1e-9
    )

    class Bigrams:
        def step(self, parents, units, sentences):
            return following[units]

    (greedy,), (beam,) = (
        beam_search(Bigrams(), max_lengths=[2], beam_size=size, n_best=1, end=0, margins=[9])[0]
        for size in (1, 2)
    )
    assert (greedy.units, beam.units) == ([1, 3], [2, 3])
    assert [math.exp(3 * own.score) for own in (greedy, beam)] == pytest.approx([0.24, 0.4])
