"""What the experiments share: corpora, trained models, and the form of a result."""

import hashlib
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import spacy
from corpora import Corpus, find_corpus
from matplotlib.figure import Figure
from models import trained

from spacy_nnlect.bridge.layer import shim_of
from spacy_nnlect.corpus.documents import files_under
from spacy_nnlect.corpus.files import ReadOptions, digest_of
from spacy_nnlect.operations.evaluate import evaluate
from spacy_nnlect.training.recipe import build_config

CONFIGS = Path(__file__).parents[2] / "configs" / "lectures"
CELLS = {"Plain RNN": "lm_rnn", "GRU": "lm_gru", "LSTM": "lm_lstm"}


class Result(NamedTuple):
    title: str
    claim: str
    method: str
    table: Sequence[Sequence[str]] = ()  # the first row has the headings
    figure: Figure | None = None


@dataclass(frozen=True)
class Lab:
    data: Path
    output: Path
    share: float  # of each model's training steps

    def corpus(self, name: str) -> Corpus:
        return find_corpus(name, self.data, self.output / "data")

    def write(self, name: str, lines: Iterable[str]) -> str:
        path = self.output / "data" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
        return str(path)

    def steps(self, count: int) -> int:
        return math.ceil(count * self.share)

    def model(
        self,
        corpus: Corpus,
        configs: Sequence[str],
        steps: int,
        *,
        rate: float | None = None,
        dropout: float | None = None,
        vectors: Path | None = None,
        **architecture: Any,
    ) -> spacy.Language:
        """Reused while its training file and settings stay the same, even if the code changes."""
        overrides = {
            f"components.nnlect_{corpus.task}.model.{name}": value
            for name, value in architecture.items()
        }
        overrides |= dict.fromkeys(["training.max_steps", "training.eval_frequency"], steps)
        chosen = {"training.optimizer.learn_rate.peak": rate, "training.dropout": dropout}
        overrides |= {name: value for name, value in chosen.items() if value is not None}
        options = {"config": [CONFIGS / f"{name}.cfg" for name in configs], "overrides": overrides}
        settings = build_config(corpus.task, **corpus.options, **options).to_str()
        identity = settings + digest_of(files_under(corpus.train)) + str(vectors)
        digest = hashlib.blake2b(identity.encode(), digest_size=4).hexdigest()
        name = "-".join([*(configs or [corpus.task]), digest])
        print(f"\n{name}", flush=True)
        return trained(corpus, self.output / "models" / name, vectors=vectors, **options)


def scores(nlp: spacy.Language, source: str) -> dict[str, Any]:
    (own,) = evaluate(nlp, source, task=None, options=ReadOptions()).scores.values()
    return own


def pipe_of(nlp: spacy.Language) -> Any:
    return nlp.pipeline[0][1]


def module_of(nlp: spacy.Language) -> Any:
    """The torch module, for claims about what happens inside it."""
    return shim_of(pipe_of(nlp).model).module


def panels(count: int = 1, *, height: float = 3.3) -> Any:
    figure = Figure(figsize=(4.6 * count, height), layout="constrained")
    row = figure.subplots(1, count, squeeze=False)[0]
    for axes in row:
        axes.spines[["top", "right"]].set_visible(False)
    return row
