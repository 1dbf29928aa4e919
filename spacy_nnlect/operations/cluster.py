"""Shards on a Dask cluster whose workers see the same files under the same paths."""

import functools
import sys
import threading
import uuid
from collections import Counter
from dataclasses import replace
from typing import Any

from ..bridge.device import CPU, current_device
from ..extras import require_extra
from .progress_bar import counted
from .shards import JobSource, Shard, ShardTask
from .workers import Job, Workers

# A worker's threads would share one pipeline, whose memory zones can't overlap.
_one_shard_at_a_time = threading.Lock()


def require_dask(n_process: int) -> None:
    require_extra("dask", "distributed", "--scheduler")
    if n_process != 1 or current_device() != CPU:
        raise ValueError("A cluster works on its own CPUs. Leave --n-process and --gpu-id out.")


def work_on_cluster(task: ShardTask, scheduler: str, shards: list[Shard]) -> Counter[str]:
    """Dask gives a dead worker's shards to others. A shard that is done twice is the same."""
    import distributed

    counts: Counter[str] = Counter()
    # Largest first, so that no worker is left alone with a large one at the end.
    shards = sorted(shards, key=lambda shard: shard.source.stat().st_size, reverse=True)
    with distributed.Client(scheduler, set_as_default=False) as client:
        if not client.nthreads():
            print("Waiting for the cluster's first worker.", file=sys.stderr)
        # Dask would repeat a dead worker's finished shards if their futures were kept.
        finished = distributed.as_completed(
            client.map(functools.partial(_work, task), shards, key="shard", pure=False),
            loop=client.loop,
        )
        try:
            for future in counted(finished, len(shards), "Shards"):
                counts += future.result()
        except distributed.KilledWorker as error:
            raise OSError(
                "Several workers died on one shard. They may have run out of memory."
            ) from error
    return counts


def _work(task: ShardTask, shard: Shard) -> Counter[str]:
    with _one_shard_at_a_time:
        workers = Workers(_load(task.job), None, 1)
        return replace(shard, writer=uuid.uuid4().hex[:8]).work(task, workers.run)


@functools.lru_cache(maxsize=1)
def _load(source: JobSource) -> Job[Any]:
    return source.load()
