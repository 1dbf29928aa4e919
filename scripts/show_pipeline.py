"""The workflow's last step: test scores, a few predictions, and how to type your own."""

import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path

import spacy
from spacy.tokens import Doc, DocBin

from spacy_nnlect.display.plain_text import describe_doc, format_score

HEADLINES = {"textcat": "cats_accuracy", "ner": "ents_f", "lm": "perplexity", "translator": "bleu"}
STARTER = Path("assets/starter").resolve()
STARTER_SENTENCES = [
    "Jane visits Africa in September.",
    "The train to Berlin is late.",
    "We would like a table for two.",
    "Is there a cheap hotel near the station?",
]
STARTER_NOTE = (
    "The starter data is simple English about everyday travel. It is model-written and\n"
    "generated from templates, so its scores show the workflow, not accuracy."
)


def print_scores(metrics: Path, is_starter: dict[str, bool]) -> None:
    print("Test scores")
    for task, name in HEADLINES.items():
        (by_component,) = json.loads((metrics / f"{task}.json").read_text("utf-8")).values()
        (scores,) = by_component.values()
        score = next((value for key, value in scores.items() if key.endswith(name)), None)
        origin = "  on starter data" if is_starter[task] else ""
        print(f"  {task:<12} {name:<14} {format_score(name, score):>8}{origin}")
    if any(is_starter.values()):
        print(STARTER_NOTE)


def first_test_docs(pipeline: Path, nlp: spacy.Language) -> Iterator[Doc]:
    """Unrelated corpora share no domain, so each text goes through its own component only."""
    for task in HEADLINES:
        saved = DocBin().from_disk(Path("corpus", pipeline.name, task, "test.spacy"))
        text = next(saved.get_docs(nlp.vocab)).text[:200]
        yield nlp(text, disable=[name for name in nlp.pipe_names if name != f"nnlect_{task}"])


if __name__ == "__main__":
    pipeline, metrics, *sources = map(Path, sys.argv[1:])
    from_starter = [source.resolve().is_relative_to(STARTER) for source in sources]
    print_scores(metrics, dict(zip(HEADLINES, from_starter, strict=True)))
    nlp = spacy.load(pipeline)
    for doc in nlp.pipe(STARTER_SENTENCES) if all(from_starter) else first_test_docs(pipeline, nlp):
        print(f"\n{doc.text}\n{describe_doc(doc)}")
    python = sys.executable.removeprefix(os.getcwd() + os.sep)
    print(f"\nType your own sentences:\n  {python} -m spacy_nnlect predict {pipeline}")
