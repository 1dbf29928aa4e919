"""Random changes to the tagger's training text, toward what real text is like."""

from dataclasses import dataclass

import numpy as np
import torch

_MOST_JOINED = 8


@dataclass(frozen=True)
class Variation:
    lower_case: float
    upper_case: float
    joined: float

    def casings(self, count: int) -> np.ndarray:
        """For each of `count` texts, an index into `words.CASINGS`."""
        draws = torch.rand(count).numpy(force=True)
        return np.select([draws < self.lower_case, draws > 1 - self.upper_case], [1, 2])

    def join(self, lengths: np.ndarray) -> np.ndarray:
        """Text lengths, in some batches run together, as headlines and list items are."""
        if torch.rand(()) >= self.joined:
            return lengths
        run = int(torch.randint(2, _MOST_JOINED + 1, ()))
        return np.add.reduceat(lengths, np.arange(0, len(lengths), run))
