"""One Doc as a picture: categories, entities, surprisal and attention."""

import math
import zlib
from collections.abc import Iterable, Sequence
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc, Token

from ..extensions import LIVE_COMPONENTS, to_json
from .pages import Html, fill

_SHOWN_CATEGORIES = 5
# A heat map has a cell for each pair of units, so a long text shows its first ones only.
_SHOWN_MAPS = 10
_DARKEST_BITS = 20


def render(doc: Doc, nlp: Language | None = None, *, page: bool = False) -> Html:
    """HTML of all that the components wrote on the Doc. Jupyter shows it inline.

    Token contributions and attention come from the component that made the prediction: one of
    `nlp`, or else any that is loaded. With `page`, the result is a whole document.
    """
    result = to_json(doc)
    explained = _explanations(doc, nlp)
    best = sorted(doc.cats.items(), key=lambda pair: -pair[1])[:_SHOWN_CATEGORIES]
    groups = {"": result["ents"]} if "ents" in result else {}
    tokens = result.get("tokens") or [{}]
    return fill(
        "doc.html",
        page=page,
        text=doc.text,
        categories=best,
        contributions=[
            (own[0], _contributions(own[1]))
            for name, own in explained.items()
            if name.endswith("category")
        ],
        entities={
            name: mark_entities(doc.text, spans)
            for name, spans in (groups | result.get("spans", {})).items()
        },
        surprisals={
            name.removesuffix("log_prob").strip("_"): _surprisals(
                doc, [own[name] for own in tokens]
            )
            for name in tokens[0]
            if name.endswith("log_prob")
        },
        translations=[
            {
                "name": name.removesuffix("translation").strip("_"),
                "text": result[name],
                "flags": result.get(f"{name}_flags") or [],
                "maps": [own for own in explained.get(name, []) if own.weights.size],
            }
            for name in result
            if name.endswith("translation") and result[name] is not None
        ],
        shown_maps=_SHOWN_MAPS,
    )


def mark_entities(text: str, entities: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
    """The text as a run of plain stretches and entities. Overlapping ones follow each other."""
    pieces: list[dict[str, Any]] = []
    cursor = 0
    for entity in sorted(entities, key=lambda own: own["start"]):
        scores = [
            value
            for name, value in entity.items()
            if name.endswith("confidence") and value is not None
        ]
        pieces += [
            {"text": text[cursor : entity["start"]], "label": None},
            {
                "text": text[entity["start"] : entity["end"]],
                "label": entity["label"],
                "confidence": scores[0] if scores else None,
                "hue": zlib.crc32(entity["label"].encode()) % 360,
            },
        ]
        cursor = max(cursor, entity["end"])
    return [*pieces, {"text": text[cursor:], "label": None}]


def _explanations(doc: Doc, nlp: Language | None) -> dict[str, Any]:
    pipes: list[Any] = [pipe for _, pipe in nlp.pipeline] if nlp else list(LIVE_COMPONENTS)
    explained: dict[str, Any] = {}
    for pipe in pipes:
        if pipe in LIVE_COMPONENTS and (explanation := pipe.explanation_of(doc)):
            explained.setdefault(*explanation)
    return explained


def _contributions(values: Sequence[tuple[Token, float]]) -> list[tuple[Token, float, float]]:
    largest = max(abs(value) for _, value in values) or 1.0
    return [(token, value, abs(value) / largest) for token, value in values]


def _surprisals(doc: Doc, log_probs: list[float | None]) -> list[tuple[Token, float, float]]:
    bits = [-(log_prob or 0.0) / math.log(2) for log_prob in log_probs]
    return [(token, own, min(own / _DARKEST_BITS, 1)) for token, own in zip(doc, bits, strict=True)]
