"""A category: levels with no order, each of which has a code."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ..solver.kernels.arrays import Block
from ..solver.kernels.tiles import FARTHEST, pack_codes
from ..solver.kernels.widths import Indices
from ..table.chunk import Chunk
from ..table.column import Column, Usage
from .measurements import Binned, Measurements
from .protocol import Centres, Coded, Feature, Slot, SqlRow, SqlWriter
from .views import Figures, View


@dataclass(frozen=True, eq=False)
class Category(Feature):
    kind = "category"

    weight: float  # with gamma built in

    @property
    def column(self) -> Column:
        return self.columns[0]

    @classmethod
    def suits(cls, column: Column) -> bool:
        return column.usage is Usage.CATEGORICAL

    @classmethod
    def unscaled(cls, column: Column) -> Self:
        return cls(columns=(column,), weight=1.0)

    @classmethod
    def fit(cls, columns: tuple[Column, ...], measurements: Measurements) -> Self:
        """The scan has found the levels, so there is nothing more to fit."""
        return cls.unscaled(columns[0])

    def binned(self, measurements: Measurements) -> Binned:
        return Binned(measurements.sample.columns[self.column.name])

    def weighted(self, weight: float, gamma: float, measurements: Measurements) -> Self:
        return replace(self, weight=min(gamma * weight, FARTHEST**2))  # costs have to add up within float32

    @property
    def coded(self) -> tuple[Coded, ...]:
        return (Coded(self.column, self.weight),)

    def pack(self, chunk: Chunk, block: Block, slot: Slot, folding: bool) -> None:
        indices, lookup = chunk.codes(self.column, folding)
        pack_codes(Indices.of(indices), lookup, block, slot.codes.start)

    def decode_centres(self, centres: Centres) -> dict[str, Any]:
        return {self.column.name: self.column.show_levels(centres.modes[:, 0])}

    def views(self, figures: Figures) -> list[View]:
        return [figures.levels[self.column.name]]

    def treatment(self) -> str:
        return f"category of {len(self.column.levels or ()):,} levels"

    def to_json(self) -> dict[str, Any]:
        return {"weight": self.weight}

    @classmethod
    def from_json(cls, columns: tuple[Column, ...], saved: dict[str, Any]) -> Self:
        weight = float(saved["weight"])
        if not 0 <= weight < np.inf:
            raise ValueError("a scale or weight is negative or not finite")
        return cls(columns=columns, weight=weight)

    def to_sql(self, writer: SqlWriter) -> SqlRow:
        return SqlRow(values=[], codes=[writer.code(self.column)])
