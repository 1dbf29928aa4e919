"""Time a language model or a translator beside its peers, on one thread and the test texts."""

import argparse
import tempfile
import time
from collections import deque
from collections.abc import Callable
from pathlib import Path
from statistics import fmean, median

import peers
import spacy
import torch
from corpora import Corpus, find_corpus, make_parser

from spacy_nnlect.bridge.layer import shim_of
from spacy_nnlect.corpus.documents import read_docs
from spacy_nnlect.corpus.files import ReadOptions
from spacy_nnlect.extensions import get_target
from spacy_nnlect.text.units import load_units

# Each is called anew for every round, and gives what is then timed.
Ways = dict[str, Callable[[], Callable[[], object]]]


def ours(pipeline: Path, texts: list[str]) -> Ways:
    def prepare(run: Callable) -> Callable[[], object]:
        nlp = spacy.load(pipeline)
        return lambda: deque(run(nlp, texts), maxlen=0)

    return {"nlp.pipe": lambda: prepare(spacy.Language.pipe), "nlp(text)": lambda: prepare(map)}


def language_model_peers(
    corpus: Corpus, arguments: argparse.Namespace, scratch: Path
) -> tuple[list[str], Ways]:
    lines = Path(corpus.test).read_text(encoding="utf-8").splitlines()
    texts, gpt = [line.strip() for line in lines[: arguments.texts]], peers.load_distilgpt2()
    gpt(texts[:4])
    ways: Ways = {"distilgpt2": lambda: lambda: gpt(texts)}
    if arguments.lmplz:
        nlp = spacy.load(arguments.pipeline)
        kenlm = peers.train_kenlm(arguments.lmplz, corpus, nlp, scratch)
        cut = [" ".join(token.text for token in nlp.make_doc(text)) for text in texts]
        ways["KenLM, given tokens"] = lambda: lambda: list(map(kenlm.bare, cut))
    return texts, ways


def translator_peers(
    corpus: Corpus, arguments: argparse.Namespace, scratch: Path
) -> tuple[list[str], Ways]:
    nlp = spacy.load(arguments.pipeline)
    facts = shim_of(nlp.get_pipe("nnlect_translator").model).facts
    docs = read_docs("translator", corpus.test, nlp, ReadOptions())[: arguments.texts]
    texts, units = [doc.text for doc in docs], load_units(facts["units"])
    length = round(fmean(len(units.encode(get_target(doc))) for doc in docs))
    print(f"{len(units):,} source units, {len(facts['outputs']):,} target units, {length} steps")
    peer = peers.build_ctranslate2(len(units), len(facts["outputs"]), scratch)
    settings = {"beam_size": 5, "min_decoding_length": length, "max_decoding_length": length}

    def translate(own: list[str]) -> object:
        sources = [list(map(str, units.encode(text))) for text in own]
        return peer.translate_batch(sources, max_batch_size=64, **settings)

    return texts, {
        "CTranslate2, batches": lambda: lambda: translate(texts),
        "CTranslate2, single": lambda: lambda: [translate([text]) for text in texts],
    }


def seconds_of(run: Callable[[], object]) -> float:
    started = time.perf_counter()
    run()
    return time.perf_counter() - started


def main() -> None:
    parser = make_parser(__doc__, "ptb, tatoeba or multi30k")
    parser.add_argument("--texts", type=int, default=1000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--lmplz", help="KenLM's program, to time KenLM too")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as scratch:
        corpus = find_corpus(arguments.corpus, arguments.data, Path(scratch))
        find_peers = language_model_peers if corpus.task == "lm" else translator_peers
        texts, theirs = find_peers(corpus, arguments, Path(scratch))
    ways = ours(arguments.pipeline, texts) | theirs
    rounds = [
        {name: seconds_of(way()) for name, way in ways.items()} for _ in range(arguments.repeats)
    ]
    medians = {name: median(own[name] for own in rounds) for name in ways}
    words = sum(len(text.split()) for text in texts)
    print(f"{len(texts):,} texts, {words:,} words. In brackets, the time over that of nlp.pipe.")
    for name, seconds in medians.items():
        rates = f"{len(texts) / seconds:10,.1f} texts/s {words / seconds:12,.0f} words/s"
        print(f"{name:<22}{rates} ({seconds / medians['nlp.pipe']:.3f})")


if __name__ == "__main__":
    main()
