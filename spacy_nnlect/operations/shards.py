"""Work on many files: each gets an output file of its own, and a rerun skips finished ones."""

import json
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Protocol, TextIO

from ..corpus.files import CorpusError, files_in
from ..corpus.texts import Record
from .progress_bar import show_progress
from .workers import Job, Workers
from .writing import whole_file

# Gives each record with the job's result for it.
Run = Callable[[Iterable[Record]], Iterator[tuple[Record, Any]]]


@dataclass(frozen=True)
class Shard:
    source: Path
    target: Path
    stamp: str  # changes with the source and with the settings
    # A worker that a cluster has given up on may still be writing, beside its successor.
    writer: str = ""

    def open(self, path: Path, encoding: str = "utf-8") -> AbstractContextManager[TextIO]:
        return whole_file(path, encoding, writer=self.writer)

    def finished_counts(self) -> Counter[str] | None:
        """None unless the output is there, and is that of this source and these settings."""
        if not (self.target.exists() and self._marker.exists()):
            return None
        stamp, _, counts = self._marker.read_text("utf-8").partition("\n")
        return Counter(json.loads(counts)) if stamp == self.stamp else None

    def work(self, task: "ShardTask", run: Run) -> Counter[str]:
        # A cluster repeats a shard whose worker died before it could report.
        if (counts := self.finished_counts()) is None:
            self._marker.unlink(missing_ok=True)
            counts = task.process(self, run)
            with self.open(self._marker) as marker:
                marker.write(f"{self.stamp}\n{json.dumps(counts)}")
        return counts

    @property
    def _marker(self) -> Path:
        return self.target.with_name(f".{self.target.name}.done")


class JobSource(Hashable, Protocol):
    """Small enough to send with every shard. Equal ones load the same job."""

    def load(self) -> Job[Any]: ...


class ShardTask(Protocol):
    @property
    def job(self) -> JobSource: ...

    def process(self, shard: Shard, run: Run) -> Counter[str]: ...


class OutputFolder:
    """`state` is kept in it from run to run, as long as the `settings` are the same."""

    def __init__(
        self, path: Path, command: str, names: dict[Path, Path], settings: Any, *, overwrite: bool
    ) -> None:
        """names: each input file's in this folder."""
        self._path, self._names, self._state_file = path, names, path / f".{command}.json"
        self.state: dict[str, Any] = {"settings": json.loads(json.dumps(settings))}
        if not path.exists() or (path.is_dir() and not any(path.iterdir())):
            return
        if not self._state_file.is_file():
            raise FileExistsError(f"{path} exists and is not {command}'s. Choose another --output.")
        if overwrite:
            self._forget_earlier_runs()
            return
        saved = json.loads(self._state_file.read_text(encoding="utf-8"))
        if saved["settings"] != self.state["settings"]:
            raise FileExistsError(
                f"{path} was made with other models or settings. To redo it, add --overwrite."
            )
        self.state = saved

    def fill(self, work: Callable[[list[Shard]], Counter[str]]) -> Counter[str]:
        with whole_file(self._state_file) as file:
            json.dump(self.state, file)
        shards = [
            Shard(source.absolute(), self._path.absolute() / name, self._stamp(source))
            for source, name in self._names.items()
        ]
        pending = [shard for shard in shards if shard.finished_counts() is None]
        counts = work(pending)
        counts["finished files"] = len(shards) - len(pending)
        for abandoned in self._path.rglob(".*.partial"):
            abandoned.unlink(missing_ok=True)
        return counts

    def _forget_earlier_runs(self) -> None:
        markers = {own: own.with_name(own.stem[1:]) for own in self._path.rglob(".*.done")}
        replaced = {self._path / name for name in self._names.values()}
        if kept := sorted(own for own in markers.values() if own.exists() and own not in replaced):
            raise FileExistsError(
                f"{len(kept):,} earlier outputs, such as {kept[0]}, would stay among the new ones. "
                "Remove them, or choose another --output."
            )
        for marker in markers:
            marker.unlink()

    def _stamp(self, source: Path) -> str:
        status = source.stat()
        return json.dumps([status.st_size, status.st_mtime_ns, self.state])


def name_outputs(
    inputs: Sequence[Path], output: Path, names_for: Callable[[Path], Sequence[Path]]
) -> dict[Path, Path]:
    """Each input file, and the first of the names that its outputs have in the output folder."""
    names: dict[Path, Sequence[Path]] = {}
    for source in inputs:
        if not source.exists():
            raise CorpusError(source, "no such file.")
        nested = source.resolve(), output.resolve()
        if nested[0].is_relative_to(nested[1]) or nested[1].is_relative_to(nested[0]):
            raise ValueError(f"{source} and the output folder must not lie one inside the other.")
        base = source if source.is_dir() else source.parent
        names |= {file: names_for(file.relative_to(base)) for file in files_in(source)}
    uses = Counter(name for own in names.values() for name in own)
    if clashes := [name for name, count in uses.items() if count > 1]:
        raise ValueError(
            f"Two inputs would both be written to {clashes[0]}. Name their common folder, "
            "or rename one."
        )
    if not names:
        raise CorpusError(inputs[0], "the folder has no files.")
    return {file: own[0] for file, own in names.items()}


def work_locally(
    task: ShardTask, workers: Workers[Any], title: str, shards: list[Shard]
) -> Counter[str]:
    counts: Counter[str] = Counter()
    with show_progress(title, [shard.source for shard in shards]) as tracked:

        def run(source: Path, records: Iterable[Record]) -> Iterator[tuple[Record, Any]]:
            return workers.run(tracked(records, source))

        for shard in shards:
            counts += shard.work(task, partial(run, shard.source))
    return counts
