"""Scoring a pipeline on a user's file."""

import contextlib
from pathlib import Path
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc

from ..components.base import NeuralPipe
from ..corpus.documents import Task, files_of, make_example, read_docs
from ..corpus.files import CorpusError, ReadOptions, format_of


def evaluate(
    nlp: Language, source: str | Path, *, task: Task | None, options: ReadOptions
) -> dict[str, dict[str, Any]]:
    """The scores of each component for which the file has a gold standard."""
    ours = {name: pipe for name, pipe in nlp.pipeline if isinstance(pipe, NeuralPipe)}
    tasks: set[Any] = {pipe.task for pipe in ours.values()}
    if not tasks or (task and task not in tasks):
        raise ValueError(f"This pipeline has no {task or 'spacy_nnlect'} component.")
    task, docs = _read(source, {task} if task else tasks, nlp, options)
    examples = [make_example(nlp, doc) for doc in docs]
    unrelated = [name for name, pipe in ours.items() if task and pipe.task != task]
    predicted = nlp.pipe((example.predicted for example in examples), disable=unrelated)
    for example, doc in zip(examples, predicted, strict=True):
        example.predicted = doc
    scores = {name: pipe.score(examples) for name, pipe in ours.items() if name not in unrelated}
    scored = {name: own for name, own in scores.items() if any(v is not None for v in own.values())}
    if not scored:
        raise ValueError(f"{source} has no annotations for the components {', '.join(scores)}.")
    return scored


def _read(
    source: str | Path, tasks: set[Task], nlp: Language, options: ReadOptions
) -> tuple[Task | None, list[Doc]]:
    """The first of the tasks whose reader takes the file, and its Docs. Any text suits lm."""
    path, *_ = files_of(source)
    if len(tasks) == 1:
        (only,) = tasks
        return only, read_docs(only, source, nlp, options)
    if path.suffix != ".spacy":
        for task in ("ner", "textcat", "translator", "lm"):
            if task in tasks and (task != "lm" or format_of(path) == ".txt"):
                with contextlib.suppress(CorpusError):
                    return task, read_docs(task, source, nlp, options)
    return None, read_docs(None, source, nlp, options)
