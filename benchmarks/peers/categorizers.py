"""The categorizer's peers."""

import re
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean

import spacy
from corpora import Corpus
from spacy.pipeline.textcat import single_label_bow_config
from thinc.api import Config

from spacy_nnlect.corpus.documents import read_docs
from spacy_nnlect.corpus.files import ReadOptions
from spacy_nnlect.corpus.labels import labels_of
from spacy_nnlect.corpus.split import hold_out

from .builtin import builtin_system
from .systems import System, in_batches_of_one

Pairs = list[tuple[str, str]]
_WORD = re.compile(r"\w+|[^\w\s]")


def peers(corpus: Corpus, folder: Path, **_: object) -> Iterator[System]:
    bag_of_words = dict(Config().from_str(single_label_bow_config))
    yield builtin_system("spaCy textcat", corpus, {}, folder / "default", minutes=5)
    yield builtin_system("spaCy bag of words", corpus, bag_of_words, folder / "bow", minutes=5)
    nlp = spacy.blank("en")
    train, dev, test = (
        own and read_docs("textcat", own, nlp, ReadOptions())
        for own in (corpus.train, corpus.dev, corpus.test)
    )
    parts = [*((train, dev) if dev else hold_out(train)), test]
    pairs = [[(doc.text, labels_of(doc)[0]) for doc in part] for part in parts]
    yield _fasttext(*pairs, folder)
    yield _linear(*pairs)


def _accuracy(predict: object, pairs: Pairs) -> float:
    texts, labels = zip(*pairs, strict=True)
    return 100 * fmean(
        own == label for own, label in zip(predict(list(texts)), labels, strict=True)
    )


def _fasttext(train: Pairs, dev: Pairs, test: Pairs, folder: Path) -> System:
    """The best of four settings on the development data."""
    import fasttext

    def plain(text: str) -> str:
        return " ".join(_WORD.findall(text.lower()))

    lines = (f"__label__{label} {plain(text)}\n" for text, label in train)
    (folder / "fasttext.txt").write_text("".join(lines), encoding="utf-8")

    def trained(**settings: float) -> object:
        model = fasttext.train_supervised(
            str(folder / "fasttext.txt"),
            epoch=25,
            lr=1.0,
            bucket=200_000,
            # Only the training, which on one thread can end in NaN.
            thread=10,
            verbose=0,
            **settings,
        )
        return lambda texts: [
            own[0].removeprefix("__label__") for own in model.predict(list(map(plain, texts)))[0]
        ]

    grid = [
        trained(wordNgrams=n, minn=low, maxn=high) for n in (1, 2) for low, high in ((0, 0), (3, 5))
    ]
    best = max(grid, key=lambda predict: _accuracy(predict, dev))
    return System("fastText", _accuracy(best, test), in_batches_of_one(best))


def _linear(train: Pairs, dev: Pairs, test: Pairs) -> System:
    """An SVM over words, word pairs and character n-grams, with its C chosen likewise."""
    import numpy as np
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.pipeline import make_pipeline, make_union
    from sklearn.svm import LinearSVC

    features = make_union(
        TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True),
        TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True),
    )
    texts, labels = zip(*train, strict=True)
    matrix = features.fit_transform(texts)
    grid = [make_pipeline(features, LinearSVC(C=own).fit(matrix, labels)) for own in (0.3, 1)]
    best = max(grid, key=lambda model: _accuracy(model.predict, dev))
    # In row order, all the weights would be copied for each call.
    best[-1].coef_ = np.asfortranarray(best[-1].coef_)
    return System(
        "TF-IDF and SVM", _accuracy(best.predict, test), in_batches_of_one(best.predict), 1000
    )
