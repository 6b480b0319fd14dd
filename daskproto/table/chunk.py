"""One chunk of rows, as tasks see it."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from ..arrays import Array
from .column import Column
from .values import as_levels, as_numbers, concatenate, decoded

Value = TypeVar("Value")
Columns = Mapping[str, pa.Array]


@dataclass
class Chunk:
    """Consecutive rows of a table, or some rows picked from it."""

    columns: Columns
    n_rows: int
    weights: Array | None = None
    number: int = 0  # among the table's chunks
    start: int = 0  # among the table's rows
    memo: dict[Hashable, Any] = field(default_factory=dict)

    @classmethod
    def join(cls, parts: Sequence["Chunk"]) -> "Chunk":
        parts = [part for part in parts if part.n_rows] or parts[:1]
        if len(parts) == 1:
            return parts[0]
        columns = {name: concatenate([part.columns[name] for part in parts]) for name in parts[0].columns}
        weights = [part.weights for part in parts if part.weights is not None]
        return cls(columns, sum(part.n_rows for part in parts), np.concatenate(weights) if weights else None)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"memo": {}}

    def has_columns(self, names: Iterable[str]) -> bool:
        return self.columns.keys() >= set(names)

    def take(self, rows: Array, names: Iterable[str]) -> "Chunk":
        """Pick rows, given in order and counted from the chunk's start."""
        if len(rows) == self.n_rows:
            return Chunk(
                {name: self.columns[name] for name in names}, self.n_rows, self.weights, memo=self.memo
            )
        if not len(rows):
            return Chunk({}, 0)
        picks = pa.array(rows)
        columns = {name: decoded(self.columns[name].take(picks)) for name in names}
        return Chunk(columns, len(rows), None if self.weights is None else self.weights[rows])

    def remember(self, key: Hashable, make: Callable[[], Value]) -> Value:
        """Work something out once, for as long as the table keeps this chunk."""
        if key not in self.memo:
            self.memo[key] = make()
        return self.memo[key]

    def levels(self, name: str) -> tuple[Array, pa.Array]:
        array = self.columns[name]
        if pa.types.is_dictionary(array.type):
            return as_levels(array, name)
        return self.remember(name, lambda: as_levels(array, name))

    def codes(self, column: Column, folding: bool = False) -> tuple[Array, Array]:
        """Give indices and a lookup table, such that `lookup[indices]` are the column's codes."""
        indices, values = self.levels(column.name)
        if len(values) > 4 * len(indices):  # a few rows under a large dictionary
            indices, values = np.arange(len(indices)), values.take(pa.array(indices, mask=indices < 0))
        return indices, column.lookup(values.to_pylist(), folding, self.columns[column.name].type)

    def numbers(self, column: Column, folding: bool = False) -> Array:
        """Give a column as float64; an ordered categorical gives its ranks."""
        if not column.ordered:
            return as_numbers(self.columns[column.name], column.name)
        indices, lookup = self.codes(column, folding)
        return np.where(lookup < column.codes[None], lookup, np.nan)[indices]
