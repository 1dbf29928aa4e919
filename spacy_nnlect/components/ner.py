"""The `nnlect_ner` component."""

from collections.abc import Iterable, Sequence
from typing import Any, cast

import numpy as np
from spacy.attrs import ENT_IOB, ORTH
from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.training import Example
from thinc.api import Model

from .. import extensions
from ..architectures.tagger import Entity, Tagger
from ..bridge.layer import encoding, shim_of
from ..text.tags import OUTSIDE
from .base import GetExamples, Scorer
from .labelled import LabelledPipe
from .ner_scorer import Judge

_IOB_INSIDE, _IOB_OUTSIDE, _IOB_BEGIN = 1, 2, 3


@Language.factory(
    "nnlect_ner",
    assigns=["doc.ents", "token.ent_iob", "token.ent_type", "span._.confidence"],
    default_config={
        "model": {"@architectures": "spacy_nnlect.Tagger.v1"},
        "min_confidence": None,
        "overwrite": False,
        "spans_key": None,
        "prefix": "",
        "scorer": {"@scorers": "spacy_nnlect.ner_scorer.v1"},
    },
    default_score_weights={"ents_f": 1.0, "ents_p": 0.0, "ents_r": 0.0, "ents_per_type": None},
)
def make_ner(
    nlp: Language,
    name: str,
    model: Model,
    min_confidence: float | None,
    overwrite: bool,
    spans_key: str | None,
    prefix: str,
    scorer: Scorer | None,
) -> "EntityTagger":
    return EntityTagger(
        nlp.vocab,
        model,
        name,
        min_confidence=min_confidence,
        overwrite=overwrite,
        spans_key=spans_key,
        prefix=prefix,
        scorer=scorer,
    )


class EntityTagger(LabelledPipe):
    """Adds to `doc.ents` or, with `overwrite`, replaces them. `spans_key` leaves them alone."""

    task = "ner"
    min_confidence: float | None
    overwrite: bool
    spans_key: str | None

    def initialize(
        self,
        get_examples: GetExamples,
        *,
        nlp: Language | None = None,
        labels: list[str] | None = None,
        vectors: str | None = None,
    ) -> None:
        examples = self._training_examples(get_examples)
        found = [ent.label_ for example in examples for ent in example.reference.ents]
        found += [label for example in examples for label in _soft_tags(example) or ()]
        labels = self._initial_labels([*(labels or []), *found])
        self._learn_with_vectors(examples, nlp, vectors, labels=labels)

    def set_annotations(self, docs: Iterable[Doc], predictions: Sequence[list[Entity]]) -> None:
        name = self._named("confidence")
        for doc, entities in zip(docs, predictions, strict=True):
            scored = [
                (Span(doc, start, end, label), confidence)
                for start, end, label, confidence in entities
            ]
            spans = [span for span, _ in scored]
            if self.spans_key:
                doc.spans[self.spans_key] = spans
            else:
                doc.set_ents(spans if self.overwrite else [*doc.ents, *spans])
            extensions.add_confidences(name, doc, scored)

    def calibrate(self, examples: Iterable[Example]) -> None:
        self._require_facts()
        examples = list(examples)
        if not examples:
            return
        judges = [Judge(example) for example in examples]
        tagger = cast(Tagger, shim_of(self.model).module)
        docs = [example.predicted for example in examples]
        tagger.calibrate(
            docs,
            judge=lambda index, *entity: judges[index](*entity),
            gold_count=sum(len(judge.gold) for judge in judges),
            **encoding(self.model, docs),
        )

    def score(self, examples: Iterable[Example], **settings: Any) -> dict[str, Any]:
        return super().score(examples, spans_key=self.spans_key, **settings)

    def _check_settings(self) -> None:
        self._require_probability("min_confidence")

    def _register_extensions(self) -> None:
        extensions.register_confidence(self._named("confidence"))

    def _prediction_settings(self, docs: list[Doc]) -> dict[str, Any]:
        settings = {"min_confidence": self.min_confidence}
        if self.overwrite or self.spans_key:
            return settings
        marks = np.concatenate([doc.to_array(ENT_IOB) for doc in docs])
        return settings | {"taken": (marks == _IOB_INSIDE) | (marks == _IOB_BEGIN)}

    def _golds(self, examples: list[Example]) -> Sequence[Any]:
        golds = [_gold_tags(example) for example in examples]
        self._add_labels(tag[2:] for tags in golds for tag in tags if tag and tag != OUTSIDE)
        soft = list(map(_soft_tags, examples))
        self._add_labels(label for own in soft for label in own or ())
        return [own or (tags if any(tags) else None) for own, tags in zip(soft, golds, strict=True)]


def _has_the_gold_tokens(example: Example) -> bool:
    return np.array_equal(example.predicted.to_array(ORTH), example.reference.to_array(ORTH))


def _soft_tags(example: Example) -> dict[str, np.ndarray] | None:
    soft = extensions.get_soft_tags(example.reference)
    return soft if soft and _has_the_gold_tokens(example) else None


def _gold_tags(example: Example) -> list[str | None]:
    """BILUO tags of the predicted tokens; None where the annotation is missing or misaligned."""
    reference = example.reference
    # Aligning would cost a tenth of the training time, and equal tokens need none.
    if _has_the_gold_tokens(example):
        entities = reference.ents
        outside = (reference.to_array(ENT_IOB) == _IOB_OUTSIDE).tolist()
    else:
        entities, aligned = example.get_aligned_ents_and_ner()
        outside = [tag == OUTSIDE for tag in aligned]
    tags = [OUTSIDE if is_outside else None for is_outside in outside]
    # The network never sees whitespace, so no entity may start or end on it.
    for entity in entities:
        words = [token.i for token in entity if not token.is_space]
        positions = "U" if len(words) == 1 else "B" + "I" * (len(words) - 2) + "L"
        for index, position in zip(words, positions, strict=False):
            tags[index] = f"{position}-{entity.label_}"
    return tags
