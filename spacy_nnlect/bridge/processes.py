"""What torch and locks need in a worker process."""

import functools
import multiprocessing
import os
import threading
import weakref
from collections.abc import Callable

import torch

_pending: list["weakref.WeakMethod[Callable[[], object]]"] = []


def after_fork(callback: Callable[[], object]) -> None:
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=callback)


def before_next_fork(method: Callable[[], object]) -> None:
    """Have this method called once before the process forks, if its object still exists."""
    _pending[:] = [own for own in _pending if own()] + [weakref.WeakMethod(method)]


def _call_pending() -> None:
    while _pending:
        if method := _pending.pop()():
            method()


class ForkSafeLock:
    """For a module's globals. The thread that held a lock does not exist in a forked child."""

    def __init__(self) -> None:
        self._renew()
        after_fork(self._renew)

    def __enter__(self) -> None:
        self._lock.acquire()

    def __exit__(self, *_: object) -> None:
        self._lock.release()

    def _renew(self) -> None:
        self._lock = threading.Lock()


@functools.cache
def guard_against_fork() -> None:
    """A forked child hangs in torch's thread pool once the parent has used it."""
    if hasattr(os, "register_at_fork"):
        one_thread = functools.partial(torch.set_num_threads, 1)
        os.register_at_fork(before=_call_pending, after_in_child=one_thread)


def share_the_cores() -> None:
    """In a spawned worker, which would else take a thread for each core, like its siblings."""
    # Python sets this attribute while it unpickles what a new process was started with.
    if getattr(multiprocessing.current_process(), "_inheriting", False):
        torch.set_num_threads(1)
