"""The tagger's peers."""

from collections.abc import Iterator
from pathlib import Path

import spacy
import torch
from corpora import Corpus
from spacy.scorer import get_ner_prf
from spacy.training import Example

from spacy_nnlect.bridge.device import CPU, quickest_floats
from spacy_nnlect.corpus.documents import read_docs
from spacy_nnlect.corpus.files import ReadOptions
from spacy_nnlect.distillation.cache import ask
from spacy_nnlect.distillation.hub_teacher import HubTeacher
from spacy_nnlect.distillation.opinions import annotate

from .builtin import builtin_system
from .systems import System, in_batches_of_one

BERT = "dslim/bert-base-NER"


def peers(corpus: Corpus, folder: Path, *, vectors: str | None, **_: object) -> Iterator[System]:
    config = {"model": {"tok2vec": {"pretrained_vectors": bool(vectors)}}}
    yield builtin_system("spaCy NER", corpus, config, folder / "ner", minutes=6, vectors=vectors)
    nlp, bert = spacy.blank("en"), HubTeacher("ner", BERT)
    test = read_docs("ner", corpus.test, nlp, ReadOptions())
    opinions = ask(bert, test, folder / "bert.sqlite", BERT)
    examples = [
        Example(annotate("ner", *pair), pair[0]) for pair in zip(test, opinions, strict=True)
    ]

    def system(name: str, teacher: HubTeacher, score: float | None, note: str) -> System:
        load = in_batches_of_one(lambda texts: teacher(list(map(nlp.make_doc, texts))))
        return System(name, score, load, most_texts=60, note=note)

    floats = quickest_floats(CPU)
    yield system(BERT, bert, 100 * get_ner_prf(examples)["ents_f"], str(floats))
    if floats != torch.float32:
        yield system("The same in float32", HubTeacher("ner", BERT, torch.float32), None, "")
