"""Between the user's units and working units, in which the cost is a plain sum."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..arrays import Array, frozen
from ..solver.kernels.arrays import Block, Metric
from ..solver.kernels.tiles import FARTHEST, mark_blank, pack_codes, pack_numbers
from ..table.chunk import Chunk
from ..table.column import Column
from .curves import Curve


class Dimension(NamedTuple):
    """One of a curve's outputs, whose working value is `(output - offset) * factor`."""

    offset: float
    factor: float
    centre: float  # the table's mean, in working units


class Number(NamedTuple):
    """A column that is clustered as numbers, or the two columns of a location."""

    columns: tuple[Column, ...]
    curve: Curve
    dimensions: tuple[Dimension, ...]

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def owners(self) -> list[list[str]]:
        """The columns that each dimension speaks for. A location's are east, north and up."""
        names = self.names
        return [names] * len(self.dimensions) if len(names) == 1 else [names[1:], names[:1], names]

    def scaled(self, outputs: list[Array]) -> Array:
        """Take the curve's outputs to working units, with the dimensions as the last axis."""
        offsets, factors, _ = np.array(self.dimensions).T
        return ((np.stack(outputs, axis=-1) - offsets) * factors).clip(-FARTHEST, FARTHEST)

    def encode(self, *columns: Array) -> Array:
        return self.scaled(self.curve.forward(*columns))

    def decode(self, working: Array) -> list[Array]:
        """Undo `encode`, for (rows, dimensions). Dates are in seconds, and ordered levels are ranks."""
        offsets, factors, _ = np.array(self.dimensions).T
        outputs = working / factors + offsets
        outputs[np.abs(outputs) <= np.abs(offsets) * 2.0**-24] = 0  # only the rounding of the offset
        return self.curve.backward(list(outputs.T))

    def weighted(self, root: float) -> "Number":
        dimensions = (
            Dimension(offset, factor * root, centre * root) for offset, factor, centre in self.dimensions
        )
        return self._replace(dimensions=tuple(dimensions))


@dataclass(frozen=True, eq=False)
class Encoder:
    numbers: tuple[Number, ...]
    categories: tuple[Column, ...]
    weights: tuple[float, ...]  # of the categories, gamma included
    folding: bool

    @property
    def columns(self) -> list[Column]:
        return [*self.number_columns, *self.categories]

    @property
    def number_columns(self) -> list[Column]:
        return [column for number in self.numbers for column in number.columns]

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def owners(self) -> list[str]:
        """The column of each dimension, and then of each category. A location goes by its latitude."""
        of_numbers = [number.names[0] for number in self.numbers for _ in number.dimensions]
        return of_numbers + [column.name for column in self.categories]

    @cached_property
    def metric(self) -> Metric:
        weights = np.array(self.weights, np.float32)
        runs = np.flatnonzero(np.diff(weights, prepend=-1, append=-1)) if len(weights) else np.zeros(1)
        # Each column has its levels, then missing, then unseen.
        offsets = np.cumsum([0, *(len(column.codes) + 1 for column in self.categories)], dtype=np.int64)
        centre = [dimension.centre for number in self.numbers for dimension in number.dimensions]
        multiples = np.ones(len(weights), np.uint16)
        return Metric(weights, runs.astype(np.uint64), multiples, offsets, np.array(centre, np.float32))

    def by_number(self, working: Array) -> list[Array]:
        """Split (rows, dimensions) into a view for each of `numbers`."""
        stops = np.cumsum([len(number.dimensions) for number in self.numbers], dtype=int)
        return np.split(working, stops, axis=1)[: len(stops)]

    def only(self, names: Collection[str]) -> "Encoder":
        kept = [place for place, column in enumerate(self.categories) if column.name in names]
        return Encoder(
            tuple(number for number in self.numbers if number.names[0] in names),
            tuple(self.categories[place] for place in kept),
            tuple(self.weights[place] for place in kept),
            self.folding,
        )

    def block(self, chunk: Chunk) -> Block:
        """Give a chunk as a fit takes it, with its blank rows at weight 0."""

        def make() -> Block:
            block = self.pack(chunk)
            if len(blank := self.blank_rows(block)):
                block = block._replace(weights=block.weights.copy())
                block.weights.reshape(-1)[blank] = 0
            return block

        return chunk.remember(self, make)

    def pack(self, chunk: Chunk) -> Block:
        block, place = (
            Block.blank(chunk.n_rows, len(self.metric.centre), len(self.categories), chunk.weights),
            0,
        )
        for columns, curve, dimensions in self.numbers:
            values = [chunk.numbers(column, self.folding) for column in columns]
            outputs, middle, spread = curve.before_bounding(*values)
            for output, (offset, factor, _) in zip(outputs, dimensions, strict=True):
                edge = getattr(curve, "edge", 0.0)
                if pack_numbers(
                    frozen(output, np.float64), middle, spread, edge, offset, factor, block, place
                ):
                    which, row = divmod(int(np.isinf(values).argmax()), chunk.n_rows)
                    raise ValueError(
                        f"Column {columns[which].name!r} holds infinity in row {chunk.start + row:,}. "
                        "Replace or remove it."
                    )
                place += 1
        for place, column in enumerate(self.categories):
            indices, lookup = chunk.codes(column, self.folding)
            pack_codes(frozen(indices, np.int32), lookup, block, place)
        return block

    def blank_rows(self, block: Block) -> Array:
        """Find the rows that have no value in any column."""
        if self.numbers and not block.holes.any():
            return np.empty(0, int)
        marks = np.empty(len(block.fill), np.uint64)
        mark_blank(block, self.metric.offsets, marks)
        lanes = np.unpackbits(marks.view(np.uint8), count=block.n_rows, bitorder="little")
        return np.flatnonzero(lanes.view(bool))
