"""A number on a circle, such as an hour, a weekday or a bearing: `cyclic={"hour": 24}`."""

import math
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, Self

import numpy as np

from ..arrays import Floats, allocate, frozen
from ..errors import Message, Option
from ..solver.kernels.curves import on_circle
from ..table.column import Column
from ..table.distribution import Distribution
from ..table.schema import Schema
from ..table.values import Kind
from .angles import AngleView, AngularFeature, cos_range, sin_range
from .measurements import Binned, Measurements, quartile_bins
from .protocol import Declaration, Sql, SqlWriter
from .views import Figures, Trait, View

SECONDS_AN_HOUR = 3600
FLOAT32_DIGITS = 6  # that a prototype resolves of the period
NEARNESS_DIGITS = 8  # values as near to the mean as this are tied, so that rounding does not choose one


@dataclass(frozen=True, eq=False, kw_only=True)
class CyclicView(AngleView):
    def value_trait(self, cluster: int) -> Trait:
        centre = self.text(self.means[cluster])
        return Trait(f"{self.long_name} is around {centre}", "", f"{self.short_name} near {centre}")


def first_shown(column: Column, period: float) -> float:
    """Keep a column's own convention for where its circle starts: 0 to 23, 1 to 12, or -180 to 180."""
    if column.ordered:
        return -0.5  # so that every position rounds to a rank
    if column.moments and column.moments.low < 0:
        return -period / 2
    if column.moments and column.moments.low >= 1 and column.moments.high >= period:
        return 1.0
    return 0.0


@dataclass(frozen=True, eq=False)
class Cyclic(AngularFeature):
    """Two dimensions: the cosine and the sine of the angle."""

    kind = "cyclic"
    needs_numbers = False

    period: float  # in seconds, for a duration
    origin: float  # one of the table's own values, from which angles count, so a shifted clock gives the same
    start: float  # the least value that is shown

    @property
    def column(self) -> Column:
        return self.columns[0]

    @property
    def full_turn(self) -> float:
        return self.period

    @classmethod
    def declare(cls, given: Any) -> Declaration:
        """Take each column's period, or its levels round the circle."""
        if not isinstance(given, Mapping):
            expected = "a dict such as {'hour': 24}"
            raise ValueError(Message(Option(cls.kind), f" must be {expected}, not {given!r}."))
        periods = {}
        orders = {}
        for name, period in given.items():
            if isinstance(period, Iterable) and not isinstance(period, str):
                orders[name] = list(period)
                period = len(orders[name])
            if not isinstance(period, Real) or not 0 < float(period) < np.inf:
                raise ValueError(f"The period of {name!r} must be a positive number, not {period!r}.")
            periods[name] = float(period)
        return Declaration(periods, orders)

    @classmethod
    def groups(cls, declared: Mapping[str, float]) -> list[list[str]]:
        return [[name] for name in declared]

    @classmethod
    def settle(cls, chosen: Any, stored: Any, usable: Collection[str], schema: Schema) -> dict[str, float]:
        periods = {name: period for name, period in dict(stored).items() if name in usable} | dict(chosen)
        for name in periods:
            if schema.columns[name].kind is Kind.DATE:
                problem = f" names {name!r}, which holds dates. Give it their hour or weekday."
                raise ValueError(Message(Option(cls.kind), problem))
        return periods

    @classmethod
    def fit(cls, columns: tuple[Column, ...], measurements: Measurements) -> Self:
        """Count angles from the sampled value that is nearest to the mean direction."""
        (column,) = columns
        period = float(measurements.schema.declared[cls.kind][column.name])
        if column.kind is Kind.DURATION:  # a time of day has its period in hours
            period *= SECONDS_AN_HOUR
        circle = cls(
            columns=columns, scaling=(), period=period, origin=0.0, start=first_shown(column, period)
        )
        cloud = circle.cloud(measurements.sample)
        if len(cloud.rows):
            nearness = (cloud.points @ cloud.mean).round(NEARNESS_DIGITS)
            nearest = cloud.rows[nearness.argmax()]
            circle = replace(circle, origin=float(measurements.sample.columns[column.name][nearest]))
        return circle.standardised(measurements)

    def binned(self, measurements: Measurements) -> Binned:
        """Cut the circle opposite its origin, and lay it out as a line."""
        sample = measurements.sample
        unrolled = (sample.columns[self.column.name] - self.origin + self.period / 2) % self.period
        distribution = Distribution.of(unrolled, sample.weights)
        return Binned(quartile_bins(unrolled, distribution), distribution)

    def forward(self, *columns: Floats) -> list[Floats]:
        cos, sin = allocate((2, len(columns[0])), float)
        on_circle(frozen(columns[0], float), self.origin, self.period, cos, sin)
        return [cos, sin]

    def backward(self, outputs: list[Floats]) -> list[Floats]:
        cos, sin = outputs
        values = np.arctan2(sin, cos) * self.radian + self.origin
        # Unless it is rounded, a value just under the start would be shown at the circle's other end.
        decimals = FLOAT32_DIGITS - math.ceil(math.log10(self.period))
        return [(values - self.start).round(decimals) % self.period + self.start]

    def enclose(self, *boxes: Floats) -> list[Floats]:
        turns = (boxes[0] - self.origin) / self.period
        return [cos_range(turns), sin_range(turns)]

    def views(self, figures: Figures) -> list[View]:
        return [CyclicView(**vars(view)) for view in self.angle_views(figures)]

    def treatment(self) -> str:
        if self.column.kind is Kind.DURATION:
            return f"duration, on a circle of {self.period / SECONDS_AN_HOUR:g}"
        values = "ordered levels, by rank" if self.column.ordered else "number"
        return f"{values}, on a circle of {self.period:g}"

    def to_json(self) -> dict[str, Any]:
        shape = {"period": self.period, "origin": self.origin, "start": self.start}
        return {"shape": shape, "dimensions": self.scaling}

    def outputs_in_sql(self, writer: SqlWriter, *values: Sql) -> list[Sql]:
        angle = writer.scaled(values[0], self.origin, 1 / self.radian)
        return [writer.step("COS(:angle)", angle=angle), writer.step("SIN(:angle)", angle=angle)]
