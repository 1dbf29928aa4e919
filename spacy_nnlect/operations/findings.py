"""Where each kind of component went wrong, for the report."""

import heapq
import math
from collections.abc import Callable, Sequence
from typing import Any

from spacy.tokens import Span
from spacy.training import Example

from .. import extensions
from ..components.ner_scorer import Judge
from ..display.render import mark_entities
from ..display.report import Findings, Mistakes

_SHOWN = 30
_SHOWN_CHARS = 400
_NONE = "(none)"


def find_out(pipe: Any, examples: Sequence[Example]) -> Findings:
    """Of Examples that the component has annotated."""
    finders = {
        "textcat": _categories,
        "ner": _entities,
        "lm": _surprises,
        "translator": _translations,
    }
    return finders[pipe.task](pipe, examples, lambda name: extensions.prefixed(pipe.prefix, name))


def _categories(pipe: Any, examples: Sequence[Example], named: Callable[[str], str]) -> Findings:
    headings = ["Text", "Gold", "Predicted", "Confidence"]
    findings, wrong = Findings(Mistakes("The most confident mistakes", headings, [])), []
    for example in examples:
        if not example.reference.cats:
            continue
        cats = {label: example.predicted.cats.get(label, 0.0) for label in pipe.labels}
        best = max(cats, key=cats.__getitem__)
        gold = {label for label, value in example.reference.cats.items() if value >= 0.5}
        chosen = {best} if pipe.exclusive else set(example.predicted._.get(named("categories")))
        findings.answers.append((cats[best], best in gold))
        findings.confusions.update((label, label) for label in gold & chosen)
        if gold != chosen:
            missed, added = gold - chosen or {_NONE}, chosen - gold or {_NONE}
            findings.confusions.update((first, second) for first in missed for second in added)
            sureness = max(
                abs((own in gold) - cats.get(own, 0.0)) for own in chosen - gold or gold - chosen
            )
            sides = [", ".join(sorted(side)) or _NONE for side in (gold, chosen)]
            wrong.append((sureness, [_shortened(example.text), *sides, f"{sureness:.2f}"]))
    findings.mistakes.rows.extend(_worst(wrong))
    return findings


def _entities(pipe: Any, examples: Sequence[Example], named: Callable[[str], str]) -> Findings:
    findings, wrong = Findings(Mistakes("The worst mistakes", ["Gold", "Predicted"], [])), []
    for example in examples:
        doc, judge = example.predicted, Judge(example)
        spans = list(doc.spans.get(pipe.spans_key, ()) if pipe.spans_key else doc.ents)
        confidences = [extensions.get_confidence(named("confidence"), span) for span in spans]
        gold = {(start, end): label for start, end, label in judge.gold}
        errors: list[tuple[float, int]] = []  # how bad, and where
        for span, confidence in zip(spans, confidences, strict=True):
            if place := judge.place(span.start, span.end):
                label = gold.pop(place, _NONE)
                findings.confusions[label, span.label_] += 1
                findings.answers += (
                    [] if confidence is None else [(confidence, label == span.label_)]
                )
                errors += [] if label == span.label_ else [(confidence or 1.0, span.start_char)]
        findings.confusions.update((label, _NONE) for label in gold.values())
        errors += [(0.5, example.reference[start].idx) for start, _ in gold]
        if errors:
            start = (
                max(max(errors)[1] - _SHOWN_CHARS // 2, 0)
                if len(example.text) > _SHOWN_CHARS
                else 0
            )
            sides = (example.reference.ents, [None] * len(judge.gold)), (spans, confidences)
            row = [_excerpt(example.text, start, *side) for side in sides]
            wrong.append((max(errors)[0], row))
    findings.mistakes.rows.extend(_worst(wrong))
    return findings


def _excerpt(
    text: str, start: int, spans: Sequence[Span], confidences: Sequence[float | None]
) -> Any:
    entities = (
        {
            "start": s.start_char - start,
            "end": s.end_char - start,
            "label": s.label_,
            "confidence": c,
        }
        for s, c in zip(spans, confidences, strict=True)
        if start <= s.start_char < start + _SHOWN_CHARS
    )
    return mark_entities(text[start : start + _SHOWN_CHARS], entities)


def _surprises(pipe: Any, examples: Sequence[Example], named: Callable[[str], str]) -> Findings:
    scored = []
    for doc in (example.predicted for example in examples):
        breaks = [token.i for token in doc if token.is_space and "\n" in token.text]
        for before, end in zip([-1, *breaks], [*breaks, len(doc)], strict=True):
            line = doc[before + 1 : end]
            if len(line) and (log_prob := line._.get(named("log_prob"))):
                bits = -log_prob / math.log(2) / (line.end_char - line.start_char + 1)
                scored.append((bits, [_shortened(line.text), f"{bits:.2f}"]))
    return Findings(
        Mistakes("The least expected lines", ["Line", "Bits a character"], _worst(scored))
    )


def _translations(pipe: Any, examples: Sequence[Example], named: Callable[[str], str]) -> Findings:
    from sacrebleu.metrics import CHRF

    chrf, wrong = CHRF(), []
    for example in examples:
        target = extensions.get_target(example.reference, pipe.prefix)
        output = example.predicted._.get(named("translation")).strip()
        if output != target:
            score = chrf.sentence_score(output, [target]).score
            flags = ", ".join(example.predicted._.get(named("translation_flags")))
            wrong.append(
                (-score, [*map(_shortened, (example.text, target, output)), f"{score:.1f}", flags])
            )
    headings = ["Source", "Gold", "Translation", "chrF", "Flags"]
    return Findings(Mistakes("The translations with the lowest chrF", headings, _worst(wrong)))


def _worst(rows: list[tuple[float, list[Any]]]) -> list[list[Any]]:
    return [row for _, row in heapq.nlargest(_SHOWN, rows, key=lambda pair: pair[0])]


def _shortened(text: str) -> str:
    return text if len(text) <= _SHOWN_CHARS else text[:_SHOWN_CHARS] + "…"
