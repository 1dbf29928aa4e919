"""The `nnlect_ner` component."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from spacy.attrs import ENT_IOB, ORTH
from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.training import Example
from spacy.training.iob_utils import doc_to_biluo_tags
from thinc.api import Model

from .. import extensions
from ..architectures.tagger import Entity
from ..text.tags import OUTSIDE, tags_to_spans
from .base import GetExamples, Scorer
from .labelled import LabelledPipe

_IOB_INSIDE, _IOB_BEGIN = 1, 3


@Language.factory(
    "nnlect_ner",
    assigns=["doc.ents", "token.ent_iob", "token.ent_type", "span._.confidence"],
    default_config={
        "model": {"@architectures": "spacy_nnlect.Tagger.v1"},
        "prefix": "",
        "scorer": {"@scorers": "spacy.ner_scorer.v1"},
    },
    default_score_weights={"ents_f": 1.0, "ents_p": 0.0, "ents_r": 0.0, "ents_per_type": None},
)
def make_ner(
    nlp: Language, name: str, model: Model, prefix: str, scorer: Scorer | None
) -> "EntityTagger":
    return EntityTagger(nlp.vocab, model, name, prefix=prefix, scorer=scorer)


class EntityTagger(LabelledPipe):
    """Adds entities to `doc.ents`. Those that are there already stay as they are."""

    task = "ner"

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
        labels = self._initial_labels([*(labels or []), *found])
        self._learn_with_vectors(examples, nlp, vectors, labels=labels)

    def set_annotations(self, docs: Iterable[Doc], predictions: Sequence[list[Entity]]) -> None:
        name = self._named("confidence")
        for doc, entities in zip(docs, predictions, strict=True):
            earlier = doc.ents
            scored = [(Span(doc, *entity[:3]), entity.confidence) for entity in entities]
            doc.set_ents([*earlier, *(span for span, _ in scored)])
            for span in earlier:
                confidence = extensions.get_confidence(name, span)
                if confidence is not None:
                    scored.append((span, confidence))
            extensions.set_confidences(name, doc, scored)

    def _register_extensions(self) -> None:
        extensions.register_confidence(self._named("confidence"))

    def _prediction_settings(self, docs: list[Doc]) -> dict[str, Any]:
        marks = np.concatenate([doc.to_array(ENT_IOB) for doc in docs])
        return {"taken": (marks == _IOB_INSIDE) | (marks == _IOB_BEGIN)}

    def _golds(self, examples: list[Example]) -> Sequence[Any]:
        golds = [_gold_tags(example) for example in examples]
        self._add_labels(tag[2:] for tags in golds for tag in tags if tag and tag != OUTSIDE)
        return [tags if any(tags) else None for tags in golds]


def _gold_tags(example: Example) -> list[str | None]:
    """BILUO tags of the predicted tokens; None where the annotation is missing or misaligned."""
    doc, reference = example.predicted, example.reference
    # Aligning would cost a tenth of the training time, and equal tokens need none.
    if np.array_equal(doc.to_array(ORTH), reference.to_array(ORTH)):
        aligned = doc_to_biluo_tags(reference, missing="-")
    else:
        aligned = example.get_aligned_ner()
    tags: list[str | None] = [OUTSIDE if tag == OUTSIDE else None for tag in aligned]
    plain = [tag if tag not in (None, "-") else OUTSIDE for tag in aligned]
    # The network never sees whitespace, so no entity may start or end on it.
    for start, end, label in tags_to_spans(plain):
        words = [index for index in range(start, end) if not doc[index].is_space]
        positions = "U" if len(words) == 1 else "B" + "I" * (len(words) - 2) + "L"
        for index, position in zip(words, positions, strict=False):
            tags[index] = f"{position}-{label}"
    return tags
