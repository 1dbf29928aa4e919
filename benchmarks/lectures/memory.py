"""How far back each recurrent cell's gradients and memory reach."""

import random
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import spacy
import torch
from corpora import Corpus

from spacy_nnlect.text.transcription import Source, stream

from .lab import CELLS, Lab, Result, module_of, panels, scores

_DISTANCES, _SHOWN_DISTANCES, _PASSAGES = 60, (5, 20, 50), 200
_GAPS = {"5 words": [5], "15 words": [15], "40 words": [40], "1 to 40 words": range(1, 41)}
_FOODS = ["bread", "cheese", "cream", "fish", "ham", "milk", "mice", "rice", "soup", "tuna"]
_VERBS = {"cat": "was", "cats": "were"}


def measure(lab: Lab) -> Iterator[Result]:
    yield _gradients(lab)
    yield _agreement(lab)


def _gradients(lab: Lab) -> Result:
    corpus, rows, (axes,) = lab.corpus("ptb"), [], panels()
    text = Path(corpus.test).read_text(encoding="utf-8")
    for name, config in CELLS.items():
        nlp = lab.model(corpus, [config], lab.steps(800), dropout=0.1, width=128)
        sizes = _gradient_sizes(nlp, text)
        axes.semilogy(range(1, _DISTANCES + 1), sizes, label=name)
        shown = [f"{sizes[distance - 1]:.1e}" for distance in _SHOWN_DISTANCES]
        rows.append([name, *shown, f"{scores(nlp, corpus.test)['perplexity']:.0f}"])
    axes.set(xlabel="words back", ylabel="gradient, relative to the last word's")
    axes.legend(frameon=False)
    return Result(
        "Vanishing gradients",
        "A plain RNN's gradient vanishes with distance much faster than a GRU's or an LSTM's.",
        "Small language models, briefly trained on the Penn Treebank. The gradient is that of a "
        "word's log-probability with respect to an earlier word's embedding: the median norm "
        "over test passages, relative to that for the last word.",
        [["Cell", *(f"{own} words back" for own in _SHOWN_DISTANCES), "Perplexity"], *rows],
        axes.figure,
    )


def _gradient_sizes(nlp: spacy.Language, text: str) -> np.ndarray:
    module = module_of(nlp)
    units = torch.tensor(stream(module.transcriber.read(Source(text, nlp.make_doc(text)))))
    passages = units.unfold(0, _DISTANCES + 1, _DISTANCES + 1)[:_PASSAGES]
    # Double precision, so that the smallest gradients don't round to zero.
    network = module.network.double()
    embedded = network.embed(passages[:, :-1])
    outputs, *_ = network(embedded, *network.start_state(embedded))
    total = network.log_probs(outputs[:, -1], passages[:, -1]).sum()
    sizes = torch.autograd.grad(total, embedded)[0].norm(dim=2).median(dim=0).values.flip(0)
    network.float()
    return (sizes / sizes[0]).numpy()


def _agreement(lab: Lab) -> Result:
    generator = random.Random(0)

    def part(name: str, gaps: list[int]) -> str:
        rows = [
            f"the {subject} that ate {' '.join(generator.choices(_FOODS, k=gap))}\t{verb}"
            for gap in gaps
            for subject, verb in _VERBS.items()
        ]
        return lab.write(f"agreement.{name}.tsv", ["text\tlabel", *rows])

    rows = [[name] for name in CELLS]
    for number, gaps in enumerate(_GAPS.values()):
        sizes = {"train": lab.steps(1000), "dev": 10, "test": 100}
        files = [part(f"{number}.{own}", generator.choices(gaps, k=n)) for own, n in sizes.items()]
        corpus = Corpus("textcat", *files)
        for row, config in zip(rows, CELLS.values(), strict=True):
            settings = {"cell": config.removeprefix("lm_"), "recurrent_width": 32, "dropout": 0.0}
            nlp = lab.model(corpus, ["textcat_many_to_one"], lab.steps(500), **settings)
            row.append(f"{100 * scores(nlp, corpus.test)['cats_accuracy']:.0f}")
    return Result(
        "Agreement",
        "Gated cells remember a subject's number across a long gap, where a plain RNN forgets it.",
        "Accuracy of many-to-one networks that choose “was” or “were” after generated beginnings, "
        "“the cat(s) that ate …”. Each column's networks are trained and tested on gaps of that "
        "many words. Chance is 50.",
        [["Cell", *_GAPS], *rows],
    )
