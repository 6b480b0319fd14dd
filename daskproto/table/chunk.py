"""One chunk of rows, as tasks see it."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from ..arrays import Codes, Floats, Integers
from .column import Column
from .values import as_levels, as_numbers, concatenate, decoded

Value = TypeVar("Value")
Columns = Mapping[str, pa.Array]
# With this many times more values in its dictionary than it has rows, a chunk looks up its rows alone.
SPARSE_DICTIONARY = 4


@dataclass(frozen=True, eq=False)
class Chunk:
    """Consecutive rows of a table, or some rows picked from it."""

    columns: Columns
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
        columns = {name: concatenate([part.columns[name] for part in filled]) for name in filled[0].columns}
        weights = [part.weights for part in filled if part.weights is not None]
        return cls(columns, sum(part.n_rows for part in filled), np.concatenate(weights) if weights else None)

    def __getstate__(self) -> dict[str, Any]:
        """Send the rows alone, since what was worked out from them is larger."""
        return vars(self) | {"memo": {}}

    def has_columns(self, names: Iterable[str]) -> bool:
        return self.columns.keys() >= set(names)

    def take(self, rows: Integers, names: Iterable[str]) -> "Chunk":
        """Pick rows, given in order and counted from the chunk's start."""
        if len(rows) == self.n_rows:
            columns = {name: self.columns[name] for name in names}
            return Chunk(columns, self.n_rows, self.weights, memo=self.memo)
        if not len(rows):
            return Chunk({}, 0)
        picks = pa.array(rows)
        # Decoded, so that a few rows do not carry a whole dictionary along.
        columns = {name: decoded(self.columns[name].take(picks)) for name in names}
        return Chunk(columns, len(rows), None if self.weights is None else self.weights[rows])

    def remember(self, key: Hashable, make: Callable[[], Value]) -> Value:
        """Work something out once, for as long as a runner keeps this chunk."""
        if key not in self.memo:
            self.memo[key] = make()
        return self.memo[key]

    def levels(self, name: str) -> tuple[Integers, pa.Array]:
        """Give each row's index into some values, or -1, and those values."""
        array = self.columns[name]
        if pa.types.is_dictionary(array.type):
            return as_levels(array, name)
        return self.remember(name, lambda: as_levels(array, name))

    def codes(self, column: Column, folding: bool = False) -> tuple[Integers, Codes]:
        """Give indices and a lookup table, such that `lookup[indices]` are the column's codes."""
        indices, values = self.levels(column.name)
        if len(values) > SPARSE_DICTIONARY * len(indices):
            values = values.take(pa.array(indices, mask=indices < 0))
            indices = np.arange(len(indices))
        return indices, column.lookup_dictionary(values, folding, self.columns[column.name].type)

    def numbers(self, column: Column, folding: bool = False) -> Floats:
        """Give a column as float64. An ordered categorical gives its ranks, and NaN for an unseen level."""
        if not column.ordered:
            return as_numbers(self.columns[column.name], column.name)
        indices, lookup = self.codes(column, folding)
        ranks = np.where(lookup < column.missing_code, lookup, np.nan)
        return ranks[indices]
