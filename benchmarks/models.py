"""Models that are trained once and then kept."""

from pathlib import Path
from typing import Any

import spacy
from corpora import Corpus

import spacy_nnlect
from spacy_nnlect.training.progress import can_resume


def trained(corpus: Corpus, path: Path, **options: Any) -> spacy.Language:
    """A run that was stopped goes on."""
    if (path / "meta.json").exists() and not can_resume(path):
        return spacy.load(path)
    options = {"dev": corpus.dev, "resume": True} | corpus.options | options
    return spacy_nnlect.train(corpus.task, corpus.train, path, **options)
