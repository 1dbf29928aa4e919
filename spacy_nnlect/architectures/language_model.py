"""The language model: texts in, log-probabilities by character offset out."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, Literal

import numpy as np
import torch
from spacy.tokens import Doc
from spacy.util import registry
from spacy.vectors import Vectors
from thinc.api import Model
from torch import Tensor

from ..bridge.device import on_device
from ..bridge.layer import torch_layer
from ..bridge.shim import BridgedModule, Facts
from ..bridge.threads import one_torch_thread
from ..decoding.sampling import Sampler
from ..networks.cache import Cache
from ..networks.language_model import LanguageModelNetwork
from ..networks.recurrent import Cell
from ..text.segmentation import lines
from ..text.token_units import learn_token_units
from ..text.transcription import Source, TextScore, Transcriber, stream, summarize
from ..text.units import END, UnitKind, learn_units
from ..text.vectors import StaticVectors, compress_vectors
from .lanes import Lanes
from .migrations import language_model_from_format_1
from .reading import Context, Reader

_CACHE_FITTING_UNITS = 16_000


@registry.architectures("spacy_nnlect.LanguageModel.v1")
def build_language_model(
    *,
    units: UnitKind = "subword",
    max_subwords: int = 8000,
    max_words: int = 50_000,
    cell: Cell | Literal["window"] = "lstm",
    window: int = 4,
    embedding_width: int | None = 128,
    width: int = 256,
    depth: int = 1,
    cache_size: int = 2000,
    backprop_units: int = 35,
    cold_starts: float = 0.2,
    activation_penalty: float = 0.0,
) -> Model[list[Doc], Any]:
    """`cold_starts` is the share of training lines that are read from an empty state."""
    for name, value in {"depth": depth, "window": window, "backprop_units": backprop_units}.items():
        if value < 1:
            raise ValueError(f"The language model needs a {name} of at least 1, not {value}.")
    max_units = max_words if units == "word" else max_subwords
    return torch_layer(
        "nnlect_lm",
        learn=partial(_learn, kind=units, max_units=max_units, embedding_width=embedding_width),
        build=partial(
            LanguageModel,
            network=partial(
                LanguageModelNetwork, cell=cell, window=window, width=width, depth=depth
            ),
            lanes=partial(Lanes, backprop_units, cold_starts, activation_penalty),
            cache_size=cache_size,
        ),
        migrate=language_model_from_format_1,
    )


def _learn(
    docs: Sequence[Doc], *, kind: UnitKind, max_units: int, embedding_width: int | None
) -> Facts:
    sources = list(map(Source.of, docs))
    if kind == "word":
        saved = learn_token_units(docs, max_units=max_units)
    else:
        texts = [text[a:b] for text, _ in sources for a, b in lines(text)]
        saved = learn_units(kind, texts, max_units=max_units)
    transcriber = Transcriber(saved, verbatim=kind == "char")
    units = [unit for source in sources for unit in stream(transcriber.read(source))]
    return {
        "units": saved,
        "verbatim": transcriber.verbatim,
        "counts": np.bincount(units, minlength=len(transcriber.units)).tolist(),
        "embedding_width": embedding_width,
    }


class LanguageModel(BridgedModule):
    def __init__(
        self,
        facts: Facts,
        *,
        network: Callable[..., LanguageModelNetwork],
        lanes: Callable[[], Lanes],
        cache_size: int,
    ) -> None:
        super().__init__()
        self.transcriber = Transcriber(facts["units"], verbatim=facts["verbatim"])
        self.network = network(counts=facts["counts"], embedding_width=facts["embedding_width"])
        self.cache = Cache(size=cache_size)
        self._lanes = lanes()
        self._reader = Reader(
            self.network, self.cache, self.fast_path(self.network, "forward", self._example)
        )
        # A byte that training never saw would mostly be drawn as a piece of no character.
        self._never_drawn = np.array(facts["counts"]) == 0
        self._never_drawn[self.transcriber.unsayable] = True

    def weights_changed(self) -> None:
        super().weights_changed()
        self._reader.reset()

    def loss(self, docs: Sequence[Doc], **_: Any) -> Tensor:
        """Mean cross-entropy a unit. What lies past a Doc's first window joins later updates."""
        self._lanes.add(docs, self.transcriber)
        return self._lanes.advance(self.network)

    def predict(self, docs: Sequence[Doc], *, cache: bool = True) -> list[TextScore | None]:
        return self.score(list(map(Source.of, docs)), Source("", None), cache=cache)

    @on_device
    @one_torch_thread()
    @torch.inference_mode()
    def score(
        self, sources: Sequence[Source], context: Source, *, cache: bool
    ) -> list[TextScore | None]:
        """None for a text with nothing but whitespace."""
        texts = list(map(self.transcriber.read, sources))
        streams = list(map(stream, texts))
        return summarize(texts, self._reader.score(streams, self._after(context), cache=cache))

    @on_device
    @one_torch_thread()
    @torch.inference_mode()
    def next_units(self, prefix: Source, count: int, *, cache: bool) -> list[tuple[str, float]]:
        log_probs = self._reader.next_log_probs(self._after(prefix), cache=cache)
        best = np.argsort(-log_probs, kind="stable")[:count].tolist()
        return [(self.transcriber.name(unit), float(np.exp(log_probs[unit]))) for unit in best]

    @on_device
    @one_torch_thread()
    @torch.inference_mode()
    def sample(
        self,
        prefix: Source,
        sampler: Sampler,
        *,
        seed: int | None,
        lines: int,
        max_units: int,
    ) -> str:
        generator, context = np.random.default_rng(seed), self._after(prefix)
        drawn: list[int] = []
        line_is_empty = not prefix.text.rpartition("\n")[2].strip()
        while len(drawn) < max_units:
            # Fed its own output, the cache would run into loops.
            log_probs = self._reader.next_log_probs(context, cache=False)
            log_probs[self._never_drawn] = -np.inf
            if line_is_empty and not (self.transcriber.verbatim and drawn):
                log_probs[END] = -np.inf
            if not drawn and not line_is_empty and prefix.text[-1].isspace():
                log_probs[self.transcriber.continuing_units()] = -np.inf
            unit = sampler.draw(log_probs, generator)
            line_is_empty = unit == END
            lines -= line_is_empty
            if not lines:
                break
            drawn.append(unit)
            context = self._reader.after(context, [unit])
        return self.transcriber.extend(prefix.text, drawn)

    @on_device
    def fit_cache(self, sources: Iterable[Source]) -> None:
        """On the texts, and on their lines one by one, so that it suits any length."""
        wholes: list[list[int]] = []
        apart: list[list[int]] = []
        room = _CACHE_FITTING_UNITS
        for source in sources:
            for line in (text := self.transcriber.read(source))[:room]:
                apart.append(stream([line])[:room])
            wholes.append(stream(text)[:room])
            room -= len(wholes[-1])
            if room <= 0:
                break
        kept = np.cumsum(list(map(len, apart))).searchsorted(_CACHE_FITTING_UNITS) + 1
        if apart and self.cache.size:
            self._reader.fit_cache(wholes + apart[:kept])

    @on_device
    @torch.no_grad()
    def start_from(self, vectors: Vectors) -> None:
        """Give each unit that is a word its vector's principal components as its embedding."""
        table = self.network.embeddings
        words = [self.transcriber.name(unit).strip() for unit in range(len(table))]
        found = torch.as_tensor(StaticVectors(compress_vectors(vectors, words, max_rows=1))(words))
        known = found.any(dim=1)
        if known.sum() < 2:
            raise ValueError("The vectors have none of the language model's units.")
        centred = found[known] - found[known].mean(dim=0)
        directions = torch.linalg.svd(centred, full_matrices=False).Vh[: table.shape[1]]
        reduced = centred @ directions.T
        scaled = reduced * (table.std() / reduced.std().clamp(min=1e-12))
        table[self.network.rank_of_unit[known], : len(directions)] = scaled

    def _after(self, beginning: Source) -> Context:
        units = self.transcriber.read_beginning(beginning) if beginning.text else []
        return self._reader.after(self._reader.start(), units)

    def _example(self) -> list[Tensor]:
        embedded = torch.zeros(2, 3, self.network.embeddings.shape[1])
        return [embedded, *(part.clone() for part in self.network.start_state(embedded))]
