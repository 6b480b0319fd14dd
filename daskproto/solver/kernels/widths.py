"""Indices of any width in one kernel, which takes them as their bytes, since it has one signature."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ...arrays import Integers, bytes_of
from .jit import inner


class Indices(NamedTuple):
    """Signed integers of 8, 16 or 32 bits."""

    data: Integers  # uint8
    width: int  # in bytes

    @classmethod
    def of(cls, integers: Integers) -> "Indices":
        return cls(bytes_of(integers), integers.itemsize)


def for_any_width(step: Callable[..., None]) -> Callable[..., None]:
    """Make `step(integers, *others)` take `Indices` in place of the integers."""
    typed = inner(step)

    def on_indices(indices: Indices, *others: Any) -> None:
        if indices.width == 1:
            typed(indices.data.view(np.int8), *others)
        elif indices.width == 2:
            typed(indices.data.view(np.int16), *others)
        else:
            typed(indices.data.view(np.int32), *others)

    return inner(on_indices)
