"""The registered reader that gives a config its training and development corpora."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from weakref import WeakKeyDictionary

from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example
from spacy.util import registry

from .documents import Task, files_of, make_example, read_docs
from .files import ReadOptions
from .running_text import cut_into_windows
from .split import hold_out

_logger = logging.getLogger(__name__)

Corpus = Callable[[Language], list[Example]]

# nlp.evaluate refuses a text of over a million characters.
_DEV_WINDOW_CHARS = 300_000
# spaCy makes a new reader for initializing and for training, and calls it for every evaluation.
_already_read: "WeakKeyDictionary[Language, tuple[object, dict[str, list[Example]]]]" = (
    WeakKeyDictionary()
)


@registry.readers("spacy_nnlect.Corpora.v1")
def make_corpora(
    task: Task,
    train: str | Path | None,
    dev: str | Path | None,
    encoding: str = "utf-8",
    text_column: str | int | None = None,
    label_column: str | int | None = None,
    window_chars: int = 0,
) -> dict[str, Corpus]:
    """With no `dev`, part of `train` is held out. `window_chars` cuts long running text."""
    columns = (None if column is None else str(column) for column in (text_column, label_column))
    corpora = _Corpora(task, train, dev or None, ReadOptions(encoding, *columns), window_chars)
    return {"train": corpora.read_train, "dev": corpora.read_dev}


@dataclass(frozen=True)
class _Corpora:
    task: Task
    train: str | Path | None
    dev: str | Path | None
    options: ReadOptions
    window_chars: int

    def read_train(self, nlp: Language) -> list[Example]:
        return list(self._examples(nlp)["train"])

    def read_dev(self, nlp: Language) -> list[Example]:
        return list(self._examples(nlp)["dev"])

    def _examples(self, nlp: Language) -> dict[str, list[Example]]:
        if not self.train:
            raise ValueError("No training file was given. Name one with --paths.train FILE.")
        paths = [path for source in (self.train, self.dev) if source for path in files_of(source)]
        version = (self, [path.stat().st_mtime_ns for path in paths])
        if nlp not in _already_read or _already_read[nlp][0] != version:
            train = self._read(nlp, self.train, self.window_chars)
            if self.dev:
                dev = self._read(nlp, self.dev, self.window_chars and _DEV_WINDOW_CHARS)
            else:
                train, dev = hold_out(train)
                if train == dev:
                    _logger.warning(
                        "%s has too few separate texts to hold any out, so the scores are those "
                        "of the training data. Are blank lines between sentences missing?",
                        self.train,
                    )
            parts = {"train": train, "dev": dev}
            examples = {name: [make_example(nlp, doc) for doc in parts[name]] for name in parts}
            if self.task == "ner":
                examples["train"] += _retokenized(nlp, train)
            _already_read[nlp] = (version, examples)
        return _already_read[nlp][1]

    def _read(self, nlp: Language, source: str | Path, window_chars: int) -> list[Doc]:
        docs = read_docs(self.task, source, nlp, self.options)
        if not window_chars:
            return docs
        return [part for doc in docs for part in cut_into_windows(doc, window_chars=window_chars)]


def _retokenized(nlp: Language, docs: list[Doc]) -> Iterator[Example]:
    """Second copies of the sentences whose given tokens the pipeline's tokenizer would cut up.

    A corpus may have `London-based` as one token, but raw text will reach the tagger as three.
    """
    for doc in docs:
        if doc.has_unknown_spaces and len(predicted := nlp.tokenizer(doc.text)) != len(doc):
            yield Example(predicted, doc)
