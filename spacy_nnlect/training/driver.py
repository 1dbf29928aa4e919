"""The training driver: spaCy's update loop, with a time budget and a last evaluation."""

import os
import sys
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import spacy
from spacy.language import Language
from spacy.schemas import ConfigSchemaTraining
from spacy.training.initialize import init_nlp
from spacy.training.loop import (
    create_before_to_disk_callback,
    create_evaluation_callback,
    create_train_batches,
    train_while_improving,
    update_meta,
)
from spacy.util import registry, resolve_dot_names

from ..corpus.documents import Task
from ..text.units import UnitKind
from .budget import TimeBudget
from .recipe import build_config

_STAGING = ".saving-"


def train(
    task: Task,
    train: str | Path,
    output: str | Path,
    *,
    dev: str | Path | None = None,
    lang: str | None = None,
    vectors: str | Path | None = None,
    minutes: float | None = None,
    seed: int | None = None,
    units: UnitKind | None = None,
    pretokenized: bool = False,
    prefix: str = "",
    target_precision: float | None = None,
    config: str | Path | None = None,
    overrides: Mapping[str, Any] | None = None,
    overwrite: bool = False,
) -> Language:
    """Train one component, keep the best pipeline in `output`, and return that pipeline.

    The arguments are those of `python -m spacy_nnlect train`. `overrides` maps dotted config
    names, such as "training.dropout", to values.
    """
    budget = TimeBudget(minutes)
    output = Path(output)
    require_free(output, overwrite=overwrite)
    if vectors and task not in ("textcat", "ner"):
        raise ValueError(f"Pretrained vectors are an input of textcat and ner, not of {task}.")
    paths = {"paths.train": train, "paths.dev": dev, "paths.vectors": vectors}
    settings: dict[str, Any] = {name: str(path) for name, path in paths.items() if path}
    if seed is not None:
        settings["system.seed"] = seed
    if target_precision is not None:
        if task != "textcat":
            raise ValueError(f"A target precision is a setting of textcat, not of {task}.")
        settings["training.before_to_disk.target_precision"] = target_precision
    complete = build_config(
        task,
        lang=lang,
        units=units,
        pretokenized=pretokenized,
        prefix=prefix,
        config=config,
        overrides=settings | dict(overrides or {}),
    )
    _Run(init_nlp(complete), output, budget).train()
    return spacy.load(output)


def require_free(output: Path, *, overwrite: bool) -> None:
    """Refuse to write over anything but a pipeline, and over that only when asked."""
    if not output.exists():
        return
    if output.is_dir() and all(path.name.startswith(_STAGING) for path in output.iterdir()):
        return
    if not (output / "meta.json").is_file():
        raise FileExistsError(f"{output} exists and is not a pipeline. Choose another --output.")
    if not overwrite:
        raise FileExistsError(f"{output} already holds a pipeline. To replace it, add --overwrite.")


def save_pipeline(nlp: Language, output: Path) -> None:
    """Replace each file in one step, so a kill between checkpoints of a run leaves one whole."""
    with tempfile.TemporaryDirectory(prefix=_STAGING, dir=output) as staging:
        nlp.to_disk(staging)
        files = [path.relative_to(staging) for path in Path(staging).rglob("*") if path.is_file()]
        for file in sorted(files, key=lambda path: len(path.parts), reverse=True):
            (output / file).parent.mkdir(parents=True, exist_ok=True)
            os.replace(staging / file, output / file)


class _Run:
    def __init__(self, nlp: Language, output: Path, budget: TimeBudget) -> None:
        self.nlp, self.output, self.budget = nlp, output, budget
        config = nlp.config.interpolate()
        self.settings = registry.resolve(config["training"], schema=ConfigSchemaTraining)
        self.train_corpus, self.dev_corpus = resolve_dot_names(
            config, [self.settings["train_corpus"], self.settings["dev_corpus"]]
        )
        self.optimizer = self.settings["optimizer"]
        self.best_score, self.best_step = -float("inf"), 0
        if self.settings["max_steps"] <= 0 or self.settings["eval_frequency"] <= 0:
            raise ValueError("training.max_steps and training.eval_frequency must be positive.")
        dropout = self.settings["dropout"]
        if isinstance(dropout, int | float):
            if not 0 <= dropout < 1:
                raise ValueError(f"training.dropout must be at least 0 and below 1, not {dropout}.")
            self.settings["dropout"] = float(dropout)
        # spaCy's loop would go through empty epochs for ever.
        if not any(self.settings["batcher"](self.train_corpus(nlp))):
            raise ValueError("training.batcher makes no batches. Is its size 0?")

    def train(self) -> None:
        self.output.mkdir(parents=True, exist_ok=True)
        sizes = [len(list(corpus(self.nlp))) for corpus in (self.train_corpus, self.dev_corpus)]
        print("Training on {:,} examples, choosing the best step on {:,}.".format(*sizes))
        log_step, close_log = self.settings["logger"](self.nlp, sys.stdout, sys.stderr)
        try:
            self.budget.start()
            self._update_until_done(log_step)
        finally:
            close_log()
        print(f"Kept step {self.best_step:,} in {self.output}")

    def _update_until_done(self, log_step: Any) -> None:
        total, frequency = self.settings["max_steps"], self.settings["eval_frequency"]
        patience = self.settings["patience"]
        # How far the schedule has come. It runs ahead of the updates when time is short.
        position, next_evaluation = 0, frequency
        info: dict[str, Any] = {}
        for _, info, _ in self._updates():
            position += 1
            due = min(1.0, self.budget.share_used()) * total
            while position < due:
                self.optimizer.step_schedules()
                log_step(None)
                position += 1
            if position >= total:
                break
            if position < next_evaluation or not self.budget.can_afford_checkpoint():
                log_step(None)
                continue
            next_evaluation = (position // frequency + 1) * frequency
            if patience and info["step"] - self.best_step >= patience:
                break
            log_step(self._checkpoint(info))
        log_step(self._checkpoint(info))
        if info["step"] + 1 < position:
            print(f"The time limit allowed {info['step'] + 1:,} of the {total:,} planned steps.")

    def _updates(self) -> Any:
        settings = self.settings
        # spaCy's loop would evaluate the untrained model but not the last step, so it only updates.
        return train_while_improving(
            self.nlp,
            self.optimizer,
            create_train_batches(
                self.nlp, self.train_corpus, settings["batcher"], settings["max_epochs"]
            ),
            evaluate=lambda: (0.0, {}),
            dropout=settings["dropout"],
            eval_frequency=sys.maxsize,
            accumulate_gradient=settings["accumulate_gradient"],
            patience=0,
            max_steps=0,
            exclude=settings["frozen_components"],
            annotating_components=settings["annotating_components"],
            before_update=settings["before_update"],
        )

    def _checkpoint(self, info: dict[str, Any]) -> dict[str, Any]:
        """Evaluate, save if this is the best step so far, and return the row for the log."""
        started = time.monotonic()
        weights = self.settings["score_weights"]
        with self.nlp.use_params(self.optimizer.averages):
            # Calibrating first makes the scores those of the pipeline as it is saved.
            finished = create_before_to_disk_callback(self.settings["before_to_disk"])(self.nlp)
            score, scores = create_evaluation_callback(self.nlp, self.dev_corpus, weights)()
            if not any(weight and name in scores for name, weight in weights.items()):
                raise ValueError("The development data has no annotations to score.")
            row: dict[str, Any] = info | {
                "step": info["step"] + 1,
                "score": score,
                "other_scores": scores,
            }
            row["losses"] = dict(info["losses"])
            info["losses"].clear()
            if score >= self.best_score:
                self.best_score, self.best_step = score, row["step"]
                update_meta(self.settings, self.nlp, row)
                save_pipeline(finished, self.output)
        self.budget.record_checkpoint(time.monotonic() - started)
        return row
