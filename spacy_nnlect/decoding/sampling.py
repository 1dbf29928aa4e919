"""Drawing one unit from a distribution."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Sampler:
    """The temperature applies first, then top-k, then top-p (Holtzman et al. 2020)."""

    temperature: float
    top_k: int | None
    top_p: float

    def __post_init__(self) -> None:
        if not self.temperature >= 0:
            raise ValueError(f"The temperature must be at least 0, not {self.temperature}.")
        if self.top_k is not None and self.top_k < 1:
            raise ValueError(f"top_k must be at least 1, not {self.top_k}.")
        if not 0 < self.top_p <= 1:
            raise ValueError(f"top_p must be above 0 and at most 1, not {self.top_p}.")

    def draw(self, log_probs: np.ndarray, generator: np.random.Generator) -> int:
        """log_probs: (units,), which need not be normalised; -inf forbids."""
        if not self.temperature:
            return int(log_probs.argmax())
        units = np.arange(len(log_probs))
        if self.top_k or self.top_p < 1:
            units = np.argsort(-log_probs)[: self.top_k]
        scaled = (log_probs[units].astype(np.float64) - log_probs.max()) / self.temperature
        totals = np.exp(scaled).cumsum()
        reach = totals[totals.searchsorted(self.top_p * totals[-1])]
        return int(units[totals.searchsorted(generator.random() * reach, side="right")])
