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
        if nlp.path is None:
            return cls(name, ""), nlp
        # Users keep reports and results in a pipeline's folder too.
        parts = [
            nlp.path / own for own in ("config.cfg", "tokenizer", "vocab", *nlp.component_names)
        ]
        digest = digest_of(file for part in parts if part.exists() for file in files_in(part))
        return cls(name if spacy.util.is_package(name) else str(Path(name).absolute()), digest), nlp

    def load(self) -> Language:
        found, nlp = self.load_first(self.name)
        if found != self:
            raise ValueError(f"A worker's pipeline {self.name} differs from the one here.")
        return nlp
