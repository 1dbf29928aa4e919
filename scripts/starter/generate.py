"""Write the starter data from the grammar files beside this script (syntax: README.md)."""

import json
import random
import re
import sys
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import spacy
from inflect_phrases import Phrase, agree, inflect, polish

HERE = Path(__file__).parent
LABELS = ["transport", "lodging", "food", "sightseeing", "shopping", "weather"]
TOPICS = [*LABELS, "general"]
SLOT = re.compile(r"\{([a-z_]+)(\d?)(?::(\w+))?\}")
ENTITY = re.compile(r"«(PER|LOC|ORG) ([^»]+)»")
NO_FRENCH = "∅"
# Invented names can spell something offensive by accident.
RUDE = re.compile(r"(?i)dik|fag|fuk|kike|kunt|nazi|nig[ao]|piss|porn|sex|shit")
Grammar = dict[str, list[tuple[Phrase, str]]]


def plain(text: str) -> str:
    return ENTITY.sub(r"\2", text)


def words(text: str) -> list[str]:
    return re.findall(r"\w+", plain(text).lower())


def load(split: str) -> Grammar:
    """Map each section to its rows and their entity labels, keeping the split's own names."""
    rows: Grammar = defaultdict(list)
    pools: Grammar = defaultdict(list)
    for path in sorted(HERE.glob("*.txt")):
        for line in path.read_text(encoding="utf-8").splitlines():
            if header := re.match(r"\[(.+?)\] ?", line):
                name, *flags = header[1].split()
                label = next((flag for flag in flags if flag.isupper()), "")
                tag = next((flag for flag in flags if re.fullmatch(r"[mf]p?\d?", flag)), "")
                line = line[header.end() :]
            if not line or line.startswith("#"):
                continue
            for row in line.split("; "):
                weight, _, row = row.rpartition("*")
                en, _, fr = row.partition("|")
                entry = Phrase(en, NO_FRENCH if "en" in flags else fr or en, tag), label
                if "pool" not in flags:
                    rows[name] += [entry] * int(weight or 1)
                # A checksum, so that adding a name never moves another to a new split.
                elif {0: "dev", 1: "test"}.get(zlib.crc32(en.encode()) % 14, "train") == split:
                    pools[name].append(entry)
    for name, pool in pools.items():
        rows[name] = rows[name] + pool if split == "train" else pool
    return dict(rows)


@dataclass
class Writer:
    """Draws the sentences of one split, refusing those that earlier splits rule out."""

    split: str
    grammar: Grammar
    taken: set[str]
    trained_words: set[str]
    rng: random.Random
    used: set[str] = field(default_factory=set)
    pinned: dict[str, Phrase] = field(default_factory=dict)

    def draw(self, name: str, topic: str) -> Phrase:
        if name in self.pinned:
            return self.pinned[name]
        row, label = self.rng.choice(self.grammar.get(f"{name}.{topic}") or self.grammar[name])
        en, fr, tag = self.expand(row, topic)
        if label and RUDE.search(en):
            return self.draw(name, topic)
        if label:
            article, bare = ("the ", en[4:]) if en.startswith("the ") else ("", en)
            en = f"{article}«{label} {plain(bare)}»"
        return Phrase(en, fr, tag)

    def expand(self, row: Phrase, topic: str) -> Phrase:
        keys = dict.fromkeys(slot[:2] for slot in SLOT.findall(row.en + row.fr))
        drawn = {key: self.draw(key[0], topic) for key in keys}
        subject = next((phrase.tag for phrase in drawn.values() if phrase.tag), "")
        # Two slots of one kind must differ, as in "from X to Y".
        if len(set(drawn.values())) < len(drawn):
            return self.expand(row, topic)

        def fill(side: int, slot: re.Match[str]) -> str:
            return inflect(drawn[slot[1], slot[2]], slot[3], subject)[side]

        en, fr = (agree(SLOT.sub(partial(fill, i), row[i]), subject) for i in (0, 1))
        if any(NO_FRENCH in phrase.fr for phrase in drawn.values()):
            fr = NO_FRENCH
        return Phrase(en, fr, row.tag or (subject if SLOT.fullmatch(row.en) else ""))

    def allowed(self, sentence: Phrase) -> bool:
        if " ".join(words(sentence.en)) in self.taken:
            return False
        names = {word for _, name in ENTITY.findall(sentence.en) for word in words(name)}
        return not names & self.trained_words

    def sentence(self, name: str, topic: str) -> Phrase:
        while not self.allowed(sentence := polish(self.draw(name, topic), self.rng)):
            pass
        return sentence

    def sample(
        self, count: int, start: str, topics: list[str], keep: Callable[[Phrase], object]
    ) -> list[Phrase]:
        found: dict[str, Phrase] = {}
        # Chance alone would miss some of the individually written rows.
        rows = [(row, topic) for topic in topics for row, _ in self.grammar[f"line.{topic}"]]
        queue = rows if self.split == "train" and start == "say" else []
        while len(found) < count:
            if queue:
                sentence = polish(self.expand(*queue.pop()), self.rng)
            else:
                unseen = self.split != "train" and self.rng.random() < 0.3
                sentence = self.sentence("unseen" if unseen else start, self.rng.choice(topics))
            if keep(sentence):
                found.setdefault(plain(sentence.en), sentence)
        self.used.update(found)
        return list(found.values())

    def join(self, items: Iterable[str], gap: str = "\n") -> str:
        shuffled = list(items)
        self.rng.shuffle(shuffled)
        return gap.join(shuffled) + "\n"

    def textcat(self, count: int) -> str:
        return self.join(
            json.dumps({"text": plain(sentence.en), "label": label}, ensure_ascii=False)
            for label in LABELS
            for sentence in self.sample(count // len(LABELS), "say", [label], bool)
        )

    def ner(self, count: int) -> str:
        without = self.sample(count // 4, "any", TOPICS, lambda s: "«" not in s.en)
        named = self.sample(count - count // 4, "named", TOPICS, lambda s: "«" in s.en)
        nlp = spacy.blank("en")
        return self.join((conll(nlp, sentence.en) for sentence in without + named), "\n\n")

    def lm(self, count: int) -> str:
        diaries = []
        while count > 0:
            # One narrator and one destination hold a diary together.
            self.pinned = {}
            self.pinned = {name: self.draw(name, "general") for name in ("narrator", "base")}
            if not all(self.allowed(phrase) for phrase in self.pinned.values()):
                continue
            topics = self.rng.sample(TOPICS, self.rng.randint(1, 6))
            plan = [("opening", ""), *(("entry", topic) for topic in topics), ("closing", "")]
            lines = [plain(self.sentence(*step).en) for step in plan]
            self.used.update(lines)
            diaries.append("\n".join(lines))
            count -= len(lines)
        self.pinned = {}
        return self.join(diaries, "\n\n")

    def translator(self, count: int) -> str:
        def keep(copies: bool, pair: Phrase) -> bool:
            same = [name in pair.fr for _, name in ENTITY.findall(pair.en)]
            # A held-out name that changes in French could only be guessed.
            fair = self.split == "train" or all(same)
            short = len(plain(pair.en).split()) <= 11
            return NO_FRENCH not in pair.fr and short and fair and any(same) == copies

        pairs = self.sample(count // 3, "say", TOPICS, partial(keep, True))
        pairs += self.sample(count - count // 3, "say", TOPICS, partial(keep, False))
        return self.join(f"{plain(pair.en)}\t{pair.fr}" for pair in pairs)


def conll(nlp: spacy.Language, marked: str) -> str:
    doc = nlp(plain(marked))
    tags = ["O"] * len(doc)
    for entity in ENTITY.finditer(marked):
        start = len(plain(marked[: entity.start()]))
        span = doc.char_span(start, start + len(entity[2]))
        if span is None:
            raise ValueError(f"A name does not end at a token boundary: {marked}")
        tags[span.start : span.end] = [f"B-{entity[1]}"] + [f"I-{entity[1]}"] * (len(span) - 1)
    return "\n".join(f"{token.text} {tag}" for token, tag in zip(doc, tags, strict=True))


def generate(out: Path) -> None:
    taken: set[str] = set()
    trained_words: set[str] = set()
    for split in ("train", "dev", "test"):
        train = split == "train"
        writer = Writer(split, load(split), taken, trained_words, random.Random(split))
        files = {
            f"textcat/{split}.jsonl": writer.textcat(3000 if train else 180),
            f"ner/{split}.conll": writer.ner(3500 if train else 180),
            f"lm/{split}.txt": writer.lm(7000 if train else 180),
            f"translator/{split}.tsv": writer.translator(9000 if train else 180),
        }
        for name, text in files.items():
            (out / name).parent.mkdir(parents=True, exist_ok=True)
            (out / name).write_text(text, encoding="utf-8", newline="\n")
        taken.update(" ".join(words(sentence)) for sentence in writer.used)
        if train:
            generic = {row.en for row, _ in writer.grammar["generic"]}
            trained_words = set(words(" ".join(files.values()))) - generic


if __name__ == "__main__":
    generate(Path(sys.argv[1]) if len(sys.argv) > 1 else HERE.parents[1] / "assets" / "starter")
