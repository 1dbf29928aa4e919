"""A glossary out of a user's file."""

import json
from pathlib import Path

from .files import CorpusError, ReadOptions, format_of, read_lines
from .parallel import read_texts_of_pairs


def read_glossary(path: Path) -> dict[str, str]:
    """One JSON object of terms, or pairs in any format that the translator trains on."""
    if format_of(path) == ".json":
        try:
            terms = json.loads("".join(read_lines(path, ReadOptions.encoding)))
        except json.JSONDecodeError as error:
            raise CorpusError(path, f"this is not JSON ({error.msg}).", error.lineno) from error
        if not isinstance(terms, dict):
            raise CorpusError(path, "expected one object from source terms to target terms.")
        return terms
    terms = {}
    for line, source, target in read_texts_of_pairs(path, ReadOptions()):
        if terms.setdefault(source, target) != target:
            raise CorpusError(path, f"{source!r} is both {terms[source]!r} and {target!r}.", line)
    return terms
