"""A saved pipeline, named so that another machine loads the very same one."""

from pathlib import Path
from typing import NamedTuple, Self

import spacy
from spacy.language import Language

from ..corpus.files import digest_of, files_in


class SavedPipeline(NamedTuple):
    name: str  # an absolute path, or a package
    digest: str

    @classmethod
    def load_first(cls, name: str) -> tuple[Self, Language]:
        nlp = spacy.load(name)
        is_package = spacy.util.is_package(name)
        files = files_in(nlp.path) if nlp.path else []
        return cls(
            name if is_package or not files else str(Path(name).absolute()), digest_of(files)
        ), nlp

    def load(self) -> Language:
        found, nlp = self.load_first(self.name)
        if found != self:
            raise ValueError(f"A worker's pipeline {self.name} differs from the one here.")
        return nlp
