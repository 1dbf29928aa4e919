"""Finding the teacher by its name, and a spaCy pipeline as one."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

import numpy as np
import spacy
from spacy.tokens import Doc

from ..corpus.files import digest_of, files_in
from ..extensions import get_confidence
from ..extras import require_extra
from .hub_teacher import HubTeacher
from .opinions import Opinion, StudentTask

# An entity that the teacher returned must stay likelier than none.
_LEAST_CONFIDENCE = 0.55


class Teacher(Protocol):
    identity: str  # changes with the weights
    size: int  # in bytes
    labels: list[str]  # those that it declares

    def __call__(self, docs: Sequence[Doc]) -> list[Opinion]: ...


def load_teacher(task: StudentTask, name: str) -> Teacher:
    if Path(name, "meta.json").is_file() or ("/" not in name and spacy.util.is_package(name)):
        return PipelineTeacher(task, name)
    feature = f"The teacher {name} is no spaCy pipeline, installed or on disk. A Hugging Face model"
    require_extra("transformers", "transformers", feature)
    return HubTeacher(task, name)


class PipelineTeacher:
    """It cuts the text with its own tokenizer, so entities come back by character offset."""

    def __init__(self, task: StudentTask, name: str) -> None:
        self._task, self._nlp = task, spacy.load(name)
        assigned = "doc.cats" if task == "textcat" else "doc.ents"
        self.labels = [
            label
            for own, pipe in self._nlp.pipeline
            if assigned in self._nlp.get_pipe_meta(own).assigns
            for label in getattr(pipe, "labels", ())
        ]
        files = files_in(Path(self._nlp.path or name))
        self.identity = task + digest_of(files)
        self.size = sum(path.stat().st_size for path in files)

    def __call__(self, docs: Sequence[Doc]) -> list[Opinion]:
        judged = self._nlp.pipe(doc.text for doc in docs)
        if self._task == "textcat":
            return [{label: float(p) for label, p in own.cats.items()} for own in judged]
        return list(map(_entities, docs, judged))


def _entities(doc: Doc, judged: Doc) -> Opinion:
    opinion: Opinion = {}
    for entity in judged.ents:
        span = doc.char_span(entity.start_char, entity.end_char, alignment_mode="expand")
        words = [token.i for token in span or () if not token.is_space]
        if words:
            own = opinion.setdefault(entity.label_, np.zeros((len(doc), 2), dtype=np.float16))
            confidence = max(get_confidence("confidence", entity) or 1.0, _LEAST_CONFIDENCE)
            own[words[0], 0] = own[words[0] + 1 : words[-1] + 1, 1] = confidence
    return opinion
