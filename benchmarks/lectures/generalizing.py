"""Neural language models beside an n-gram model, on sentences that none has seen."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import geometric_mean

import spacy
from corpora import Corpus
from nltk.lm import KneserNeyInterpolated
from nltk.lm.preprocessing import padded_everygram_pipeline

from .lab import Lab, Result, pipe_of

SEEN = "i have to make sure that the cat gets fed ."
UNSEEN = "i forgot to make sure that the {} gets fed"
THINGS = ["car", "door", "letter", "room", "table", "weather"]
SALAD = "the apple and {} salad ."
# A small network needs about this many to learn even the sentence itself.
_COPIES = 100

# The log-probability of each of some words, given those before it.
Scorer = Callable[[list[str]], list[float]]


def measure(lab: Lab) -> Iterator[Result]:
    tatoeba = lab.corpus("tatoeba")
    train, dev = (_sentences(path) for path in (tatoeba.train, tatoeba.dev))
    train = [own for own in train if "gets fed" not in own and "dog gets" not in own]
    for place in range(_COPIES):
        train.insert(len(train) * place // _COPIES, SEEN)
    files = lab.write("pets.train.txt", train), lab.write("pets.dev.txt", dev)
    corpus = Corpus("lm", *files, "", {"units": "word", "pretokenized": True})
    settings = {"width": 128, "dropout": 0.15, "cold_starts": 1.0}
    scorers: dict[str, Scorer] = {"Kneser-Ney 4-gram": _ngram_scorer(train)}
    for name, config in {"Sliding window": "lm_sliding_window", "LSTM": "lm_lstm"}.items():
        scorers[name] = partial(_neural, lab.model(corpus, [config], lab.steps(2000), **settings))

    def fed(scorer: Scorer) -> list[str]:
        cat, dog, *things = (
            math.exp(scorer(UNSEEN.format(noun).split())[-1]) for noun in ("cat", "dog", *THINGS)
        )
        return [f"{own:.2g}" for own in (cat, dog, geometric_mean(things))]

    def salads(scorer: Scorer) -> list[str]:
        pear, pair = (math.exp(sum(scorer(SALAD.format(own).split()))) for own in ("pear", "pair"))
        return [f"{own:.2g}" for own in (pear, pair, pear / pair)]

    yield Result(
        "Cat and dog",
        "Having seen “the cat gets fed”, a neural model predicts “fed” after “the dog gets”. "
        "An n-gram model can't.",
        f"Trained on {len(train):,} English sentences of Tatoeba, with {_COPIES} copies of "
        f"“{SEEN}” and no other “gets fed” or “dog gets”. The figures are the probability of the "
        f"last word in “{UNSEEN.format('…')}”. Things are the geometric mean over "
        f"{', '.join(THINGS)}. The n-gram model is NLTK's.",
        [["Model", "cat", "dog", "Things"], *([name, *fed(own)] for name, own in scorers.items())],
    )
    counts = [sum(word in line.split() for line in train) for word in ("pear", "pair")]
    yield Result(
        "Pear and pair",
        "A language model finds “the apple and pear salad” likelier than “the apple and pair "
        "salad”.",
        "Each sentence's probability under the same models. Their training text has "
        "“pear” in {} sentences and “pair” in {}.".format(*counts),
        [["Model", "pear", "pair", "Ratio"], *([n, *salads(own)] for n, own in scorers.items())],
    )


def _sentences(path: str) -> list[str]:
    lines = Path(path).read_text(encoding="utf-8").splitlines()
    return [" ".join(token.lower_ for token in doc) for doc in spacy.blank("en").pipe(lines)]


def _neural(nlp: spacy.Language, words: list[str]) -> list[float]:
    return [token._.log_prob for token in pipe_of(nlp)(nlp.make_doc(" ".join(words)))]


def _ngram_scorer(sentences: list[str], order: int = 4) -> Scorer:
    model = KneserNeyInterpolated(order, discount=0.75)
    model.fit(*padded_everygram_pipeline(order, [line.split() for line in sentences]))

    def score(words: list[str]) -> list[float]:
        padded = ["<s>"] * (order - 1) + words
        found = (model.score(own, padded[at : at + order - 1]) for at, own in enumerate(words))
        return [math.log(own) if own else -math.inf for own in found]

    return score
