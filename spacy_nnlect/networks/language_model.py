"""A recurrent language model with tied embeddings and a softmax factorised by frequency."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from .dropout import Dropout
from .recurrent import Cell, Recurrence, State

_HEAD_UNITS = 500
_CLASS_GROWTH = 1.7


class ClassSoftmax(nn.Module):
    """P(unit) = P(class) P(unit | class), over ranks: units numbered by falling frequency.

    The most frequent units are classes of their own (Grave et al. 2017), so scoring a unit
    touches those and at most one class. The result is exactly normalised.
    """

    def __init__(self, *, counts: Tensor, width: int) -> None:
        super().__init__()
        edges = [0, min(_HEAD_UNITS, len(counts))]
        while edges[-1] < len(counts):
            edges.append(min(round(edges[-1] * _CLASS_GROWTH), len(counts)))
        self._sizes = [end - start for start, end in pairwise(edges)]
        self._starts = torch.tensor(edges[:-1])
        self.classes = nn.Parameter(0.05 * torch.randn(len(self._sizes) - 1, width))
        # Starting from the unigram model spares the first steps from learning frequencies.
        shares = (counts + 0.1) / (counts + 0.1).sum()
        self.bias = nn.Parameter(shares.log())
        self.class_bias = nn.Parameter(
            torch.tensor([part.sum() for part in shares.split(self._sizes)[1:]]).log()
        )

    def forward(self, hidden: Tensor, ranks: Tensor, embeddings: Tensor) -> Tensor:
        """hidden: (n, width); ranks: (n,); embeddings: (units, width) -> (n,) log-probabilities."""
        weights, biases = embeddings.split(self._sizes), self.bias.split(self._sizes)
        groups = torch.bucketize(ranks, self._starts, right=True) - 1
        head = functional.linear(
            hidden, torch.cat([weights[0], self.classes]), torch.cat([biases[0], self.class_bias])
        )
        head_targets = torch.where(groups == 0, ranks, self._sizes[0] + groups - 1)
        losses = functional.cross_entropy(head, head_targets, reduction="none")
        order = groups.argsort(stable=True)
        counts = groups.bincount(minlength=len(self._sizes)).tolist()
        members = order.split(counts)
        for group, inputs in enumerate(hidden.index_select(0, order).split(counts)):
            if group and len(inputs):
                logits = functional.linear(inputs, weights[group], biases[group])
                targets = ranks[members[group]] - self._starts[group]
                within = functional.cross_entropy(logits, targets, reduction="none")
                losses = losses.index_add(0, members[group], within)
        return -losses


class LanguageModelNetwork(nn.Module):
    def __init__(self, *, counts: Sequence[int], cell: Cell, width: int, depth: int) -> None:
        """counts: how often each unit occurs in the training text."""
        super().__init__()
        ordered, units = torch.tensor(counts).float().sort(descending=True, stable=True)
        self._rank_of_unit = units.argsort()
        self.embeddings = nn.Parameter(0.05 * torch.randn(len(counts), width))
        self.layers = nn.ModuleList(
            Recurrence(cell=cell, input_width=width, width=width) for _ in range(depth)
        )
        self.softmax = ClassSoftmax(counts=ordered, width=width)
        self.input_dropout = Dropout(0.8, shared_dim=1)
        self.dropout = Dropout(shared_dim=1)

    def forward(
        self, previous: Tensor, following: Tensor, states: list[State] | None = None
    ) -> tuple[Tensor, list[State]]:
        """Score `following` after `previous`; both are (batch, time).

        Returns one log-probability for each position where `following` isn't negative, row
        by row, and each layer's last state.
        """
        hidden = functional.embedding(self._rank_of_unit[previous], self.embeddings)
        hidden = self.input_dropout(hidden)
        new_states = []
        for level, layer in enumerate(self.layers):
            outputs, state = layer(hidden, states[level] if states else None)
            hidden = self.dropout(outputs) + hidden if level else self.dropout(outputs)
            new_states.append(state)
        real = (following.flatten() >= 0).nonzero()[:, 0]
        ranks = self._rank_of_unit[following.flatten()[real]]
        hidden = hidden.flatten(0, 1).index_select(0, real)
        return self.softmax(hidden, ranks, self.embeddings), new_states
