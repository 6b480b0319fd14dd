"""A column of numbers that stays narrow on its way from a store to the kernels."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
import pyarrow as pa

from ..arrays import Floats, Integers
from .narrowing import Narrowing
from .values import as_nullable, concatenate

# Integers serve as a dictionary's indices if they have so many rows each, and else are better hashed.
ROWS_A_LEVEL = 16


@dataclass(frozen=True, eq=False)
class NarrowArray:
    integers: Integers  # (rows,)
    narrowing: Narrowing
    nullable: bool  # whether the highest integer is a null; otherwise it is NaN, or just another integer

    def __len__(self) -> int:
        return len(self.integers)

    def __getitem__(self, rows: slice | Integers) -> "NarrowArray":
        return replace(self, integers=self.integers[rows])

    @property
    def type(self) -> pa.DataType:
        return pa.from_numpy_dtype(self.narrowing.wide)

    def widened(self) -> pa.Array:
        values = self.narrowing.decode(self.integers)
        if self.nullable:
            return as_nullable(values, self.integers != self.narrowing.highest)
        return pa.array(values)

    def as_dictionary(self) -> pa.Array:
        """Give the values in the form that is quickest to find levels in. Many of those may be unused."""
        n_levels = int(self.integers.max(initial=0)) + 1
        has_gaps = self.nullable or self.narrowing.wide.kind == "f"
        if has_gaps or self.narrowing.lowest < 0 or n_levels * ROWS_A_LEVEL > len(self):
            return self.widened()
        levels = self.narrowing.decode(np.arange(n_levels, dtype=self.integers.dtype))
        return pa.DictionaryArray.from_arrays(self.integers, levels, safe=False)

    def numbers(self) -> Floats:
        """Give float64, with NaN for missing."""
        return self.narrowing.numbers(self.integers, self.nullable)


def every_number(narrowing: Narrowing, nullable: bool) -> Floats:
    """Give the number that each narrow integer stands for, in the order of their bits."""
    n_bytes = narrowing.narrow.itemsize
    unsigned = np.arange(2 ** (8 * n_bytes), dtype=f"u{n_bytes}")
    return narrowing.numbers(unsigned.view(narrowing.narrow), nullable)


ReadArray: TypeAlias = pa.Array | NarrowArray  # a column as a piece gives it


def widened(array: ReadArray) -> pa.Array:
    return array.widened() if isinstance(array, NarrowArray) else array


def join_arrays(arrays: Sequence[ReadArray]) -> ReadArray:
    """Join the parts of a column, which stays narrow if all are narrow in the same way."""
    first = arrays[0]
    if len(arrays) == 1:
        return first
    narrow = [array for array in arrays if isinstance(array, NarrowArray)]
    ways = {(array.narrowing, array.nullable) for array in narrow}
    if len(narrow) == len(arrays) and len(ways) == 1:
        return replace(narrow[0], integers=np.concatenate([array.integers for array in narrow]))
    return concatenate([widened(array) for array in arrays])


class WidenedColumns(Mapping[str, pa.Array]):
    """Columns as Arrow arrays, for code that has no use for a narrow one. Each is widened when asked for."""

    def __init__(self, arrays: Mapping[str, ReadArray]) -> None:
        self._arrays = arrays

    def __getitem__(self, name: str) -> pa.Array:
        return widened(self._arrays[name])

    def __contains__(self, name: object) -> bool:
        return name in self._arrays

    def __iter__(self) -> Iterator[str]:
        return iter(self._arrays)

    def __len__(self) -> int:
        return len(self._arrays)
