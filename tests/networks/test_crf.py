"""The CRF and Viterbi against a sum over every path."""

import itertools

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from spacy_nnlect.decoding.viterbi import viterbi
from spacy_nnlect.networks.crf import CRF, Lattice
from spacy_nnlect.text.tags import biluo_tags, legal_transitions

LEGAL = legal_transitions(biluo_tags(["X"]))
TAGS, TIME = len(LEGAL), 5
PATHS = torch.tensor([(*path, 0) for path in itertools.product(range(TAGS), repeat=TIME - 1)])
# The paths' last place is the return to tag 0, which has no token.
EDGES = np.array([0, TIME - 1])


def draw(seed, scale=2.0, learned=True):
    torch.manual_seed(seed)
    crf = CRF(LEGAL, learned=learned)
    crf.transitions.data.normal_()
    return crf, (scale * torch.randn(TIME - 1, TAGS)).requires_grad_()


def path_scores(crf, emissions):
    before = torch.cat([torch.zeros_like(PATHS[:, :1]), PATHS[:, :-1]], dim=1)
    moves = crf.transitions.masked_fill(~torch.tensor(LEGAL), -torch.inf)[before, PATHS]
    return emissions[torch.arange(TIME - 1), PATHS[:, :-1]].sum(dim=1) + moves.sum(dim=1)


@settings(max_examples=20)
@given(seed=st.integers(0, 999), scale=st.sampled_from([1.0, 20.0]))
def test_best_path_and_span_probability(seed, scale):
    crf, emissions = draw(seed, scale)
    probabilities = path_scores(crf, emissions).detach().softmax(dim=0)
    best = PATHS[probabilities.argmax()]
    scores = emissions.detach().double().numpy()
    path = viterbi(scores, EDGES, crf.transition_scores())
    assert path.tolist() == best[:-1].tolist()
    lattice = Lattice(scores, EDGES, crf.transition_scores())
    for start, end in itertools.combinations(range(TIME), 2):
        expected = probabilities[(PATHS[:, start:end] == best[start:end]).all(dim=1)].sum().item()
        (found,) = lattice.probabilities(path, np.array([start]), np.array([end - 1]))
        assert found == pytest.approx(expected, abs=1e-4)


@settings(max_examples=20)
@given(seed=st.integers(0, 999), unknown=st.sets(st.integers(0, TIME - 2)))
def test_loss_and_gradient_marginalise_unknown_tokens(seed, unknown):
    crf, emissions = draw(seed)
    gold = np.eye(TAGS, dtype=bool)[[1, 2, 3, 4]]
    gold[list(unknown)] = True
    scores = path_scores(crf, emissions)
    allowed = torch.tensor(gold)[torch.arange(TIME - 1), PATHS[:, :-1]].all(dim=1)
    expected = scores.logsumexp(0) - scores[allowed].logsumexp(0)
    loss = crf.loss(emissions, EDGES, gold)
    assert loss.item() == pytest.approx(expected.item(), abs=1e-4)
    inputs = [emissions, crf.transitions]
    torch.testing.assert_close(
        torch.autograd.grad(loss, inputs), torch.autograd.grad(expected, inputs), atol=1e-4, rtol=0
    )


def test_without_learned_transitions_the_loss_is_a_softmax_for_each_token():
    crf, emissions = draw(0, learned=False)
    tags = torch.tensor([1, 2, 3, 4])
    expected = torch.nn.functional.cross_entropy(emissions, tags, reduction="sum")
    loss = crf.loss(emissions, EDGES, np.eye(TAGS, dtype=bool)[tags.numpy()])
    assert loss.item() == pytest.approx(expected.item(), abs=1e-4)


@settings(max_examples=20)
@given(seed=st.integers(0, 999), lengths=st.lists(st.integers(0, 4), min_size=1).filter(any))
def test_texts_end_to_end_equal_texts_apart(seed, lengths):
    transitions, edges = draw(seed)[0].transition_scores(), np.cumsum([0, *lengths])
    scores = np.random.default_rng(seed).normal(size=(edges[-1], TAGS))
    parts = [(own, np.array([0, len(own)]), transitions) for own in np.split(scores, edges[1:-1])]
    whole, apart = Lattice(scores, edges, transitions), [Lattice(*part) for part in parts]
    assert whole.log_partition == pytest.approx(sum(own.log_partition for own in apart))
    assert whole.expected_transitions() == pytest.approx(
        sum(own.expected_transitions() for own in apart)
    )
    paths = np.concatenate([viterbi(*part) for part in parts])
    assert viterbi(scores, edges, transitions).tolist() == paths.tolist()
