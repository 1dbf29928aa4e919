"""The commands of `python -m spacy_nnlect`."""

import json
import sys
from pathlib import Path
from typing import Annotated

import spacy
import typer
from typer import Argument, Option

from ..corpus.documents import WHITESPACE_TOKENIZER, Task
from ..corpus.files import ReadOptions
from ..corpus.texts import read_texts
from ..display.plain_text import describe_doc, describe_scores
from ..extensions import to_json
from ..operations.convert import convert
from ..operations.evaluate import evaluate
from ..training.driver import train
from ..training.recipe import build_config, format_config
from . import options

app = typer.Typer(
    help="Train and use a text categorizer, entity tagger, language model or translator.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

_DATA_HELP = "A data file. For the translator, also two aligned files as SOURCE,TARGET."


def main() -> None:
    try:
        app(prog_name="python -m spacy_nnlect")
    except (ValueError, OSError, ImportError) as error:
        sys.exit(f"Error: {str(error).strip()}")


@app.command("train", context_settings=options.TAKES_OVERRIDES)
def train_command(
    context: typer.Context,
    task: options.TaskArgument,
    data: Annotated[str, Argument(metavar="TRAIN", help=_DATA_HELP)],
    output: Annotated[Path, Option(help="Folder for the best pipeline.")],
    dev: Annotated[str | None, Option(help="Development data. Default: a tenth of TRAIN.")] = None,
    lang: options.Lang = None,
    vectors: Annotated[str | None, Option(help="A pipeline with word vectors.")] = None,
    minutes: Annotated[float | None, Option(help="Finish within this time.")] = None,
    seed: Annotated[int | None, Option(help="Random seed. Default: 0.")] = None,
    units: options.Units = None,
    pretokenized: options.Pretokenized = False,
    prefix: options.Prefix = "",
    target_precision: Annotated[
        float | None, Option(help="For textcat: abstain so that answers reach this precision.")
    ] = None,
    config: Annotated[Path | None, Option(help="A config to lay over the recipe.")] = None,
    encoding: options.Encoding = ReadOptions.encoding,
    text_column: options.TextColumn = None,
    label_column: options.LabelColumn = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Train a component. Any config value can be set too, as in --training.dropout 0.2.

    Example: python -m spacy_nnlect train textcat reviews.csv --output model
    """
    reading, usual = vars(ReadOptions(encoding, text_column, label_column)), vars(ReadOptions())
    overrides = {f"corpora.{key}": value for key, value in reading.items() if value != usual[key]}
    train(
        task,
        data,
        output,
        dev=dev,
        lang=lang,
        vectors=vectors,
        minutes=minutes,
        seed=seed,
        units=units,
        pretokenized=pretokenized,
        prefix=prefix,
        target_precision=target_precision,
        config=config,
        overrides=overrides | options.parse_overrides(context.args),
        overwrite=overwrite,
    )


@app.command("evaluate")
def evaluate_command(
    pipeline: options.Pipeline,
    data: Annotated[list[str], Argument(help=_DATA_HELP)],
    task: Annotated[Task | None, Option(help="Score only this kind of component.")] = None,
    output: Annotated[Path | None, Option(help="Also write the scores to this JSON file.")] = None,
    encoding: options.Encoding = ReadOptions.encoding,
    text_column: options.TextColumn = None,
    label_column: options.LabelColumn = None,
) -> None:
    """Print the scores of every component that the data has annotations for.

    Example: python -m spacy_nnlect evaluate model test.csv
    """
    nlp = spacy.load(pipeline)
    reading = ReadOptions(encoding, text_column, label_column)
    results = {}
    for source in data:
        results[source] = evaluate(nlp, source, task=task, options=reading)
        for name, scores in results[source].items():
            print(f"{name} on {source}\n{describe_scores(scores)}\n")
    if output:
        output.parent.mkdir(parents=True, exist_ok=True)
        output.write_text(json.dumps(results, indent=2), encoding="utf-8")


@app.command("predict")
def predict_command(
    pipeline: options.Pipeline,
    file: Annotated[Path | None, Argument(help="Text, JSONL or CSV. Default: typed lines.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON lines in a terminal too.")] = False,
    encoding: options.Encoding = ReadOptions.encoding,
    text_column: options.TextColumn = None,
) -> None:
    """Run a pipeline on each line or row: readably in a terminal, else as JSON lines.

    Example: python -m spacy_nnlect predict model texts.txt > results.jsonl
    """
    nlp = spacy.load(pipeline)
    is_typed = file is None and sys.stdin.isatty()
    if is_typed:
        print("Type a sentence and press Enter. Ctrl-D ends.", file=sys.stderr)
    texts = read_texts(file, ReadOptions(encoding, text_column))
    for doc in nlp.pipe(texts, batch_size=1 if is_typed else None):
        if as_json or not sys.stdout.isatty():
            print(json.dumps(to_json(doc)), flush=is_typed)
        else:
            print(describe_doc(doc) if is_typed else f"{doc.text}\n{describe_doc(doc)}")


@app.command("convert")
def convert_command(
    task: options.TaskArgument,
    data: Annotated[str, Argument(help=f"{_DATA_HELP} Or a folder with train, dev and test.")],
    output: Annotated[Path, Argument(help="A .spacy file, or a folder for three of them.")],
    lang: options.Lang = None,
    pretokenized: options.Pretokenized = False,
    encoding: options.Encoding = ReadOptions.encoding,
    text_column: options.TextColumn = None,
    label_column: options.LabelColumn = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Write data as .spacy. A folder gets train, dev and test, held out where missing.

    Example: python -m spacy_nnlect convert ner test.conll test.spacy
    """
    tokenizer = {"nlp": {"tokenizer": {"@tokenizers": WHITESPACE_TOKENIZER}}}
    nlp = spacy.blank(lang or "en", config=tokenizer if pretokenized else {})
    reading = ReadOptions(encoding, text_column, label_column)
    for path, count in convert(task, data, output, nlp, reading, overwrite=overwrite).items():
        print(f"Wrote {count:,} documents to {path}")


@app.command("config", context_settings=options.TAKES_OVERRIDES)
def config_command(
    context: typer.Context,
    task: options.TaskArgument,
    lang: options.Lang = None,
    units: options.Units = None,
    pretokenized: options.Pretokenized = False,
    prefix: options.Prefix = "",
) -> None:
    """Print a task's complete recipe, for `spacy train` or for `train --config`.

    Example: python -m spacy_nnlect config ner > ner.cfg
    """
    config = build_config(
        task,
        lang=lang,
        units=units,
        pretokenized=pretokenized,
        prefix=prefix,
        overrides=options.parse_overrides(context.args),
    )
    print(
        f"# The recipe for nnlect_{task}, written by `python -m spacy_nnlect config {task}`.\n"
        "# Where training.max_steps and training.eval_frequency are 0, the callback in\n"
        "# [initialize.after_init] sets them, and the schedule's steps, from the data's size.\n\n"
        + format_config(config)
    )
