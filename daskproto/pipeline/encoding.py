"""Between the user's units and working units, in which the cost is a plain sum."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..kernels.arrays import Array, Block, Metric
from ..kernels.jit import frozen
from ..kernels.tiles import FARTHEST, mark_blank, pack_codes, pack_numbers
from ..table.chunk import Chunk
from ..table.scan import compress
from ..table.schema import Column
from ..table.values import shown

OTHER = "(other)"  # stands for all the levels that a model does not name


class Number(NamedTuple):
    """A number column, whose working value is `(compress(x, pivot) - offset) * factor`."""

    column: Column
    offset: float
    factor: float
    centre: float  # the table's mean, in working units
    pivot: float = 0.0

    def to_working(self, values: Array) -> Array:
        return np.clip((compress(values, self.pivot) - self.offset) * self.factor, -FARTHEST, FARTHEST)

    def to_user(self, working: Array) -> Array:
        """Give float64, with dates in seconds and ordered levels as ranks."""
        values = working.astype(float) / self.factor + self.offset
        values[np.abs(values) <= abs(self.offset) * 2.0**-24] = 0  # only the rounding of the offset
        return np.sinh(values) * self.pivot if self.pivot else values

    def show(self, values: Array) -> Any:
        """Give `to_user`'s values in the column's own type."""
        if not self.column.ordered:
            return shown(values, self.column.type)
        last = len(self.column.codes) - 1
        return show_levels(
            self.column, np.where(np.isnan(values), last, np.clip(values.round(), 0, last - 1)).astype(int)
        )


def show_levels(column: Column, codes: Array) -> Any:
    levels = column.levels or ()
    if len(levels) + 1 in codes:
        others = codes == len(levels) + 1
        return np.where(others, OTHER, np.array(show_levels(column, codes - others), object))
    values = [levels[code] if code < len(levels) else None for code in codes.tolist()]
    if column.kind in ("date", "duration"):
        return shown(np.array(values, float), column.type)
    return np.array(values, object if None in values or column.kind == "text" else None)


@dataclass(frozen=True, eq=False)
class Encoding:
    numbers: tuple[Number, ...]
    categories: tuple[Column, ...]
    weights: tuple[float, ...]  # of the categories, gamma included
    folding: bool

    @cached_property
    def columns(self) -> list[Column]:
        return [*(number.column for number in self.numbers), *self.categories]

    @cached_property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @cached_property
    def metric(self) -> Metric:
        weights = np.array(self.weights, np.float32)
        runs = np.flatnonzero(np.diff(weights, prepend=-1, append=-1)) if len(weights) else np.zeros(1)
        # Each column has its levels, then missing, then unseen.
        offsets = np.cumsum([0, *(len(column.codes) + 1 for column in self.categories)], dtype=np.int64)
        centre = np.array([number.centre for number in self.numbers], np.float32)
        return Metric(weights, runs.astype(np.uint64), offsets, centre)

    def only(self, names: Collection[str]) -> "Encoding":
        kept = [place for place, column in enumerate(self.categories) if column.name in names]
        return Encoding(
            tuple(number for number in self.numbers if number.column.name in names),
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

    def blank_rows(self, block: Block) -> Array:
        """Find the rows that have no value in any column."""
        if self.numbers and not block.holes.any():
            return np.empty(0, int)
        marks = np.empty(len(block.fill), np.uint64)
        mark_blank(block, self.metric.offsets, marks)
        lanes = np.unpackbits(marks.view(np.uint8), count=block.n_rows, bitorder="little")
        return np.flatnonzero(lanes.view(bool))

    def pack(self, chunk: Chunk) -> Block:
        block = Block.blank(chunk.n_rows, len(self.numbers), len(self.categories), chunk.weights)
        for place, (column, offset, factor, _, pivot) in enumerate(self.numbers):
            values = frozen(compress(chunk.numbers(column, self.folding), pivot), np.float64)
            if pack_numbers(values, offset, factor, block, place):
                row = chunk.start + int(np.isinf(values).argmax())
                raise ValueError(
                    f"Column {column.name!r} holds infinity in row {row:,}. Replace it, or leave it empty."
                )
        for place, column in enumerate(self.categories):
            indices, lookup = chunk.codes(column, self.folding)
            pack_codes(frozen(indices, np.int32), lookup, block, place)
        return block

    def to_json(self) -> dict[str, Any]:
        return {
            "numbers": [number._asdict() | {"column": number.column.name} for number in self.numbers],
            "categories": dict(zip((column.name for column in self.categories), self.weights, strict=True)),
            "folding": self.folding,
        }

    @classmethod
    def from_json(cls, saved: dict[str, Any], columns: dict[str, Column]) -> "Encoding":
        numbers = [
            Number(columns[each["column"]], *(float(each[field]) for field in Number._fields[1:]))
            for each in saved["numbers"]
        ]
        categories = [columns[name] for name in saved["categories"]]
        weights = [float(weight) for weight in saved["categories"].values()]
        finite = np.isfinite([*weights, *(value for number in numbers for value in number[1:])]).all()
        if not finite or min([*weights, *(number.factor for number in numbers)], default=0) < 0:
            raise ValueError("a scale or weight is negative or not finite")
        return cls(tuple(numbers), tuple(categories), tuple(weights), bool(saved["folding"]))
