"""spaCy's own categorizers and tagger, trained with its default settings."""

import itertools
import json
import random
import time
from pathlib import Path

import spacy
from corpora import Corpus
from spacy.training.initialize import load_vectors_into_model
from spacy.util import fix_random_seed, registry

from spacy_nnlect.corpus.documents import make_example, read_docs
from spacy_nnlect.corpus.files import ReadOptions
from spacy_nnlect.corpus.split import hold_out

from .systems import System, pipeline_system

MEASURES = {"textcat": "cats_accuracy", "ner": "ents_f"}
_PATIENCE = 3


def builtin_system(
    name: str,
    corpus: Corpus,
    config: dict,
    path: Path,
    *,
    minutes: float,
    vectors: str | None = None,
) -> System:
    if not (path / "best.json").exists():
        _train(corpus, config, path, minutes, vectors)
    nlp = spacy.load(path)
    test = read_docs(corpus.task, corpus.test, nlp, ReadOptions())
    examples = [make_example(nlp, doc) for doc in test]
    best = json.loads((path / "best.json").read_text())
    note = "development {score:.2f} after {seconds:.0f} s of training".format(**best)
    return pipeline_system(name, path, _score(nlp, corpus.task, examples), note)


def _train(corpus: Corpus, config: dict, path: Path, minutes: float, vectors: str | None) -> None:
    """Until the time is up, or some epochs have brought no gain. Only updates are timed."""
    fix_random_seed(0)
    nlp = spacy.blank("en")
    if vectors:
        load_vectors_into_model(nlp, vectors)
    nlp.add_pipe(corpus.task, config=config)
    docs = read_docs(corpus.task, corpus.train, nlp, ReadOptions())
    parts = (
        (docs, read_docs(corpus.task, corpus.dev, nlp, ReadOptions()))
        if corpus.dev
        else hold_out(docs)
    )
    train, dev = ([make_example(nlp, doc) for doc in part] for part in parts)
    optimizer, settings = nlp.initialize(lambda: train), nlp.config["training"]
    batcher = registry.resolve({"batcher": settings["batcher"]})["batcher"]
    best, seconds = {"score": -1.0, "epoch": 0}, 0.0
    for epoch in itertools.count():
        random.shuffle(train)
        started = time.process_time()
        for batch in batcher(train):
            nlp.update(batch, drop=settings["dropout"], sgd=optimizer)
        seconds += time.process_time() - started
        if (score := _score(nlp, corpus.task, dev)) > best["score"]:
            best = {"score": score, "epoch": epoch, "seconds": seconds}
            nlp.to_disk(path)
        if seconds > 60 * minutes or epoch - best["epoch"] >= _PATIENCE:
            break
    (path / "best.json").write_text(json.dumps(best))


def _score(nlp: spacy.Language, task: str, examples: list) -> float:
    if task == "ner":
        return 100 * nlp.evaluate(examples)["ents_f"]
    docs = nlp.pipe(example.predicted.copy() for example in examples)
    bests = (max(doc.cats, key=doc.cats.get) for doc in docs)
    hits = sum(own.reference.cats[best] for own, best in zip(examples, bests, strict=True))
    return 100 * hits / len(examples)
