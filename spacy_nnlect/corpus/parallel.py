"""Translation pairs, from a table or from two aligned files."""

from collections.abc import Iterator
from pathlib import Path

from spacy.language import Language
from spacy.tokens import Doc

from ..extensions import set_target
from ..text.segmentation import MAX_ITEM_CHARS
from .columns import Column
from .files import CorpusError, ReadOptions, format_of, read_lines
from .tables import read_columns


def read_pairs(path: Path, nlp: Language, options: ReadOptions) -> Iterator[Doc]:
    columns = [
        Column("source", ("source", "src"), options.text_column, "--source-column"),
        Column("target", ("target", "tgt", "trg"), options.label_column, "--target-column"),
    ]
    rows = read_columns(path, columns, options.encoding, needs_header=format_of(path) == ".csv")
    for line, (source, target) in rows:
        yield _pair(nlp, source, target, (path, path), line)


def read_aligned(paths: tuple[Path, Path], nlp: Language, options: ReadOptions) -> Iterator[Doc]:
    sources, targets = (
        "".join(read_lines(path, options.encoding)).rstrip().split("\n") for path in paths
    )
    if len(sources) != len(targets):
        cause = f"has {len(sources)} lines, but {paths[1]} has {len(targets)}. They must match."
        raise CorpusError(paths[0], cause)
    for line, (source, target) in enumerate(zip(sources, targets, strict=True), 1):
        if source.strip() or target.strip():
            yield _pair(nlp, source.strip(), target.strip(), paths, line)


def _pair(nlp: Language, source: str, target: str, paths: tuple[Path, Path], line: int) -> Doc:
    for role, text, path in zip(("source", "target"), (source, target), paths, strict=True):
        if not text or not isinstance(text, str):
            raise CorpusError(path, f"the {role} text is missing.", line)
        if len(text) > MAX_ITEM_CHARS:
            cause = f"the {role} has over {MAX_ITEM_CHARS:,} characters. Split it into sentences."
            raise CorpusError(path, cause, line)
    doc = nlp.tokenizer(source)
    set_target(doc, target)
    return doc
