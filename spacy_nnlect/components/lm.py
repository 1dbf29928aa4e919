"""The `nnlect_lm` component."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from typing import Any, cast

from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example
from spacy.util import registry
from thinc.api import Model

from .. import extensions
from ..architectures.language_model import LanguageModel
from ..bridge.layer import shim_of
from ..decoding.sampling import Sampler
from ..text.transcription import Source, TextScore
from ..text.vectors import load_vectors
from .base import GetExamples, NeuralPipe, Scorer

# Counts of units and characters, from which the scorer pools the scores of many Docs.
_SIZES = "log_prob_sizes"
# A corpus may be larger than memory, so the units are chosen from no more than this.
_SAMPLE_CHARS = 10_000_000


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
        "cache": True,
        "prefix": "",
        "scorer": {"@scorers": "spacy_nnlect.lm_scorer.v1"},
    },
    default_score_weights={"lm_score": 1.0, "perplexity": 0.0, "bits_per_char": 0.0},
)
def make_lm(
    nlp: Language, name: str, model: Model, cache: bool, prefix: str, scorer: Scorer | None
) -> "LanguageModelScorer":
    return LanguageModelScorer(nlp, model, name, cache=cache, prefix=prefix, scorer=scorer)


class LanguageModelScorer(NeuralPipe):
    """Scores a Doc, its spans and its tokens. Text with no words gets None."""

    task = "lm"
    doc_extensions = ("log_prob", "perplexity", "bits_per_char")
    cache: bool

    def __init__(self, nlp: Language, model: Model, name: str, **settings: Any) -> None:
        super().__init__(nlp.vocab, model, name, **settings)
        # For its tokenizer, when word units are given plain strings.
        self._nlp = nlp

    def initialize(
        self, get_examples: GetExamples, *, nlp: Language | None = None, vectors: str | None = None
    ) -> None:
        """`vectors` names a pipeline from whose word vectors the embeddings start."""
        sample = list(_first_characters(get_examples(), _SAMPLE_CHARS))
        self._learn(self._training_examples(lambda: sample), nlp)
        if vectors:
            self._module.start_from(load_vectors(vectors))

    def set_annotations(self, docs: Iterable[Doc], predictions: Sequence[TextScore | None]) -> None:
        for doc, score in zip(docs, predictions, strict=True):
            values: dict[str, Any] = dict.fromkeys(self.doc_extensions)
            sizes = curve = None
            if score is not None:
                sizes, curve = (score.units, score.characters), score.curve
                values = {"log_prob": score.log_prob} | per_size(score.log_prob, *sizes)
            doc.user_data.update((self._keys[name], value) for name, value in values.items())
            doc.user_data[extensions.key(self._named(_SIZES))] = sizes
            extensions.set_log_prob_curve(self._named("log_prob"), doc, curve)

    def calibrate(self, examples: Iterable[Example]) -> None:
        """Fit the cache to texts that were not trained on. It stays off unless it helps."""
        self._module.fit_cache(Source.of(example.predicted) for example in examples)

    def rank(self, texts: Iterable[str], context: str = "") -> list[tuple[str, float]]:
        """Each text with its log-probability, likeliest first. Each goes on from `context`."""
        if isinstance(texts, str):
            raise TypeError("rank takes a list of texts, not one string.")
        texts = list(texts)
        # Words and subwords bring their own space. Characters need one between two words.
        is_mid_line = self._module.transcriber.verbatim and not context[-1:].isspace()
        gap = " " if context and is_mid_line else ""
        scores = self.score_texts([t if t[:1].isspace() else gap + t for t in texts], context)
        log_probs = [score.log_prob if score else -math.inf for score in scores]
        return sorted(zip(texts, log_probs, strict=True), key=lambda pair: -pair[1])

    def score_texts(
        self, texts: Iterable[str], context: str = "", *, in_zone: bool = False
    ) -> list[TextScore | None]:
        """Scores with no Docs, which spares the tokenizer unless the units are words."""
        # Outside a zone, the vocab would keep every word that it has met.
        with self._nlp.memory_zone() if in_zone else nullcontext():
            sources = list(map(self._source, texts))
            return self._module.score(sources, self._source(context), cache=self.cache)

    def next_tokens(self, prefix: str = "", k: int = 10) -> list[tuple[str, float]]:
        """The `k` likeliest units after `prefix`, with their probabilities."""
        if k < 1:
            raise ValueError(f"k must be at least 1, not {k}.")
        return self._module.next_units(self._source(prefix), k, cache=self.cache)

    def sample(
        self,
        prefix: str = "",
        *,
        temperature: float = 1.0,
        top_k: int | None = None,
        top_p: float = 1.0,
        seed: int | None = None,
        lines: int = 1,
        max_units: int = 1000,
    ) -> str:
        """`prefix`, gone on until this many lines have ended or `max_units` were drawn."""
        if min(lines, max_units) < 1:
            raise ValueError(f"lines and max_units must be at least 1: {lines} and {max_units}.")
        return self._module.sample(
            self._source(prefix),
            Sampler(temperature, top_k, top_p),
            seed=seed,
            lines=lines,
            max_units=max_units,
        )

    @property
    def _module(self) -> LanguageModel:
        self._require_facts()
        return cast(LanguageModel, shim_of(self.model).module)

    def _source(self, text: str) -> Source:
        needs_tokens = self._module.transcriber.needs_tokens
        return Source(text, self._nlp.make_doc(text) if needs_tokens else None)

    def _prediction_settings(self, docs: list[Doc]) -> dict[str, Any]:
        return {"cache": self.cache}

    def _register_extensions(self) -> None:
        super()._register_extensions()
        extensions.register_log_prob(self._named("log_prob"))

    def _golds(self, examples: list[Example]) -> Sequence[Any]:
        return [example.predicted for example in examples]


def _first_characters(examples: Iterable[Example], limit: int) -> Iterator[Example]:
    for example in examples:
        yield example
        limit -= extensions.text_length(example.predicted)
        if limit <= 0:
            return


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
    scores = per_size(*map(sum, zip(*rows, strict=True)))
    return scores | {"lm_score": 2 ** -scores["bits_per_char"]}


def per_size(log_prob: float, units: int, characters: int) -> dict[str, float]:
    return {
        # Spelling out one huge unknown word can cost more than a float can hold.
        "perplexity": math.exp(min(-log_prob / units, 700)),
        "bits_per_char": -log_prob / math.log(2) / characters,
    }
