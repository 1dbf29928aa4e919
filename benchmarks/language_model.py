"""A language model's scores on the test text, as one document and sentence by sentence."""

import random
import tempfile
from pathlib import Path

import spacy
from corpora import find_corpus, make_parser
from peers.language_models import train_kenlm
from spacy.training import Example


def scores(nlp: spacy.Language, texts: list[str]) -> str:
    found = nlp.evaluate([Example(doc, doc) for doc in map(nlp.make_doc, texts)])
    return f"perplexity {found['perplexity']:.2f}, {found['bits_per_char']:.4f} bits a character"


def swapped_copies(sentences: list[str]) -> list[tuple[str, str]]:
    """Two neighbours change places. The first and last words stay, as they would give it away."""
    generator, pairs = random.Random(0), []
    for sentence in sentences:
        words = sentence.split()
        if places := [at for at in range(1, len(words) - 2) if words[at] != words[at + 1]]:
            at = generator.choice(places)
            words[at : at + 2] = words[at + 1], words[at]
            pairs.append((sentence, " ".join(words)))
    return pairs


def main() -> None:
    parser = make_parser(__doc__, "ptb, shakespeare or tatoeba")
    parser.add_argument("--lmplz", help="KenLM's program, to compare with on swapped words")
    arguments = parser.parse_args()
    nlp = spacy.load(arguments.pipeline)
    with tempfile.TemporaryDirectory() as scratch:
        corpus = find_corpus(arguments.corpus, arguments.data, Path(scratch))
        text = Path(corpus.test).read_text(encoding="utf-8")
        kenlm = arguments.lmplz and train_kenlm(arguments.lmplz, corpus, nlp, Path(scratch))
    sentences = [line.strip() for line in text.split("\n") if line.strip()]
    for cache in (False, True):
        nlp.get_pipe("nnlect_lm").cache = cache
        print(f"cache {cache}, one document: {scores(nlp, [text])}")
        print(f"cache {cache}, by sentence:  {scores(nlp, sentences)}")
    if kenlm:
        pairs = swapped_copies(sentences)
        for name, score in {
            "spacy_nnlect": lambda own: nlp(own)._.log_prob,
            "KenLM": lambda own: kenlm([own])[0],
        }.items():
            mistakes = sum(score(real) <= score(swapped) for real, swapped in pairs)
            print(f"{name}: {mistakes} mistakes in {len(pairs):,} pairs")


if __name__ == "__main__":
    main()
