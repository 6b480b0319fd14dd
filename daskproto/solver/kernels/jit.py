"""The one compilation policy."""

from collections.abc import Callable
from typing import Any, TypeVar

import numba

from .numba_internals import INLINE_OPTIONS, LEAN_OPTIONS, cache_on_disk

Function = TypeVar("Function", bound=Callable[..., Any])

# Serial, because Dask owns the threads. No fastmath: the bounds and the tests for NaN rely on IEEE rules.
# Under NumPy's error model a division does not test for zero, which would stop a loop from vectorising.
POLICY = {"nogil": True, "error_model": "numpy", **LEAN_OPTIONS}


def kernel(function: Function) -> Function:
    """Compile an entry point. Each has one signature, so that racing processes cache the same code."""
    dispatcher = numba.jit(**POLICY)(function)
    cache_on_disk(dispatcher, function)
    return dispatcher


def inner(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that only kernels call, and inline it there."""
    return numba.jit(**POLICY, **INLINE_OPTIONS)(function)
