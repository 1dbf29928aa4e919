"""Time each feature through each interface, at one size and at ten times that size.

Every measurement has a forked process of its own, so this needs Linux.
"""

import argparse
import contextlib
import csv
import io
import json
import multiprocessing
import tempfile
import time
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path

import openpyxl
import spacy
import torch
from corpora import PARTS, bbc_news
from typer.testing import CliRunner

import spacy_nnlect
from spacy_nnlect.cli.main import app
from spacy_nnlect.corpus.documents import read_docs
from spacy_nnlect.corpus.files import ReadOptions

# From sentences and a scratch folder to what is then timed.
Case = Callable[[list[str], Path], Callable[[], object]]
PIPELINES = {
    "textcat": ("banking77-vectors-0", 500),
    "ner": ("conll2003-vectors-0", 300),
    "lm": ("tatoeba-0", 100),
    "translator": ("multi30k-en-de-0", 10),
}


def write_lines(path: Path, lines: list[str]) -> Path:
    path.write_text("".join(line + "\n" for line in lines), encoding="utf-8")
    return path


def command(*arguments: object) -> Callable[[], object]:
    return lambda: CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def common_cases(nlp: spacy.Language) -> Iterator[tuple[str, Case, int]]:
    """Each with a divisor of the usual size."""

    def piped(texts: list[str], _: Path, **options: int) -> Callable[[], object]:
        return lambda: deque(nlp.pipe(texts, **options), 0)

    def warm(texts: list[str], folder: Path) -> Callable[[], object]:
        piped(texts, folder)()
        return piped(texts, folder)

    def render(texts: list[str], _: Path) -> Callable[[], object]:
        return lambda: spacy_nnlect.render(nlp(" ".join(texts)))

    def predict(texts: list[str], folder: Path, *options: object) -> Callable[[], object]:
        return command("predict", nlp.path, write_lines(folder / "a.txt", texts), *options)

    yield "nlp.pipe", piped, 1
    yield "nlp.pipe, warm", warm, 1
    yield "n_process=2", lambda own, _: piped(own, _, n_process=2, batch_size=len(own) // 4 + 1), 5
    yield "nlp(text)", lambda own, _: lambda: deque(map(nlp, own), 0), 5
    yield "one long text", lambda own, _: lambda: nlp(" ".join(own)), 2
    yield "render", render, 10
    yield "predict", predict, 1
    yield "predict --n-process 2", lambda own, at: predict(own, at, "--n-process", 2), 1


def special_cases(task: str, nlp: spacy.Language) -> Iterator[tuple[str, Case, int]]:
    pipe = nlp.get_pipe(f"nnlect_{task}")

    def filtered(texts: list[str], folder: Path) -> Callable[[], object]:
        source = write_lines(folder / "a.txt", texts)
        return command("filter", nlp.path, source, "--output", folder / "kept", "--max-bits", 3)

    def with_glossary(texts: list[str], _: Path) -> Callable[[], object]:
        pipe.glossary = {word: word.upper() for word in " ".join(texts).split() if len(word) > 9}
        return lambda: deque(nlp.pipe(texts), 0)

    if task == "textcat":
        yield "explain", lambda own, _: lambda: [pipe.explain(nlp(text)) for text in own], 20
    if task == "lm":
        yield "rank", lambda own, _: lambda: pipe.rank(own, "The news today."), 1
        yield "filter", filtered, 1
        yield (
            "sample, a line",
            lambda own, _: lambda: pipe.sample(lines=len(own), max_units=10**6),
            10,
        )
    if task == "translator":
        yield "glossary", with_glossary, 1


def reader_cases() -> Iterator[tuple[str, Case, int]]:
    def table(path: Path, rows: list[tuple[str, str]]) -> None:
        with path.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file, delimiter="," if path.suffix == ".csv" else "\t").writerows(rows)

    def workbook(path: Path, rows: list[tuple[str, str]]) -> None:
        book = openpyxl.Workbook()
        deque(map(book.active.append, rows), 0)
        book.save(path)

    def lines(form: Callable[[str, str], str], around: str = "{}") -> Callable[..., object]:
        return lambda path, rows: write_lines(
            path, [around.format("\n".join(form(*r) for r in rows[1:]))]
        )

    def unit(text: str, label: str) -> str:
        sides = (("en", text.replace("&", "and")), ("fr", label))
        return f"<tu>{''.join(f'<tuv lang={a!r}><seg>{b}</seg></tuv>' for a, b in sides)}</tu>"

    formats = {
        "a.csv": ("textcat", table),
        "a.xlsx": ("textcat", workbook),
        "a.jsonl": (
            "textcat",
            lines(lambda text, label: json.dumps({"text": text, "label": label})),
        ),
        "a.fasttext": ("textcat", lines(lambda text, label: f"__label__{label} {text}")),
        "a.conll": (
            "ner",
            lines(lambda text, _: "".join(f"{word} B-X\n" for word in text.split())),
        ),
        "a.txt": ("lm", lines(lambda text, _: text + "\n")),
        "a.tsv": ("translator", lines(lambda text, label: f"{label} {text}\t{label}")),
        "a.tmx": ("translator", lines(unit, '<tmx><header srclang="en"/><body>{}</body></tmx>')),
    }
    for name, (task, write) in formats.items():

        def case(
            texts: list[str], folder: Path, own: tuple = (name, task, write)
        ) -> Callable[[], object]:
            name, task, write = own
            write(
                folder / name,
                [("text", "label"), *((text, PARTS[len(text) % 3]) for text in texts)],
            )
            nlp = spacy.blank("en")
            return lambda: read_docs(task, folder / name, nlp, ReadOptions())

        yield f"read {name[1:]}", case, 1


def measure(case: Case, texts: list[str], threads: int) -> tuple[float, float]:
    """Seconds, and the most megabytes that the process took on top of what it had."""

    def megabytes(field: str) -> float:
        return int(Path("/proc/self/status").read_text().split(f"{field}:")[1].split()[0]) / 1000

    def child() -> None:
        torch.set_num_threads(threads)
        with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stderr(io.StringIO()):
            run = case(texts, Path(folder))
            before, started = megabytes("VmRSS"), time.perf_counter()
            run()
            results.put((time.perf_counter() - started, megabytes("VmHWM") - before))

    context = multiprocessing.get_context("fork")
    results = context.SimpleQueue()
    process = context.Process(target=child)
    process.start()
    process.join()
    if results.empty():
        raise RuntimeError("The measurement failed.")
    return results.get()


def report(task: str, cases: list[tuple[str, Case, int]], sentences: list[str], size: int) -> None:
    for name, case, divisor in cases:
        small, large = sentences[: size // divisor], sentences[: 10 * size // divisor]
        runs = [(small, 1), (large, 1), *[(large, 2)] * (task != "corpus")]
        found = [(len(texts), *measure(case, texts, threads)) for texts, threads in runs]
        times = [f"{1e6 * seconds / count:,.0f}" for count, seconds, _ in found]
        memory = [f"{found[place][2]:.0f}" for place in (0, 1)]
        cells = [task, name, f"{len(small):,}", *[*times, ""][:3], *memory]
        print(f"| {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="folder of corpora")
    parser.add_argument("tasks", nargs="*", default=[*PIPELINES, "corpus"])
    parser.add_argument("--pipelines", type=Path, default=Path("training/benchmarks"))
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    # None of the pipelines was tuned on news.
    news = bbc_news(arguments.data).replace(". ", ".\n").splitlines()
    sentences = [line.strip() for line in news if len(line.strip()) > 20]
    words = sum(len(own.split()) for own in sentences) / len(sentences)
    print(f"Microseconds a sentence, of {words:.0f} words")
    print(
        "| Task | Interface | n | n | 10 n | 10 n, 2 threads | MB, n | MB, 10 n |\n"
        + "| --- " * 8
        + "|"
    )
    # The first load also imports every package that registers something with spaCy.
    spacy.blank("en").add_pipe("sentencizer")
    starts = {}
    for task in arguments.tasks:
        if task == "corpus":
            report(task, list(reader_cases()), sentences, 500)
            continue
        name, size = PIPELINES[task]
        started = time.perf_counter()
        nlp = spacy.load(arguments.pipelines / name)
        loaded = time.perf_counter()
        nlp("a warm-up call on Paris")
        starts[task] = f"{loaded - started:.2f}, {time.perf_counter() - loaded:.2f}"
        report(task, [*common_cases(nlp), *special_cases(task, nlp)], sentences, size)
    print(f"Seconds for spacy.load and for the first call: {starts}")


if __name__ == "__main__":
    main()
