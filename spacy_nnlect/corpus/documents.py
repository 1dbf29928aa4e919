"""Any supported file to annotated Docs or Examples, and Docs to a .spacy file."""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal, get_args

from spacy.language import Language
from spacy.tokenizer import Tokenizer
from spacy.tokens import Doc, DocBin
from spacy.training import Example
from spacy.util import registry

from ..extensions import is_caption, require_target, share_source_vectors
from .categories import read_categories
from .conll import read_conll
from .entity_offsets import read_entity_offsets
from .files import CorpusError, ReadOptions, files_in
from .jsonl import is_jsonl
from .parallel import read_aligned, read_pairs
from .running_text import documents, read_running_lines

Task = Literal["textcat", "ner", "lm", "translator"]
TASKS: tuple[Task, ...] = get_args(Task)
WHITESPACE_TOKENIZER = "spacy_nnlect.WhitespaceTokenizer.v1"

_READERS = {"textcat": read_categories, "ner": read_conll, "translator": read_pairs}


@registry.tokenizers(WHITESPACE_TOKENIZER)
def make_whitespace_tokenizer() -> object:
    return _whitespace_tokenizer


def _whitespace_tokenizer(nlp: Language) -> Tokenizer:
    return Tokenizer(nlp.vocab)


def files_of(source: str | Path, *, may_be_pair: bool = True) -> list[Path]:
    """One file or folder, or the two aligned files of `SOURCE,TARGET`."""
    parts = str(source).split(",")
    is_pair = len(parts) == 2 and not Path(source).exists()
    if is_pair and not may_be_pair:
        raise CorpusError(source, "no such file, and only the translator reads two aligned files.")
    paths = [Path(part) for part in parts] if is_pair else [Path(source)]
    for path in paths:
        if not path.exists():
            raise CorpusError(path, "no such file.")
        if not (path.is_file() or path.is_dir()):
            raise CorpusError(path, "is read more than once, so it must be a file, not a pipe.")
    return paths


def files_under(source: str | Path) -> list[Path]:
    """Every file that reading the source may open."""
    return [own for path in files_of(source) for own in files_in(path)]


def read_docs(
    task: Task | None, source: str | Path, nlp: Language, options: ReadOptions
) -> list[Doc]:
    """Docs that carry the gold standard. Only a .spacy file needs no task."""
    path, *aligned = files_of(source, may_be_pair=task == "translator")
    if aligned:
        docs = list(read_aligned((path, aligned[0]), nlp, options))
    elif path.suffix == ".spacy":
        docs = _read_doc_bin(path, nlp, task)
    elif task is None:
        raise CorpusError(path, "can't tell which component this is for. Name it with --task.")
    elif task == "lm":
        texts = documents(read_running_lines(path, options))
        docs = list(map(nlp.tokenizer, texts))
    elif path.is_dir() and task != "textcat":
        raise CorpusError(path, "is a folder, not a file.")
    else:
        read = read_entity_offsets if task == "ner" and is_jsonl(path) else _READERS[task]
        docs = list(read(path, nlp, options))
    if not docs:
        raise CorpusError(source, "found no examples.")
    return docs


def make_example(nlp: Language, reference: Doc) -> Example:
    """As in spaCy's own reader, the tokens are kept only if the text's spaces are unknown."""
    if reference.has_unknown_spaces:
        predicted = Doc(nlp.vocab, words=[token.text for token in reference])
    else:
        predicted = nlp.tokenizer(reference.text)
    share_source_vectors(reference, predicted)
    return Example(predicted, reference)


def write_docs(docs: Iterable[Doc], path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    # Translation targets live in user data, which a default DocBin silently drops.
    DocBin(docs=docs, store_user_data=True).to_disk(path)


def _read_doc_bin(path: Path, nlp: Language, task: Task | None) -> list[Doc]:
    try:
        saved = DocBin().from_disk(path).get_docs(nlp.vocab)
        takes_captions = task in ("translator", None)
        docs = [doc for doc in saved if len(doc) or (takes_captions and is_caption(doc))]
        if task == "translator":
            for doc in docs:
                require_target(doc)
    except ValueError as error:
        raise CorpusError(path, str(error)) from error
    return docs
