"""The two classic neural language models, beside their published perplexities."""

from collections.abc import Iterator
from pathlib import Path

from .lab import Lab, Result, scores

# Each one's config, learning rate, and perplexity in Mikolov's thesis (2012).
MODELS = {
    "Sliding window": ("lm_sliding_window", 0.005, 140.2),
    "Plain RNN": ("lm_rnn", 0.003, 124.7),
}


def measure(lab: Lab) -> Iterator[Result]:
    corpus, rows, steps = lab.corpus("ptb"), [], lab.steps(4500)
    for name, (config, rate, published) in MODELS.items():
        nlp = lab.model(corpus, [config], steps, rate=rate, dropout=0.15, width=200)
        rows.append(
            [name, str(rate), f"{scores(nlp, corpus.test)['perplexity']:.1f}", str(published)]
        )
    yield Result(
        "Penn Treebank",
        "A recurrent network predicts words better than a sliding window.",
        f"Perplexity of {Path(corpus.test).name} as one text, after {steps:,} steps. Both have 200 "
        "units, tied embeddings, dropout and no cache, and the window is 3 words. The published "
        "figures are Mikolov's (2012).",
        [["Model", "Learning rate", "Perplexity", "Published"], *rows],
    )
