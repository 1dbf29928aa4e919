import shutil

import pytest
import torch
from hypothesis import settings

from . import toy

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

# The toy networks are too small to gain from a second thread, which stalls on a busy machine.
torch.set_num_threads(1)


@pytest.fixture(autouse=True)
def seeded(monkeypatch):
    torch.manual_seed(0)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")


@pytest.fixture(params=toy.TASKS)
def task(request):
    return request.param


@pytest.fixture
def nlp(task):
    """A trained pipeline that the test may change."""
    return toy.trained(task)


@pytest.fixture
def data(tmp_path):
    """The toy corpora, as the files of each task's plainest format."""
    return toy.write_files(tmp_path / "data")


@pytest.fixture(scope="session")
def pipeline(tmp_path_factory):
    """The folder of a pipeline with all four components, which no test may change."""
    folder = tmp_path_factory.mktemp("pipeline")
    toy.combined().to_disk(folder)
    return folder


@pytest.fixture
def project(tmp_path):
    """A copy of what the workflows need."""
    folder = tmp_path / "my project"
    for name in ("assets/starter", "benchmarks", "configs", "scripts"):
        shutil.copytree(toy.ROOT / name, folder / name)
    shutil.copy(toy.ROOT / "project.yml", folder)
    return folder
