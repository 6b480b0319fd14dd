"""A plain number, a date or a duration: one dimension, after a curve that may compress and bound it."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ..arrays import Floats
from ..table.column import Column, Usage
from ..table.values import Kind
from .curves import LINEAR, Bounding, Curve, curve_from_json
from .measurements import Binned, Measurements, Scale, quartile_bins
from .numeric import FLOAT32_ROUNDING, NumericFeature, root_of, scaling_from_json
from .protocol import Centres, Dimension, Sql, SqlWriter
from .views import Figures, View

COMPRESSED = "compressed, for its long tail"
BOUNDED_IN_SQL = (
    "CASE WHEN ABS(:z) > :edge THEN SIGN(:z) * (:edge + 1 - 1 / (ABS(:z) - :edge + 1)) ELSE :z END"
)
# A prototype is a float32 mean of float32 values, so it may be a few roundings from the exact mean.
PROTOTYPE_ROUNDING = 4 * FLOAT32_ROUNDING


def dimension_of(scale: Scale, weight: float) -> Dimension:
    factor = root_of(weight) / scale.unit
    return Dimension(offset=scale.origin, factor=factor, centre=(scale.mean - scale.origin) * factor)


@dataclass(frozen=True, eq=False)
class Number(NumericFeature):
    kind = "number"
    takes_scale = True

    curve: Curve

    @property
    def column(self) -> Column:
        return self.columns[0]

    @classmethod
    def suits(cls, column: Column) -> bool:
        return column.usage is Usage.NUMERIC and not column.ordered

    @classmethod
    def unscaled(cls, column: Column) -> Self:
        return cls(columns=(column,), scaling=(Dimension(0.0, 1.0, 0.0),), curve=LINEAR)

    @classmethod
    def fit(cls, columns: tuple[Column, ...], measurements: Measurements) -> Self:
        scale = measurements.scales[columns[0].name]
        return cls(columns=columns, scaling=(dimension_of(scale, 1.0),), curve=scale.curve)

    def variance(self, measurements: Measurements) -> float:
        scale = measurements.scales[self.column.name]
        return (scale.deviation / scale.unit) ** 2

    def binned(self, measurements: Measurements) -> Binned:
        values = measurements.sample.columns[self.column.name]
        distribution = measurements.sample.distribution(self.column.name)
        return Binned(quartile_bins(values, distribution), distribution, self.curve)

    def weighted(self, weight: float, gamma: float, measurements: Measurements) -> Self:
        return replace(self, scaling=(dimension_of(measurements.scales[self.column.name], weight),))

    def bounded_share(self, measurements: Measurements) -> float:
        bounding = self.curve.bounding
        if not bounding.spread:
            return 0.0
        distribution = measurements.sample.distribution(self.column.name)
        beyond_edge = np.abs(self.curve.forward(distribution.values)) > bounding.edge
        return float(distribution.shares[beyond_edge].sum())

    def forward(self, *columns: Floats) -> list[Floats]:
        return [self.curve.forward(columns[0])]

    def before_bounding(self, *columns: Floats) -> tuple[list[Floats], Bounding]:
        return [self.curve.compressed(columns[0])], self.curve.bounding

    def backward(self, outputs: list[Floats]) -> list[Floats]:
        return [self.curve.backward(outputs[0])]

    def enclose(self, *boxes: Floats) -> list[Floats]:
        """A curve keeps the values' order, so the ends of a range stay its ends."""
        return self.forward(*boxes)

    def decode_centres(self, centres: Centres) -> dict[str, Any]:
        (decoded,) = self.decode(centres.means)
        exact = centres.row_means[self.column.name]
        # Where the prototype is only the rows' mean in float32, that mean has the digits that it lacks.
        errors = np.abs(self.encode(exact) - centres.means)
        use_exact = (errors <= np.abs(centres.means) * PROTOTYPE_ROUNDING).all(axis=1)
        if centres.prefer_row_means:
            use_exact |= ~np.isnan(exact)
        values = np.where(use_exact, exact, decoded)
        if moments := self.column.moments:
            values = values.clip(moments.low, moments.high)
        return {self.column.name: self.column.show_numbers(values)}

    def tail_values(self, working: Floats) -> Floats:
        (values,) = self.decode(working[:, None])
        return values

    def views(self, figures: Figures) -> list[View]:
        view = replace(figures.numbers[self.column.name], compressible=self.curve == LINEAR)
        if not self.curve.compression:
            return [view]
        # A few huge values set a long tail's deviation, so clusters are compared once it is compressed.
        means = figures.means[:, 0]
        deviation = np.sqrt(figures.variances[-1, 0])
        departures = (means[:-1] - means[-1]) / (deviation or 1)
        # A cluster is not called high where the mean that is shown beside it is low.
        agree = departures * view.departures > 0
        return [replace(view, departures=np.where(agree, departures, 0))]

    def treatment(self) -> str:
        return str(self.column.kind) if self.column.kind in (Kind.DATE, Kind.DURATION) else "number"

    def remarks(self) -> list[str]:
        return [COMPRESSED] if self.curve.compression else []

    def to_json(self) -> dict[str, Any]:
        return self.curve.to_json() | {"dimensions": self.scaling}

    @classmethod
    def from_json(cls, columns: tuple[Column, ...], saved: dict[str, Any]) -> Self:
        return cls(columns=columns, scaling=scaling_from_json(saved), curve=curve_from_json(saved)).checked()

    def outputs_in_sql(self, writer: SqlWriter, *values: Sql) -> list[Sql]:
        (value,) = values
        if self.curve.compression:
            value = writer.step("ASINH(:x)", x=writer.scaled(value, 0, 1 / self.curve.compression))
        middle, spread, edge = self.curve.bounding
        if spread:
            value = writer.step(BOUNDED_IN_SQL, z=writer.scaled(value, middle, 1 / spread), edge=edge)
        return [value]
