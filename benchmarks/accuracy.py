"""Train with the default recipe, then print the test scores and the time, for each seed."""

import time
from pathlib import Path
from statistics import fmean

from corpora import find_corpus, make_parser

import spacy_nnlect
from spacy_nnlect.corpus.files import ReadOptions
from spacy_nnlect.operations.evaluate import evaluate


def main() -> None:
    parser = make_parser(__doc__, "name of one, such as banking77", takes_pipeline=False)
    parser.add_argument("--vectors", help="pipeline with word vectors")
    parser.add_argument("--transformer", help="encoder to fine-tune")
    parser.add_argument("--minutes", type=float)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--output", type=Path, default=Path("training/benchmarks"))
    arguments = parser.parse_args()

    corpus = find_corpus(arguments.corpus, arguments.data, arguments.output)
    name = arguments.corpus + ("-vectors" if arguments.vectors else "")
    name += "-transformer" if arguments.transformer else ""
    options = corpus.options | ({"minutes": arguments.minutes} if arguments.minutes else {})
    runs = []
    for seed in arguments.seeds:
        started = time.process_time()
        nlp = spacy_nnlect.train(
            corpus.task,
            corpus.train,
            arguments.output / f"{name}-{seed}",
            dev=corpus.dev,
            vectors=arguments.vectors,
            transformer=arguments.transformer,
            seed=seed,
            overwrite=True,
            **options,
        )
        seconds = time.process_time() - started
        (scores,) = evaluate(
            nlp, corpus.test, task=corpus.task, options=ReadOptions()
        ).scores.values()
        megabytes = sum(path.stat().st_size for path in nlp.path.rglob("*")) / 1e6
        runs.append(
            {k: v for k, v in scores.items() if isinstance(v, float)}
            | {"cpu_seconds": seconds, "megabytes": megabytes}
        )
        report(f"{name}, seed {seed}", runs[-1])
    if len(runs) > 1:
        report(f"{name}, mean", {key: fmean(run[key] for run in runs) for key in runs[0]})


def report(title: str, scores: dict[str, float]) -> None:
    print(f"{title}:", *(f"{key}={value:.4f}" for key, value in scores.items()), flush=True)


if __name__ == "__main__":
    main()
