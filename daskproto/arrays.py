"""Names for the kinds of NumPy array that the package passes around, and helpers that every layer needs."""

from math import prod
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import DTypeLike, NDArray

Array = np.ndarray  # of any type; prefer one of the names below
Floats = NDArray[np.floating[Any]]  # NaN stands for a missing value
Integers = NDArray[np.integer[Any]]  # counts, or places in another array
Mask = NDArray[np.bool_]
Codes = NDArray[np.uint16]  # levels of a category, by their numbers
Labels = NDArray[np.int32]  # clusters, by their numbers; -1 for a row that is in none

NO_LEVEL = 2**16 - 1  # a code that no row has
MOST_POOLED_ZEROS = 2**24  # bytes; Arrow's pool would hold on to a larger array, which a small worker feels


def allocate(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """Give an empty array that starts on a cache line, so that no vector load straddles two.

    Arrow's pool reuses what the last chunk freed. NumPy would ask for fresh pages, above all on Dask's
    workers, and touching those takes as long as clustering the chunk.
    """
    return np.ndarray(shape, dtype, pa.allocate_buffer(prod(shape) * np.dtype(dtype).itemsize))


def zeros(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """Do the same as `allocate`, with every value 0."""
    if prod(shape) * np.dtype(dtype).itemsize > MOST_POOLED_ZEROS:
        return np.zeros(shape, dtype)
    array = allocate(shape, dtype)
    array.fill(0)
    return array


def frozen(values: Any, dtype: DTypeLike) -> Array:
    """Give outside data the one array type that kernels take it in: contiguous and read-only."""
    view = np.require(values, dtype, ["C", "A"]).view()
    view.flags.writeable = False
    return view


def bytes_of(integers: Integers) -> Integers:
    """Give integers as their bytes, so that a kernel with one signature can take several widths."""
    return frozen(integers, integers.dtype).view(np.uint8)


def ratio(part: Any, whole: Any) -> Floats:
    """Divide, with 0 where `whole` is nothing."""
    return np.divide(part, whole, out=np.zeros(np.broadcast(part, whole).shape), where=whole > 0)
