"""Entities by character offset, from JSONL as Prodigy and doccano write it."""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any, cast

from spacy.language import Language
from spacy.tokens import Doc, Span

from .columns import Column
from .files import CorpusError, ReadOptions
from .jsonl import prodigy_answer, read_jsonl
from .labels import Spellings, report_skipped
from .text_checks import require_text
from .texts import text_column

_logger = logging.getLogger(__name__)


def read_entity_offsets(path: Path, nlp: Language, options: ReadOptions) -> Iterator[Doc]:
    """An entity that can't be placed is listed, and its tokens are left unannotated."""
    names = ("spans", "entities", "ents", "label", "labels")
    columns = [
        text_column(options),
        Column("entity", names, options.label_column, "--label-column", may_be_absent=True),
    ]
    spellings = Spellings()
    for line, text, items in _accepted(path, columns, options.encoding):
        doc = nlp.tokenizer(require_text(text, path, line))
        items = [] if items is None else items
        if not isinstance(items, list):
            raise CorpusError(path, f"the entities must be a list, not {items!r}.", line)
        offsets = sorted({_offsets(item, text, path, line) for item in items})
        spellings.check((label for _, _, label in offsets), path, line)
        spans = [cast(Span, doc.char_span(*entity, alignment_mode="expand")) for entity in offsets]
        owners = [0] * len(doc)
        for token in (token for span in spans for token in span):
            owners[token.i] += 1
        placed: list[Span] = []
        for (start, end, label), span in zip(offsets, spans, strict=True):
            if (span.start_char, span.end_char) != (start, end):
                fault = "does not start and end at token edges"
            elif max(owners[span.start : span.end]) > 1:
                fault = "overlaps another"
            else:
                placed.append(span)
                owners[span.start : span.end] = [0] * len(span)
                continue
            _logger.warning(
                "%s, line %d: the %s entity %r %s, so its tokens count as unannotated.",
                *(path, line, label, text[start:end], fault),
            )
        doc.set_ents(placed, missing=[doc[i : i + 1] for i, count in enumerate(owners) if count])
        if len(doc):
            yield doc


def _accepted(path: Path, columns: list[Column], encoding: str) -> Iterator[tuple[int, Any, Any]]:
    refused = []
    for row in read_jsonl(path, columns, encoding):
        if row.fault:
            raise CorpusError(path, row.fault, row.line)
        if prodigy_answer(row) == "accept":
            yield row.line, row.values[0], row.values[1]
        else:
            refused.append(row.line)
    report_skipped(path, refused, "that were not accepted in Prodigy")


def _offsets(item: Any, text: str, path: Path, line: int) -> tuple[int, int, str]:
    """Start, end and label, without whitespace at either edge."""
    match item:
        case (
            [int(start), int(end), str(label)]
            | {"start": int(start), "end": int(end), "label": str(label)}
            | {"start_offset": int(start), "end_offset": int(end), "label": str(label)}
        ) if label.strip():
            covered = text[start:end]
        case _:
            cause = f"an entity needs a start, an end and a label, but found {item!r}."
            raise CorpusError(path, cause, line)
    if not 0 <= start < end <= len(text) or not covered.strip():
        cause = f"the offsets {start} to {end} cover no word of a text of {len(text)} characters."
        raise CorpusError(path, cause, line)
    return end - len(covered.lstrip()), start + len(covered.rstrip()), label.strip()
