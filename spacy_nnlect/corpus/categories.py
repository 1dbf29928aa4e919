"""Labelled texts, from JSONL, CSV or TSV."""

import logging
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc

from .columns import Column
from .files import CorpusError, ReadOptions
from .tables import read_columns
from .texts import require_text, text_column

_logger = logging.getLogger(__name__)


def read_categories(path: Path, nlp: Language, options: ReadOptions) -> Iterator[Doc]:
    """Each Doc's `cats` has all the file's labels: 1 for its own and 0 for the others."""
    label_names = ("label", "labels", "category", "class", "intent")
    columns = [
        text_column(options),
        Column("label", label_names, options.label_column, "--label-column", may_be_absent=True),
    ]
    records, skipped = [], []
    for line, (text, value) in read_columns(path, columns, options.encoding):
        if text in ("", None) or value in ("", None):
            skipped.append(line)
        else:
            items = value if isinstance(value, list) else [value]
            labels = [_label(item, path, line) for item in items]
            records.append((line, require_text(text, path, line), labels))
    if skipped:
        _logger.warning(
            "%s: skipped %d rows with no text or no label, first on line %d.",
            *(path, len(skipped), skipped[0]),
        )
    spellings: dict[str, str] = {}
    for line, _, labels in records:
        for label in labels:
            other = spellings.setdefault(label.casefold(), label)
            if other != label:
                cause = f"the labels {other!r} and {label!r} differ only by case. Spell them alike."
                raise CorpusError(path, cause, line)
    nothing = dict.fromkeys(sorted(spellings.values()), 0.0)
    for _, text, labels in records:
        doc = nlp.tokenizer(text)
        doc.cats = nothing | dict.fromkeys(labels, 1.0)
        yield doc


def _label(value: Any, path: Path, line: int) -> str:
    if not isinstance(value, str | int) or not str(value).strip():
        raise CorpusError(path, f"a label must be a name or a whole number, not {value!r}.", line)
    if re.fullmatch(r"""\[(['"].*['"])?\]""", str(value)):
        raise CorpusError(path, f"the cell {value} is a list. Use JSONL for several labels.", line)
    return str(value).strip()
