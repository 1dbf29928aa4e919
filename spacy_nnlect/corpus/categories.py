"""Labelled texts, from a table, from fastText's lines or from a folder for each class."""

import logging
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from spacy.language import Language
from spacy.tokens import Doc

from .columns import Column, Row, tidy
from .files import ContentError, CorpusError, ReadOptions, files_in, read_lines
from .jsonl import is_jsonl, prodigy_answer
from .labels import Spellings, report_skipped
from .tables import is_table, read_columns
from .text_checks import MAX_TEXT_CHARS, require_text
from .texts import text_column

_FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__(\S+)\s*")
_LABEL_NAMES = ("label", "labels", "category", "class", "intent")

_logger = logging.getLogger(__name__)


class _Labelled(NamedTuple):
    path: Path
    line: int | None
    text: str
    cats: dict[str, float]


def read_categories(path: Path, nlp: Language, options: ReadOptions) -> Iterator[Doc]:
    """Each Doc's `cats` has all the file's labels, and 0 for those that it doesn't name."""
    if path.is_dir():
        records = list(_from_folders(path, options))
    elif not is_table(path) and _is_fasttext(path, options):
        records = list(_from_fasttext(path, options))
    else:
        records = list(_from_table(path, options))
    spellings = Spellings()
    for record in records:
        spellings.check(record.cats, record.path, record.line)
        require_text(record.text, record.path, record.line)
    nothing = dict.fromkeys(spellings.labels(), 0.0)
    if options.label_separator is None and path.is_file() and not is_jsonl(path):
        _refuse_joined_labels(records, set(nothing))
    for record in records:
        doc = nlp.tokenizer(record.text)
        doc.cats = nothing | record.cats
        yield doc


def _from_table(path: Path, options: ReadOptions) -> Iterator[_Labelled]:
    label = Column(
        "label", _LABEL_NAMES, options.label_column, "--label-column", True, ("cats", "accept")
    )
    rows = list(read_columns(path, [text_column(options), label], options))
    # To reject the only label there is, is to say that the text has none.
    is_yes_or_no = len({str(row.values[1]) for row in rows}) == 1
    empty, refused = [], []
    for row in rows:
        (text, value), answer = row.values, prodigy_answer(row)
        if answer != "accept" and not (answer == "reject" and is_yes_or_no):
            refused.append(row.line)
        elif text in ("", None) or value in ("", None):
            empty.append(row.line)
        else:
            cats = _cats(value, options.label_separator, path, row)
            yield _Labelled(
                path, row.line, text, cats if answer == "accept" else dict.fromkeys(cats, 0.0)
            )
    report_skipped(path, refused, "that were not accepted in Prodigy")
    report_skipped(path, empty, "with no text or no label")


def _cats(value: Any, separator: str | None, path: Path, row: Row) -> dict[str, float]:
    if isinstance(value, dict):
        if not all(isinstance(own, int | float) and 0 <= own <= 1 for own in value.values()):
            raise CorpusError(path, f"each label needs a value from 0 to 1: {value}.", row.line)
        return {_label(name, path, row.line): float(own) for name, own in value.items()}
    if separator and isinstance(value, str):
        value = [part for part in value.split(separator) if part.strip()]
    items = value if isinstance(value, list) else [value]
    return {_label(item, path, row.line): 1.0 for item in items}


def _label(value: Any, path: Path, line: int) -> str:
    if not isinstance(value, str | int) or not str(value).strip():
        raise CorpusError(path, f"a label must be a name or a whole number, not {value!r}.", line)
    if re.fullmatch(r"""\[(['"].*['"])?\]""", str(value)):
        cause = f"the cell {value} is a list. Write a;b and add --label-separator ';'."
        raise CorpusError(path, cause, line)
    return str(tidy(value))


def _refuse_joined_labels(records: list[_Labelled], labels: set[str]) -> None:
    """The cell "joy,anger" beside "joy" and "anger" would else become a third label."""
    joined = {
        label: mark
        for label in labels
        for mark in ",;|"
        if mark in label and labels.issuperset(map(str.strip, label.split(mark)))
    }
    for record in records:
        for label in record.cats.keys() & joined.keys():
            cause = (
                f"is {label!r} one label or several? Add --label-separator '{joined[label]}' "
                "for several, or --label-separator '' for one."
            )
            raise ContentError(record.path, cause, record.line)


def _is_fasttext(path: Path, options: ReadOptions) -> bool:
    first = next(filter(str.strip, read_lines(path, options.encoding)), "")
    return _FASTTEXT_LABEL.search(first) is not None


def _from_fasttext(path: Path, options: ReadOptions) -> Iterator[_Labelled]:
    empty = []
    for number, line in enumerate(read_lines(path, options.encoding), 1):
        labels, text = _FASTTEXT_LABEL.findall(line), _FASTTEXT_LABEL.sub("", line).strip()
        if labels and text:
            yield _Labelled(path, number, text, dict.fromkeys(labels, 1.0))
        elif labels or text:
            empty.append(number)
    report_skipped(path, empty, "with no text or no label")


def _from_folders(folder: Path, options: ReadOptions) -> Iterator[_Labelled]:
    files = {file: file.relative_to(folder).parts for file in files_in(folder)}
    classes = {parts[0] for parts in files.values() if len(parts) > 1}
    if len(classes) < 2 or {"train", "test"} <= classes:
        cause = f"expected a folder for each class in it, found {sorted(classes)}."
        raise CorpusError(folder, cause)
    skipped = []
    for file, parts in files.items():
        text = _read_whole(file, options.encoding) if len(parts) > 1 else ""
        if text:
            yield _Labelled(file, None, text, {tidy(parts[0]): 1.0})
        else:
            skipped.append(file)
    if skipped:
        _logger.warning(
            "%s: skipped %d files that are empty or in no class's folder, first %s.",
            *(folder, len(skipped), skipped[0].name),
        )


def _read_whole(file: Path, encoding: str) -> str:
    lines, size = [], 0
    for line in read_lines(file, encoding):
        lines.append(line)
        size += len(line)
        if size > MAX_TEXT_CHARS:
            return require_text("".join(lines), file, None)
    return "".join(lines).strip()
