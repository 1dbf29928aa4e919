"""The commands that use a trained pipeline."""

import io
import json
import sys
from collections.abc import Iterable
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Literal, TextIO

import spacy
from spacy.language import Language
from typer import Argument, Exit, Option

from ..corpus.documents import Task, files_under
from ..corpus.files import ReadOptions, format_of
from ..corpus.texts import Record, read_records
from ..display.plain_text import describe_scores
from ..operations import predict
from ..operations.evaluate import evaluate, write_report
from ..operations.filter import Criteria, filter_corpus
from ..operations.filter_scores import language_model_of
from ..operations.predict_shards import predict_shards
from ..operations.progress_bar import show_progress
from ..operations.workers import start_workers
from ..operations.writing import require_absent, whole_file
from . import options


@options.reads_files()
def evaluate_command(
    pipeline: options.Pipeline,
    data: Annotated[list[str], Argument(help=options.DATA_HELP)],
    reading: ReadOptions,
    task: Annotated[Task | None, Option(help="Score only this kind of component.")] = None,
    output: Annotated[Path | None, Option(help="Also write the scores to this JSON file.")] = None,
    report: Annotated[Path | None, Option(help="Also write a report to this HTML file.")] = None,
    gpu_id: options.GpuId = -1,
) -> None:
    """Print the scores of every component that the data has annotations for.

    Example: python -m spacy_nnlect evaluate model test.csv --report report.html
    """
    if report and report.suffix.lower() not in (".html", ".htm"):
        raise ValueError(f"The report is a web page, so its name must end in .html: {report}.")
    if output and output.is_file():
        is_data = any(output.samefile(own) for source in data for own in files_under(source))
        if is_data or output.suffix.lower() != ".json":
            raise FileExistsError(f"The scores would replace {output}. Choose another --output.")
    nlp = spacy.load(pipeline)
    results = {source: evaluate(nlp, source, task=task, options=reading) for source in data}
    # The files come first, since printing ends the command if its reader has gone.
    if output:
        with whole_file(output) as file:
            json.dump({source: own.scores for source, own in results.items()}, file, indent=2)
    if report:
        write_report(nlp, pipeline, results, report)
    for source, result in results.items():
        for name, scores in result.scores.items():
            print(f"{name} on {source}\n{describe_scores(scores)}\n")


@options.reads_files("encoding", "text_column", "sheet")
def predict_command(
    pipeline: options.Pipeline,
    reading: ReadOptions,
    file: Annotated[
        Path | None,
        Argument(help="Text, JSONL, CSV, TSV or Excel, or a folder. Default: standard input."),
    ] = None,
    output: Annotated[
        Path | None,
        Option(help="A .jsonl or .csv file, or a folder for a folder. Default: standard output."),
    ] = None,
    output_format: Annotated[
        Literal["jsonl", "csv"] | None,
        Option("--format", help="Default: by the ending of --output, or jsonl."),
    ] = None,
    input_format: Annotated[
        Literal["text", "jsonl", "csv", "tsv"] | None,
        Option(help="Default: by FILE's ending, or text."),
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON lines in a terminal too.")] = False,
    n_process: options.Processes = 1,
    scheduler: options.Scheduler = None,
    gpu_id: options.GpuId = -1,
    overwrite: options.Overwrite = False,
) -> None:
    """Run a pipeline on each line or row, and keep the row's other columns.

    Example: python -m spacy_nnlect predict model tickets.csv --output results.csv
    """
    file = None if file == Path("-") else file
    if file and not file.exists():
        raise ValueError(f"{file}: no such file.")
    ending = input_format and f".{input_format}"
    if scheduler or (file and file.is_dir()):
        if not (file and output):
            raise ValueError("A folder, or --scheduler, needs both FILE and an --output folder.")
        counts = predict_shards(
            *(pipeline, file, output),
            output_format=output_format or "jsonl",
            ending=ending,
            options=reading,
            n_process=n_process,
            scheduler=scheduler,
            overwrite=overwrite,
        )
        print(
            "Wrote {good:,} results and {bad:,} bad records, each with its line and an `error`. "
            "Files skipped as finished: {finished files:,}.".format_map(counts)
        )
        raise Exit(1 if counts["bad"] and not counts["good"] else 0)
    chosen = _output_format(output, output_format or ("jsonl" if as_json else None))
    if output:
        require_absent(output, overwrite=overwrite)
    records = read_records(file, reading, ending)
    _predict_stream(spacy.load(pipeline), records, file, output, chosen, n_process)


def _predict_stream(
    nlp: Language,
    records: Iterable[Record],
    file: Path | None,
    output: Path | None,
    chosen: predict.OutputFormat,
    n_process: int,
) -> None:
    is_typed = file is None and sys.stdin.isatty()
    if is_typed:
        print("Type a sentence and press Enter. Ctrl-D ends.", file=sys.stderr)
    total = bad = 0
    with (
        start_workers(predict.make_job(nlp, chosen), 1 if is_typed else n_process) as workers,
        whole_file(output, predict.encoding_of(chosen))
        if output
        else nullcontext(_standard_output()) as sink,
        show_progress(
            "Predicting", [file] if file else [], disable=is_typed or sink.isatty()
        ) as tracked,
    ):
        records = tracked(records, file)
        results = workers.run(records, batch_size=1) if is_typed else workers.run(records)
        for record in predict.write_results(results, sink, chosen, predict.result_columns(nlp)):
            total, bad = total + 1, bad + bool(record.fault)
            if record.fault and bad == 1:
                first = f"line {record.line}: {record.fault}"
            if is_typed:
                sink.flush()
    if bad:
        print(f"{bad:,} of {total:,} records were bad. The first is on {first}", file=sys.stderr)
    if bad and bad == total:
        raise Exit(1)


def _output_format(
    output: Path | None, chosen: predict.OutputFormat | None
) -> predict.OutputFormat:
    if chosen or output is None:
        return chosen or ("readable" if sys.stdout.isatty() else "jsonl")
    if format_of(output) not in predict.ENDINGS:
        raise ValueError(f"The name {output} must end in .jsonl or .csv, or else add --format.")
    return "csv" if format_of(output) == ".csv" else "jsonl"


def _standard_output() -> TextIO:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="")
    return sys.stdout


@options.reads_files("encoding", "text_column")
def filter_command(
    pipeline: options.Pipeline,
    inputs: Annotated[list[Path], Argument(help="Text or JSONL files, or folders of them.")],
    output: Annotated[Path, Option(help="Folder for the records that are kept.")],
    reading: ReadOptions,
    max_bits: Annotated[float | None, Option(help="Keep records up to this score.")] = None,
    percentile: Annotated[float | None, Option(help="Keep this percentage, the likeliest.")] = None,
    against: Annotated[
        str | None, Option(help="A general model, whose bits are subtracted.")
    ] = None,
    seed: Annotated[int, Option(help="For the percentile's sample.")] = 0,
    first_chars: Annotated[int | None, Option(help="Score only this much of a record.")] = None,
    cache: Annotated[
        bool, Option("--cache", help="Use the cache, which favours repetition.")
    ] = False,
    write_scores: Annotated[
        bool, Option("--write-scores", help="Write every record's score.")
    ] = False,
    n_process: options.Processes = 1,
    scheduler: options.Scheduler = None,
    gpu_id: options.GpuId = -1,
    overwrite: options.Overwrite = False,
) -> None:
    """Keep the lines or JSON records with few bits a character under a language model.

    Example: python -m spacy_nnlect filter model crawl/ --output kept/ --percentile 30
    """
    counts = filter_corpus(
        pipeline,
        inputs,
        output,
        Criteria(max_bits, percentile, seed, first_chars, cache, write_scores),
        against=against,
        options=reading,
        n_process=n_process,
        scheduler=scheduler,
        overwrite=overwrite,
    )
    print(
        "Kept {kept:,} records and dropped {dropped:,}. Bad ones, listed in .bad files: {bad:,}. "
        "Files skipped as finished: {finished files:,}.".format_map(counts)
    )


def sample_command(
    pipeline: options.Pipeline,
    prefix: Annotated[str, Option(help="Text to go on from.")] = "",
    count: Annotated[int, Option(min=1, help="How many samples.")] = 1,
    lines: Annotated[int, Option(help="Lines in each.")] = 1,
    max_units: Annotated[int, Option(help="The most units in each.")] = 1000,
    temperature: Annotated[float, Option(help="Lower is safer, and 0 is greedy.")] = 1.0,
    top_k: Annotated[int | None, Option(help="Draw from this many units only.")] = None,
    top_p: Annotated[float, Option(help="Draw from this much probability only.")] = 1.0,
    seed: Annotated[int | None, Option(min=0, help="Random seed.")] = None,
    gpu_id: options.GpuId = -1,
) -> None:
    """Print text drawn from a language model.

    Example: python -m spacy_nnlect sample model --prefix "The hotel" --count 5 --top-p 0.9
    """
    model = language_model_of(spacy.load(pipeline))
    for number in range(count):
        text = model.sample(
            prefix,
            temperature=temperature,
            top_k=top_k,
            top_p=top_p,
            seed=None if seed is None else seed + number,
            lines=lines,
            max_units=max_units,
        )
        print(text, file=_standard_output())
