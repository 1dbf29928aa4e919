"""The `nnlect_textcat` component."""

from collections.abc import Iterable, Sequence
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example
from thinc.api import Model

from ..architectures import categorizer  # noqa: F401
from .base import GetExamples, Scorer
from .labelled import LabelledPipe


@Language.factory(
    "nnlect_textcat",
    assigns=["doc.cats", "doc._.category", "doc._.categories"],
    default_config={
        "model": {"@architectures": "spacy_nnlect.Categorizer.v1"},
        "prefix": "",
        "scorer": {"@scorers": "spacy_nnlect.textcat_scorer.v1"},
    },
    default_score_weights={"cats_score": 1.0, "cats_accuracy": 0.0},
)
def make_textcat(
    nlp: Language, name: str, model: Model, prefix: str, scorer: Scorer | None
) -> "TextCategorizer":
    return TextCategorizer(nlp.vocab, model, name, prefix=prefix, scorer=scorer)


class TextCategorizer(LabelledPipe):
    task = "textcat"
    doc_extensions = ("category", "categories")

    def initialize(
        self,
        get_examples: GetExamples,
        *,
        nlp: Language | None = None,
        labels: list[str] | None = None,
        vectors: str | None = None,
    ) -> None:
        examples = self._training_examples(get_examples)
        found = [label for example in examples for label in example.reference.cats]
        labels = self._initial_labels([*(labels or []), *found])
        self._learn_with_vectors(examples, nlp, vectors, labels=labels, exclusive=True)

    def set_annotations(self, docs: Iterable[Doc], predictions: Sequence[Any]) -> None:
        labels = self.labels
        for doc, row in zip(docs, predictions, strict=True):
            doc.cats.update(zip(labels, row or [0.0] * len(labels), strict=True))
            doc.user_data[self._keys["category"]] = row and labels[row.index(max(row))]

    def _golds(self, examples: list[Example]) -> Sequence[Any]:
        labels = self.labels
        return [[eg.reference.cats.get(label, 0.0) for label in labels] for eg in examples]
