import multiprocessing
import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

from spacy_nnlect.bridge import threads

from . import toy


@pytest.fixture(autouse=True)
def four_threads(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS")
    torch.set_num_threads(4)
    yield
    torch.set_num_threads(1)


def test_a_prediction_limits_only_its_own_thread():
    with ThreadPoolExecutor(1) as other:
        seen = [other.submit(torch.get_num_threads).result()]
        with threads.one_torch_thread():
            seen += [other.submit(torch.get_num_threads).result(), threads.allowed_threads()]
            assert torch.get_num_threads() == 1
    assert [*seen, torch.get_num_threads()] == [4] * 4


@pytest.mark.parametrize(
    ("paces", "are_of_use", "is_set", "chosen"),
    [
        ({4: 100, 2: 110, 1: 50}, True, False, 4),
        ({4: 10, 2: 90, 1: 50}, True, False, 2),
        ({4: 10, 2: 20, 1: 50}, True, False, 1),
        ({4: 100, 2: 50, 1: 25}, False, False, 1),
        ({4: 10, 2: 20, 1: 50}, True, True, 4),
    ],
)
def test_training_takes_fewer_threads_where_that_is_faster(
    paces, are_of_use, is_set, chosen, monkeypatch
):
    monkeypatch.setattr(threads, "_pace", paces.get)
    if is_set:
        monkeypatch.setenv("OMP_NUM_THREADS", "4")
    training = threads.TrainingThreads(are_of_use=are_of_use)
    training.adjust()
    assert torch.get_num_threads() == chosen
    training.restore()
    assert torch.get_num_threads() == 4


def count_threads(_, answer):
    answer.put(torch.get_num_threads())


def test_a_spawned_worker_takes_one_thread(monkeypatch):
    with threads.one_torch_thread():
        nlp = toy.trained("ner")
    pickle.loads(pickle.dumps(nlp))
    assert torch.get_num_threads() == 4
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    context = multiprocessing.get_context("spawn")
    answer = context.Queue()
    worker = context.Process(target=count_threads, args=(nlp, answer))
    worker.start()
    assert answer.get(timeout=120) == 1
    worker.join()
