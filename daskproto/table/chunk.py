"""One chunk of rows, as tasks see it."""

from collections.abc import Callable, Hashable, Mapping
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from ..kernels.arrays import Array
from .schema import Column
from .values import as_levels, as_numbers

Value = TypeVar("Value")
Columns = Mapping[str, pa.Array]


def checked_weights(weights: Array, start: int) -> Array:
    if not (valid := (weights >= 0) & (weights < np.inf)).all():
        row = int(valid.argmin())
        raise ValueError(
            f"Row weights must be finite and not negative, but row {start + row:,} has {weights[row]}."
        )
    return weights


class Chunk:
    """`number` counts chunks and `start` counts rows. `weights` is None, an array or a column's name."""

    def __init__(
        self, number: int, start: int, n_rows: int, columns: Columns, weights: Array | str | None
    ) -> None:
        self.number, self.start, self.n_rows, self.columns, self._weights = (
            number,
            start,
            n_rows,
            columns,
            weights,
        )
        self.memo: dict[Hashable, Any] = {}

    def remember(self, key: Hashable, make: Callable[[], Value]) -> Value:
        """Work something out once. A table in memory keeps its chunks from pass to pass."""
        if key not in self.memo:
            self.memo[key] = make()
        return self.memo[key]

    @property
    def weights(self) -> Array | None:
        if not isinstance(name := self._weights, str):
            return name
        return self.remember(
            "weights", lambda: checked_weights(as_numbers(self.columns[name], name), self.start)
        )

    def levels(self, name: str) -> tuple[Array, pa.Array]:
        return self.remember(("levels", name), lambda: as_levels(self.columns[name], name))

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
        return np.where(lookup < len(column.codes) - 1, lookup, np.nan)[indices]
