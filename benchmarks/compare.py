"""Train or load each component and its peers, then print their scores and speeds from one run."""

import argparse
import gc
import json
import os
import platform
import re
import shutil
import time
from collections.abc import Iterator
from importlib.metadata import distributions
from pathlib import Path
from statistics import median

# Libraries read this when they are imported.
os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import spacy
from chart import draw
from corpora import Corpus, find_corpus
from models import trained
from peers import categorizers, language_models, taggers, translators
from peers.systems import System, pipeline_system

from spacy_nnlect.corpus.documents import make_example, read_docs
from spacy_nnlect.corpus.files import ReadOptions

# The corpus, the score, its name and factor, and the peers.
TASKS = {
    "textcat": ("banking77", "cats_accuracy", "accuracy", 100, categorizers),
    "ner": ("conll2003", "ents_f", "F1", 100, taggers),
    "lm": ("tatoeba", "bits_per_char", "bits a character", 1, language_models),
    "translator": ("multi30k", "bleu", "BLEU", 100, translators),
}
PACKAGES = (
    "spacy_nnlect spacy torch onnxruntime transformers ctranslate2 kenlm fasttext scikit-learn"
)
LM_SENTENCES = 1500


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="folder of corpora")
    parser.add_argument("tasks", nargs="*", default=list(TASKS), help="default: all four")
    parser.add_argument("--vectors", help="pipeline with word vectors, for textcat and ner")
    parser.add_argument("--lmplz", default=shutil.which("lmplz"), help="KenLM's training program")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--output", type=Path, default=Path("training/benchmarks"))
    arguments = parser.parse_args()
    print(describe_machine())
    results = {}
    for task in arguments.tasks:
        name, _, measure, _, _ = TASKS[task]
        corpus = find_corpus(name, arguments.data, arguments.output)
        texts = test_texts(corpus)
        systems = list(find_systems(task, corpus, texts, arguments))
        # Taking turns spreads a noisy machine's slow spells over all of them.
        rounds = [[speeds(own, texts) for own in systems] for _ in range(arguments.repeats)]
        rows = [
            {"name": own.name, "score": own.score, "note": own.note}
            | dict(zip(("batch", "single"), map(median, zip(*timed, strict=True)), strict=True))
            for own, *timed in zip(systems, *rounds, strict=True)
        ]
        words = sum(len(text.split()) for text in texts)
        print(
            f"\n{task} on {name}: {len(texts):,} texts, {words:,} words\n{table(measure, rows)}",
            flush=True,
        )
        results[f"{task}, {name}"] = {"measure": measure, "rows": rows}
    (arguments.output / "comparison.json").write_text(json.dumps(results, indent=1))
    draw(results, arguments.output / "comparison.svg")


def describe_machine() -> str:
    details = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", details.read_text()) if details.exists() else None
    processor = model[1] if model else platform.processor()
    installed = {own.name: own.version for own in distributions() if own.name in PACKAGES.split()}
    versions = ", ".join(map(" ".join, sorted(installed.items())))
    return f"One thread of {processor}. Python {platform.python_version()}, {versions}"


def test_texts(corpus: Corpus) -> list[str]:
    if corpus.task == "lm":
        return Path(corpus.test).read_text(encoding="utf-8").splitlines()[:LM_SENTENCES]
    docs = read_docs(corpus.task, corpus.test, spacy.blank("xx"), ReadOptions())
    return [doc.text.strip() for doc in docs]


def find_systems(
    task: str, corpus: Corpus, texts: list[str], arguments: argparse.Namespace
) -> Iterator[System]:
    """Ours comes first. Its folders are those that accuracy.py and distillation.py write."""
    name, key, _, factor, rivals = TASKS[task]
    vectors = arguments.vectors if task in ("textcat", "ner") else None
    path = arguments.output / f"{name}{'-vectors' * bool(vectors)}-0"
    nlp = trained(corpus, path, vectors=vectors)

    def ours(title: str, folder: Path) -> System:
        own = spacy.load(folder)
        docs = (
            map(own.make_doc, texts)
            if task == "lm"
            else read_docs(task, corpus.test, own, ReadOptions())
        )
        score = own.evaluate([make_example(own, doc) for doc in docs])[key]
        return pipeline_system(title, folder, factor * score)

    yield ours("spacy_nnlect", path)
    student = arguments.output / f"{name}-distilled"
    if student.exists():
        yield ours("spacy_nnlect, distilled", student)
    folder = arguments.output / f"{name}-peers"
    folder.mkdir(exist_ok=True)
    yield from rivals.peers(
        corpus, folder, ours=nlp, texts=texts, vectors=vectors, lmplz=arguments.lmplz
    )
    yield pipeline_system("Tokenizer alone", f"blank:{nlp.lang}", None)


def speeds(system: System, texts: list[str]) -> tuple[float, float]:
    """Words a second in batches and in single calls, each from a fresh start."""
    texts, found = texts[:: -(-len(texts) // system.most_texts)], []
    for is_batch in (True, False):
        calls = system.load()
        # One-time costs, such as imports, are not speed.
        calls.single("a warm-up call on Paris")
        gc.collect()
        started = time.perf_counter()
        for own in [texts] if is_batch else texts:
            (calls.batch if is_batch else calls.single)(own)
        found.append(sum(len(text.split()) for text in texts) / (time.perf_counter() - started))
    return found[0], found[1]


def table(measure: str, rows: list[dict]) -> str:
    """In Markdown. A ratio is our speed over the row's."""
    lines = [f"| System | {measure} | Words/s, batches | Ratio | Words/s, single calls | Ratio | |"]
    lines.append("| --- " * 7 + "|")
    for row in rows:
        cells = [row["name"], "" if row["score"] is None else f"{row['score']:.2f}"]
        for way in ("batch", "single"):
            cells += [f"{row[way]:,.0f}", f"{rows[0][way] / row[way]:.3g}"]
        lines.append(f"| {' | '.join([*cells, row['note']])} |")
    return "\n".join(lines)


if __name__ == "__main__":
    main()
