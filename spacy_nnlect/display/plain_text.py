"""Predictions and scores as plain text."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from spacy.tokens import Doc

from ..extensions import to_json

_NOT_PERCENTAGES = ("perplexity", "bits_per_char")
_DETAILS = (
    "text",
    "cats",
    "ents",
    "tokens",
    "translations",
    "alignment",
    "log_prob",
    "bits_per_char",
)
_ENTITY_FIELDS = ("text", "start", "end", "label")


class Table(NamedTuple):
    title: str
    headings: list[str]
    rows: list[tuple[str, ...]]


def shown_score(name: str, value: float) -> float:
    """spaCy multiplies every score by 100, which turns perplexity into nonsense."""
    return value if name.endswith(_NOT_PERCENTAGES) else 100 * value


def format_score(name: str, value: float | None) -> str:
    if value is None:
        return "-"
    if name == "texts":
        return f"{value:,}"
    return f"{shown_score(name, value):.{3 if name.endswith(_NOT_PERCENTAGES) else 2}f}"


def score_tables(scores: Mapping[str, Any]) -> list[Table]:
    """One for the plain numbers, then one for each breakdown, such as scores by label."""
    numbers = {name: value for name, value in scores.items() if isinstance(value, int | float)}
    tables = [
        Table("scores", [], [(name, format_score(name, own)) for name, own in numbers.items()])
    ]
    for name, rows in scores.items():
        if isinstance(rows, dict) and rows:
            headings = list(next(iter(rows.values())))
            body = [
                (key, *(format_score(h, row[h]) for h in headings)) for key, row in rows.items()
            ]
            tables.append(Table(name, headings, body))
    return tables


def describe_scores(scores: Mapping[str, Any]) -> str:
    plain, *others = score_tables(scores)
    signatures = [f"  {name}  {own}" for name, own in scores.items() if name.endswith("signature")]
    tables = (_table([(title, *headings), *rows]) for title, headings, rows in others)
    return "\n\n".join(["\n".join([_table(plain.rows), *signatures]), *tables])


def describe_doc(doc: Doc) -> str:
    """The main result of each component, one to a line."""
    result = to_json(doc)
    lines = []
    for name, value in result.items():
        if name in ("ents", "spans"):
            for group, spans in (value if name == "spans" else {"entities": value}).items():
                lines.append((group, ", ".join(map(_describe_entity, spans)) or "none"))
        elif name.endswith("category") and value in doc.cats:
            lines.append((name, f"{value} ({doc.cats[value]:.2f})"))
        elif isinstance(value, list) and not name.endswith(_DETAILS):
            is_news = value and value != [result.get(name.replace("categories", "category"))]
            lines += [(name, ", ".join(value))] if is_news else []
        elif not name.endswith(_DETAILS):
            lines.append((name, f"{value:.1f}" if isinstance(value, float) else str(value)))
    return "\n".join(f"  {name:<12} {value}" for name, value in lines)


def _describe_entity(entity: dict[str, Any]) -> str:
    confidences = [v for name, v in entity.items() if name not in _ENTITY_FIELDS and v is not None]
    details = " ".join([entity["label"], *(f"{value:.2f}" for value in confidences)])
    return f"{entity['text']} ({details})"


def _table(rows: list[Any]) -> str:
    width = max(len(row[0]) for row in rows)
    return "\n".join(
        f"  {name:<{width}}" + "".join(f"{cell:>10}" for cell in cells) for name, *cells in rows
    )
