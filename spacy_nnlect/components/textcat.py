"""The `nnlect_textcat` component."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, cast

import numpy as np
from spacy.language import Language
from spacy.tokens import Doc, Token
from spacy.training import Example
from thinc.api import Model

from ..architectures.categorizer import Categories, Categorizer
from ..bridge.layer import encoding, shim_of
from .base import GetExamples, Scorer
from .labelled import LabelledPipe
from .metrics import threshold_for_precision


@Language.factory(
    "nnlect_textcat",
    assigns=["doc.cats", "doc._.category", "doc._.categories"],
    default_config={
        "model": {"@architectures": "spacy_nnlect.Categorizer.v1"},
        "threshold": None,
        "prefix": "",
        "scorer": {"@scorers": "spacy_nnlect.textcat_scorer.v1"},
    },
    default_score_weights={"cats_score": 0.5, "cats_accuracy": 0.5, "cats_f_per_type": None},
)
def make_textcat(
    nlp: Language,
    name: str,
    model: Model,
    threshold: float | None,
    prefix: str,
    scorer: Scorer | None,
) -> "TextCategorizer":
    return TextCategorizer(
        nlp.vocab, model, name, threshold=threshold, prefix=prefix, scorer=scorer
    )


class TextCategorizer(LabelledPipe):
    """With a `threshold`, `doc._.category` is None where the best label's probability is lower."""

    task = "textcat"
    doc_extensions = ("category", "categories")
    threshold: float | None

    @property
    def exclusive(self) -> bool:
        """Whether each text has exactly one label."""
        return bool(self._require_facts()["exclusive"])

    def initialize(
        self,
        get_examples: GetExamples,
        *,
        nlp: Language | None = None,
        labels: list[str] | None = None,
        vectors: str | None = None,
        exclusive: bool | None = None,
    ) -> None:
        """Unless told, labels are `exclusive` if each text's values add up to 1."""
        examples = self._training_examples(get_examples)
        annotated = [example.reference.cats for example in examples if example.reference.cats]
        labels = self._initial_labels(
            [*(labels or []), *(key for cats in annotated for key in cats)]
        )
        if exclusive is None:
            exclusive = all(map(adds_up_to_one, annotated))
        if exclusive and len(labels) < 2:
            raise ValueError(
                f"Every training text of the component '{self.name}' has the label "
                f"{labels[0]!r}. Add texts with another label, or with none."
            )
        totals = [sum(cats.get(label, 0.0) for cats in annotated) for label in labels]
        shares = [float(total + 0.5) / (len(annotated) + 1) for total in totals]
        self._learn_with_vectors(
            examples, nlp, vectors, labels=labels, exclusive=exclusive, shares=shares
        )

    def set_annotations(self, docs: Iterable[Doc], predictions: Sequence[Categories]) -> None:
        labels, exclusive, threshold = self.labels, self.exclusive, self.threshold or 0.0
        category_key, categories_key = self._keys["category"], self._keys["categories"]
        for doc, (probabilities, best, chosen) in zip(docs, predictions, strict=True):
            doc.cats.update(zip(labels, probabilities, strict=True))
            is_sure = best is not None and probabilities[best] >= threshold
            category = labels[best] if best is not None and is_sure else None
            categories = [labels[index] for index in chosen]
            doc.user_data[category_key] = category
            doc.user_data[categories_key] = [category] if exclusive and is_sure else categories

    def calibrate(self, examples: Iterable[Example]) -> None:
        """Also sets each label's threshold, where a text can have several labels."""
        docs, golds = self._annotated(examples)
        # No weighing of the model's labels can account for a text whose label it lacks.
        usable = [index for index, gold in enumerate(golds) if any(gold) or not self.exclusive]
        if usable:
            docs, golds = [docs[i] for i in usable], [golds[i] for i in usable]
            self._categorizer.calibrate(docs, golds, **encoding(self.model, docs))

    def choose_threshold(self, examples: Iterable[Example], precision: float) -> float:
        """Set `threshold` to the lowest at which the answers reach this precision."""
        docs, golds = self._annotated(examples)
        answers = [
            (probabilities[best], gold[best] >= 0.5)
            for (probabilities, best, _), gold in zip(self.predict(docs), golds, strict=True)
            if best is not None
        ]
        self.threshold = threshold_for_precision(answers, precision)
        return self.threshold

    def explain(self, doc: Doc, label: str | None = None) -> list[tuple[Token, float]]:
        """Each token with its contribution to the log-odds of `label`, by default the best."""
        if label is not None and label not in self.labels:
            raise ValueError(f"The component '{self.name}' has no label {label!r}: {self.labels}.")
        index = self.labels.index(label) if label else self.predict([doc])[0].best or 0
        shares = self._categorizer.contributions(doc, index, **encoding(self.model, [doc]))
        return list(zip(doc, shares, strict=True))

    def _explanation_of(self, doc: Doc) -> tuple[str, Any] | None:
        probabilities, best, _ = self.predict([doc])[0]
        stored = [doc.cats.get(label, math.nan) for label in self.labels]
        if best is None or not np.allclose(stored, probabilities, atol=1e-4):
            return None
        return self._named("category"), (self.labels[best], self.explain(doc))

    def score(self, examples: Iterable[Example], **settings: Any) -> dict[str, Any]:
        return super().score(examples, exclusive=self.exclusive, **settings)

    @property
    def _categorizer(self) -> Categorizer:
        return cast(Categorizer, shim_of(self.model).require_module())

    def _check_settings(self) -> None:
        self._require_probability("threshold")

    def _annotated(self, examples: Iterable[Example]) -> tuple[list[Doc], list[list[float]]]:
        """Docs and their values for the model's labels. Unlike `_golds`, this adds no label."""
        self._require_facts()
        annotated = [example for example in examples if example.reference.cats]
        values = [self._values(example.reference.cats) for example in annotated]
        return [example.predicted for example in annotated], values

    def _golds(self, examples: list[Example]) -> Sequence[Any]:
        """A label that the gold leaves out counts as 0. With no labels at all, it is skipped."""
        golds = [example.reference.cats for example in examples]
        self._add_labels(set().union(*golds))
        for example, cats in zip(examples, golds, strict=True):
            if cats and self.exclusive and not adds_up_to_one(cats):
                raise ValueError(
                    f"The labels of '{self.name}' are exclusive, but those of "
                    f"{example.text[:60]!r} don't add up to 1. Initialize it with exclusive=False."
                )
        return [self._values(cats) if cats else None for cats in golds]

    def _values(self, cats: dict[str, float]) -> list[float]:
        return [cats.get(label, 0.0) for label in self.labels]


def adds_up_to_one(cats: dict[str, float]) -> bool:
    return math.isclose(sum(cats.values()), 1, abs_tol=1e-3)
