"""Four trainable spaCy components on small, fast PyTorch networks."""

from .components import lm, ner, textcat  # noqa: F401  (importing registers the factories)
from .components.translator import translation_example
from .corpus.text_checks import check_text
from .display.render import render
from .distillation.driver import distill
from .extensions import set_source_vectors, to_json
from .text.hand_features import HandFeatures
from .training.driver import train

__all__ = [
    "HandFeatures",
    "check_text",
    "distill",
    "render",
    "set_source_vectors",
    "to_json",
    "train",
    "translation_example",
]
__version__ = "0.3.0"
