"""The user's unlabelled text, as the Docs that the teacher reads."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from spacy.language import Language
from spacy.tokens import Doc

from ..corpus.documents import files_of, read_docs
from ..corpus.files import CorpusError, ReadOptions, files_in
from ..corpus.texts import read_records
from ..text.segmentation import bounded_parts, sentences
from .opinions import StudentTask

_MAX_SENTENCE_CHARS = 1000


def read_unlabelled(
    task: StudentTask, source: str | Path, nlp: Language, options: ReadOptions
) -> list[Doc]:
    """Each line or row once. For ner, each of its sentences."""
    texts = list(dict.fromkeys(filter(None, map(str.strip, _texts(source, nlp, options)))))
    if not texts:
        raise CorpusError(source, "found no text.")
    if task == "ner":
        cut = (own for text in texts for own in _sentences(nlp.make_doc(text)))
        texts = list(dict.fromkeys(cut))
    return list(map(nlp.make_doc, texts))


def without(task: StudentTask, docs: Iterable[Doc], others: Sequence[Doc]) -> list[Doc]:
    """Those that differ from all `others` by more than case and spacing, and for ner from
    each of their sentences too.
    """

    def letters(text: str) -> str:
        return "".join(text.casefold().split())

    taken = {letters(doc.text) for doc in others}
    if task == "ner":
        taken.update(letters(sentence) for doc in others for sentence in _sentences(doc))
    return [doc for doc in docs if letters(doc.text) not in taken]


def _texts(source: str | Path, nlp: Language, options: ReadOptions) -> Iterator[str]:
    (top,) = files_of(source, may_be_pair=False)
    for path in files_in(top):
        if path.suffix == ".spacy":
            yield from (doc.text for doc in read_docs(None, path, nlp, options))
            continue
        for record in read_records(path, options):
            if record.fault and (record.fields or record.raw.strip()):
                raise CorpusError(path, record.fault, record.line)
            yield record.text


def _sentences(doc: Doc) -> Iterator[str]:
    text = doc.text
    for extent in sentences(doc, text):
        yield from (
            text[a:b] for a, b in bounded_parts(text, extent, max_chars=_MAX_SENTENCE_CHARS)
        )
