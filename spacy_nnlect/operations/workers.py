"""Work on a stream of records in batches: in order, in several processes, in flat memory."""

import multiprocessing
import signal
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from typing import Any, Generic, TypeVar

import torch

from ..bridge.device import CPU, current_device
from ..corpus.texts import Record

ResultT = TypeVar("ResultT")
# Texts to one result each. It must be picklable.
Job = Callable[[list[str]], list[ResultT]]

_BATCH_TEXTS, _BATCH_CHARS = 1000, 200_000
_BATCHES_AHEAD = 2

_job: Job[Any] | None = None


class Workers(Generic[ResultT]):
    def __init__(self, job: Job[ResultT], pool: ProcessPoolExecutor | None, count: int) -> None:
        self._job, self._pool, self._count = job, pool, count

    def run(
        self, records: Iterable[Record], *, batch_size: int = _BATCH_TEXTS
    ) -> Iterator[tuple[Record, ResultT | None]]:
        """Each record with its result. One that has a fault, or that the job refuses, gets None."""
        waiting: deque[tuple[list[Record], Future[list[Any]]]] = deque()
        for batch in _batches(records, batch_size):
            texts = [record.text for record in batch if not record.fault]
            if self._pool is None:
                yield from _paired(batch, _attempt(self._job, texts))
                continue
            waiting.append((batch, self._pool.submit(_work, texts)))
            if len(waiting) > _BATCHES_AHEAD * self._count:
                done, results = waiting.popleft()
                yield from _paired(done, results.result())
        for done, results in waiting:
            yield from _paired(done, results.result())


@contextmanager
def start_workers(job: Job[ResultT], count: int) -> Iterator[Workers[ResultT]]:
    """A count of 1 works in this process, and -1 starts one for each core."""
    if count < 1 and count != -1:
        raise ValueError(f"--n-process must be at least 1, or -1 for all cores, not {count}.")
    count = multiprocessing.cpu_count() if count == -1 else count
    if count == 1:
        yield Workers(job, None, 1)
        return
    if current_device() != CPU:
        raise ValueError("Worker processes can't share a GPU. Leave --n-process or --gpu-id out.")
    pool = ProcessPoolExecutor(count, initializer=_start, initargs=(job,))
    try:
        # Forking comes now, before a progress bar has started a thread.
        pool.submit(_work, []).result()
        yield Workers(job, pool, count)
    except BrokenProcessPool as error:
        raise OSError("A worker process died. It may have run out of memory.") from error
    finally:
        pool.shutdown(cancel_futures=True)


def _start(job: Job[Any]) -> None:
    global _job
    _job = job
    torch.set_num_threads(1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def _work(texts: list[str]) -> list[Any]:
    assert _job is not None
    return _attempt(_job, texts)


def _attempt(job: Job[Any], texts: list[str]) -> list[Any]:
    """Halving the batch finds the texts that the job refuses. Each gets its error as a result."""
    try:
        return job(texts) if texts else []
    except ValueError as error:
        if len(texts) == 1:
            return [ValueError(" ".join(str(error).split()))]
    middle = len(texts) // 2
    return _attempt(job, texts[:middle]) + _attempt(job, texts[middle:])


def _paired(batch: list[Record], results: list[Any]) -> Iterator[tuple[Record, Any]]:
    remaining = iter(results)
    for record in batch:
        result = None if record.fault else next(remaining)
        is_refused = isinstance(result, ValueError)
        yield (record._replace(fault=str(result)), None) if is_refused else (record, result)


def _batches(records: Iterable[Record], batch_size: int) -> Iterator[list[Record]]:
    batch: list[Record] = []
    size = 0
    for record in records:
        batch.append(record)
        size += len(record.raw) or sum(len(str(value)) for value in record.fields.values())
        if len(batch) >= batch_size or size >= _BATCH_CHARS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
