"""The benchmark corpora, in a folder laid out as docs/benchmarks.md describes."""

import argparse
import json
import re
import zipfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from spacy_nnlect.corpus.split import text_hash

PARTS = ("train", "dev", "test")


@dataclass(frozen=True)
class Corpus:
    task: str
    train: str
    dev: str | None
    test: str
    options: dict[str, Any] = field(default_factory=dict)


def make_parser(
    description: str, corpora: str, *, takes_pipeline: bool = True
) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="folder of corpora")
    parser.add_argument("corpus", help=corpora)
    if takes_pipeline:
        parser.add_argument("pipeline", type=Path, help="as trained by accuracy.py")
    return parser


def find_corpus(name: str, data: Path, scratch: Path) -> Corpus:
    """`scratch` gets copies of the corpora that have formats of their own or need a split."""

    def paths(folder: str, *files: str) -> list[str]:
        return [",".join(str(data / folder / one) for one in file.split(",")) for file in files]

    def copies(ending: str, write: Callable[[Path, str], Iterable[str]]) -> list[str]:
        scratch.mkdir(parents=True, exist_ok=True)
        files = [scratch / f"{name}.{part}.{ending}" for part in PARTS]
        for part, file in zip(PARTS, files, strict=True):
            file.write_text("".join(write(data, part)), encoding="utf-8")
        return list(map(str, files))

    def multi30k(pattern: str, source: str, target: str, **options: Any) -> Corpus:
        parts = ("train", "val", "test_2016_flickr")
        pairs = [f"{pattern.format(p, source)},{pattern.format(p, target)}" for p in parts]
        return Corpus("translator", *paths("multi30k", *pairs), {"lang": source, **options})

    banking, tokenized = paths("banking77", "train.csv", "test.csv"), "tok/{}.lc.norm.tok.{}"
    wnut = "wnut17train.conll", "emerging.dev.conll", "emerging.test.annotated"
    corpora: dict[str, Callable[[], Corpus]] = {
        "banking77": lambda: Corpus("textcat", banking[0], None, banking[1]),
        "sst2": lambda: Corpus("textcat", *copies("jsonl", _sst2)),
        "goemotions": lambda: Corpus("textcat", *copies("jsonl", _goemotions)),
        "conll2003": lambda: Corpus("ner", *paths(name, "eng.train", "eng.testa", "eng.testb")),
        "conll2002": lambda: Corpus(
            "ner", *paths(name, "esp.train", "esp.testa", "esp.testb"), {"lang": "es"}
        ),
        "wikigold": lambda: Corpus("ner", *copies("conll", _wikigold)),
        "wnut17": lambda: Corpus("ner", *paths(name, *wnut)),
        "ptb": lambda: Corpus(
            "lm",
            *paths(name, "ptb.train.txt", "ptb.valid.txt", "ptb.test.txt"),
            {"units": "word", "pretokenized": True},
        ),
        "shakespeare": lambda: Corpus("lm", *copies("txt", _shakespeare), {"units": "char"}),
        "tatoeba": lambda: Corpus("lm", *copies("txt", _tatoeba), {"minutes": 10}),
        "multi30k": lambda: multi30k("{}.{}.gz", "fr", "en"),
        "multi30k-en-de": lambda: multi30k(tokenized, "en", "de", pretokenized=True),
        "multi30k-en-fr": lambda: multi30k(tokenized, "en", "fr", pretokenized=True),
        "french-g2p": lambda: Corpus(
            "translator",
            *paths("sigmorphon2020_g2p", *(f"fre_{part}.tsv" for part in PARTS)),
            {"units": "char", "lang": "fr"},
        ),
        "cmudict": lambda: Corpus("translator", *copies("tsv", _cmudict), {"units": "char"}),
    }
    return corpora[name]()


def bbc_news(data: Path) -> str:
    with zipfile.ZipFile(data / "bbc_news" / "bbc-fulltext.zip") as archive:
        names = [name for name in sorted(archive.namelist()) if Path(name).stem.isdigit()]
        return "".join(archive.read(name).decode(errors="replace") + "\n" for name in names)


def _lines(path: Path) -> list[str]:
    return path.read_text(encoding="utf-8").strip().split("\n")


def _part_of(text: str, *, test: float, dev: float) -> str:
    value = text_hash(text)
    return "test" if value < test else "dev" if value < test + dev else "train"


def _sst2(data: Path, part: str) -> Iterable[str]:
    for line in _lines(data / "sst2" / f"stsa.binary.{part}"):
        yield json.dumps({"text": line[2:], "label": line[0]}) + "\n"


def _goemotions(data: Path, part: str) -> Iterable[str]:
    names = _lines(data / "goemotions" / "labels.txt")
    for line in _lines(data / "goemotions" / f"{part}.tsv"):
        text, labels, _ = line.split("\t")
        yield (
            json.dumps({"text": text, "labels": [names[int(n)] for n in labels.split(",")]}) + "\n"
        )


def _wikigold(data: Path, part: str) -> Iterable[str]:
    """Split by article, since an article repeats its names."""
    text = (data / "wikigold" / "wikigold.conll.txt").read_text(encoding="utf-8")
    for article in text.split("-DOCSTART- O\n"):
        if _part_of(article, test=0.2, dev=0.1) == part:
            yield article.strip() + "\n\n"


def _shakespeare(data: Path, part: str) -> Iterable[str]:
    """The last tenth is the test text, and the fiftieth before it is for development."""
    text = (data / "tinyshakespeare" / "input.txt").read_text(encoding="utf-8")
    start, end = {"train": (0, 88), "dev": (88, 90), "test": (90, 100)}[part]
    yield text[len(text) * start // 100 : len(text) * end // 100]


def _tatoeba(data: Path, part: str) -> Iterable[str]:
    """The English side with no duplicates, in an order that puts no like sentences together."""
    archive = zipfile.Path(data / "tatoeba_fra_eng" / "fra-eng.zip", "fra.txt")
    english = (line.split("\t")[0] for line in archive.read_text("utf-8").strip().split("\n"))
    for _, text in sorted({text_hash(text, "order"): text for text in english}.items()):
        if _part_of(text, test=0.04, dev=0.02) == part:
            yield text + "\n"


def _cmudict(data: Path, part: str) -> Iterable[str]:
    """Each headword's first pronunciation, without stress."""
    for line in _lines(data / "cmudict" / "cmudict.dict"):
        word, _, phones = line.partition("#")[0].strip().partition(" ")
        if "(" not in word and _part_of(word, test=0.1, dev=0.01) == part:
            yield f"{word}\t{re.sub('[012]', '', phones)}\n"
