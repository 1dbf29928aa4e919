"""The default training config of each task."""

import configparser
import copy
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from spacy.language import DEFAULT_CONFIG, Language
from spacy.util import load_model_from_config
from thinc.api import Config

from ..corpus.documents import TASKS, WHITESPACE_TOKENIZER, Task
from ..extensions import prefixed
from ..extras import require_extra
from ..text.units import UnitKind

# Files to lay over the recipe, each over those before it.
Configs = str | Path | Sequence[str | Path] | None

_RECIPES = Path(__file__).with_name("recipes")
_SECTION_ORDER = (
    *("paths", "system", "nlp", "components", "corpora"),
    *("training", "pretraining", "initialize", "vars"),
)


def build_config(
    task: Task,
    *,
    lang: str | None = None,
    units: UnitKind | None = None,
    pretokenized: bool = False,
    prefix: str = "",
    transformer: str | Path | None = None,
    config: Configs = None,
    overrides: Mapping[str, Any] | None = None,
) -> Config:
    """The complete config: the recipe, then the `config` files, the options and `overrides`."""
    _check_task(task, units)
    factory = f"nnlect_{task}"
    component = f"components.{factory}"
    names = ["common", task, f"{task}_{units}"]
    names += ["transformer", f"{task}_transformer"] if transformer else []
    recipes = filter(Path.exists, (_RECIPES / f"{name}.cfg" for name in names))
    files = [*recipes, *config_files(config)]
    merged = DEFAULT_CONFIG.merge({"components": {factory: {"factory": factory}}})
    defaults = Language.get_factory_meta(factory).default_config
    merged["components"][factory] |= copy.deepcopy(defaults)
    if transformer:
        merged["components"][factory]["model"]["tok2vec"] = _transformer_layer(task, transformer)
    for file in files:
        merged = merged.merge(_read(file))

    settings: dict[str, Any] = {}
    if lang:
        settings["nlp.lang"] = lang
    if units:
        settings[f"{component}.model.units"] = units
    if pretokenized:
        merged["nlp"]["tokenizer"] = {"@tokenizers": WHITESPACE_TOKENIZER}
        if task == "translator":
            settings[f"{component}.scorer.tokenize"] = "none"
    if prefix:
        settings[f"{component}.prefix"] = prefix
    for name, value in {**settings, **(overrides or {})}.items():
        _set(merged, name, value)
    _check_names(merged, factory)
    _check_counts(merged)
    _rename_scores(merged, factory)
    return load_model_from_config(merged, auto_fill=True).config


def config_files(config: Configs) -> list[Path]:
    return list(map(Path, [config] if isinstance(config, str | Path) else config or ()))


def _transformer_layer(task: Task, name: str | Path) -> dict[str, Any]:
    """Inside the component, so that it can move to another pipeline and leaves nothing on Docs."""
    if task not in ("textcat", "ner"):
        raise ValueError(f"A transformer can be the encoder of textcat and ner, not of {task}.")
    require_extra("transformers", "spacy_transformers", "--transformer")
    return {
        "@architectures": "spacy-transformers.Tok2VecTransformer.v3",
        "name": str(name),
        "tokenizer_config": {},
        "get_spans": {
            "@span_getters": "spacy-transformers.strided_spans.v1",
            "window": 128,
            "stride": 96,
        },
        "pooling": {"@layers": "reduce_mean.v1"},
    }


def format_config(config: Config) -> str:
    """The config with each section under its parent, and each function above its arguments."""
    sections = [block.splitlines() for block in config.to_str(interpolate=False).split("\n\n")]

    def place(section: list[str]) -> tuple[int, list[str]]:
        top, *rest = section[0].strip("[]").split(".")
        return _SECTION_ORDER.index(top), rest

    return "\n\n".join(
        "\n".join([heading, *sorted(lines, key=lambda line: not line.startswith("@"))])
        for heading, *lines in sorted(sections, key=place)
    )


def _read(file: Path) -> Config:
    """A trained pipeline's config.cfg gives its settings, but not the plan for its own data."""
    try:
        config = Config().from_disk(file, interpolate=False)
    except configparser.Error as error:
        raise ValueError(f"Can't read the config {file}: {error}") from error
    if file.name == "config.cfg" and file.with_name("meta.json").is_file():
        config["training"] |= {"max_steps": 0, "eval_frequency": 0, "max_epochs": 0}
        config["paths"] |= {"train": None, "dev": None}
    return config


def _set(config: Config, dotted: str, value: Any) -> None:
    *path, name = dotted.split(".")
    section: Any = config
    for part in path:
        section = section.get(part) if isinstance(section, dict) else None
    if not path or not isinstance(section, dict):
        raise _unknown_setting(dotted)
    if path[0] in ("paths", "system") and name not in section:
        raise _unknown_setting(dotted)
    section[name] = value


def _check_task(task: Task, units: UnitKind | None) -> None:
    if task not in TASKS:
        raise ValueError(f"The task must be one of {', '.join(TASKS)}, not {task!r}.")
    if units and task not in ("lm", "translator"):
        raise ValueError(f"Units are a setting of lm and translator, not of {task}.")


def _check_names(config: Config, factory: str) -> None:
    """spaCy checks the arguments of registered functions, but ignores unknown plain settings."""
    if factory not in config["nlp"]["pipeline"]:
        raise ValueError(f"The task is {factory}, but the config's is {config['nlp']['pipeline']}.")
    for section in config.keys() - set(_SECTION_ORDER):
        raise _unknown_setting(section)
    for section in ("nlp", "training", "initialize"):
        for name in config[section].keys() - DEFAULT_CONFIG[section].keys():
            raise _unknown_setting(f"{section}.{name}")


def _check_counts(config: Config) -> None:
    """The plan uses these before spaCy has checked them."""
    for name in ("max_steps", "max_epochs", "eval_frequency", "patience"):
        value = config["training"][name]
        if not isinstance(value, int) and not str(value).startswith("${"):
            raise ValueError(f"training.{name} must be a whole number, not {value!r}.")


def _unknown_setting(dotted: str) -> ValueError:
    return ValueError(
        f"The config has no setting '{dotted}'. `python -m spacy_nnlect config TASK` prints all."
    )


def _rename_scores(config: Config, factory: str) -> None:
    """A factory's score weights are fixed, so a prefixed component must replace them."""
    prefix = config["components"][factory]["prefix"]
    weights = config["training"]["score_weights"]
    if prefix:
        defaults = Language.get_factory_meta(factory).default_score_weights or {}
        for name, default in defaults.items():
            weights.setdefault(prefixed(prefix, name), weights.get(name, default))
            weights[name] = None
