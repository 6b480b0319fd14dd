"""What the kinds that are clustered as numbers share: a map from their columns to some dimensions."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Self

import numpy as np

from ..arrays import Floats, bytes_of, frozen
from ..solver.kernels.arrays import Block
from ..solver.kernels.narrow import pack_looked_up
from ..solver.kernels.tiles import FARTHEST, pack_numbers
from ..table.chunk import Chunk
from ..table.column import Column
from ..table.narrow_array import every_number
from ..table.narrowing import Narrowing
from .curves import NO_BOUNDING, Bounding
from .protocol import CellBounds, Dimension, Feature, Slot, Sql, SqlRow, SqlWriter

# The factor for a weight of 0. A mean survives it in float32, so it can be shown, but a square underflows.
SILENT = 2.0**-90
FLOAT32_ROUNDING = 2.0**-24  # the most that rounding to float32 changes a value, as a share of it
# Integers of 8 or 16 bits have fewer values than a chunk has rows, so each value is worked out just once.
MOST_TABLED_BYTES = 2
REMEMBERED_TABLES = 128  # of up to 256 kB each; few tables have more columns of 16 bits


def root_of(weight: float) -> float:
    """Give what a weight multiplies working values by, since the cost squares them."""
    return weight**0.5 or SILENT


@dataclass(frozen=True, eq=False)
class NumericFeature(Feature):
    """Its columns go through `forward`, and each output is then shifted and scaled."""

    scaling: tuple[Dimension, ...]  # of each output

    @abstractmethod
    def forward(self, *columns: Floats) -> list[Floats]:
        """Take the columns' values to the outputs. Dates are in seconds, and ordered levels are ranks."""

    @abstractmethod
    def backward(self, outputs: list[Floats]) -> list[Floats]:
        """Give the columns' values that come nearest to some outputs."""

    @abstractmethod
    def enclose(self, *boxes: Floats) -> list[Floats]:
        """Take each column's ranges, (cells, 2), to ranges that hold each output."""

    @abstractmethod
    def outputs_in_sql(self, writer: SqlWriter, *values: Sql) -> list[Sql]:
        """Do in SQL what `forward` does."""

    def before_bounding(self, *columns: Floats) -> tuple[list[Floats], Bounding]:
        """Give `forward` without any last step of bounding, which packing does on its way."""
        return self.forward(*columns), NO_BOUNDING

    @property
    def dimensions(self) -> tuple[Dimension, ...]:
        return self.scaling

    @property
    def number_columns(self) -> tuple[Column, ...]:
        return self.columns

    def in_working_units(self, outputs: list[Floats]) -> Floats:
        """Scale the outputs, and give them as the last axis."""
        offsets, factors, _ = np.array(self.scaling).T
        return ((np.stack(outputs, axis=-1) - offsets) * factors).clip(-FARTHEST, FARTHEST)

    def encode(self, *columns: Floats) -> Floats:
        return self.in_working_units(self.forward(*columns))

    def decode(self, working: Floats) -> list[Floats]:
        """Undo `encode`, for (rows, dimensions)."""
        offsets, factors, _ = np.array(self.scaling).T
        outputs = working / factors + offsets
        # A true 0 would otherwise come back as the rounding error of the offset.
        outputs[np.abs(outputs) <= np.abs(offsets) * FLOAT32_ROUNDING] = 0
        return self.backward(list(outputs.T))

    def pack(self, chunk: Chunk, block: Block, slot: Slot, folding: bool) -> None:
        narrow = chunk.narrow_numbers(self.columns[0]) if len(self.columns) == 1 else None
        if narrow is not None and narrow.integers.itemsize <= MOST_TABLED_BYTES:
            tables = every_working_value(self, narrow.narrowing, narrow.nullable)
            for dimension, table in enumerate(tables, slot.dimensions.start):
                pack_looked_up(bytes_of(narrow.integers), table, block, dimension)
            return

        values = [chunk.numbers(column, folding) for column in self.columns]
        has_infinity = self.pack_values(values, block, slot.dimensions.start)
        if has_infinity:
            column, row = divmod(int(np.isinf(values).argmax()), chunk.n_rows)
            raise ValueError(
                f"Column {self.names[column]!r} holds infinity in row {chunk.start + row:,}. "
                "Replace or remove it."
            )

    def pack_values(self, values: list[Floats], block: Block, first_dimension: int) -> bool:
        """Put the columns' values in a block, in working units. Tells if any is infinite."""
        outputs, bounding = self.before_bounding(*values)
        has_infinity = False
        for place, (output, dimension) in enumerate(zip(outputs, self.scaling, strict=True)):
            has_infinity |= pack_numbers(
                frozen(output, np.float64),
                *bounding,
                dimension.offset,
                dimension.factor,
                block,
                first_dimension + place,
            )
        return has_infinity

    def bound_cells(self, stored: CellBounds) -> CellBounds:
        boxes = self.in_working_units(self.enclose(*stored.boxes))
        gaps = stored.gaps.any(axis=0)  # a gap in any column leaves every output missing
        return CellBounds(np.moveaxis(boxes, -1, 0), np.tile(gaps, (len(self.scaling), 1)))

    def carry_means(self, other: Feature, means: Floats) -> Floats | None:
        if not isinstance(other, NumericFeature) or other.names != self.names:
            return None
        # The ranks of other levels would mean something else.
        if [column.levels for column in other.columns] != [column.levels for column in self.columns]:
            return None
        return self.encode(*other.decode(means))

    def value_in_sql(self, writer: SqlWriter, column: Column) -> Sql:
        """Do in SQL what `Chunk.numbers` does. An unseen level has no rank, and counts as missing."""
        if not column.ordered:
            return writer.number(column)
        rank = "CASE WHEN :code < :missing THEN CAST(:code AS DOUBLE) END"
        return writer.step(rank, code=writer.code(column), missing=column.missing_code)

    def to_sql(self, writer: SqlWriter) -> SqlRow:
        values = [self.value_in_sql(writer, column) for column in self.columns]
        working = [
            writer.scaled(output, dimension.offset, dimension.factor, FARTHEST)
            for output, dimension in zip(self.outputs_in_sql(writer, *values), self.scaling, strict=True)
        ]
        return SqlRow(values=working, codes=[])

    def checked(self) -> Self:
        """Give a feature that was read from a file, if it is sound. Kernels trust shapes and signs."""
        outputs = self.forward(*np.ones((len(self.columns), 1)))
        finite = np.isfinite([*np.ravel(outputs), *np.ravel(self.scaling)]).all()
        if len(outputs) != len(self.scaling) or not finite:
            raise ValueError(f"the scale of {self.names[0]!r} is not valid")
        if any(dimension.factor < 0 for dimension in self.scaling):
            raise ValueError("a scale or weight is negative or not finite")
        return self


@lru_cache(REMEMBERED_TABLES)
def every_working_value(feature: NumericFeature, narrowing: Narrowing, nullable: bool) -> list[Floats]:
    """Give each dimension's value for each narrow integer, to the bit as for a row that holds its number."""
    numbers = every_number(narrowing, nullable)
    n_dimensions = len(feature.scaling)
    block = Block.blank(len(numbers), n_dimensions, n_categories=0)
    feature.pack_values([numbers], block, first_dimension=0)
    return [block.numbers[:, dimension].flatten() for dimension in range(n_dimensions)]


def scaling_from_json(saved: dict[str, Any]) -> tuple[Dimension, ...]:
    return tuple(Dimension(*map(float, values)) for values in saved["dimensions"])
