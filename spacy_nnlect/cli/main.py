"""The commands of `python -m spacy_nnlect`."""

import os
import re
import sys

import typer

from . import options, training, using

app = typer.Typer(
    help="Train and use a text categorizer, entity tagger, language model or translator.\n\n"
    "Example: python -m spacy_nnlect train textcat reviews.csv --output model",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command("train", context_settings=options.TAKES_OVERRIDES)(training.train_command)
app.command("distill", context_settings=options.TAKES_OVERRIDES)(training.distill_command)
app.command("evaluate")(using.evaluate_command)
app.command("predict")(using.predict_command)
app.command("filter")(using.filter_command)
app.command("sample")(using.sample_command)
app.command("convert")(training.convert_command)
app.command("vectors")(training.vectors_command)
app.command("config", context_settings=options.TAKES_OVERRIDES)(training.config_command)

_COLOUR_CODE = re.compile(r"\x1b\[[\d;]*m")


def main() -> None:
    """A mistake ends in one line, where typer would print the usage and Python a traceback."""
    try:
        sys.exit(
            app(
                sys.argv[1:] or ["--help"],
                prog_name="python -m spacy_nnlect",
                standalone_mode=False,
            )
        )
    except BrokenPipeError:
        # The reader has had enough, as `head` does. Flushing at exit would fail again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except (ValueError, OSError, ImportError) as error:
        print(f"Error: {_one_line(str(error))}", file=sys.stderr)
        sys.exit(1)
    except typer.TyperException as error:
        print(f"Error: {_one_line(error.format_message())} See --help.", file=sys.stderr)
        sys.exit(2)


def _one_line(message: str) -> str:
    return " ".join(_COLOUR_CODE.sub("", message).split())
