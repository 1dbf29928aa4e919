"""Loops compiled by Numba, which is imported only once one of them runs."""

import functools
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
ResultT = TypeVar("ResultT")


def kernel(function: Callable[Arguments, ResultT]) -> Callable[Arguments, ResultT]:
    """Every `spacy.load` imports this package, so importing it must not cost Numba's start."""

    @functools.wraps(function)
    def run(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> ResultT:
        result: ResultT = _compile(function)(*arguments, **keywords)
        return result

    return run


@functools.cache
def _compile(function: Callable[..., Any]) -> Any:
    import numba

    try:
        return numba.njit(function, nogil=True, cache=True)
    except RuntimeError:  # No folder for the cache is writable, as in a read-only container.
        return numba.njit(function, nogil=True)
