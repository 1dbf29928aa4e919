"""The registered reader that gives a config its training and development corpora."""

import logging
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example
from spacy.util import registry

from .documents import Task, files_of, files_under, make_example, read_docs
from .files import CorpusError, ReadOptions
from .passage_store import PassageExamples, PassageStore
from .running_text import blocks, passages, read_running_lines
from .split import hold_out, hold_out_stream

_logger = logging.getLogger(__name__)

Corpus = Callable[[Language], Collection[Example] | PassageExamples]

# A small corpus gets short passages, so that there are enough to batch and to hold out.
_LEAST_PASSAGES = 200
_SHORTEST_PASSAGE = 100
# Running text is held out in blocks of about this size, or smaller ones if it has too few.
_HELD_OUT_CHARS, _LEAST_BLOCKS = 1500, 20
# spaCy makes a new reader for initializing and for training, and calls it for every evaluation.
_already_read: "WeakKeyDictionary[Language, tuple[object, Any, list[Example]]]" = (
    WeakKeyDictionary()
)


@registry.readers("spacy_nnlect.Corpora.v1")
def make_corpora(
    task: Task,
    train: str | Path | None,
    dev: str | Path | None,
    encoding: str = "utf-8",
    text_column: str | int | list[str | int] | None = None,
    label_column: str | int | None = None,
    label_separator: str | None = None,
    sheet: str | None = None,
    source_lang: str | None = None,
    target_lang: str | None = None,
    window_chars: int = 0,
) -> dict[str, Corpus]:
    """With no `dev`, part of `train` is held out. `window_chars` cuts running text."""
    texts, label = (None if own is None else str(own) for own in (text_column, label_column))
    options = ReadOptions(
        encoding,
        tuple(map(str, text_column)) if isinstance(text_column, list) else texts,
        *(label, label_separator, sheet, source_lang, target_lang),
    )
    corpora = _Corpora(task, train, dev or None, options, window_chars)
    return {"train": corpora.read_train, "dev": corpora.read_dev}


@dataclass(frozen=True)
class _Corpora:
    task: Task
    train: str | Path | None
    dev: str | Path | None
    options: ReadOptions
    window_chars: int

    def read_train(self, nlp: Language) -> list[Example] | PassageExamples:
        train = self._read(nlp)[0]
        return PassageExamples(train, nlp) if isinstance(train, PassageStore) else list(train)

    def read_dev(self, nlp: Language) -> list[Example]:
        return list(self._read(nlp)[1])

    def _read(self, nlp: Language) -> tuple[list[Example] | PassageStore, list[Example]]:
        if not self.train:
            raise ValueError("No training file was given. Name one with --paths.train FILE.")
        files = [file for own in (self.train, self.dev) if own for file in files_under(own)]
        version = (self, [file.stat().st_mtime_ns for file in files])
        if nlp not in _already_read or _already_read[nlp][0] != version:
            read = self._running_text if self.task == "lm" else self._annotated
            train, held_out = read(nlp, self.train)
            dev = read_docs(self.task, self.dev, nlp, self.options) if self.dev else held_out
            _already_read[nlp] = (version, train, [make_example(nlp, doc) for doc in dev])
        return _already_read[nlp][1:]

    def _annotated(self, nlp: Language, source: str | Path) -> tuple[list[Example], list[Doc]]:
        docs = read_docs(self.task, source, nlp, self.options)
        train, held_out = (docs, []) if self.dev else hold_out(docs)
        if train == held_out:
            self._warn_of_no_split()
        copies = _retokenized(nlp, train) if self.task == "ner" else ()
        return [*(make_example(nlp, doc) for doc in train), *copies], held_out

    def _running_text(self, nlp: Language, source: str | Path) -> tuple[PassageStore, list[Doc]]:
        (path,) = files_of(source, may_be_pair=False)
        on_disk = sum(file.stat().st_size for file in files_under(source))
        size = max(on_disk // _LEAST_PASSAGES, _SHORTEST_PASSAGE)
        size = min(size, self.window_chars or size)
        store, held_out = PassageStore(), list[str]()
        lines = read_running_lines(path, self.options)
        if not self.dev:
            block_size = min(_HELD_OUT_CHARS, max(on_disk // _LEAST_BLOCKS, 1))
            rest = hold_out_stream(blocks(lines, size=block_size), held_out)
            lines = (line for block in rest for line in block.split("\n"))
        for text in passages(lines, size=size):
            store.append(text)
        if not len(store):
            if not held_out:
                raise CorpusError(source, "found no examples.")
            self._warn_of_no_split()
            for text in held_out:
                store.append(text)
        return store, [nlp.tokenizer(text.strip("\n")) for text in held_out]

    def _warn_of_no_split(self) -> None:
        _logger.warning(
            "%s has too few separate texts to hold any out, so the scores are those of the "
            "training data.%s",
            *(self.train, " Are blank lines between sentences missing?" * (self.task == "ner")),
        )


def _retokenized(nlp: Language, docs: list[Doc]) -> Iterator[Example]:
    """Second copies of the sentences whose given tokens the pipeline's tokenizer would cut up.

    A corpus may have `London-based` as one token, but raw text will reach the tagger as three.
    """
    for doc in docs:
        if doc.has_unknown_spaces and len(predicted := nlp.tokenizer(doc.text)) != len(doc):
            yield Example(predicted, doc)
