"""Scoring a pipeline on a user's file."""

from pathlib import Path
from typing import Any

from spacy.language import Language

from ..components.base import NeuralPipe
from ..corpus.documents import Task, files_of, make_example, read_docs
from ..corpus.files import ReadOptions, format_of

_USUAL_TASK: dict[str, Task] = {
    ".jsonl": "textcat",
    ".csv": "textcat",
    ".conll": "ner",
    ".iob": "ner",
    ".txt": "lm",
    ".tsv": "translator",
}


def evaluate(
    nlp: Language, source: str | Path, *, task: Task | None, options: ReadOptions
) -> dict[str, dict[str, Any]]:
    """The scores of each component for which the file has a gold standard."""
    ours = {name: pipe for name, pipe in nlp.pipeline if isinstance(pipe, NeuralPipe)}
    tasks: set[Any] = {pipe.task for pipe in ours.values()}
    task = task or _guess_task(source, tasks)
    if not tasks or (task and task not in tasks):
        raise ValueError(f"This pipeline has no {task or 'spacy_nnlect'} component.")
    docs = read_docs(task, source, nlp, options)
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


def _guess_task(source: str | Path, tasks: set[Task]) -> Task | None:
    path, *aligned = files_of(source)
    if len(tasks) == 1:
        return next(iter(tasks))
    return "translator" if aligned else _USUAL_TASK.get(format_of(path))
