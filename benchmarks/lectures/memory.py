"""How far back each recurrent cell's gradients and memory reach."""

import random
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import spacy
import torch
from corpora import Corpus

from spacy_nnlect.text.transcription import Source, stream

from .lab import CELLS, Lab, Result, module_of, panels, pipe_of, scores

_DISTANCES, _SHOWN_DISTANCES, _PASSAGES = 60, (5, 20, 50), 200
_LONGEST_TRAINING_GAP, _TEST_GAPS = 30, (5, 15, 30, 60, 120)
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
        "over test passages.",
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

    def sentence(subject: str, gap: int) -> str:
        foods = " ".join(generator.choices(_FOODS, k=gap))
        return f"the {subject} , which ate {foods} , {{}} full ."

    def part(name: str, count: int) -> str:
        subjects = generator.choices(list(_VERBS), k=count)
        gaps = (generator.randint(1, _LONGEST_TRAINING_GAP) for _ in subjects)
        lines = (sentence(own, next(gaps)).format(_VERBS[own]) for own in subjects)
        return lab.write(f"agreement.{name}.txt", lines)

    options = {"units": "word", "pretokenized": True}
    corpus, rows = Corpus("lm", part("train", 20_000), part("dev", 100), "", options), []
    tests = [[(own, sentence(own, gap)) for own in [*_VERBS] * 50] for gap in _TEST_GAPS]
    settings = {"width": 64, "dropout": 0.0, "backprop_units": 80, "activation_penalty": 0.0}
    for name, config in CELLS.items():
        rank = pipe_of(lab.model(corpus, [config], lab.steps(1500), **settings)).rank
        right = [
            np.mean(
                [
                    rank(map(frame.format, _VERBS.values()))[0][0] == frame.format(_VERBS[subject])
                    for subject, frame in test
                ]
            )
            for test in tests
        ]
        rows.append([name, *(f"{100 * own:.0f}" for own in right)])
    return Result(
        "Agreement",
        "Gated cells remember a subject's number across a long gap, where a plain RNN forgets it.",
        "Language models trained on generated sentences, “the cat(s), which ate …, was/were full”, "
        f"with 1 to {_LONGEST_TRAINING_GAP} foods in the gap. The figures are how many of 100 new "
        "sentences are likelier with the right verb. Chance is 50.",
        [["Cell", *(f"{gap} foods" for gap in _TEST_GAPS)], *rows],
    )
