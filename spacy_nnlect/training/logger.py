"""The training log: a progress bar, and a row of scores for each evaluation."""

import sys
from collections.abc import Callable
from typing import IO, Any

from rich.console import Console
from rich.progress import Progress, TimeElapsedColumn
from spacy.language import Language
from spacy.util import registry

from ..display.plain_text import format_score

LogStep = Callable[[dict[str, Any] | None], None]

_COLUMN_WIDTH = 7


@registry.loggers("spacy_nnlect.Logger.v1")
def make_logger(progress_bar: bool = True) -> Callable[..., tuple[LogStep, Callable[[], None]]]:
    def set_up(
        nlp: Language, stdout: IO[str] = sys.stdout, stderr: IO[str] = sys.stderr
    ) -> tuple[LogStep, Callable[[], None]]:
        log = _Log(nlp, stdout, progress_bar=progress_bar)
        return log.step, log.progress.stop

    return set_up


class _Log:
    def __init__(self, nlp: Language, stdout: IO[str], *, progress_bar: bool) -> None:
        training = nlp.config.interpolate()["training"]
        weights = training["score_weights"]
        self._scores = [name for name, weight in weights.items() if weight is not None]
        self._headings = ["epoch", "step", "seconds", "loss", *self._scores]
        self._last_step = -1
        self.progress = Progress(
            *Progress.get_default_columns(),
            TimeElapsedColumn(),
            console=Console(file=stdout),
            transient=True,
            disable=not progress_bar,
            refresh_per_second=2,
        )
        self._task = self.progress.add_task("Training", total=training["max_steps"] or None)
        self._print(self._headings)
        self.progress.start()

    def step(self, info: dict[str, Any] | None) -> None:
        self.progress.advance(self._task)
        if info is None:
            return
        # `spacy train` gives the sums since the last row.
        steps = 1 if info.get("are_means") else max(1, info["step"] - self._last_step)
        mean_loss = sum(info["losses"].values()) / steps
        self._last_step = info["step"]
        scores = [format_score(name, info["other_scores"].get(name)) for name in self._scores]
        self._print([info["epoch"], info["step"], info["seconds"], f"{mean_loss:.3f}", *scores])

    def _print(self, cells: list[Any]) -> None:
        widths = [max(_COLUMN_WIDTH, len(heading)) for heading in self._headings]
        row = "  ".join(f"{cell:>{width}}" for cell, width in zip(cells, widths, strict=True))
        self.progress.console.print(row, markup=False, highlight=False, soft_wrap=True)
