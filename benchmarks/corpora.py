"""The benchmark corpora, in a folder laid out as docs/benchmarks.md describes."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Corpus:
    task: str
    train: str
    dev: str | None
    test: str
    options: dict[str, Any] = field(default_factory=dict)


def find_corpus(name: str, data: Path, scratch: Path) -> Corpus:
    """`scratch` gets JSONL copies of the two corpora that have formats of their own."""
    if name in ("sst2", "goemotions"):
        read = _read_sst2 if name == "sst2" else _read_goemotions
        files = [scratch / f"{name}.{part}.jsonl" for part in ("train", "dev", "test")]
        scratch.mkdir(parents=True, exist_ok=True)
        for file in files:
            rows = read(data / name, file.suffixes[0][1:])
            file.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
        return Corpus("textcat", *map(str, files))

    def paths(*files: str) -> list[str]:
        return [",".join(str(data / name / one) for one in file.split(",")) for file in files]

    if name == "banking77":
        train, test = paths("train.csv", "test.csv")
        return Corpus("textcat", train, None, test)
    pairs = [f"{part}.fr.gz,{part}.en.gz" for part in ("train", "val", "test_2016_flickr")]
    return {
        "conll2003": Corpus("ner", *paths("eng.train", "eng.testa", "eng.testb")),
        "conll2002": Corpus("ner", *paths("esp.train", "esp.testa", "esp.testb"), {"lang": "es"}),
        "wnut17": Corpus(
            "ner", *paths("wnut17train.conll", "emerging.dev.conll", "emerging.test.annotated")
        ),
        "ptb": Corpus(
            "lm",
            *paths("ptb.train.txt", "ptb.valid.txt", "ptb.test.txt"),
            {"units": "word", "pretokenized": True},
        ),
        "multi30k": Corpus("translator", *paths(*pairs), {"lang": "fr"}),
    }[name]


def _lines(path: Path) -> list[str]:
    return path.read_text(encoding="utf-8").strip().split("\n")


def _read_sst2(folder: Path, part: str) -> list[dict[str, Any]]:
    return [{"text": line[2:], "label": line[0]} for line in _lines(folder / f"stsa.binary.{part}")]


def _read_goemotions(folder: Path, part: str) -> list[dict[str, Any]]:
    names = _lines(folder / "labels.txt")
    rows = (line.split("\t") for line in _lines(folder / f"{part}.tsv"))
    return [{"text": row[0], "labels": [names[int(n)] for n in row[1].split(",")]} for row in rows]
