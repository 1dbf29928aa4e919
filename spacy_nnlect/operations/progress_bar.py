"""Progress bars on standard error, with the time left."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from rich.console import Console
from rich.progress import Progress, TextColumn, track

from ..corpus.files import bytes_read
from ..corpus.texts import Record

ItemT = TypeVar("ItemT")

_RECORDS_PER_UPDATE = 100
_SECONDS_BETWEEN_LINES = 120


def counted(items: Iterable[ItemT], total: int, title: str) -> Iterator[ItemT]:
    """With a bar in a terminal, and elsewhere a line now and then."""
    if sys.stderr.isatty():
        yield from track(items, title, total, console=Console(stderr=True), transient=True)
        return
    last_line = time.monotonic()
    for done, item in enumerate(items):
        if time.monotonic() - last_line > _SECONDS_BETWEEN_LINES:
            print(f"{title}: {done / total:.0%}", file=sys.stderr)
            last_line = time.monotonic()
        yield item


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
