"""Keeping the records of a corpus that a language model finds likely."""

import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from spacy.language import Language

from ..corpus.files import CorpusError, ReadOptions, format_of
from ..corpus.jsonl import is_jsonl
from ..corpus.tables import is_table
from ..corpus.texts import Record, read_records
from .cluster import require_dask, work_on_cluster
from .filter_scores import BitsPerCharacter, cut_at_percentile, language_model_of
from .pipelines import SavedPipeline
from .progress_bar import show_progress
from .shards import OutputFolder, Run, Shard, name_outputs, work_locally
from .workers import start_workers
from .writing import json_line


@dataclass(frozen=True)
class Criteria:
    max_bits: float | None = None
    percentile: float | None = None
    seed: int = 0
    first_chars: int | None = None
    cache: bool = False
    write_scores: bool = False

    def check(self) -> None:
        if self.max_bits is not None and self.percentile is not None:
            raise ValueError("Give --max-bits or --percentile, not both.")
        if self.max_bits is None and self.percentile is None:
            raise ValueError("Say what to keep, with --max-bits, --percentile or --against.")
        if self.percentile is not None and not 0 < self.percentile <= 100:
            raise ValueError(f"--percentile must be above 0 and at most 100: {self.percentile}.")
        if self.first_chars is not None and self.first_chars < 1:
            raise ValueError(f"--first-chars must be at least 1, not {self.first_chars}.")


class _Models(NamedTuple):
    saved: tuple[SavedPipeline, ...]
    cache: bool

    def load(self) -> BitsPerCharacter:
        return self.job_of(own.load() for own in self.saved)

    def job_of(self, pipelines: Iterable[Language]) -> BitsPerCharacter:
        models = list(map(language_model_of, pipelines))
        for model in models:
            model.cache = self.cache
        return BitsPerCharacter(*models)


@dataclass(frozen=True)
class _Filter:
    job: _Models
    criteria: Criteria
    options: ReadOptions
    cut: float = 0.0

    def read(self, path: Path) -> Iterator[Record]:
        return read_records(path, self.options, first_chars=self.criteria.first_chars)

    def process(self, shard: Shard, run: Run) -> Counter[str]:
        counts: Counter[str] = Counter()
        kept, bad_path, scores_path = _output_names(shard.target)
        with ExitStack() as stack:
            file, bad = stack.enter_context(shard.open(kept, self.options.encoding)), None
            scores = self.criteria.write_scores and stack.enter_context(shard.open(scores_path))
            for record, score in run(self.read(shard.source)):
                keeps = score is not None and score <= self.cut
                counts["bad" if record.fault else "kept" if keeps else "dropped"] += 1
                raw = record.raw.removesuffix("\n")
                if keeps:
                    file.write(raw + "\n")
                if record.fault:
                    bad = bad or stack.enter_context(shard.open(bad_path))
                    bad.write(
                        json_line({"line": record.line, "error": record.fault, "record": raw})
                    )
                if scores:
                    scores.write(json_line({"line": record.line, "score": score, "kept": keeps}))
        for path, was_written in ((bad_path, bad), (scores_path, scores)):
            if not was_written:
                path.unlink(missing_ok=True)
        return counts


def filter_corpus(
    pipeline: str,
    inputs: Sequence[Path],
    output: Path,
    criteria: Criteria,
    *,
    against: str | None,
    options: ReadOptions,
    n_process: int,
    scheduler: str | None,
    overwrite: bool,
) -> Counter[str]:
    """Write each input file's kept records to a file of its name in `output`. Returns counts."""
    if against and criteria.max_bits is None and criteria.percentile is None:
        criteria = replace(criteria, max_bits=0.0)
    criteria.check()
    if scheduler:
        require_dask(n_process)
    names = name_outputs(inputs, output, _output_names)
    for path in names:
        if format_of(path) == ".spacy" or (is_table(path) and not is_jsonl(path)):
            raise CorpusError(path, "filter reads text and JSONL. For a table, use predict.")
    loaded = [SavedPipeline.load_first(name) for name in (pipeline, against) if name]
    task = _Filter(_Models(tuple(saved for saved, _ in loaded), criteria.cache), criteria, options)
    job = task.job.job_of(nlp for _, nlp in loaded)
    settings = [asdict(criteria), asdict(options), [saved.digest for saved in task.job.saved]]
    folder = OutputFolder(output, "filter", names, settings, overwrite=overwrite)
    with start_workers(job, n_process) as workers:
        # A rerun goes on with the same cut, even if there are more files by then.
        if "cut" not in folder.state and criteria.percentile is not None:
            with show_progress("Sampling", list(names)) as tracked:
                every = (own for path in names for own in tracked(task.read(path), path))
                cut = cut_at_percentile(every, workers, criteria.percentile, criteria.seed)
            folder.state["cut"] = cut
        task = replace(task, cut=folder.state.setdefault("cut", criteria.max_bits))
        print(f"Keeping records with a score of at most {task.cut:.4f}.", file=sys.stderr)
        if scheduler:
            return folder.fill(partial(work_on_cluster, task, scheduler))
        return folder.fill(partial(work_locally, task, workers, "Filtering"))


def _output_names(kept: Path) -> tuple[Path, Path, Path]:
    """Where a shard's kept records, its bad ones and its scores go."""
    return kept, kept.with_name(f"{kept.name}.bad"), kept.with_name(f"{kept.name}.scores")
