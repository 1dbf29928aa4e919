"""Distil a teacher into a student, then print the student's test scores and both speeds."""

import time
from pathlib import Path

import spacy
from accuracy import report
from corpora import bbc_news, find_corpus, make_parser

import spacy_nnlect
from spacy_nnlect.corpus.documents import read_docs
from spacy_nnlect.corpus.files import ReadOptions
from spacy_nnlect.distillation.unlabelled import read_unlabelled, without
from spacy_nnlect.operations.evaluate import evaluate

TEACHERS = {
    "sst2": "distilbert/distilbert-base-uncased-finetuned-sst-2-english",
    "conll2003": "dslim/bert-base-NER",
}


def main() -> None:
    parser = make_parser(__doc__, " or ".join(TEACHERS), takes_pipeline=False)
    parser.add_argument("--vectors", help="pipeline with word vectors")
    parser.add_argument("--output", type=Path, default=Path("training/benchmarks"))
    arguments = parser.parse_args()
    corpus, nlp = find_corpus(arguments.corpus, arguments.data, arguments.output), spacy.blank("en")

    text = arguments.output / f"{arguments.corpus}.unlabelled.txt"
    text.parent.mkdir(parents=True, exist_ok=True)
    source = corpus.train
    if corpus.task == "ner":
        text.write_text(bbc_news(arguments.data), encoding="utf-8")
        source = text
    docs = read_unlabelled(corpus.task, source, nlp, ReadOptions())
    docs = without(corpus.task, docs, read_docs(corpus.task, corpus.test, nlp, ReadOptions()))
    text.write_text("".join(doc.text + "\n" for doc in docs), encoding="utf-8")

    started = time.process_time()
    student, comparison = spacy_nnlect.distill(
        *(corpus.task, TEACHERS[arguments.corpus], text),
        arguments.output / f"{arguments.corpus}-distilled",
        gold=corpus.train,
        dev=corpus.dev,
        vectors=arguments.vectors,
        overwrite=True,
    )
    seconds = time.process_time() - started
    print(comparison)
    (scores,) = evaluate(
        student, corpus.test, task=corpus.task, options=ReadOptions()
    ).scores.values()
    report(
        "Test", {k: v for k, v in scores.items() if isinstance(v, float)} | {"cpu_seconds": seconds}
    )


if __name__ == "__main__":
    main()
