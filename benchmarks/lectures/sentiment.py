"""From logistic regression on hand-built features to learned embeddings."""

from collections.abc import Iterator

from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

from .lab import Lab, Result, scores

ON_FEATURES = {
    "Six features, logistic regression": ["logistic_regression"],
    "Six features, one hidden layer": ["hidden_layer"],
}
ON_EMBEDDINGS = {
    "Embeddings, the first 20 words": ["fixed_window"],
    "Embeddings, maximum": ["max_pooling"],
    "Embeddings, mean": ["mean_pooling", "relu"],
    "Embeddings, mean, tanh": ["mean_pooling", "tanh"],
    "Embeddings, mean, sigmoid": ["mean_pooling", "sigmoid"],
    "Embeddings, many-to-one LSTM": ["many_to_one"],
    "Embeddings, many-to-one plain RNN": ["many_to_one"],
    "The default network": [],
}


def measure(lab: Lab) -> Iterator[Result]:
    corpus, lexicon = lab.corpus("sst2"), SentimentIntensityAnalyzer().lexicon
    word_lists = {
        f"features.{name}": lab.write(f"{name}.txt", (w for w in lexicon if sign * lexicon[w] > 0))
        for name, sign in (("positive", 1), ("negative", -1))
    }
    rows, steps = [], lab.steps(1000)
    for name, configs in (ON_FEATURES | ON_EMBEDDINGS).items():
        settings = word_lists if name in ON_FEATURES else {}
        if name.endswith("plain RNN"):
            settings = {"cell": "rnn"}
        nlp = lab.model(corpus, [f"textcat_{own}" for own in configs], steps, **settings)
        rows.append([name, f"{100 * scores(nlp, corpus.test)['cats_accuracy']:.1f}"])
    yield Result(
        "Features and embeddings",
        "A hidden layer over hand-built features may or may not help. Learned embeddings do.",
        f"SST-2 test set, after {steps:,} steps. Embeddings are of words, shapes and character "
        "n-grams, with no pretrained vectors. The activation is ReLU unless named. The "
        "lists of positive and negative words are VADER's (Hutto and Gilbert 2014).",
        [["Model", "Accuracy"], *rows],
    )
