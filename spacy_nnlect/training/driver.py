"""The training driver: from a user's file and options to a saved pipeline."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import spacy
from spacy.language import Language
from spacy.training.initialize import init_nlp

from ..corpus.documents import Task
from ..text.units import UnitKind
from .budget import TimeBudget
from .continuation import continue_from
from .output import require_free
from .progress import can_resume
from .recipe import Configs, build_config
from .run import Run


def train(
    task: Task,
    train: str | Path,
    output: str | Path,
    *,
    dev: str | Path | None = None,
    lang: str | None = None,
    vectors: str | Path | None = None,
    transformer: str | Path | None = None,
    minutes: float | None = None,
    seed: int | None = None,
    units: UnitKind | None = None,
    pretokenized: bool = False,
    prefix: str = "",
    target_precision: float | None = None,
    config: Configs = None,
    overrides: Mapping[str, Any] | None = None,
    overwrite: bool = False,
    resume: bool = False,
    start_from: str | Path | None = None,
) -> Language:
    """Train one component, keep the best pipeline in `output`, and return that pipeline.

    The arguments are those of `python -m spacy_nnlect train`. `start_from` is `--from`, and
    `overrides` maps dotted config names, such as "training.dropout", to values.
    """
    budget = TimeBudget(minutes)
    output = Path(output)
    if not (resume and can_resume(output)):
        require_free(output, overwrite=overwrite, resume=resume)
    if vectors and task == "translator":
        raise ValueError("The translator takes no pretrained vectors.")
    if vectors and transformer:
        raise ValueError("A transformer takes the place of word vectors. Leave --vectors out.")
    paths = {"paths.train": train, "paths.dev": dev, "paths.vectors": vectors}
    settings: dict[str, Any] = {name: str(path) for name, path in paths.items() if path}
    if seed is not None:
        settings["system.seed"] = seed
    if target_precision is not None:
        if task != "textcat":
            raise ValueError(f"A target precision is a setting of textcat, not of {task}.")
        settings["training.before_to_disk.target_precision"] = target_precision
    settings |= overrides or {}
    if start_from:
        fixed: dict[str, Any] = {
            "--lang": lang,
            "--vectors": vectors,
            "--units": units,
            "--prefix": prefix,
        }
        fixed |= {"--transformer": transformer, "--pretokenized": pretokenized}
        for option, value in fixed.items():
            if value:
                raise ValueError(f"With --from, the pipeline settles {option}. Leave it out.")
        nlp = continue_from(start_from, task, config=config, overrides=settings)
    else:
        shape: dict[str, Any] = {"lang": lang, "units": units, "pretokenized": pretokenized}
        shape |= {"prefix": prefix, "transformer": transformer}
        nlp = init_nlp(build_config(task, **shape, config=config, overrides=settings))
    Run(nlp, output, budget).train(resume=resume)
    return spacy.load(output)
