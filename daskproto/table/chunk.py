"""One chunk of rows, as tasks see it."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from ..arrays import Codes, Floats, Integers
from .column import Column
from .narrow_array import NarrowArray, ReadArray, WidenedColumns, join_arrays
from .values import as_levels, as_numbers, decoded

Value = TypeVar("Value")
Columns = Mapping[str, ReadArray]
# With this many times more values in its dictionary than it has rows, a chunk looks up its rows alone.
SPARSE_DICTIONARY = 4


@dataclass(frozen=True, eq=False)
class Chunk:
    """Consecutive rows of a table, or some rows picked from it."""

    arrays: Columns
    n_rows: int
    weights: Floats | None = None
    number: int = 0  # among the table's chunks
    start: int = 0  # among the table's rows
    memo: dict[Hashable, Any] = field(default_factory=dict)  # see `remember`

    @classmethod
    def join(cls, parts: Sequence["Chunk"]) -> "Chunk":
        filled = [part for part in parts if part.n_rows]
        if len(filled) < 2:
            return filled[0] if filled else parts[0]
        arrays = {name: join_arrays([part.arrays[name] for part in filled]) for name in filled[0].arrays}
        weights = [part.weights for part in filled if part.weights is not None]
        return cls(arrays, sum(part.n_rows for part in filled), np.concatenate(weights) if weights else None)

    def __getstate__(self) -> dict[str, Any]:
        """Send the rows alone, since what was worked out from them is larger."""
        return vars(self) | {"memo": {}}

    @property
    def columns(self) -> Mapping[str, pa.Array]:
        """Each column in its own type, however narrowly it was read."""
        return WidenedColumns(self.arrays)

    def has_columns(self, names: Iterable[str]) -> bool:
        return self.arrays.keys() >= set(names)

    def take(self, rows: Integers, names: Iterable[str]) -> "Chunk":
        """Pick rows, given in order and counted from the chunk's start."""
        if len(rows) == self.n_rows:
            columns = {name: self.columns[name] for name in names}
            return Chunk(columns, self.n_rows, self.weights, memo=self.memo)
        if not len(rows):
            return Chunk({}, 0)
        picks = pa.array(rows)
        columns = {}
        for name in names:
            array = self.arrays[name]
            if isinstance(array, NarrowArray):
                columns[name] = array[rows].widened()
            else:  # decoded, so that a few rows do not carry a whole dictionary along
                columns[name] = decoded(array.take(picks))
        return Chunk(columns, len(rows), None if self.weights is None else self.weights[rows])

    def remember(self, key: Hashable, make: Callable[[], Value]) -> Value:
        """Work something out once, for as long as a runner keeps this chunk."""
        if key not in self.memo:
            self.memo[key] = make()
        return self.memo[key]

    def levels(self, name: str) -> tuple[Integers, pa.Array]:
        """Give each row's index into some values, or -1, and those values."""
        array = self.arrays[name]
        if isinstance(array, NarrowArray):
            return self.remember(name, lambda: as_levels(array.as_dictionary(), name))
        if pa.types.is_dictionary(array.type):
            return as_levels(array, name)
        return self.remember(name, lambda: as_levels(array, name))

    def codes(self, column: Column, folding: bool = False) -> tuple[Integers, Codes]:
        """Give indices and a lookup table, such that `lookup[indices]` are the column's codes."""
        indices, values = self.levels(column.name)
        if len(values) > SPARSE_DICTIONARY * len(indices):
            values = values.take(pa.array(indices, mask=indices < 0))
            indices = np.arange(len(indices), dtype=np.int32)
        return indices, column.lookup_dictionary(values, folding, self.arrays[column.name].type)

    def narrow_numbers(self, column: Column) -> NarrowArray | None:
        """Give what `numbers` would widen, if the column was read as narrow integers."""
        array = self.arrays[column.name]
        return array if isinstance(array, NarrowArray) and not column.ordered else None

    def numbers(self, column: Column, folding: bool = False) -> Floats:
        """Give a column as float64. An ordered categorical gives its ranks, and NaN for an unseen level."""
        narrow = self.narrow_numbers(column)
        if narrow is not None:
            return narrow.numbers()
        if not column.ordered:
            return as_numbers(self.columns[column.name], column.name)
        indices, lookup = self.codes(column, folding)
        ranks = np.where(lookup < column.missing_code, lookup, np.nan)
        return ranks[indices]
