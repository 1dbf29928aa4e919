"""What a hidden layer and a second direction do for entity tagging."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import spacy
import torch
from corpora import Corpus, bbc_news
from sklearn.decomposition import PCA
from sklearn.metrics import silhouette_score
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import normalize
from spacy.cli.init_pipeline import convert_vectors
from spacy.tokens import Doc

from spacy_nnlect.corpus.documents import read_docs
from spacy_nnlect.corpus.files import ReadOptions, digest_of
from spacy_nnlect.operations.word_vectors import train_vectors

from .lab import Lab, Result, module_of, panels, scores

TEDDIES = [
    'He said, "Teddy Roosevelt was a great President."',
    'He said, "Teddy bears are on sale!"',
]
_TEDDY = 4


def measure(lab: Lab) -> Iterator[Result]:
    corpus = lab.corpus("conll2003")
    vectors = _skip_gram(lab, corpus)
    yield _hidden_space(lab, corpus, vectors)
    yield _directions(lab, corpus, vectors)


def _docs(source: str) -> list[Doc]:
    return read_docs("ner", source, spacy.blank("en"), ReadOptions())


def _skip_gram(lab: Lab, corpus: Corpus) -> Path:
    lines = [bbc_news(lab.data), *(doc.text for doc in _docs(corpus.train))]
    text, nlp = Path(lab.write("news.txt", lines)), spacy.blank("en")
    folder = lab.output / "models" / f"vectors-{digest_of([text])[:8]}"
    if not folder.exists():
        table = text.with_suffix(".vectors")
        train_vectors(text, table, nlp, ReadOptions(), overwrite=True)
        convert_vectors(nlp, table, truncate=0, prune=-1)
        folder.parent.mkdir(exist_ok=True)
        nlp.to_disk(folder)
    return folder


def _hidden_space(lab: Lab, corpus: Corpus, vectors: Path) -> Result:
    only_vectors = {"embedding_width": 0, "character_filters": 0}
    nlp = lab.model(corpus, ["ner_per_word"], lab.steps(2500), vectors=vectors, **only_vectors)
    embedder, counts = module_of(nlp).words, _entity_words(corpus.test)
    words = [word for word in counts if embedder.static.covers([word])[0]]
    labels = np.array([counts[word].most_common(1)[0][0] for word in words])
    is_new = ~np.isin(words, list(_entity_words(corpus.train)))
    with torch.inference_mode():
        tokens = embedder([Doc(nlp.vocab, words=words)])
    hidden = tokens.vectors.numpy()[tokens.rows]
    spaces = {"Word vectors x": embedder.static(words), "Hidden layer h": hidden}
    rows, row = [], panels(2)
    for axes, (name, points) in zip(row, spaces.items(), strict=True):
        points = normalize(points)
        rows.append([name, *_apart(points, labels), *_apart(points[is_new], labels[is_new])])
        flat = PCA(2, random_state=0).fit_transform(points)
        for label in sorted(set(labels)):
            axes.scatter(*flat[labels == label].T, s=5, lw=0, label=label)
        axes.set(title=name, xticks=[], yticks=[])
    row[0].legend(frameon=False, markerscale=3)
    return Result(
        "Hidden space",
        "Entity classes that overlap among the word vectors separate in the hidden layer.",
        "One hidden layer over skip-gram vectors alone, which are trained on BBC news and "
        f"CoNLL-2003's training text. The points are the {len(words):,} words in the test set's "
        "entities that have a vector, at unit length, on two principal components. The "
        f"silhouette rises towards 1 as classes draw apart. The {is_new.sum()} new words are in no "
        "training entity, so the layer can't have memorised them.",
        [
            ["Space", "Silhouette", "5 nearest neighbours right", "New: silhouette", "New: right"],
            *rows,
        ],
        row[0].figure,
    )


def _entity_words(source: str) -> dict[str, Counter[str]]:
    counts = defaultdict(Counter)
    for token in (token for doc in _docs(source) for token in doc if token.ent_type_):
        counts[token.lower_][token.ent_type_] += 1
    return counts


def _apart(points: np.ndarray, labels: np.ndarray) -> list[str]:
    neighbours = cross_val_score(KNeighborsClassifier(), points, labels).mean()
    return [f"{silhouette_score(points, labels):.3f}", f"{100 * neighbours:.1f}"]


def _directions(lab: Lab, corpus: Corpus, vectors: Path) -> Result:
    rows = []
    for config in ("ner_per_word", "ner_one_direction", "ner_both_directions"):
        nlp = lab.model(corpus, [config], lab.steps(2500), vectors=vectors)
        f_score = f"{100 * scores(nlp, corpus.test)['ents_f']:.1f}"
        shares = [f"{_starts_a_name(nlp, text):.3f}" for text in TEDDIES]
        rows.append([config.removeprefix("ner_").replace("_", " ").capitalize(), f_score, *shares])
    return Result(
        "Directions",
        "Only a network that also reads from the right can tell Teddy Roosevelt from Teddy bears.",
        "F1 on CoNLL-2003's test set, and the network's probability that “Teddy” begins a "
        f"person's name of several words in: {' '.join(TEDDIES)}",
        [["Model", "F1", "Teddy Roosevelt", "Teddy bears"], *rows],
    )


@torch.inference_mode()
def _starts_a_name(nlp: spacy.Language, text: str) -> float:
    """Before decoding, whose rule that tags be well formed lets any tagger look ahead."""
    module = module_of(nlp)
    tokens = module.words([nlp.make_doc(text)])
    inputs = map(torch.as_tensor, (tokens.rows[None], tokens.lengths))
    tags = module.network(*inputs, tokens.vectors)[0, _TEDDY].softmax(0)
    return tags[module._tags.index("B-PER")].item()
