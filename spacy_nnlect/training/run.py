"""One training run: spaCy's update loop with a time budget, a last evaluation and resuming."""

import itertools
import random
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from spacy.language import Language
from spacy.schemas import ConfigSchemaTraining
from spacy.training.loop import (
    create_before_to_disk_callback,
    create_evaluation_callback,
    create_train_batches,
    train_while_improving,
    update_meta,
)
from spacy.util import registry, resolve_dot_names

from ..bridge.threads import TrainingThreads
from ..components.labelled import LabelledPipe
from .budget import TimeBudget
from .output import PROGRESS_FILE, clear_staging, save_pipeline
from .progress import Progress, can_resume, identify
from .summary import summarize_data

# A kill loses at most this much work.
_SECONDS_BETWEEN_SAVES = 60
_LOSS_POINTS = 50


class Run:
    def __init__(self, nlp: Language, output: Path, budget: TimeBudget) -> None:
        self.nlp, self.output, self.budget = nlp, output, budget
        config = nlp.config.interpolate()
        self.settings = registry.resolve(config["training"], schema=ConfigSchemaTraining)
        self.train_corpus, self.dev_corpus = resolve_dot_names(
            config, [self.settings["train_corpus"], self.settings["dev_corpus"]]
        )
        self.optimizer = self.settings["optimizer"]
        self.progress = Progress(identify(nlp))
        # The categorizer's and the tagger's own operations are too small to share out.
        is_small = all(
            isinstance(pipe, LabelledPipe) and not pipe.model.layers for _, pipe in nlp.pipeline
        )
        self.threads = TrainingThreads(are_of_use=not is_small)
        if self.settings["max_steps"] <= 0 or self.settings["eval_frequency"] <= 0:
            raise ValueError("training.max_steps and training.eval_frequency must be positive.")
        dropout = self.settings["dropout"]
        if isinstance(dropout, int | float):
            if not 0 <= dropout < 1:
                raise ValueError(f"training.dropout must be at least 0 and below 1, not {dropout}.")
            self.settings["dropout"] = float(dropout)
        # spaCy's loop would go through empty epochs for ever.
        if not any(self.settings["batcher"](itertools.islice(self.train_corpus(nlp), 100))):
            raise ValueError("training.batcher makes no batches. Is its size 0?")

    def train(self, *, resume: bool) -> None:
        print(
            *summarize_data(self.nlp, self.train_corpus(self.nlp), self.dev_corpus(self.nlp)),
            sep="\n",
        )
        if self.budget.is_spent() and (self.output / "meta.json").exists():
            raise ValueError(f"Reading the data took all of --minutes. {self.output} is unchanged.")
        self.output.mkdir(parents=True, exist_ok=True)
        clear_staging(self.output)
        if resume and can_resume(self.output):
            self.progress = self.progress.restore(self.output, self.nlp, self.optimizer)
            print(f"Going on from step {self.progress.updates:,}.")
        log_step, close_log = self.settings["logger"](self.nlp, sys.stdout, sys.stderr)
        try:
            self._update_until_done(log_step)
        except KeyboardInterrupt:
            self._save_progress()
            print("Stopped. To go on, repeat the command with --resume.", file=sys.stderr)
            raise
        finally:
            close_log()
            self.threads.restore()
        (self.output / PROGRESS_FILE).unlink(missing_ok=True)
        print(f"Kept step {self.progress.best_step:,} in {self.output}")

    def _update_until_done(self, log_step: Any) -> None:
        total, frequency = self.settings["max_steps"], self.settings["eval_frequency"]
        patience, progress = self.settings["patience"], self.progress
        first = progress.position
        for _ in range(first):
            log_step(None)
        next_evaluation, last_saved = (first // frequency + 1) * frequency, time.monotonic()
        info: dict[str, Any] = {}
        for info in self._updates():
            due = first + min(1.0, self.budget.share_used()) * (total - first)
            while progress.position < due:
                self.optimizer.step_schedules()
                log_step(None)
                progress.position += 1
            if progress.position >= total:
                break
            if progress.position < next_evaluation or not self.budget.can_afford_checkpoint():
                log_step(None)
                if time.monotonic() - last_saved > _SECONDS_BETWEEN_SAVES:
                    last_saved = self._save_progress()
                continue
            next_evaluation = (progress.position // frequency + 1) * frequency
            if patience and progress.updates - progress.best_step > patience:
                break
            row = self._checkpoint(info)
            last_saved = self._save_progress()
            log_step(row)
        log_step(self._checkpoint(info))
        if progress.updates < progress.position:
            print(f"The time limit allowed {progress.updates:,} of the {total:,} planned steps.")

    def _updates(self) -> Iterator[dict[str, Any]]:
        settings, progress = self.settings, self.progress
        # With the same seed, skipping the batches that were done leaves those that were to come.
        random.seed(settings["seed"])
        batches = create_train_batches(
            self.nlp, self.train_corpus, settings["batcher"], settings["max_epochs"]
        )
        for _ in itertools.islice(batches, progress.updates):
            pass
        # spaCy's loop would evaluate the untrained model but not the last step, so it only updates.
        steps = train_while_improving(
            self.nlp,
            self.optimizer,
            batches,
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
        self.budget.start()
        recent: list[float] = []
        spacing, next_point = settings["max_steps"] / _LOSS_POINTS, 0.0
        since_row: dict[str, list[float]] = {}
        self.threads.adjust()
        for _, info, _ in steps:
            self.threads.adjust()
            progress.updates += 1
            progress.position += 1
            recent.append(sum(info["losses"].values()))
            for name in list(info["losses"]):
                since_row.setdefault(name, []).append(info["losses"].pop(name))
            if progress.position >= next_point:
                next_point = min(progress.position + spacing, settings["max_steps"])
                progress.losses.append((progress.updates, sum(recent) / len(recent)))
                recent = []
            yield info | {"step": progress.updates, "losses": since_row}

    def _save_progress(self) -> float:
        self.progress.save(self.output, self.nlp, self.optimizer)
        return time.monotonic()

    def _checkpoint(self, info: dict[str, Any]) -> dict[str, Any]:
        """Evaluate, save if this is the best step so far, and return the row for the log."""
        started, progress = time.monotonic(), self.progress
        weights = self.settings["score_weights"]
        idle = set(self.settings["frozen_components"]) - set(self.settings["annotating_components"])
        with self.nlp.use_params(self.optimizer.averages):
            # Calibrating first makes the scores those of the pipeline as it is saved.
            finished = create_before_to_disk_callback(self.settings["before_to_disk"])(self.nlp)
            with self.nlp.select_pipes(disable=idle.intersection(self.nlp.pipe_names)):
                score, scores = create_evaluation_callback(self.nlp, self.dev_corpus, weights)()
            if not any(weight and name in scores for name, weight in weights.items()):
                raise ValueError("The development data has no annotations to score.")
            losses = {name: sum(own) / len(own) for name, own in info["losses"].items()}
            row = info | {
                "score": score,
                "other_scores": scores,
                "losses": losses,
                "are_means": True,
            }
            info["losses"].clear()
            if score >= progress.best_score:
                progress.best_score, progress.best_step = score, info["step"]
                update_meta(self.settings, self.nlp, row)
                save_pipeline(finished, self.output)
        shown = {name: scores.get(name) for name, weight in weights.items() if weight is not None}
        progress.scores.append({"step": row["step"], **shown})
        progress.write_history(self.output)
        self.budget.record_checkpoint(time.monotonic() - started)
        return row
