"""A user's data to the .spacy files that spaCy's own commands read."""

import re
from pathlib import Path

from spacy.language import Language
from spacy.tokens import Doc

from ..corpus.documents import Task, files_of, read_docs, write_docs
from ..corpus.files import CorpusError, ReadOptions
from ..corpus.running_text import passages, read_running_lines
from ..corpus.split import hold_out
from .writing import require_absent

_PART_NAMES = {
    "train": "train|training",
    "dev": "dev|val|valid|validation|testa",
    "test": "test|testb",
}
# Running text may be one document, which has to be cut before any of it can be held out.
_PASSAGE_CHARS = 2000


def convert(
    task: Task, source: str, output: Path, nlp: Language, options: ReadOptions, *, overwrite: bool
) -> dict[Path, int]:
    """Write one .spacy file, or train, dev and test files in a folder. Returns their sizes."""
    is_one_file = output.suffix == ".spacy"
    paths = [output] if is_one_file else [output / f"{part}.spacy" for part in _PART_NAMES]
    for path in paths:
        require_absent(path, overwrite=overwrite)
    parts = (
        [read_docs(task, source, nlp, options)]
        if is_one_file
        else _read_parts(task, source, nlp, options)
    )
    for path, docs in zip(paths, parts, strict=True):
        write_docs(docs, path)
    return {path: len(docs) for path, docs in zip(paths, parts, strict=True)}


def _read_parts(task: Task, source: str, nlp: Language, options: ReadOptions) -> list[list[Doc]]:
    """Train, dev and test. What the source lacks is held out of its training data."""
    files = (Path(source).is_dir() and _find_parts(Path(source))) or {"train": source}
    if task == "lm" and len(files) == 1 and " " in Path(files["train"]).name:
        # Such a name is a book's title, which has the word "train" by chance.
        files = {"train": source}
    missing = [part for part in ("test", "dev") if part not in files]
    parts = {
        part: _read_passages(file, nlp, options)
        if task == "lm" and missing and part == "train"
        else read_docs(task, file, nlp, options)
        for part, file in files.items()
    }
    for part in _PART_NAMES:
        print(f"{part}: {files.get(part, 'held out of the training data')}")
    if files["train"] != source:
        unused = [own.name for own in Path(source).iterdir() if str(own) not in files.values()]
        print(f"Not used: {', '.join(sorted(unused))}\n" * bool(unused), end="")
    for part in missing:
        rest, parts[part] = hold_out(parts["train"], part)
        if len(rest) == len(parts["train"]):
            raise CorpusError(source, f"too few different texts to hold out a {part} set.")
        parts["train"] = rest
    return [parts[part] for part in _PART_NAMES]


def _read_passages(source: str, nlp: Language, options: ReadOptions) -> list[Doc]:
    (path,) = files_of(source, may_be_pair=False)
    size = min(_PASSAGE_CHARS, path.stat().st_size // 100) if path.is_file() else _PASSAGE_CHARS
    texts = passages(read_running_lines(path, options), size=max(size, 30))
    return list(map(nlp.tokenizer, texts))


def _find_parts(folder: Path) -> dict[str, str]:
    """None are found in a folder of classes or of texts, which is one part as a whole."""
    files = {}
    for part, names in _PART_NAMES.items():
        pattern = re.compile(rf"(?<![a-z])({names})(?![a-z])", re.IGNORECASE)
        found = sorted(path.name for path in folder.iterdir() if pattern.search(path.name))
        if part == "train" and not found:
            break
        if len(found) > 1:
            raise CorpusError(
                folder, f"expected one file with '{part}' in its name, found {found}."
            )
        if found:
            files[part] = str(folder / found[0])
    return files
