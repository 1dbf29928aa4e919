"""Keeping the records of a corpus that a language model finds likely."""

import hashlib
import json
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from ..corpus.files import CorpusError, ReadOptions, files_in, format_of
from ..corpus.jsonl import is_jsonl
from ..corpus.tables import is_table
from ..corpus.texts import Record, read_records
from .filter_scores import BitsPerCharacter, cut_at_percentile, load_language_model
from .progress_bar import show_progress
from .workers import Workers, start_workers
from .writing import json_line, whole_file

_STATE_FILE = ".filter.json"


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


def filter_corpus(
    pipeline: str,
    inputs: Sequence[Path],
    output: Path,
    criteria: Criteria,
    *,
    against: str | None,
    options: ReadOptions,
    n_process: int,
    overwrite: bool,
) -> Counter[str]:
    """Write each input file's kept records to a file of its name in `output`. Returns counts."""
    if against and criteria.max_bits is None and criteria.percentile is None:
        criteria = replace(criteria, max_bits=0.0)
    criteria.check()
    shards = _shards(inputs, output)
    models = [load_language_model(name) for name in (pipeline, against) if name]
    for model in models:
        model.cache = criteria.cache
    digests = [hashlib.blake2b(model.model.to_bytes()).hexdigest() for model in models]
    settings = json.loads(json.dumps([asdict(criteria), asdict(options), digests]))
    state = _read_state(output, settings, overwrite=overwrite)
    counts: Counter[str] = Counter()
    job = BitsPerCharacter(models[0], models[1] if against else None)
    with start_workers(job, n_process) as workers:
        if state["cut"] is None and criteria.percentile is not None:
            with show_progress("Sampling", list(shards)) as advance:
                every = (r for path in shards for r in _records(path, options, criteria, advance))
                state["cut"] = cut_at_percentile(every, workers, criteria.percentile, criteria.seed)
        state["cut"] = criteria.max_bits if state["cut"] is None else state["cut"]
        print(f"Keeping records with a score of at most {state['cut']:.4f}.", file=sys.stderr)
        _write_state(output, state)
        pending = [path for path, name in shards.items() if not _is_done(path, output, name, state)]
        counts["finished files"] = len(shards) - len(pending)
        with show_progress("Filtering", pending) as advance:
            for path in pending:
                records = _records(path, options, criteria, advance)
                counts += _filter_shard(
                    records, output / shards[path], workers, state["cut"], criteria, options
                )
                with whole_file(_done_marker(output / shards[path])) as marker:
                    marker.write(_stamp(path, state))
    return counts


def _shards(inputs: Sequence[Path], output: Path) -> dict[Path, Path]:
    """Each input file, and its name in the output folder."""
    shards: dict[Path, Path] = {}
    for source in inputs:
        if not source.exists():
            raise CorpusError(source, "no such file.")
        nested = source.resolve(), output.resolve()
        if nested[0].is_relative_to(nested[1]) or nested[1].is_relative_to(nested[0]):
            raise ValueError(f"{source} and the output folder must not lie one inside the other.")
        base = source if source.is_dir() else source.parent
        shards |= {file: file.relative_to(base) for file in files_in(source)}
    for path in shards:
        if format_of(path) == ".spacy" or (is_table(path) and not is_jsonl(path)):
            raise CorpusError(path, "filter reads text and JSONL. For a table, use predict.")
    names = Counter(own for name in shards.values() for own in (name, *_side_files(name)))
    if clashes := [name for name, count in names.items() if count > 1]:
        raise ValueError(
            f"Two inputs would both be written to {clashes[0]}. Name their common folder."
        )
    if not shards:
        raise CorpusError(inputs[0], "the folder has no files.")
    return shards


def _side_files(kept: Path) -> tuple[Path, Path]:
    """Where a shard's bad records and its scores go."""
    return kept.with_name(f"{kept.name}.bad"), kept.with_name(f"{kept.name}.scores")


def _done_marker(kept: Path) -> Path:
    return kept.with_name(f".{kept.name}.done")


def _stamp(path: Path, state: dict[str, Any]) -> str:
    status = path.stat()
    return json.dumps([status.st_size, status.st_mtime_ns, state])


def _is_done(path: Path, output: Path, name: Path, state: dict[str, Any]) -> bool:
    marker = _done_marker(output / name)
    return (
        (output / name).exists()
        and marker.exists()
        and marker.read_text("utf-8") == _stamp(path, state)
    )


def _read_state(output: Path, settings: Any, *, overwrite: bool) -> dict[str, Any]:
    """A rerun with the same models and settings goes on with the same cut."""
    if output.exists() and (output.is_file() or any(output.iterdir())):
        if not (output / _STATE_FILE).is_file():
            raise FileExistsError(f"{output} exists and is not filter's. Choose another --output.")
        state: dict[str, Any] = json.loads((output / _STATE_FILE).read_text(encoding="utf-8"))
        if not overwrite:
            if state["settings"] != settings:
                raise FileExistsError(
                    f"{output} was made with other models or settings. To redo it, add --overwrite."
                )
            return state
        for marker in output.rglob(".*.done"):
            marker.unlink()
    return {"settings": settings, "cut": None}


def _write_state(output: Path, state: dict[str, Any]) -> None:
    with whole_file(output / _STATE_FILE) as file:
        json.dump(state, file)


def _records(
    path: Path, options: ReadOptions, criteria: Criteria, advance: Callable[[Path], None]
) -> Iterator[Record]:
    for record in read_records(path, options, first_chars=criteria.first_chars):
        advance(path)
        yield record


def _filter_shard(
    records: Iterable[Record],
    kept: Path,
    workers: Workers[float | None],
    cut: float,
    criteria: Criteria,
    options: ReadOptions,
) -> Counter[str]:
    counts: Counter[str] = Counter()
    bad_path, scores_path = _side_files(kept)
    for stale in (bad_path, scores_path, _done_marker(kept)):
        stale.unlink(missing_ok=True)
    with ExitStack() as stack:
        file, bad = stack.enter_context(whole_file(kept, options.encoding)), None
        scores = stack.enter_context(whole_file(scores_path)) if criteria.write_scores else None
        for record, score in workers.run(records):
            keeps = score is not None and score <= cut
            counts["bad" if record.fault else "kept" if keeps else "dropped"] += 1
            if keeps:
                file.write(record.raw.removesuffix("\n") + "\n")
            if record.fault:
                bad = bad or stack.enter_context(whole_file(bad_path))
                shown = record.raw.removesuffix("\n")
                bad.write(json_line({"line": record.line, "error": record.fault, "record": shown}))
            if scores:
                scores.write(json_line({"line": record.line, "score": score, "kept": keeps}))
    return counts
