"""A CoNLL-2003 tagger's F on lower-cased text, on raw sentences and on whole raw articles."""

import argparse
from collections.abc import Callable
from pathlib import Path

import spacy
from spacy.tokens import Doc

from spacy_nnlect.components.metrics import precision_recall_f
from spacy_nnlect.corpus.conll import read_conll
from spacy_nnlect.corpus.files import ReadOptions

NO_SPACE_BEFORE = {".", ",", ":", ";", "!", "?", ")", "%", "'s", "n't"}
NO_SPACE_AFTER = {"(", "$"}


def join(sentences: list[Doc], separator: str) -> tuple[str, set[tuple[int, int, str]]]:
    """Text as people write it, and its entities' character offsets."""
    text, entities = "", set()
    for sentence in sentences:
        text += separator if text else ""
        starts = []
        for token in sentence:
            is_glued = token.text in NO_SPACE_BEFORE or sentence[token.i - 1].text in NO_SPACE_AFTER
            text += "" if token.i == 0 or is_glued else " "
            starts.append(len(text))
            text += token.text
        for ent in sentence.ents:
            entities.add((starts[ent.start], starts[ent.end - 1] + len(ent[-1]), ent.label_))
    return text, entities


def raw_f(nlp: spacy.Language, groups: list[list[Doc]], separator: str) -> float:
    texts, golds = zip(*(join(group, separator) for group in groups), strict=True)
    found = [{(e.start_char, e.end_char, e.label_) for e in doc.ents} for doc in nlp.pipe(texts)]
    return f_score(found, list(golds))


def recased_f(nlp: spacy.Language, sentences: list[Doc], recase: Callable[[str], str]) -> float:
    docs = nlp.pipe(Doc(nlp.vocab, [recase(token.text) for token in doc]) for doc in sentences)
    found, golds = (
        [{(e.start, e.end, e.label_) for e in d.ents} for d in ds] for ds in (docs, sentences)
    )
    return f_score(found, golds)


def f_score(found: list[set], golds: list[set]) -> float:
    right = sum(len(own & gold) for own, gold in zip(found, golds, strict=True))
    return precision_recall_f(right, sum(map(len, found)), sum(map(len, golds)))["f"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="such as conll2003/eng.testb")
    parser.add_argument("pipeline", type=Path)
    arguments = parser.parse_args()
    nlp = spacy.load(arguments.pipeline)
    sentences = list(read_conll(arguments.file, spacy.blank("en"), ReadOptions()))
    remaining = iter(sentences)
    articles = [
        [next(remaining) for block in article.split("\n\n")[1:] if block.strip()]
        for article in arguments.file.read_text(encoding="utf-8").split("-DOCSTART-")[1:]
    ]
    scores = {
        "gold tokens": recased_f(nlp, sentences, str),
        "gold tokens, lower case": recased_f(nlp, sentences, str.lower),
        "gold tokens, upper case": recased_f(nlp, sentences, str.upper),
        "raw sentences": raw_f(nlp, [[sentence] for sentence in sentences], ""),
        "raw articles, joined by spaces": raw_f(nlp, articles, " "),
        "raw articles, joined by line breaks": raw_f(nlp, articles, "\n"),
    }
    for name, score in scores.items():
        print(f"{name:<36} {100 * score:.2f}")


if __name__ == "__main__":
    main()
