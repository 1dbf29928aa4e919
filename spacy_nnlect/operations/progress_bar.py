"""A progress bar on standard error, with the time left, for work that reads through files."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from rich.console import Console
from rich.progress import Progress, TextColumn

from ..corpus.files import bytes_read

_RECORDS_PER_UPDATE = 100


@contextmanager
def show_progress(
    title: str, paths: Sequence[Path], *, disable: bool = False
) -> Iterator[Callable[[Path | None], None]]:
    """Gives a function to call for each finished record, with the file that it came from."""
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

    def advance(path: Path | None) -> None:
        nonlocal records
        records += 1
        if records % _RECORDS_PER_UPDATE == 1:
            position = bytes_read(path) if path else None
            done = None if path is None or position is None else starts[path] + position
            progress.update(task, completed=done, records=records)

    with progress:
        yield advance
