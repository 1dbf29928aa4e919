"""Translation pairs, from a table, a translation memory or two aligned files."""

from collections.abc import Iterator
from pathlib import Path

from spacy.language import Language
from spacy.tokens import Doc

from ..extensions import set_target
from ..text.segmentation import MAX_ITEM_CHARS
from .columns import Column
from .excel import EXCEL_FORMATS
from .files import CorpusError, ReadOptions, format_of, read_lines
from .tables import read_columns
from .tmx import read_tmx


def read_pairs(path: Path, nlp: Language, options: ReadOptions) -> Iterator[Doc]:
    return (_doc(nlp, source, target) for _, source, target in read_texts_of_pairs(path, options))


def read_texts_of_pairs(path: Path, options: ReadOptions) -> Iterator[tuple[int, str, str]]:
    """Each pair's line, source and target."""
    if format_of(path) == ".tmx":
        pairs = read_tmx(path, options)
    else:
        columns = [
            Column("source", ("source", "src"), options.text_column, "--source-column"),
            Column("target", ("target", "tgt", "trg"), options.label_column, "--target-column"),
        ]
        needs_header = format_of(path) in (".csv", *EXCEL_FORMATS)
        rows = read_columns(path, columns, options, needs_header=needs_header)
        pairs = ((row.line, row.values[0], row.values[1]) for row in rows)
    for line, source, target in pairs:
        _check(source, target, (path, path), line)
        yield line, source, target


def read_aligned(paths: tuple[Path, Path], nlp: Language, options: ReadOptions) -> Iterator[Doc]:
    sources, targets = (
        "".join(read_lines(path, options.encoding)).rstrip().split("\n") for path in paths
    )
    if len(sources) != len(targets):
        cause = f"has {len(sources)} lines, but {paths[1]} has {len(targets)}. They must match."
        raise CorpusError(paths[0], cause)
    for line, (source, target) in enumerate(zip(sources, targets, strict=True), 1):
        if source.strip() or target.strip():
            _check(source.strip(), target.strip(), paths, line)
            yield _doc(nlp, source.strip(), target.strip())


def _check(source: str, target: str, paths: tuple[Path, Path], line: int) -> None:
    for role, text, path in zip(("source", "target"), (source, target), paths, strict=True):
        if not text or not isinstance(text, str):
            raise CorpusError(path, f"the {role} text is missing.", line)
        if len(text) > MAX_ITEM_CHARS:
            cause = f"the {role} has over {MAX_ITEM_CHARS:,} characters. Split it into sentences."
            raise CorpusError(path, cause, line)


def _doc(nlp: Language, source: str, target: str) -> Doc:
    doc = nlp.tokenizer(source)
    set_target(doc, target)
    return doc
