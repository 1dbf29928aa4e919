import numpy as np
import pytest
import spacy
import torch
from hypothesis import given
from hypothesis import strategies as st

from spacy_nnlect.bridge.weights import pack, round_table, unpack

from . import toy


@given(st.integers(0, 1000), st.sampled_from([1e-30, 1e-3, 1.0, 1e6]), st.booleans())
def test_saving_loses_nothing_and_a_rounded_table_is_small(seed, scale, rounds):
    table = scale * torch.randn(4096, 16, generator=torch.Generator().manual_seed(seed))
    table[::3] = 0
    before = table.clone()
    if rounds:
        round_table(table)
    data = pack({"table": table})
    assert unpack(data)["table"].equal(table)
    assert (len(data) < table.nbytes / 3) == rounds
    assert ((table - before).abs() <= before.abs().amax(1, keepdim=True) / 127 + 1e-20).all()


@pytest.mark.parametrize("task", ["textcat", "ner"])
def test_a_rounded_model_is_smaller_and_loads_as_it_was(nlp, task, tmp_path):
    size, pipe = len(toy.pipe_of(nlp).to_bytes()), toy.pipe_of(nlp)
    pipe.round_tables()
    assert len(pipe.to_bytes()) < 0.85 * size
    nlp.to_disk(tmp_path)
    assert np.array_equal(toy.weights_of(spacy.load(tmp_path)), toy.weights_of(nlp))
