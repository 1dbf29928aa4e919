"""What beam search and attention do for an encoder-decoder."""

import runpy
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import spacy
from corpora import Corpus

from .lab import Lab, Result, panels, pipe_of, scores

MODELS = {"With attention": "translator_attention", "Without": "translator_no_attention"}
SENTENCE, DATE = "Une femme en robe rouge promène un petit chien noir.", "July 20th 1969"
_LEAST_SENTENCES = 30
_BEAMS = (1, 2, 3, 5, 10)
_DATES_SCRIPT = Path(__file__).parents[2] / "scripts" / "make_dates.py"


def measure(lab: Lab) -> Iterator[Result]:
    corpus, steps = lab.corpus("multi30k"), lab.steps(3000)
    models = {name: lab.model(corpus, [config], steps) for name, config in MODELS.items()}
    method = f"Cased BLEU on Multi30k test2016, French to English, after {steps:,} steps."
    by_beam = {
        name: {beam: _scores(nlp, corpus, beam) for beam in _BEAMS} for name, nlp in models.items()
    }
    rows = [
        [name, *(f"{100 * own[b]['bleu']:.1f}" for b in _BEAMS)] for name, own in by_beam.items()
    ]
    yield Result(
        "Beam width",
        "Beam search finds better translations than greedy search.",
        f"{method} A beam of 1 is greedy. The search is the component's own, which also drops "
        "a hypothesis whose probability falls below the best one's over the root of the width.",
        [["Model", *(f"Beam {beam}" for beam in _BEAMS)], *rows],
    )
    yield _by_length(
        {name: own[5]["bleu_by_source_words"] for name, own in by_beam.items()}, method
    )
    yield _attention_maps(lab, models["With attention"])


def _scores(nlp: spacy.Language, corpus: Corpus, beam: int) -> dict[str, Any]:
    pipe_of(nlp).beam_size = beam
    return scores(nlp, corpus.test)


def _by_length(bands: dict[str, dict[str, Any]], method: str) -> Result:
    (axes,), rows = panels(), []
    for name, every in bands.items():
        own = {words: band for words, band in every.items() if band["texts"] >= _LEAST_SENTENCES}
        bleus = [100 * band["bleu"] for band in own.values()]
        axes.plot(list(own), bleus, marker="o", label=name)
        rows.append([name, *(f"{bleu:.1f}" for bleu in bleus)])
    axes.set(xlabel="words in the source", ylabel="BLEU", ylim=(0, None))
    axes.legend(frameon=False)
    return Result(
        "Sentence length",
        "Without attention, translations get worse as sentences get longer. With it, they hold up.",
        f"{method} The beam is 5. Bands of under {_LEAST_SENTENCES} sentences are left out.",
        [
            ["Words in the source", *own],
            *rows,
            ["Sentences", *(str(band["texts"]) for band in own.values())],
        ],
        axes.figure,
    )


def _attention_maps(lab: Lab, french: spacy.Language) -> Result:
    steps = lab.steps(1200)
    parts = runpy.run_path(_DATES_SCRIPT)["make_pairs"]({"train": 40 * steps, "dev": 20, "test": 0})
    files = (lab.write(f"dates.{name}.tsv", map("\t".join, own)) for name, own in parts.items())
    corpus = Corpus("translator", *files, {"units": "char", "lang": "xx"})
    dates = lab.model(corpus, ["translator_attention"], steps, decoder_depth=1)
    row = panels(2, height=4)
    for axes, nlp, text in zip(row, (french, dates), (SENTENCE, DATE), strict=True):
        source, target, weights = pipe_of(nlp).attention(nlp.make_doc(text))[0]
        axes.imshow(weights, cmap="Blues", vmin=0, vmax=1, interpolation="none")
        axes.set_xticks(range(len(source)), source, rotation=90 * (nlp is french), parse_math=False)
        axes.set_yticks(range(len(target)), target, parse_math=False)
    return Result(
        "Attention",
        "For each unit that it writes, the decoder looks at the part of the source that matters.",
        "The weights of the French model, and of one trained on generated dates. Each row is a "
        "unit of the output.",
        figure=row[0].figure,
    )
