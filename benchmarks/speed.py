"""Time a trained categorizer or tagger beside spaCy's own, on one thread and the test texts."""

import gc
import random
import tempfile
import time
from collections import deque
from pathlib import Path
from statistics import median

import spacy
import torch
from corpora import Corpus, find_corpus, make_parser
from spacy.pipeline.textcat import single_label_bow_config
from thinc.api import Config

from spacy_nnlect.corpus.documents import make_example, read_docs
from spacy_nnlect.corpus.files import ReadOptions

PEERS = {
    "textcat": {
        "spaCy default": {},
        "spaCy bag of words": Config().from_str(single_label_bow_config),
    },
    "ner": {"spaCy NER": {}},
}
# Training changes a peer's speed only through how many entities it finds, so a little will do.
PEER_UPDATES = {"textcat": 1, "ner": 150}


def train_peer(corpus: Corpus, config: dict, output: Path) -> None:
    nlp = spacy.blank("en")
    nlp.add_pipe(corpus.task, config=dict(config))
    docs = read_docs(corpus.task, corpus.train, nlp, ReadOptions())
    examples = [make_example(nlp, doc) for doc in random.Random(0).sample(docs, 3000)]
    nlp.initialize(lambda: examples)
    for _ in range(PEER_UPDATES[corpus.task]):
        nlp.update(random.sample(examples, 16))
    nlp.to_disk(output)


def time_once(path: Path, texts: list[str]) -> dict[str, float]:
    """Seconds in each way of calling, each time with a new pipeline and so with empty caches."""
    ways = {
        "nlp.pipe": lambda nlp, inputs: nlp.pipe(inputs),
        "component": lambda nlp, inputs: nlp.pipe(inputs),
        "nlp(text)": map,
    }
    seconds = {}
    for way, run in ways.items():
        nlp = spacy.load(path)
        inputs = list(map(nlp.make_doc, texts)) if way == "component" else texts
        gc.collect()
        started = time.perf_counter()
        deque(run(nlp, inputs), maxlen=0)
        seconds[way] = time.perf_counter() - started
    return seconds


def main() -> None:
    parser = make_parser(__doc__, "name of one, such as banking77")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    torch.set_num_threads(1)

    with tempfile.TemporaryDirectory() as scratch:
        corpus = find_corpus(arguments.corpus, arguments.data, Path(scratch))
        blank = spacy.blank("en")
        texts = [
            doc.text.strip() for doc in read_docs(corpus.task, corpus.test, blank, ReadOptions())
        ]
        paths = {"tokenizer alone": Path(scratch, "blank"), "spacy_nnlect": arguments.pipeline}
        blank.to_disk(paths["tokenizer alone"])
        for name, config in PEERS[corpus.task].items():
            paths[name] = Path(scratch, name)
            train_peer(corpus, config, paths[name])
        rounds = [
            {name: time_once(path, texts) for name, path in paths.items()}
            for _ in range(arguments.repeats)
        ]

    print(f"{len(texts):,} texts, {sum(map(len, blank.pipe(texts))):,} tokens")
    print("Median microseconds a text, and in brackets the ratio to spacy_nnlect's")
    medians = {
        name: {way: median(own[name][way] for own in rounds) for way in rounds[0][name]}
        for name in paths
    }
    ours = medians["spacy_nnlect"]
    for name, ways in medians.items():
        cells = (
            f"{way} {1e6 * seconds / len(texts):7.1f} ({seconds / ours[way]:5.2f})"
            for way, seconds in ways.items()
        )
        print(f"{name:<20}", *cells, sep="   ")


if __name__ == "__main__":
    main()
