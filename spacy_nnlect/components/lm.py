"""The `nnlect_lm` component."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example
from spacy.util import registry
from thinc.api import Model

from .. import extensions
from ..architectures.language_model import TextScore
from .base import GetExamples, NeuralPipe, Scorer

# Counts of units and characters, from which the scorer pools the scores of many Docs.
_SIZES = "log_prob_sizes"


@Language.factory(
    "nnlect_lm",
    assigns=[
        "doc._.log_prob",
        "doc._.perplexity",
        "doc._.bits_per_char",
        "token._.log_prob",
        "span._.log_prob",
    ],
    default_config={
        "model": {"@architectures": "spacy_nnlect.LanguageModel.v1"},
        "prefix": "",
        "scorer": {"@scorers": "spacy_nnlect.lm_scorer.v1"},
    },
    default_score_weights={"lm_score": 1.0, "perplexity": 0.0, "bits_per_char": 0.0},
)
def make_lm(
    nlp: Language, name: str, model: Model, prefix: str, scorer: Scorer | None
) -> "LanguageModelScorer":
    return LanguageModelScorer(nlp.vocab, model, name, prefix=prefix, scorer=scorer)


class LanguageModelScorer(NeuralPipe):
    """Scores a Doc, its spans and its tokens. Text with no words gets None."""

    task = "lm"
    doc_extensions = ("log_prob", "perplexity", "bits_per_char")

    def initialize(self, get_examples: GetExamples, *, nlp: Language | None = None) -> None:
        self._learn(self._training_examples(get_examples), nlp)

    def set_annotations(self, docs: Iterable[Doc], predictions: Sequence[TextScore | None]) -> None:
        for doc, score in zip(docs, predictions, strict=True):
            values: dict[str, Any] = dict.fromkeys(self.doc_extensions)
            sizes = curve = None
            if score is not None:
                sizes, curve = (score.units, score.characters), score.curve
                values = {"log_prob": score.log_prob} | _per_size(score.log_prob, *sizes)
            doc.user_data.update((self._keys[name], value) for name, value in values.items())
            doc.user_data[extensions.key(self._named(_SIZES))] = sizes
            extensions.set_log_prob_curve(self._named("log_prob"), doc, curve)

    def _register_extensions(self) -> None:
        super()._register_extensions()
        extensions.register_log_prob(self._named("log_prob"))

    def _golds(self, examples: list[Example]) -> Sequence[Any]:
        return [example.predicted for example in examples]


@registry.scorers("spacy_nnlect.lm_scorer.v1")
def make_lm_scorer() -> Scorer:
    return score_language_model


def score_language_model(
    examples: Iterable[Example], *, prefix: str = "", **_: Any
) -> dict[str, Any]:
    """Perplexity and bits per character of all the texts together.

    spaCy keeps the model with the highest score, so `lm_score` is the mean probability a
    character, which lies between 0 and 1.
    """
    log_prob, sizes = (extensions.key(extensions.prefixed(prefix, n)) for n in ("log_prob", _SIZES))
    stored = [example.predicted.user_data for example in examples]
    rows = [(data[log_prob], *data[sizes]) for data in stored if data.get(sizes)]
    if not rows:
        return dict.fromkeys(("perplexity", "bits_per_char", "lm_score"))
    scores = _per_size(*map(sum, zip(*rows, strict=True)))
    return scores | {"lm_score": 2 ** -scores["bits_per_char"]}


def _per_size(log_prob: float, units: int, characters: int) -> dict[str, float]:
    return {
        # Spelling out one huge unknown word can cost more than a float can hold.
        "perplexity": math.exp(min(-log_prob / units, 700)),
        "bits_per_char": -log_prob / math.log(2) / characters,
    }
