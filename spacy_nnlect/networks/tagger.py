"""The BiLSTM-CRF entity tagger (Lample et al. 2016; Ma and Hovy 2016)."""

import numpy as np
from torch import Tensor, nn
from torch.nn import functional

from .crf import CRF
from .dropout import Dropout
from .recurrent import Cell, RecurrentEncoder


class TaggerNetwork(nn.Module):
    def __init__(
        self,
        *,
        word_width: int,
        legal_transitions: np.ndarray,
        cell: Cell,
        width: int,
        depth: int,
        bidirectional: bool,
    ) -> None:
        super().__init__()
        self.encoder = RecurrentEncoder(
            cell=cell, input_width=word_width, width=width, depth=depth, bidirectional=bidirectional
        )
        self.dropout = Dropout()
        self.output = nn.Linear(self.encoder.output_width, len(legal_transitions))
        self.crf = CRF(legal_transitions)

    def forward(self, words: Tensor, tokens: Tensor, lengths: Tensor) -> Tensor:
        """words: (words, word_width); tokens: (batch, time) rows of it -> (batch, time, tags)."""
        inputs = self.dropout(functional.embedding(tokens, words))
        emissions: Tensor = self.output(self.dropout(self.encoder(inputs, lengths)))
        return emissions
