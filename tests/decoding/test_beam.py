"""Beam search over a toy model whose next unit depends on the sentence and the whole prefix."""

import itertools
import math
from dataclasses import dataclass

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from spacy_nnlect.decoding.beam import beam_search

UNITS, END, LIMIT = 3, 0, 4


def next_log_probs(prefix):
    generator = torch.Generator().manual_seed(hash(prefix) % 2**32)
    return (1.5 * torch.randn(UNITS, generator=generator)).log_softmax(0)


@dataclass
class Prefixes:
    rows: list

    def step(self, parents, units, sentences):
        self.rows = [
            (*self.rows[at], unit) for at, unit in zip(parents, units.tolist(), strict=True)
        ]
        return torch.stack(list(map(next_log_probs, self.rows))).numpy()


def search(seeds, beam_size, margin=math.inf):
    decoder, limits = Prefixes([(seed,) for seed in seeds]), [LIMIT] * len(seeds)
    beams = beam_search(
        decoder,
        max_lengths=limits,
        beam_size=beam_size,
        n_best=beam_size,
        end=END,
        margins=[margin] * len(seeds),
    )
    return [[own._replace(rows=None) for own in beam] for beam in beams]


def score(seed, units):
    path = (*units, END)
    total = sum(next_log_probs((seed, END, *path[:at]))[unit] for at, unit in enumerate(path))
    return total.item() / len(path)


@settings(max_examples=15)
@given(seed=st.integers(0, 10**6))
def test_a_wide_beam_equals_exhaustive_search(seed):
    every = [u for n in range(1, LIMIT + 1) for u in itertools.product(range(1, UNITS), repeat=n)]
    expected = sorted(((score(seed, units), list(units)) for units in every), reverse=True)
    (found,) = search([seed], beam_size=100)
    assert [hypothesis.units for hypothesis in found] == [units for _, units in expected]
    assert [hypothesis.score for hypothesis in found] == pytest.approx([s for s, _ in expected])


@given(seed=st.integers(0, 10**6))
def test_a_beam_of_one_is_greedy(seed):
    units = [1 + next_log_probs((seed, END))[1:].argmax().item()]
    while len(units) < LIMIT and (best := next_log_probs((seed, END, *units)).argmax().item()):
        units.append(best)
    ((found,),) = search([seed], beam_size=1)
    assert (found.units, found.truncated) == (units, len(units) == LIMIT)


@settings(max_examples=20)
@given(seeds=st.lists(st.integers(0, 10**6), min_size=2, max_size=6), size=st.integers(1, 4))
def test_a_batch_equals_single_searches(seeds, size):
    for margin in (1.0, math.inf):
        assert search(seeds, size, margin) == [search([seed], size, margin)[0] for seed in seeds]


@given(seed=st.integers(0, 10**6))
def test_with_no_margin_any_beam_is_greedy(seed):
    assert search([seed], 4, margin=0.0) == search([seed], 1)
