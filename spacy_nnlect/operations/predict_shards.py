"""Running a pipeline over a folder of files."""

from collections import Counter
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from ..corpus.files import ReadOptions, format_of
from ..corpus.texts import read_records
from .cluster import require_dask, work_on_cluster
from .pipelines import SavedPipeline
from .predict import ENDINGS, OutputFormat, encoding_of, make_job, result_columns, write_results
from .shards import OutputFolder, Run, Shard, name_outputs, work_locally
from .workers import Job, start_workers


class _Pipeline(NamedTuple):
    saved: SavedPipeline
    output_format: OutputFormat

    def load(self) -> Job[Any]:
        return make_job(self.saved.load(), self.output_format)


@dataclass(frozen=True)
class _Predict:
    job: _Pipeline
    columns: list[str]
    options: ReadOptions
    ending: str | None

    def process(self, shard: Shard, run: Run) -> Counter[str]:
        chosen, records = (
            self.job.output_format,
            read_records(shard.source, self.options, self.ending),
        )
        with shard.open(shard.target, encoding_of(chosen)) as file:
            written = write_results(run(records), file, chosen, self.columns)
            return Counter("bad" if record.fault else "good" for record in written)


def predict_shards(
    pipeline: str,
    source: Path,
    output: Path,
    *,
    output_format: OutputFormat,
    ending: str | None,
    options: ReadOptions,
    n_process: int,
    scheduler: str | None,
    overwrite: bool,
) -> Counter[str]:
    """Write each file's results to a file of its name in `output`. Returns counts."""
    if scheduler:
        require_dask(n_process)
    if format_of(output) in ENDINGS:
        raise ValueError(
            f"Each input file gets an output of its own, so {output} must be a folder."
        )
    names = name_outputs([source], output, partial(_output_names, f".{output_format}"))
    saved, nlp = SavedPipeline.load_first(pipeline)
    job = make_job(nlp, output_format)
    settings = [saved.digest, output_format, ending, asdict(options)]
    folder = OutputFolder(output, "predict", names, settings, overwrite=overwrite)
    task = _Predict(_Pipeline(saved, output_format), result_columns(nlp), options, ending)
    if scheduler:
        return folder.fill(partial(work_on_cluster, task, scheduler))
    with start_workers(job, n_process) as workers:
        return folder.fill(partial(work_locally, task, workers, "Predicting"))


def _output_names(ending: str, name: Path) -> list[Path]:
    if format_of(name) == ending:
        return [name]
    is_zipped = name.suffix.lower() == ".gz"
    return [name.with_name(name.stem + ending + ".gz" if is_zipped else name.name + ending)]
