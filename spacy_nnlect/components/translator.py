"""The `nnlect_translator` component."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, cast

from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example
from thinc.api import Model

from .. import extensions
from ..architectures import translator  # noqa: F401  (importing registers the architecture)
from ..architectures.assembly import Attention, Translation
from ..architectures.writer import Writer
from ..bridge.layer import shim_of
from ..corpus.glossary_file import read_glossary
from ..text.glossary import Glossary
from ..text.sources import Settings
from .base import GetExamples, NeuralPipe, Scorer

_UNFIT_FOR_CONFIG = re.compile(r"^[\s#;\[@]|[=:$\n]")


@Language.factory(
    "nnlect_translator",
    assigns=[
        "doc._.translation",
        "doc._.translations",
        "doc._.translation_flags",
        "doc._.alignment",
    ],
    default_config={
        "model": {"@architectures": "spacy_nnlect.Translator.v1"},
        "beam_size": 5,
        "n_best": 1,
        "split_sentences": True,
        "protect": None,
        "patterns": [],
        "keep_entities": [],
        "glossary": {},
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
    split_sentences: bool,
    protect: bool | None,
    patterns: list[str],
    keep_entities: list[str],
    glossary: dict[str, str] | str | None,
    prefix: str,
    scorer: Scorer | None,
) -> "Translator":
    for source, target in glossary.items() if isinstance(glossary, dict) else ():
        if _UNFIT_FOR_CONFIG.search(source) or "$" in target:
            raise ValueError(
                f"A saved config would garble the glossary's entry for {source!r}. Give the "
                "glossary as a file, or set the component's attribute `glossary`."
            )
    return Translator(
        nlp.vocab,
        model,
        name,
        beam_size=beam_size,
        n_best=n_best,
        split_sentences=split_sentences,
        protect=protect,
        patterns=patterns,
        keep_entities=keep_entities,
        glossary=glossary,
        prefix=prefix,
        scorer=scorer,
    )


class Translator(NeuralPipe):
    """Translates a Doc sentence by sentence, and keeps the whitespace between them."""

    task = "translator"
    doc_extensions = ("translation", "translations", "translation_flags")
    beam_size: int
    n_best: int
    split_sentences: bool
    protect: bool | None
    patterns: list[str]
    keep_entities: list[str]

    @property
    def glossary(self) -> dict[str, str] | str:
        """A mapping from source terms to target terms, or the path of a file of them."""
        return self._glossary

    @glossary.setter
    def glossary(self, glossary: Mapping[str, str] | str | Path | None) -> None:
        self._glossary = str(glossary) if isinstance(glossary, str | Path) else dict(glossary or {})
        self._terms = Glossary({})
        # A loaded pipeline brings the file's terms along, so the file is read only on first use.
        self.cfg.pop("glossary_file", None)

    def initialize(self, get_examples: GetExamples, *, nlp: Language | None = None) -> None:
        examples = self._training_examples(get_examples)
        self._learn(examples, nlp, targets=self._golds(examples), protect=self.protect)

    def set_annotations(self, docs: Iterable[Doc], predictions: Sequence[Translation]) -> None:
        for doc, (candidates, flags, links, _) in zip(docs, predictions, strict=True):
            doc.user_data[self._keys["translation"]] = candidates[0][0]
            doc.user_data[self._keys["translations"]] = candidates[: self.n_best]
            doc.user_data[self._keys["translation_flags"]] = flags
            extensions.set_alignment(self._named("alignment"), doc, links)

    def score_pairs(self, sources: Iterable[str | Doc], targets: Iterable[str]) -> list[float]:
        """Each target's mean log-probability a unit, as in `doc._.translations`."""
        if isinstance(sources, str) or isinstance(targets, str):
            raise TypeError("score_pairs takes two lists of texts, not single strings.")
        sources, targets = list(sources), list(targets)
        if len(sources) != len(targets):
            raise ValueError(f"score_pairs got {len(sources)} sources but {len(targets)} targets.")
        return self._module.score_pairs(sources, targets, self._settings())

    def attention(self, doc: Doc) -> list[Attention]:
        """For each part of the text: its units, the translation's, and the weights between."""
        translation: Translation = self.predict([doc])[0]
        return translation.attention

    def _explanation_of(self, doc: Doc) -> tuple[str, Any] | None:
        translation = self.predict([doc])[0]
        is_own = doc.user_data.get(self._keys["translation"]) == translation.candidates[0][0]
        return (self._named("translation"), translation.attention) if is_own else None

    @property
    def _module(self) -> Writer:
        self._require_facts()
        return cast(Writer, shim_of(self.model).module)

    def _settings(self) -> Settings:
        module, glossary = self._module, self._current_glossary()
        wishes = [self.protect, self.patterns, self.keep_entities, glossary.terms]
        if any(wishes) and not module.has_placeholders:
            raise ValueError(
                f"The component '{self.name}' was trained without placeholders, which protect, "
                "patterns, keep_entities and glossary need. If its source is text, train it again "
                "with protect = true."
            )
        return Settings(
            beam_size=self.beam_size,
            n_best=self.n_best,
            split_sentences=self.split_sentences,
            protect=module.protects_by_default if self.protect is None else self.protect,
            patterns=list(map(re.compile, self.patterns)),
            keep_entities=self.keep_entities,
            glossary=glossary,
        )

    def _current_glossary(self) -> Glossary:
        terms = self._glossary
        if isinstance(terms, str):
            if self.cfg.get("glossary_file", {}).get("path") != terms:
                self.cfg["glossary_file"] = {"path": terms, "terms": read_glossary(Path(terms))}
            terms = self.cfg["glossary_file"]["terms"]
        if terms != self._terms.terms:
            self._terms = Glossary(terms)
        return self._terms

    def _note_changed_settings(self) -> None:
        self._current_glossary()
        super()._note_changed_settings()

    def _check_settings(self) -> None:
        if not 1 <= self.n_best <= self.beam_size:
            raise ValueError(
                f"The component '{self.name}' needs 1 <= n_best <= beam_size, but n_best is "
                f"{self.n_best} and beam_size is {self.beam_size}."
            )
        for setting in ("patterns", "keep_entities"):
            if isinstance(getattr(self, setting), str):
                raise ValueError(f"The {setting} of '{self.name}' must be a list, not one string.")
        try:
            list(map(re.compile, self.patterns))
        except re.error as error:
            raise ValueError(f"The pattern {error.pattern!r} is not valid: {error}.") from error

    def _register_extensions(self) -> None:
        super()._register_extensions()
        extensions.register_alignment(self._named("alignment"))

    def _prediction_settings(self, docs: list[Doc]) -> dict[str, Any]:
        return {"settings": self._settings()}

    def _training_settings(self) -> dict[str, Any]:
        return {"settings": self._settings()}

    def _has_input(self, example: Example) -> bool:
        has_vectors = extensions.get_source_vectors(example.predicted) is not None
        return has_vectors or super()._has_input(example)

    def _golds(self, examples: list[Example]) -> Sequence[str]:
        return [extensions.require_target(example.reference, self.prefix) for example in examples]


def translation_example(nlp: Language, source: str | Doc, target: str) -> Example:
    """An Example for the translator. Only its reference Doc knows the target."""
    predicted = nlp.make_doc(source) if isinstance(source, str) else source.copy()
    reference = predicted.copy()
    extensions.set_target(reference, target)
    extensions.require_target(reference)
    return Example(predicted, reference)
