"""The BiLSTM-CRF entity tagger (Lample et al. 2016; Ma and Hovy 2016)."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from .crf import CRF
from .dropout import Dropout
from .recurrent import Cell, RecurrentEncoder


class TaggerNetwork(nn.Module):
    """Word vectors, a layer over `window` words to each side if any, then `depth` recurrences."""

    def __init__(
        self,
        *,
        word_width: int,
        legal_transitions: np.ndarray,
        window: int,
        cell: Cell,
        width: int,
        depth: int,
        bidirectional: bool,
        crf: bool,
    ) -> None:
        super().__init__()
        self.window = (
            nn.Conv1d(word_width, word_width, 2 * window + 1, padding=window) if window else None
        )
        self.encoder = RecurrentEncoder(
            cell=cell, input_width=word_width, width=width, depth=depth, bidirectional=bidirectional
        )
        # Hiding a whole word now and then teaches the network to read its context.
        self.word_dropout = Dropout(0.15, shared_dim=-1)
        self.input_dropout = Dropout(0.7)
        self.dropout = Dropout()
        self.output = nn.Linear(self.encoder.output_width, len(legal_transitions))
        self.crf = CRF(legal_transitions, learned=crf)

    def forward(self, rows: Tensor, lengths: Tensor, words: Tensor) -> Tensor:
        """rows: (batch, time), of words (words, word_width); lengths: (batch,).

        -> (batch, time, tags)
        """
        inputs = self.input_dropout(self.word_dropout(functional.embedding(rows, words)))
        if self.window is not None:
            inputs = inputs * (torch.arange(rows.shape[1]) < lengths[:, None])[:, :, None]
            inputs = self.window(inputs.transpose(1, 2)).transpose(1, 2).relu()
        emissions: Tensor = self.output(self.dropout(self.encoder(inputs, lengths)))
        return emissions
