import pytest
import torch
from thinc.api import Adam
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence
from torch.testing import assert_close

from spacy_nnlect.bridge.optimizer import FusedAdam
from spacy_nnlect.networks.attention import Attention, Memory
from spacy_nnlect.networks.dropout import Dropout
from spacy_nnlect.networks.language_model import ClassSoftmax
from spacy_nnlect.networks.recurrent import RecurrentEncoder
from spacy_nnlect.networks.translator import TranslatorNetwork

CELLS = {"rnn": torch.nn.RNN, "gru": torch.nn.GRU, "lstm": torch.nn.LSTM}


@pytest.mark.parametrize("cell", CELLS)
def test_padded_bidirectional_stack_equals_torchs_packed_one(cell):
    ours = RecurrentEncoder(cell=cell, input_width=3, width=4, depth=2, bidirectional=True).eval()
    oracle = CELLS[cell](3, 4, num_layers=2, bidirectional=True, batch_first=True)
    oracle.load_state_dict(
        {
            name.replace("l0", f"l{level}") + suffix: weights
            for suffix, layers in (("", ours.forwards), ("_reverse", ours.backwards))
            for level, layer in enumerate(layers)
            for name, weights in layer.rnn.state_dict().items()
        }
    )
    inputs, lengths = torch.randn(3, 6, 3), torch.tensor([6, 3, 1])
    packed, _ = oracle(pack_padded_sequence(inputs, lengths, batch_first=True))
    real = torch.arange(6) < lengths[:, None]
    assert_close(ours(inputs, lengths)[real], pad_packed_sequence(packed, True)[0][real])


@pytest.mark.parametrize(
    ("cell", "attention"), list(zip(CELLS, ["dot", "additive", "none"], strict=True))
)
def test_decoding_step_by_step_equals_teacher_forcing(cell, attention):
    sizes = {"width": 8, "encoder_depth": 1, "decoder_depth": 2, "heads": 2}
    network = TranslatorNetwork(
        units=9, outputs=[0, 4, 7], cell=cell, attention=attention, **sizes
    ).eval()
    memory = network.encode(torch.tensor([[1, 2, 3], [4, 5, -1]]))
    previous = torch.randint(9, (2, 4))
    state, steps = network.start_state(2), []
    for column in previous.T:
        log_probs, weights, *state = network.step(column, torch.arange(2), *memory, *state)
        steps.append(log_probs)
        assert_close(weights[1, :2].sum(), torch.tensor(1.0))
    assert_close(torch.stack(steps, dim=1).flatten(0, 1), network(memory, previous).log_softmax(-1))


def test_additive_attention_is_bahdanaus():
    attention = Attention(width=4, heads=1, additive=True)
    state, keys = torch.randn(4), torch.randn(3, 4)
    _, weights = attention(
        state[None, None], Memory(keys[None, None], keys[None, None], torch.zeros(1, 3, 1))
    )
    scores = [attention.energy.weight[0] @ (attention.query(state) + key).tanh() for key in keys]
    assert_close(weights.flatten(), torch.stack(scores).softmax(0))


@pytest.mark.parametrize("units", [3, 500, 501, 3000])
def test_the_class_softmax_is_normalised(units):
    softmax = ClassSoftmax(counts=torch.arange(units, 0, -1.0), width=5)
    hidden = torch.randn(5).expand(units, 5)
    ranks, embeddings = torch.randperm(units), torch.randn(units, 5)
    log_probs = softmax(hidden, ranks, embeddings)
    assert_close(softmax.distribution(hidden[0], embeddings)[ranks], log_probs)
    assert log_probs.exp().sum().item() == pytest.approx(1, abs=1e-5)


def test_dropout_keeps_the_mean_and_shares_its_mask():
    dropout = Dropout(0.5, shared_dim=1)
    dropout.p = 0.5
    dropped = dropout(torch.ones(300, 2, 300))
    assert (dropped == 0).float().mean().item() == pytest.approx(0.25, abs=0.01)
    assert dropped.mean().item() == pytest.approx(1, abs=0.01)
    assert torch.equal(dropped[:, 0], dropped[:, 1])


@pytest.mark.parametrize("sparse", [False, True])
def test_the_optimizer_equals_torchs_adamw_with_global_clipping(sparse):
    def build(sparse):
        torch.manual_seed(0)
        return torch.nn.Sequential(torch.nn.Embedding(3, 4, sparse=sparse), torch.nn.Linear(4, 2))

    ours, oracle = build(sparse), build(False)
    fused = FusedAdam(ours, Adam(0.1, L2=0.2, grad_clip=0.5, eps=1e-2))
    groups = [
        {"params": [oracle[0].weight, oracle[1].weight], "weight_decay": 0.2},
        {"params": [oracle[1].bias], "weight_decay": 0.0},
    ]
    adamw = torch.optim.AdamW(groups, lr=0.1, eps=1e-2)
    for _ in range(4):
        for module in (ours, oracle):
            module(torch.tensor([0, 1, 2, 2])).square().sum().backward()
        fused.step()
        torch.nn.utils.clip_grad_norm_(oracle.parameters(), 0.5)
        adamw.step()
        adamw.zero_grad()
    assert_close(ours.state_dict(), oracle.state_dict())
