"""Arguments that several commands share."""

import functools
import inspect
import json
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import spacy
from typer import Argument, Option

from ..corpus.documents import Task
from ..corpus.files import ReadOptions
from ..text.units import UnitKind


def _choose_gpu(gpu_id: int) -> int:
    if gpu_id >= 0:
        spacy.require_gpu(gpu_id)
    return gpu_id


DATA_HELP = "A data file or folder. For the translator, also two aligned files as SOURCE,TARGET."

TaskArgument = Annotated[Task, Argument(help="The component.")]
Pipeline = Annotated[str, Argument(help="A pipeline's folder or package name.")]
Lang = Annotated[str | None, Option(help="Language code of the text or source. Default: en.")]
Units = Annotated[UnitKind | None, Option(help="For lm and translator. Default: subword.")]
Pretokenized = Annotated[bool, Option("--pretokenized", help="Cut tokens at whitespace only.")]
Prefix = Annotated[str, Option(help="Goes in front of the names of extensions and scores.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace earlier output.")]
Processes = Annotated[int, Option(help="Worker processes, or -1 for one for each core.")]
Scheduler = Annotated[str | None, Option(help="Address of a Dask cluster that shares the files.")]
Output = Annotated[Path, Option(help="Folder for the best pipeline.")]
Vectors = Annotated[str | None, Option(help="A pipeline with word vectors.")]
Transformer = Annotated[
    str | None, Option(help="For textcat and ner: an encoder's Hugging Face name or folder.")
]
Seed = Annotated[int | None, Option(help="Random seed. Default: 0.")]
Config = Annotated[list[Path] | None, Option(help="A config to lay over the recipe, or several.")]
Resume = Annotated[bool, Option("--resume", help="Go on with a run that was stopped.")]
GpuId = Annotated[int, Option("--gpu-id", callback=_choose_gpu, help="A GPU, or -1 for the CPU.")]

TAKES_OVERRIDES = {"allow_extra_args": True, "ignore_unknown_options": True}

_READING = {
    "encoding": Annotated[str, Option(help="Encoding of text files.")],
    "text_column": Annotated[
        list[str] | None,
        Option(
            "--text-column", "--source-column", help="Name, or number from 1. Several are joined."
        ),
    ],
    "label_column": Annotated[
        str | None, Option("--label-column", "--target-column", help="Name, or number from 1.")
    ],
    "label_separator": Annotated[str | None, Option(help="Between several labels in one cell.")],
    "sheet": Annotated[str | None, Option(help="Name of the sheet in an Excel file.")],
    "source_lang": Annotated[str | None, Option(help="Source language in a TMX file.")],
    "target_lang": Annotated[str | None, Option(help="Target language in a TMX file.")],
}


def reads_files(*names: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Gives a command these options of `ReadOptions`, by default all, as its `reading`."""
    chosen = names or tuple(_READING)

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(command)
        def run(**arguments: Any) -> None:
            values = {name: arguments.pop(name) for name in chosen}
            columns = values.pop("text_column") or [None]
            text_column = tuple(columns) if len(columns) > 1 else columns[0]
            command(**arguments, reading=ReadOptions(text_column=text_column, **values))

        own = [p for p in inspect.signature(command).parameters.values() if p.name != "reading"]
        added = [
            inspect.Parameter(
                name,
                inspect.Parameter.KEYWORD_ONLY,
                default=getattr(ReadOptions, name),
                annotation=_READING[name],
            )
            for name in chosen
        ]
        run.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
        run.__annotations__ = {p.name: p.annotation for p in (*own, *added)}
        return run

    return decorate


def parse_overrides(arguments: list[str]) -> dict[str, Any]:
    """`--section.key value` or `--section.key=value`. A value is JSON or else a string."""
    overrides = {}
    remaining = iter(arguments)
    for argument in remaining:
        name, equals, inline = argument.partition("=")
        if not name.startswith("--") or "." not in name:
            raise ValueError(f"Unknown argument {argument}. See --help.")
        value = inline if equals else next(remaining, None)
        if value is None:
            raise ValueError(f"{name} needs a value.")
        try:
            overrides[name[2:]] = json.loads(value)
        except json.JSONDecodeError:
            overrides[name[2:]] = value
    return overrides
