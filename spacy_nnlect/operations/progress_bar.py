"""A progress bar on standard error, with the time left, for work that reads through files."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from rich.console import Console
from rich.progress import Progress, TextColumn

from ..corpus.files import bytes_read
from ..corpus.texts import Record

_RECORDS_PER_UPDATE = 100


@contextmanager
def show_progress(
    title: str, paths: Sequence[Path], *, disable: bool = False
) -> Iterator[Callable[[Iterable[Record], Path | None], Iterator[Record]]]:
    """Gives a function that passes on a file's records and counts them."""
    starts, total = {}, 0
    for path in paths:
        starts[path], total = total, total + path.stat().st_size
    progress = Progress(
        *Progress.get_default_columns(),
        TextColumn("{task.fields[records]:,} records"),
        console=Console(stderr=True),
        transient=True,
        disable=disable or not sys.stderr.isatty(),
        redirect_stdout=False,
        refresh_per_second=2,
    )
    task, records = progress.add_task(title, total=total or None, records=0), 0

    def tracked(own: Iterable[Record], path: Path | None) -> Iterator[Record]:
        nonlocal records
        for record in own:
            records += 1
            if records % _RECORDS_PER_UPDATE == 1:
                position = bytes_read(path) if path else None
                done = None if path is None or position is None else starts[path] + position
                progress.update(task, completed=done, records=records)
            yield record

    with progress:
        yield tracked
