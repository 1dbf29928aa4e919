"""Feed-forward networks over pooled word vectors (Iyyer et al. 2015), one for each input."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from .dropout import Dropout
from .pooling import Pooling, lengths_of, pool, pool_sum, slots
from .recurrent import RecurrentEncoder
from .word_encoder import ACTIVATIONS, Activation, sparse_table


class FeedForward(nn.Module):
    """With no hidden layers, this is logistic regression. It starts near the `prior` logits."""

    def __init__(self, widths: Sequence[int], activation: Activation, prior: Tensor) -> None:
        super().__init__()
        self.activation = activation
        self.hidden = nn.ModuleList(nn.Linear(*pair) for pair in pairwise(widths))
        self.output = nn.Linear(widths[-1], len(prior))
        self.output.bias.data.copy_(prior)
        self.dropout = Dropout()

    def forward(self, inputs: Tensor) -> Tensor:
        for layer in self.hidden:
            inputs = self.dropout(ACTIVATIONS[self.activation](layer(inputs)))
        logits: Tensor = self.output(inputs)
        return logits


class CategorizerNetwork(nn.Module):
    """A committee whose members are each trained to be right alone.

    There is one for each layer of the word encoder, a linear one for the bag of words and
    word pairs (Joulin et al. 2017), and one for hand-built features.
    """

    def __init__(
        self,
        *,
        layer_widths: Sequence[int],
        bag_width: int,
        pair_rows: int,
        pair_gain: float,
        features: int,
        recurrence: Callable[..., RecurrentEncoder] | None,
        pooling: Pooling,
        window: int,
        hidden_widths: Sequence[int],
        activation: Activation,
        prior: Tensor,
    ) -> None:
        super().__init__()
        self.layer_widths, self.bag_width = list(layer_widths), bag_width
        self.pooling, self.window = pooling, window
        recurrences = [recurrence(input_width=width) for width in layer_widths if recurrence]
        self.recurrences = nn.ModuleList(recurrences)
        self.pooled_widths = [layer.output_width for layer in recurrences] or self.layer_widths
        self.pair_gain = pair_gain
        self.pairs = sparse_table(pair_rows, bag_width)
        shapes = [[slots(pooling, window) * width, *hidden_widths] for width in self.pooled_widths]
        shapes += [[bag_width]] * bool(bag_width) + [[features, *hidden_widths]] * bool(features)
        if not shapes:
            raise ValueError("The categorizer has no inputs: no embeddings, vectors or features.")
        self.members = nn.ModuleList(FeedForward(shape, activation, prior) for shape in shapes)
        self.dropout = Dropout()
        self.word_dropout = Dropout(0.6)
        self.bag_dropout = Dropout(1.8)

    def forward(
        self,
        tokens: Tensor,
        pairs: Tensor,
        edges: Tensor,
        words: Tensor,
        features: Tensor | None = None,
        pair_weights: Tensor | None = None,
    ) -> Tensor:
        """-> logits (members, texts, labels).

        words: (words, width). tokens and pairs: for each token, its row of `words`, and the
        embedding row of it and the token before. edges: (texts + 1,). features: (texts, n).
        pair_weights: (tokens,) ones, for whoever wants the gradient of each pair.
        """
        inputs = []
        if self.layer_widths:
            pooled = self._pool(words, tokens, edges)
            parts = pooled[:, :, : sum(self.pooled_widths)].split(self.pooled_widths, dim=2)
            inputs += [self.dropout(part.flatten(1)) for part in parts]
        if self.bag_width:
            inputs.append(self._bag(words, tokens, pairs, edges, pair_weights))
        if features is not None:
            inputs.append(features)
        return torch.stack([member(own) for member, own in zip(self.members, inputs, strict=True)])

    def _pool(self, words: Tensor, tokens: Tensor, edges: Tensor) -> Tensor:
        if self.recurrences:
            words, tokens = self._recur(words, tokens, lengths_of(edges)), torch.arange(len(tokens))
        elif self.training and self.pooling != "window":
            kept = self.word_dropout(torch.ones(len(tokens))) > 0
            tokens, edges = tokens[kept], functional.pad(kept.cumsum(0), (1, 0))[edges]
        return pool(self.pooling, words, tokens, edges, window=self.window)

    def _recur(self, words: Tensor, tokens: Tensor, lengths: Tensor) -> Tensor:
        """-> (tokens, width): each token's recurrent state."""
        padded = pad_sequence(list(tokens.split(lengths.tolist())), batch_first=True)
        inputs = functional.embedding(padded, words)[:, :, : sum(self.layer_widths)]
        states = [
            recurrence(self.dropout(own), lengths)
            for recurrence, own in zip(
                self.recurrences, inputs.split(self.layer_widths, 2), strict=True
            )
        ]
        return torch.cat(states, dim=2)[torch.arange(padded.shape[1]) < lengths[:, None]]

    def _bag(
        self,
        words: Tensor,
        tokens: Tensor,
        pairs: Tensor,
        edges: Tensor,
        pair_weights: Tensor | None,
    ) -> Tensor:
        weights = None
        if self.training:
            weights, pair_weights = self.bag_dropout(torch.ones(2, len(tokens)))
        # Cutting columns after the sum spares a copy of the whole table of words.
        bag = pool_sum(words, tokens, edges, weights)[:, -self.bag_width :]
        bag = bag.add(
            pool_sum(self.pairs, pairs, edges, pair_weights, sparse=True), alpha=self.pair_gain
        )
        return bag * lengths_of(edges).float().clamp(min=1).rsqrt()[:, None]
