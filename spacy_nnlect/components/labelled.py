"""What the categorizer and the tagger share: labels that can grow, and pretrained vectors."""

from collections.abc import Iterable
from typing import Any

from spacy.language import Language
from spacy.training import Example

from ..bridge.layer import shim_of
from ..text.vectors import load_vectors
from .base import NeuralPipe


class LabelledPipe(NeuralPipe):
    @property
    def labels(self) -> tuple[str, ...]:
        facts = shim_of(self.model).facts
        return tuple(self.cfg.get("early_labels", ()) if facts is None else facts["labels"])

    @property
    def label_data(self) -> list[str]:
        return list(self.labels)

    @property
    def is_resizable(self) -> bool:
        return True

    def add_label(self, label: str) -> int:
        """Add a label, also to a trained model. Returns 1 if it is new, else 0."""
        return self._add_labels([label])

    def add_labels_of(self, examples: Iterable[Example]) -> None:
        """Add all the labels that training on these examples would meet."""
        self._golds(list(examples))

    def calibrate(self, examples: Iterable[Example]) -> None:
        """Fit the probabilities to annotated examples that the model was not trained on."""
        raise NotImplementedError

    def round_tables(self) -> None:
        """Round the learned embeddings to eight bits, in which they are then saved."""
        self._require_facts()
        shim_of(self.model).require_module().round_tables()

    def _require_probability(self, setting: str) -> None:
        value = getattr(self, setting)
        if value is not None and not 0 <= value <= 1:
            raise ValueError(f"The {setting} of '{self.name}' must be from 0 to 1, not {value}.")

    def _add_labels(self, labels: Iterable[str]) -> int:
        new = _checked(set(labels).difference(self.labels))
        shim = shim_of(self.model)
        if shim.facts is None:
            self.cfg["early_labels"] = [*self.labels, *new]
        elif new:
            shim.grow(shim.facts | {"labels": [*self.labels, *new]})
        return len(new)

    def _initial_labels(self, labels: Iterable[str]) -> list[str]:
        known = self.cfg.get("early_labels", ())
        result = [*known, *_checked(set(labels).difference(known))]
        if not result:
            raise ValueError(
                f"The training data has no labels for the component '{self.name}'. "
                "Put the annotations on each Example's reference Doc."
            )
        return result

    def _learn_with_vectors(
        self, examples: list[Example], nlp: Language | None, vectors: str | None, **arguments: Any
    ) -> None:
        """`vectors` names a pipeline. Without one, use the host pipeline's vectors, if any."""
        table = load_vectors(vectors) if vectors else (nlp.vocab if nlp else self.vocab).vectors
        self._learn(examples, nlp, vectors=table if table.size else None, **arguments)


def _checked(labels: set[str]) -> list[str]:
    for label in labels:
        if not isinstance(label, str) or not label:
            raise ValueError(f"A label must be a string that isn't empty, not {label!r}.")
    return sorted(labels)
