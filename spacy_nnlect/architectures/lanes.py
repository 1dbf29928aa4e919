"""Truncated backpropagation through time, over passages of any length."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from spacy.tokens import Doc
from torch import Tensor

from ..networks.language_model import LanguageModelNetwork
from ..networks.recurrent import State
from ..text.transcription import Source, Transcriber
from ..text.units import END
from .padding import pad

# Of the lines that end in a stop, this share runs on into the next, as in a paragraph.
_RUN_ON = 0.08
# A new document starts cold this often. The rest teach that the subject can change.
_COLD_DOCUMENTS = 0.6
# A group with fewer rows isn't worth a call of its own.
_LEAST_ROWS = 12


class _Lane(NamedTuple):
    units: list[int]  # the last one read, then those still to be predicted
    state: State | None


@dataclass
class Lanes:
    """The passages in progress. Each update reads the next window of every one of them.

    A passage starts from an empty state and keeps its own from window to window, but no
    gradient crosses a window's edge. As many units leave in an update as come in, on average.
    """

    window: int
    cold_starts: float
    activation_penalty: float

    def __post_init__(self) -> None:
        self._lanes: list[_Lane] = []

    def add(self, docs: Sequence[Doc], transcriber: Transcriber) -> None:
        """Cut the Docs into passages, each time at other line breaks."""
        units = [END]
        for source in map(Source.of, docs):
            text, lines = source.text, transcriber.read(source)
            draws = torch.rand(len(lines), 2).tolist()
            following = [*(line.start for line in lines[1:]), None]
            for line, start, (run_on, cut) in zip(lines, following, draws, strict=False):
                units += line.units
                if run_on < _RUN_ON and transcriber.ends_sentence(text, line):
                    units += transcriber.space
                    continue
                units.append(END)
                is_last = start is None or text.count("\n", line.end, start) > 1
                chance = _COLD_DOCUMENTS if is_last else self.cold_starts
                if cut < chance or (start is None and len(lines) > 1):
                    self._lanes.append(_Lane(units, None))
                    units = [END]
        if len(units) > 1:
            self._lanes.append(_Lane(units, None))

    def advance(self, network: LanguageModelNetwork) -> Tensor:
        """The mean loss over the next window of every passage."""
        # A varying length moves the windows' edges from one epoch to the next.
        window = round(self.window * (0.8 + 0.4 * torch.rand(()).item()))
        lanes = sorted(self._lanes, key=lambda lane: len(lane.units), reverse=True)
        self._lanes, outputs, targets = [], [], []
        penalty = torch.zeros(())
        for group in _groups(lanes, window):
            padded = torch.as_tensor(pad([lane.units[: window + 1] for lane in group]))
            inputs = network.embed(padded[:, :-1].clamp(min=0))
            empty = network.start_state(inputs[:1])
            states = [lane.state or empty for lane in group]
            hidden, *last = network(inputs, *map(torch.cat, zip(*states, strict=True)))
            self._lanes += [
                _Lane(lane.units[window:], tuple(part.detach()[row : row + 1] for part in last))
                for row, lane in enumerate(group)
                if len(lane.units) > window + 1
            ]
            following = padded[:, 1:].flatten()
            real = (following >= 0).nonzero()[:, 0]
            outputs.append(hidden.flatten(0, 1).index_select(0, real))
            targets.append(following[real])
            if self.activation_penalty:
                # Large outputs and sudden changes in them both cost (Merity et al. 2018).
                changes = hidden.diff(dim=1) * (padded[:, 2:, None] >= 0)
                penalty = penalty + outputs[-1].square().sum() + changes.square().sum()
        together = torch.cat(outputs)
        penalty = self.activation_penalty * penalty / together.numel()
        # The penalty shapes the gradient, but stays out of the loss that is reported.
        return penalty - penalty.detach() - network.log_probs(together, torch.cat(targets)).mean()


def _groups(lanes: list[_Lane], window: int) -> Iterator[list[_Lane]]:
    """Of lanes sorted by falling length, runs that need little padding."""
    start = 0
    for place, lane in enumerate(lanes):
        is_short = 2 * len(lane.units) <= min(len(lanes[start].units), window)
        if is_short and min(place - start, len(lanes) - place) >= _LEAST_ROWS:
            yield lanes[start:place]
            start = place
    yield lanes[start:]
