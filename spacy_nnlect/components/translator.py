"""The `nnlect_translator` component."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example
from spacy.util import registry
from thinc.api import Model

from .. import extensions
from ..architectures.translator import Translation
from .base import GetExamples, NeuralPipe, Scorer


@Language.factory(
    "nnlect_translator",
    assigns=["doc._.translation", "doc._.translations", "doc._.translation_flags"],
    default_config={
        "model": {"@architectures": "spacy_nnlect.Translator.v1"},
        "beam_size": 5,
        "n_best": 1,
        "prefix": "",
        "scorer": {"@scorers": "spacy_nnlect.translator_scorer.v1"},
    },
    default_score_weights={"bleu": 0.5, "chrf": 0.5, "exact_match": 0.0},
)
def make_translator(
    nlp: Language,
    name: str,
    model: Model,
    beam_size: int,
    n_best: int,
    prefix: str,
    scorer: Scorer | None,
) -> "Translator":
    return Translator(
        nlp.vocab, model, name, beam_size=beam_size, n_best=n_best, prefix=prefix, scorer=scorer
    )


class Translator(NeuralPipe):
    """Translates a Doc sentence by sentence, and keeps the whitespace between them."""

    task = "translator"
    doc_extensions = ("translation", "translations", "translation_flags")
    beam_size: int
    n_best: int

    def initialize(self, get_examples: GetExamples, *, nlp: Language | None = None) -> None:
        examples = self._training_examples(get_examples)
        self._learn(examples, nlp, targets=self._golds(examples))

    def set_annotations(self, docs: Iterable[Doc], predictions: Sequence[Translation]) -> None:
        for doc, (candidates, truncated) in zip(docs, predictions, strict=True):
            doc.user_data[self._keys["translation"]] = candidates[0][0]
            doc.user_data[self._keys["translations"]] = candidates[: self.n_best]
            doc.user_data[self._keys["translation_flags"]] = ["truncated"] if truncated else []

    def _check_settings(self) -> None:
        if not 1 <= self.n_best <= self.beam_size:
            raise ValueError(
                f"The component '{self.name}' needs 1 <= n_best <= beam_size, but n_best is "
                f"{self.n_best} and beam_size is {self.beam_size}."
            )

    def _prediction_settings(self, docs: list[Doc]) -> dict[str, Any]:
        return {"beam_size": self.beam_size}

    def _golds(self, examples: list[Example]) -> Sequence[str]:
        return [extensions.require_target(example.reference, self.prefix) for example in examples]


def translation_example(nlp: Language, source: str, target: str) -> Example:
    """An Example for the translator. Only its reference Doc knows the target."""
    predicted = nlp.make_doc(source)
    reference = predicted.copy()
    extensions.set_target(reference, target)
    extensions.require_target(reference)
    return Example(predicted, reference)


@registry.scorers("spacy_nnlect.translator_scorer.v1")
def make_translator_scorer(tokenize: str = "13a") -> Scorer:
    """`tokenize` is sacreBLEU's option: "none" suits targets that are already tokenised."""
    return partial(score_translations, tokenize=tokenize)


def score_translations(
    examples: Iterable[Example], *, tokenize: str, prefix: str = "", **_: Any
) -> dict[str, Any]:
    """BLEU, chrF and exact match, from 0 to 1 as spaCy's scores are; None with no targets."""
    # Every spacy.load imports this module, and only scoring needs sacrebleu.
    from sacrebleu.metrics import BLEU, CHRF

    examples = [example for example in examples if example.text.strip()]
    if not any(extensions.get_target(example.reference, prefix) for example in examples):
        return dict.fromkeys(("bleu", "chrf", "exact_match"))
    targets = [extensions.require_target(example.reference, prefix) for example in examples]
    place = extensions.key(extensions.prefixed(prefix, "translation"))
    outputs = [example.predicted.user_data.get(place, "").strip() for example in examples]
    return {
        "bleu": BLEU(tokenize=tokenize, force=True).corpus_score(outputs, [targets]).score / 100,
        "chrf": CHRF().corpus_score(outputs, [targets]).score / 100,
        "exact_match": sum(map(str.__eq__, outputs, targets)) / len(targets),
    }
