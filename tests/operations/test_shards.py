"""Folders of shards, here and on a Dask cluster of real processes on this machine."""

import gzip
import json
import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import distributed
import psutil
import pytest

from spacy_nnlect.operations import cluster as on_cluster

from .. import toy


def write_shards(folder, copies=1):
    lines = [f"{toy.sentence(row)} {number}" for number in range(copies) for row in toy.ROWS]
    (folder / "inner").mkdir(parents=True)
    for shard in range(5):
        (folder / f"{shard}.txt").write_text("".join(f"{line} {shard}\n" for line in lines))
    records = [json.dumps({"id": number, "text": line}) for number, line in enumerate(lines)]
    (folder / "inner" / "a.jsonl.gz").write_bytes(
        gzip.compress("\n".join([*records, "{"]).encode())
    )
    return folder


def contents(folder):
    return {
        str(path.relative_to(folder)): (gzip.open if path.suffix == ".gz" else open)(
            path, "rb"
        ).read()
        for path in folder.rglob("*")
        if path.is_file() and not path.name.endswith(".done")
    }


@pytest.fixture(scope="module")
def client():
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=2, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


def test_a_folder_gives_what_its_files_give_and_a_rerun_does_only_the_rest(pipeline, tmp_path):
    shards, output = write_shards(tmp_path / "in"), tmp_path / "out"
    assert "540 results and 1 bad" in toy.run("predict", pipeline, shards, "--output", output)
    assert (output / "3.txt.jsonl").read_text() == toy.run("predict", pipeline, shards / "3.txt")
    (output / "1.txt.jsonl").unlink()
    (shards / "2.txt").write_text("Ann loves Rome.\n")
    printed = toy.run("predict", pipeline, shards, "--output", output)
    assert "91 results" in printed
    assert "finished: 4" in printed
    with pytest.raises(FileExistsError, match="other models or settings"):
        toy.run("predict", pipeline, shards, "--output", output, "--format", "csv")
    with pytest.raises(FileExistsError, match="6 earlier outputs"):
        toy.run("predict", pipeline, shards, "--output", output, "--format", "csv", "--overwrite")
    assert "finished: 0" in toy.run("predict", pipeline, shards, "--output", output, "--overwrite")


def test_other_files_in_the_pipelines_folder_do_not_make_it_another(tmp_path):
    toy.trained("textcat").to_disk(model := tmp_path / "model")
    command = "predict", model, write_shards(tmp_path / "in"), "--output", model / "results"
    toy.run(*command)
    assert "finished: 6" in toy.run(*command)


def test_filter_on_a_cluster_loads_the_pipeline_once_a_worker(client, pipeline, tmp_path):
    command = "filter", pipeline, write_shards(tmp_path / "in"), "--percentile", 50, "--output"
    client.run(lambda: on_cluster._load.cache_clear())
    printed = toy.run(*command, tmp_path / "there", "--scheduler", client.scheduler.address)
    assert printed == toy.run(*command, tmp_path / "here")
    assert contents(tmp_path / "there") == contents(tmp_path / "here")
    assert max(client.run(lambda: on_cluster._load.cache_info().misses).values()) == 1


def test_a_worker_killed_midway_loses_and_repeats_nothing(client, tmp_path):
    toy.trained("ner").to_disk(tmp_path / "model")
    command = "predict", tmp_path / "model", write_shards(tmp_path / "in", copies=25), "--output"
    there, cluster = tmp_path / "there", ("--scheduler", client.scheduler.address)
    processes = client.run(os.getpid).values()

    def kill_a_writer():
        deadline = time.monotonic() + 120
        while time.monotonic() < deadline:
            # By the third, one of the two has also finished a shard.
            for pid in processes if len(list(there.rglob(".*.done"))) >= 2 else ():
                if any(own.path.endswith(".partial") for own in psutil.Process(pid).open_files()):
                    return os.kill(pid, signal.SIGKILL)
            time.sleep(0.01)
        raise TimeoutError

    with ThreadPoolExecutor(1) as pool:
        killing = pool.submit(kill_a_writer)
        printed = toy.run(*command, there, *cluster)
        killing.result()
    assert printed == toy.run(*command, tmp_path / "here")
    assert contents(there) == contents(tmp_path / "here")
    assert "finished: 6" in toy.run(*command, there, *cluster)
