"""The life cycle that the four components share."""

import contextlib
import copy
import warnings
from collections.abc import Callable, Iterable, Sequence
from itertools import compress
from pathlib import Path
from typing import Any, ClassVar, Self

import srsly
from safetensors import SafetensorError
from spacy.language import Language
from spacy.pipeline import TrainablePipe
from spacy.tokens import Doc
from spacy.training import Example, validate_examples, validate_get_examples
from spacy.vocab import Vocab
from thinc.api import Model, Optimizer, set_dropout_rate

from .. import extensions
from ..bridge.layer import Batch, shim_of
from ..bridge.shim import FORMAT_VERSION, Facts

GetExamples = Callable[[], Iterable[Example]]
Scorer = Callable[..., dict[str, Any]]

_UNTRAINED = """The component '{name}' has not been trained. Do one of these:
- Train a pipeline: python -m spacy_nnlect train {task} TRAIN --output DIR
- Take a trained component: nlp.add_pipe("{factory}", source=spacy.load(DIR))
- Train it where it is. Don't call nlp.initialize(), which resets every other component:
    pipe = nlp.get_pipe("{name}")
    pipe.initialize(lambda: examples, nlp=nlp)
    with nlp.select_pipes(enable="{name}"):
        optimizer = nlp.create_optimizer()
        for epoch in range(20):
            random.shuffle(examples)
            for batch in spacy.util.minibatch(examples, 16):
                nlp.update(batch, drop=0.3, sgd=optimizer)"""


class NeuralPipe(TrainablePipe):
    """A subclass says what its gold standard is, and how to write predictions to a Doc."""

    task: ClassVar[str]
    doc_extensions: ClassVar[tuple[str, ...]] = ()

    def __init__(
        self,
        vocab: Vocab,
        model: Model[list[Doc], Any],
        name: str,
        *,
        scorer: Scorer | None,
        **settings: Any,
    ) -> None:
        """The run-time `settings`, `prefix` among them, become attributes."""
        super().__init__(vocab, model, name, format_version=FORMAT_VERSION)
        self.scorer = scorer
        # A copy, so that a list that is changed in place still counts as changed.
        self._configured = copy.deepcopy(settings)
        for setting, value in settings.items():
            setattr(self, setting, value)
        self._check_settings()
        extensions.LIVE_COMPONENTS.add(self)

    @property
    def prefix(self) -> str:
        """Goes in front of the names of this component's extensions and scores."""
        return self._prefix

    @prefix.setter
    def prefix(self, prefix: str) -> None:
        if prefix and not prefix.isidentifier():
            raise ValueError(f"A prefix has only letters, digits and underscores, not {prefix!r}.")
        self._prefix = prefix
        self._keys = {name: extensions.key(self._named(name)) for name in self.doc_extensions}
        self._register_extensions()

    def predict(self, docs: Iterable[Doc]) -> list[Any]:
        self._require_facts()
        batch = Batch(docs)
        if not batch:
            return []
        self._check_settings()
        self._check_language(batch[0].lang_)
        batch.arguments = self._prediction_settings(batch)
        predictions: list[Any] = self.model.predict(batch)
        return predictions

    def update(
        self,
        examples: Iterable[Example],
        *,
        drop: float = 0.0,
        sgd: Optimizer | None = None,
        losses: dict[str, float] | None = None,
    ) -> dict[str, float]:
        self._require_facts()
        losses = {} if losses is None else losses
        losses.setdefault(self.name, 0.0)
        examples = list(examples)
        validate_examples(examples, f"{type(self).__name__}.update")
        if examples:
            has_input = list(map(self._has_input, examples))
            found = iter(self._golds(list(compress(examples, has_input))))
            golds = [next(found) if own else None for own in has_input]
            docs = (example.predicted for example in examples)
            set_dropout_rate(self.model, drop)
            loss, backprop = self.model.begin_update(
                Batch(docs, golds=golds, **self._training_settings())
            )
            backprop(1.0)
            losses[self.name] += loss
            if sgd:
                self.finish_update(sgd)
        return losses

    def score(self, examples: Iterable[Example], **settings: Any) -> dict[str, Any]:
        scores = super().score(examples, prefix=self.prefix, **settings)
        return {self._named(name): value for name, value in scores.items()}

    def explanation_of(self, doc: Doc) -> tuple[str, Any] | None:
        """For `render`: an output's name and how it came about, if this component wrote it."""
        stored = any(place in doc.user_data for place in self._keys.values())
        if not stored or shim_of(self.model).facts is None:
            return None
        # Of the components that are asked, some are for other languages or refuse this text.
        with warnings.catch_warnings(action="ignore"), contextlib.suppress(ValueError):
            return self._explanation_of(doc)
        return None

    def write_settings(self, config: dict[str, Any]) -> None:
        """Put the current settings in this component's section of a pipeline's config."""
        self._configured = {name: getattr(self, name) for name in self._configured}
        config.update(self._configured)

    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes:
        self._note_changed_settings()
        # The component reads the vocab of the Docs it is given, so its own isn't worth saving.
        data: bytes = super().to_bytes(exclude=[*exclude, "vocab"])
        return data

    def from_bytes(self, bytes_data: bytes, *, exclude: Iterable[str] = ()) -> Self:
        saved = srsly.msgpack_loads(bytes_data)
        self._restore(srsly.json_loads(saved["cfg"]), saved.get("model"), "the bytes", exclude)
        return self

    def to_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> None:
        self._note_changed_settings()
        super().to_disk(path, exclude=[*exclude, "vocab"])

    def from_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> Self:
        weights = Path(path) / "model"
        cfg: Any = srsly.read_json(Path(path) / "cfg")
        self._restore(cfg, weights.read_bytes(), str(weights), exclude)
        return self

    def __setstate__(self, state: Any) -> None:
        # Unpickling skips __init__, and extensions belong to the process, not to the object.
        super().__setstate__(state)
        self._register_extensions()
        extensions.LIVE_COMPONENTS.add(self)

    def _golds(self, examples: list[Example]) -> Sequence[Any]:
        """What the model should learn from each example; None where it isn't annotated."""
        raise NotImplementedError

    def _has_input(self, example: Example) -> bool:
        return not all(token.is_space for token in example.predicted)

    def _explanation_of(self, doc: Doc) -> tuple[str, Any] | None:
        return None

    def _check_settings(self) -> None:
        pass

    def _note_changed_settings(self) -> None:
        """spaCy saves the config that built a component, not attributes set since."""
        self.cfg["changed_settings"] = {
            name: {"configured": configured, "value": getattr(self, name)}
            for name, configured in self._configured.items()
            if getattr(self, name) != configured
        }

    def _prediction_settings(self, docs: list[Doc]) -> dict[str, Any]:
        return {}

    def _training_settings(self) -> dict[str, Any]:
        return {}

    def _register_extensions(self) -> None:
        for name in self.doc_extensions:
            extensions.register_value(self._named(name))

    def _named(self, name: str) -> str:
        return extensions.prefixed(self._prefix, name)

    def _training_examples(self, get_examples: GetExamples) -> list[Example]:
        validate_get_examples(get_examples, f"{type(self).__name__}.initialize")
        examples = list(filter(self._has_input, get_examples()))
        # Given no data, nlp.initialize() makes up this one example.
        if [example.text for example in examples[:2]] in ([], ["x y z "]):
            raise ValueError(
                f"The component '{self.name}' learns its vocabulary from the training data, "
                "and got none. Pass it: initialize(lambda: examples)."
            )
        return examples

    def _learn(self, examples: list[Example], nlp: Language | None, **arguments: Any) -> None:
        self.model.initialize(X=Batch((example.predicted for example in examples), **arguments))
        self.cfg["lang"] = nlp.lang if nlp else examples[0].predicted.lang_

    def _require_facts(self) -> Facts:
        facts = shim_of(self.model).facts
        if facts is None:
            raise ValueError(
                _UNTRAINED.format(name=self.name, task=self.task, factory=self.model.name)
            )
        return facts

    def _check_language(self, lang: str) -> None:
        trained = self.cfg.get("lang")
        if lang != trained and not {lang, trained} & {"xx", "", None}:
            warnings.warn(
                f"The component '{self.name}' was trained on the language '{trained}', "
                f"but this pipeline's is '{lang}'.",
                stacklevel=2,
            )

    def _restore(
        self, cfg: dict[str, Any], weights: bytes | None, source: str, exclude: Iterable[str]
    ) -> None:
        if cfg.get("format_version") not in range(1, FORMAT_VERSION + 1):
            raise ValueError(
                f"Can't load {source}: its format version is {cfg.get('format_version')}, and "
                f"this spacy_nnlect reads 1 to {FORMAT_VERSION}. Is it from a newer release?"
            )
        if weights is not None and "model" not in exclude:
            name = self.model.name
            try:
                self.model.from_bytes(weights)
            except _UNREADABLE as error:
                self.model.name = name
                raise ValueError(
                    f"Can't load the weights of '{self.name}' from {source}: they are damaged "
                    f"or belong to another model ({error}). Copy or train the pipeline again."
                ) from error
        for setting, change in cfg.get("changed_settings", {}).items():
            # A config that differs from the saved one is an override by `spacy.load`, and wins.
            if self._configured[setting] == change["configured"]:
                setattr(self, setting, change["value"])
        self.cfg.update(cfg, format_version=FORMAT_VERSION)


# What msgpack, Thinc, safetensors and torch raise on bytes that are not this model's.
_UNREADABLE = (ValueError, LookupError, TypeError, AttributeError, RuntimeError, SafetensorError)
