"""A language model with tied embeddings and a softmax factorised by frequency."""

from collections.abc import Sequence
from itertools import islice, pairwise
from typing import Literal, cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from .dropout import Dropout
from .recurrent import Cell, Recurrence, State
from .window import SlidingWindow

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

    def distribution(self, hidden: Tensor, embeddings: Tensor) -> Tensor:
        """hidden: (width,) -> (units,) log-probabilities, by rank."""
        own, *tails = (embeddings @ hidden + self.bias).split(self._sizes)
        head = torch.cat([own, self.classes @ hidden + self.class_bias]).log_softmax(0)
        shares = head[len(own) :]
        within = (tail.log_softmax(0) + share for tail, share in zip(tails, shares, strict=True))
        return torch.cat([head[: len(own)], *within])


class LanguageModelNetwork(nn.Module):
    """The dropouts are those of Merity et al. (2018), each a share of `training.dropout`."""

    def __init__(
        self,
        *,
        counts: Sequence[int],
        cell: Cell | Literal["window"],
        window: int,
        embedding_width: int | None,
        width: int,
        depth: int,
    ) -> None:
        """counts: how often each unit occurs in the training text.

        With an `embedding_width`, the top layer is projected to it. With none, the embeddings
        are as wide as the layers.
        """
        super().__init__()
        ordered, units = torch.tensor(counts).float().sort(descending=True, stable=True)
        self.rank_of_unit = units.argsort()
        narrow = embedding_width or width
        self.embeddings = nn.Parameter(0.05 * torch.randn(len(counts), narrow))
        layers = [
            SlidingWindow(size=1 if level else window, input_width=below, width=width)
            if cell == "window"
            else Recurrence(cell=cell, input_width=below, width=width, weight_dropout=1.0)
            for level, below in enumerate([narrow] + [width] * (depth - 1))
        ]
        self.layers = cast(list[Recurrence | SlidingWindow], nn.ModuleList(layers))
        self.output = nn.Linear(width, narrow, bias=False) if embedding_width else None
        self.softmax = ClassSoftmax(counts=ordered, width=narrow)
        self.unit_dropout = Dropout(0.23)
        self.input_dropout = Dropout(1.15, shared_dim=1)
        self.dropout = Dropout(1.0, shared_dim=1)
        self.output_dropout = Dropout(0.4, shared_dim=1)

    def embed(self, units: Tensor) -> Tensor:
        """(batch, time) -> (batch, time, embedding_width)"""
        embedded = functional.embedding(self.rank_of_unit.take(units), self.embeddings)
        if self.training:
            kept = self.unit_dropout(torch.ones(len(self.embeddings), 1))
            embedded = self.input_dropout(embedded * kept[units])
        return embedded

    def forward(self, embedded: Tensor, *state: Tensor) -> tuple[Tensor, ...]:
        """The outputs (batch, time, embedding_width), then the new state.

        The state is that of each layer in turn, as `start_state` gives it.
        """
        hidden, remaining, new_state = embedded, iter(state), []
        for level, layer in enumerate(self.layers):
            outputs, last = layer(hidden, tuple(islice(remaining, layer.state_parts)))
            hidden = self.dropout(outputs) + hidden if level else self.dropout(outputs)
            new_state += last
        if self.output is not None:
            hidden = self.output_dropout(self.output(hidden))
        return hidden, *new_state

    def start_state(self, embedded: Tensor) -> State:
        return tuple(part for layer in self.layers for part in layer.start_state(embedded))

    def log_probs(self, outputs: Tensor, units: Tensor) -> Tensor:
        """outputs: (n, embedding_width); units: (n,) -> (n,)"""
        log_probs: Tensor = self.softmax(outputs, self.rank_of_unit.take(units), self.embeddings)
        return log_probs

    def distribution(self, output: Tensor) -> Tensor:
        """output: (embedding_width,) -> (units,) log-probabilities."""
        return self.softmax.distribution(output, self.embeddings).take(self.rank_of_unit)
