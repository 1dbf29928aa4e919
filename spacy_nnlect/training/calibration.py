"""Calibrating a pipeline's components just before it is saved."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, cast

from spacy.language import Language
from spacy.training import Example
from spacy.util import registry, resolve_dot_names

from ..components.labelled import LabelledPipe
from ..components.lm import LanguageModelScorer
from ..components.textcat import TextCategorizer


@registry.callbacks("spacy_nnlect.calibrate.v1")
def make_calibrator(target_precision: float | None = None) -> Callable[[Language], Language]:
    """For `training.before_to_disk`, the only hook of spaCy's that reaches model-best.

    With a `target_precision`, a categorizer also gets the threshold that reaches it.
    """
    if target_precision is not None and not 0 < target_precision <= 1:
        raise ValueError(f"A precision lies between 0 and 1, as 0.95 does: {target_precision}.")
    return partial(_calibrate, target_precision=target_precision)


def _calibrate(nlp: Language, *, target_precision: float | None) -> Language:
    config = nlp.config.interpolate()
    (dev_corpus,) = resolve_dot_names(config, [config["training"]["dev_corpus"]])
    for name, pipe in nlp.pipeline:
        is_frozen = name in config["training"]["frozen_components"]
        if isinstance(pipe, LabelledPipe | LanguageModelScorer) and not is_frozen:
            if isinstance(pipe, LabelledPipe):
                pipe.round_tables()
            examples = list(_as_heard_by(name, nlp, dev_corpus(nlp)))
            pipe.calibrate(examples)
            if target_precision and isinstance(pipe, TextCategorizer):
                pipe.choose_threshold(examples, target_precision)
                pipe.write_settings(nlp.get_pipe_config(name))
    return nlp


def _as_heard_by(name: str, nlp: Language, examples: Iterable[Example]) -> Iterable[Example]:
    """With the output of any tok2vec or transformer that this component listens to."""
    for _, upstream in nlp.pipeline:
        if name in getattr(upstream, "listening_components", ()):
            examples = list(examples)
            docs = cast(Any, upstream).pipe(example.predicted.copy() for example in examples)
            examples = [
                Example(doc, own.reference) for doc, own in zip(docs, examples, strict=True)
            ]
    return examples
