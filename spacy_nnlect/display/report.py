"""The evaluation report: one page that needs no other file."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from . import plots
from .pages import Html, fill
from .plain_text import score_tables, shown_score

_SHOWN_LABELS = 25
_OTHERS = "(others)"


class Mistakes(NamedTuple):
    title: str
    headings: list[str]
    rows: list[list[Any]]  # a cell is a string, or the result of `mark_entities`


@dataclass
class Findings:
    """What one component did on one file, beyond its scores."""

    mistakes: Mistakes
    confusions: Counter[tuple[str, str]] = field(default_factory=Counter)  # gold, predicted
    answers: list[tuple[float, bool]] = field(default_factory=list)  # confidence, and if right


class Section(NamedTuple):
    name: str
    source: str
    scores: Mapping[str, Any]
    findings: Findings


def make_report(
    pipeline: str, history: Mapping[str, Any] | None, sections: Sequence[Section]
) -> Html:
    return fill(
        "report.html",
        pipeline=pipeline,
        curves=_curves(history) if history else [],
        sections=list(map(_lay_out, sections)),
    )


def _curves(history: Mapping[str, Any]) -> list[tuple[str, str]]:
    series: dict[str, list[tuple[float, float]]] = {}
    for row in history["scores"]:
        for name, value in row.items():
            if name != "step" and isinstance(value, float):
                series.setdefault(name, []).append((row["step"], shown_score(name, value)))
    # Beside perplexity, scores on other scales would be flat lines.
    series = {name: own for name, own in series.items() if name.endswith("perplexity")} or series
    title = f"Development {next(iter(series)) if len(series) == 1 else 'scores'}"
    loss = plots.lines("Training loss", "step", {"loss": history["losses"]})
    return [loss, plots.lines(title, "step", series)]


def _lay_out(section: Section) -> dict[str, Any]:
    name, source, scores, findings = section
    pictures = [plots.calibration(findings.answers)] if findings.answers else []
    for key, bands in scores.items():
        if key.endswith("bleu_by_source_words"):
            values = {band: 100 * own["bleu"] for band, own in bands.items()}
            pictures.append(plots.bars("BLEU by length", "words in the source", values))
    return {
        "name": name,
        "source": source,
        "tables": score_tables(scores),
        "notes": [f"{key}: {value}" for key, value in scores.items() if isinstance(value, str)],
        "pictures": pictures,
        "confusion": _confusion_matrix(findings.confusions) if findings.confusions else None,
        "mistakes": findings.mistakes,
    }


def _confusion_matrix(confusions: Counter[tuple[str, str]]) -> dict[str, Any]:
    mistakes: Counter[str] = Counter()
    for (gold, predicted), count in confusions.items():
        for label in (gold, predicted):
            mistakes[label] += count * (gold != predicted)
    labels = sorted(label for label, _ in mistakes.most_common(_SHOWN_LABELS))
    left_out = len(mistakes) - len(labels)
    places = {label: place for place, label in enumerate(labels)}
    labels += [_OTHERS] * bool(left_out)
    counts = [[0] * len(labels) for _ in labels]
    for (gold, predicted), count in confusions.items():
        counts[places.get(gold, -1)][places.get(predicted, -1)] += count
    shares = [[count / max(sum(row), 1) for count in row] for row in counts]
    return {"labels": labels, "counts": counts, "shares": shares, "left_out": left_out}
