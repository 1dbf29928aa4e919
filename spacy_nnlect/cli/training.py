"""The commands that prepare data and train."""

import time
from pathlib import Path
from typing import Annotated

import spacy
import typer
from typer import Argument, Option

from ..corpus.documents import WHITESPACE_TOKENIZER
from ..corpus.files import ReadOptions
from ..distillation.driver import AUGMENT_TO, distill
from ..distillation.opinions import StudentTask
from ..operations.convert import convert
from ..operations.word_vectors import WIDTH, train_vectors
from ..training.driver import train
from ..training.recipe import build_config, format_config
from . import options

_CLOSING_SECONDS = 2


@options.reads_files()
def train_command(
    context: typer.Context,
    task: options.TaskArgument,
    data: Annotated[str, Argument(metavar="TRAIN", help=options.DATA_HELP)],
    output: options.Output,
    reading: ReadOptions,
    dev: Annotated[str | None, Option(help="Development data. Default: a tenth of TRAIN.")] = None,
    lang: options.Lang = None,
    vectors: options.Vectors = None,
    transformer: options.Transformer = None,
    minutes: Annotated[float | None, Option(help="Finish within this time.")] = None,
    seed: options.Seed = None,
    units: options.Units = None,
    pretokenized: options.Pretokenized = False,
    prefix: options.Prefix = "",
    target_precision: Annotated[
        float | None, Option(help="For textcat: abstain so that answers reach this precision.")
    ] = None,
    config: options.Config = None,
    start_from: Annotated[
        str | None, Option("--from", help="A trained pipeline to go on from.")
    ] = None,
    resume: options.Resume = False,
    gpu_id: options.GpuId = -1,
    overwrite: options.Overwrite = False,
) -> None:
    """Train a component. Any config value can be set too, as in --training.dropout 0.2.

    Example: python -m spacy_nnlect train textcat reviews.csv --output model
    """
    overrides = {
        f"corpora.{key}": list(value) if isinstance(value, tuple) else value
        for key, value in vars(reading).items()
        if value != getattr(ReadOptions, key)
    }
    if minutes and minutes > 0:
        # Starting Python and loading the result take seconds that the user counts too.
        minutes = max(minutes - (time.process_time() + _CLOSING_SECONDS) / 60, minutes / 2)
    train(
        task,
        data,
        output,
        dev=dev,
        lang=lang,
        vectors=vectors,
        transformer=transformer,
        minutes=minutes,
        seed=seed,
        units=units,
        pretokenized=pretokenized,
        prefix=prefix,
        target_precision=target_precision,
        config=config,
        overrides=overrides | options.parse_overrides(context.args),
        overwrite=overwrite,
        resume=resume,
        start_from=start_from,
    )


@options.reads_files("encoding", "text_column", "label_column", "label_separator", "sheet")
def distill_command(
    context: typer.Context,
    task: Annotated[StudentTask, Argument(help="The student.")],
    teacher: Annotated[str, Option(help="A spaCy pipeline, or a Hugging Face model.")],
    text: Annotated[Path, Option(help="Unlabelled text: a file or a folder of them.")],
    output: options.Output,
    reading: ReadOptions,
    gold: Annotated[str | None, Option(help="Annotated data to train on too.")] = None,
    dev: Annotated[str | None, Option(help="Annotated development data.")] = None,
    augment_to: Annotated[
        int, Option(min=0, help="Add variants of the text up to this many words.")
    ] = AUGMENT_TO,
    label_map: Annotated[
        list[str] | None, Option(help="TEACHER=YOURS renames a label, and TEACHER= drops it.")
    ] = None,
    cache: Annotated[
        Path | None, Option(help="Folder for the teacher's labels. Default: OUTPUT-cache.")
    ] = None,
    lang: options.Lang = None,
    vectors: options.Vectors = None,
    minutes: Annotated[float | None, Option(help="Train the student within this time.")] = None,
    seed: options.Seed = None,
    config: options.Config = None,
    resume: options.Resume = False,
    gpu_id: options.GpuId = -1,
    overwrite: options.Overwrite = False,
) -> None:
    """Train a fast component on a teacher's labels for your text. Config values can be set too.

    Example: python -m spacy_nnlect distill ner --teacher dslim/bert-base-NER --text news.txt
    --output model
    """
    if malformed := [pair for pair in label_map or () if "=" not in pair]:
        raise ValueError(f"--label-map takes TEACHER=YOURS, not {malformed[0]!r}.")
    _, comparison = distill(
        *(task, teacher, text, output),
        gold=gold,
        dev=dev,
        augment_to=augment_to,
        label_map=dict(pair.split("=", 1) for pair in label_map or ()),
        cache=cache,
        reading=reading,
        lang=lang,
        vectors=vectors,
        minutes=minutes,
        seed=seed,
        config=config,
        overrides=options.parse_overrides(context.args),
        overwrite=overwrite,
        resume=resume,
    )
    print(comparison)


@options.reads_files()
def convert_command(
    task: options.TaskArgument,
    data: Annotated[
        str, Argument(help=f"{options.DATA_HELP} Or a folder with train, dev and test.")
    ],
    output: Annotated[Path, Argument(help="A .spacy file, or a folder for three of them.")],
    reading: ReadOptions,
    lang: options.Lang = None,
    pretokenized: options.Pretokenized = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Write data as .spacy. A folder gets train, dev and test, held out where missing.

    Example: python -m spacy_nnlect convert ner test.conll test.spacy
    """
    tokenizer = {"nlp": {"tokenizer": {"@tokenizers": WHITESPACE_TOKENIZER}}}
    nlp = spacy.blank(lang or "en", config=tokenizer if pretokenized else {})
    for path, count in convert(task, data, output, nlp, reading, overwrite=overwrite).items():
        print(f"Wrote {count:,} documents to {path}")


@options.reads_files("encoding", "text_column", "sheet")
def vectors_command(
    text: Annotated[str, Argument(help="Running text: a file or a folder of them.")],
    output: Annotated[Path, Option(help="A text file for `spacy init vectors`.")],
    reading: ReadOptions,
    lang: options.Lang = None,
    width: Annotated[int, Option(min=1, help="Numbers in a vector.")] = WIDTH,
    threads: Annotated[int, Option(min=1, help="With more than one, runs differ a little.")] = 1,
    overwrite: options.Overwrite = False,
) -> None:
    """Train skip-gram word vectors on your own text.

    Example: python -m spacy_nnlect vectors articles.txt --output vectors.txt
    """
    nlp = spacy.blank(lang or "en")
    count = train_vectors(
        text, output, nlp, reading, width=width, threads=threads, overwrite=overwrite
    )
    print(f"Wrote vectors for {count:,} words to {output}")


def config_command(
    context: typer.Context,
    task: options.TaskArgument,
    lang: options.Lang = None,
    units: options.Units = None,
    pretokenized: options.Pretokenized = False,
    prefix: options.Prefix = "",
    transformer: options.Transformer = None,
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
        transformer=transformer,
        overrides=options.parse_overrides(context.args),
    )
    print(
        f"# The recipe for nnlect_{task}, written by `python -m spacy_nnlect config`.\n"
        "# Where training.max_steps and training.eval_frequency are 0, the callback in\n"
        "# [initialize.after_init] sets them, and the schedule's steps, from the data's size.\n\n"
        + format_config(config)
    )
