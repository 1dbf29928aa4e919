"""Arguments that several commands share."""

import json
from typing import Annotated, Any

from typer import Argument, Option

from ..corpus.documents import Task
from ..text.units import UnitKind

TaskArgument = Annotated[Task, Argument(help="The component.")]
Pipeline = Annotated[str, Argument(help="A pipeline's folder or package name.")]
Lang = Annotated[str | None, Option(help="Language code of the text or source. Default: en.")]
Units = Annotated[UnitKind | None, Option(help="For lm and translator. Default: subword.")]
Pretokenized = Annotated[bool, Option("--pretokenized", help="Cut tokens at whitespace only.")]
Prefix = Annotated[str, Option(help="Goes in front of the names of extensions and scores.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace earlier output.")]
Encoding = Annotated[str, Option(help="Encoding of text files.")]
TextColumn = Annotated[
    str | None,
    Option("--text-column", "--source-column", help="Name, or number from 1, of this column."),
]
LabelColumn = Annotated[
    str | None,
    Option("--label-column", "--target-column", help="Name, or number from 1, of this column."),
]

TAKES_OVERRIDES = {"allow_extra_args": True, "ignore_unknown_options": True}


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
