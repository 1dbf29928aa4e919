"""Scoring a pipeline on a user's file."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example

from ..components.base import NeuralPipe
from ..corpus.documents import Task, files_of, make_example, read_docs
from ..corpus.files import ContentError, CorpusError, ReadOptions, format_of
from ..corpus.labels import check_against_model
from ..display.report import Section, make_report
from ..training.progress import HISTORY_FILE
from .findings import find_out
from .writing import whole_file


class Evaluation(NamedTuple):
    scores: dict[str, dict[str, Any]]  # of each component for which there is a gold standard
    examples: list[Example]


def evaluate(
    nlp: Language, source: str | Path, *, task: Task | None, options: ReadOptions
) -> Evaluation:
    ours = {name: pipe for name, pipe in nlp.pipeline if isinstance(pipe, NeuralPipe)}
    tasks: set[Any] = {pipe.task for pipe in ours.values()}
    if not tasks or (task and task not in tasks):
        raise ValueError(f"This pipeline has no {task or 'spacy_nnlect'} component.")
    task, docs = _read(source, {task} if task else tasks, nlp, options)
    examples = [make_example(nlp, doc) for doc in docs]
    unrelated = [name for name, pipe in ours.items() if task and pipe.task != task]
    for name in ours.keys() - unrelated:
        check_against_model(ours[name].labels, docs, source)
    predicted = nlp.pipe((example.predicted for example in examples), disable=unrelated)
    for example, doc in zip(examples, predicted, strict=True):
        example.predicted = doc
    scores = {name: pipe.score(examples) for name, pipe in ours.items() if name not in unrelated}
    scored = {name: own for name, own in scores.items() if any(v is not None for v in own.values())}
    if not scored:
        raise ValueError(f"{source} has no annotations for the components {', '.join(scores)}.")
    return Evaluation(scored, examples)


def write_report(nlp: Language, title: str, results: Mapping[str, Evaluation], path: Path) -> None:
    saved = nlp.path and Path(nlp.path, HISTORY_FILE)
    history = json.loads(saved.read_bytes()) if saved and saved.is_file() else None
    sections = [
        Section(name, source, scores, find_out(nlp.get_pipe(name), result.examples))
        for source, result in results.items()
        for name, scores in result.scores.items()
    ]
    with whole_file(path) as file:
        file.write(make_report(title, history, sections))


def _read(
    source: str | Path, tasks: set[Task], nlp: Language, options: ReadOptions
) -> tuple[Task | None, list[Doc]]:
    """The first of the tasks whose reader takes the file, and its Docs. Any text suits lm."""
    path, *_ = files_of(source)
    if len(tasks) == 1:
        (only,) = tasks
        return only, read_docs(only, source, nlp, options)
    if path.suffix == ".spacy":
        return None, read_docs(None, source, nlp, options)
    causes = []
    for task in ("ner", "textcat", "translator", "lm"):
        if task in tasks and (task != "lm" or format_of(path) == ".txt"):
            try:
                return task, read_docs(task, source, nlp, options)
            except ContentError:
                raise
            except CorpusError as error:
                causes.append(f"For {task}: {error}")
    raise ValueError(f"No component can read this. Name one with --task. {' '.join(causes)}")
