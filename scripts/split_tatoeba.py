"""Write Tatoeba's English-French archive as French-to-English train, dev and test files."""

import sys
import zipfile
from pathlib import Path

from spacy_nnlect.corpus.split import text_hash

HELD_OUT_SHARE = 0.01


def split(pairs: list[tuple[str, str]]) -> dict[str, list[tuple[str, str]]]:
    """A sentence has several translations here, so neither side of a pair may straddle parts."""
    parts: dict[str, list[tuple[str, str]]] = {"train": [], "dev": [], "test": []}
    for french, english in dict.fromkeys(pairs):
        slot = int(text_hash(english) / HELD_OUT_SHARE)
        parts[{0: "test", 1: "dev"}.get(slot, "train")].append((french, english))
    seen: set[float] = set()
    for name, part in parts.items():
        parts[name] = [pair for pair in part if text_hash(pair[0]) not in seen]
        seen.update(text_hash(french) for french, _ in part)
    return parts


if __name__ == "__main__":
    archive, folder = map(Path, sys.argv[1:])
    lines = zipfile.Path(archive, "fra.txt").read_text(encoding="utf-8").strip().split("\n")
    rows = (line.split("\t") for line in lines)
    folder.mkdir(parents=True, exist_ok=True)
    for name, part in split([(french, english) for english, french in rows]).items():
        text = "".join(f"{french}\t{english}\n" for french, english in part)
        (folder / f"{name}.tsv").write_text(text, encoding="utf-8")
        print(f"Wrote {len(part):,} pairs to {folder / name}.tsv")
