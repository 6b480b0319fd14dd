"""What a circle and the sphere share. Rows are points on them, and the cost is the squared chord."""

import math
from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from ..arrays import Floats, Integers
from ..solver.kernels.curves import ANGLE_ERROR
from ..table.column import Column
from ..table.distribution import Distribution
from .measurements import Clipping, Measurements, SampledColumns
from .numeric import NumericFeature, root_of, scaling_from_json
from .protocol import Centres, Dimension
from .views import Figures, NumberView

NO_VARIANCE = 1e-18  # points this close together differ only by the error of a sine


def cos_range(turns: Floats) -> Floats:
    """Give the lowest and highest cosine within each range of angles. Ranges are (count, 2) here."""
    low, high = turns.T
    at_ends = np.cos(math.tau * turns)
    holds_half_turn = np.floor(high - 0.5) >= low - 0.5
    holds_whole_turn = np.floor(high) >= low
    lowest = np.where(holds_half_turn, -1, at_ends.min(axis=1))
    highest = np.where(holds_whole_turn, 1, at_ends.max(axis=1))
    return np.column_stack([lowest - ANGLE_ERROR, highest + ANGLE_ERROR])


def sin_range(turns: Floats) -> Floats:
    """The sine is the cosine, a quarter of a turn later."""
    return cos_range(turns - 0.25)


class Cloud(NamedTuple):
    """The sampled rows that have a value, as points."""

    points: Floats  # (rows, dimensions)
    weights: Floats
    rows: Integers  # their places in the sample

    @property
    def mean(self) -> Floats:
        return self.weights @ self.points / (self.weights.sum() or 1)

    def radius(self, clipping: Clipping | None) -> float:
        """Give the root mean square distance from the mean, or 1 if the points do not vary."""
        if not len(self.rows):
            return 1.0
        squares = Distribution.of(((self.points - self.mean) ** 2).sum(axis=1), self.weights)
        counted = squares.values
        if clipping:
            ceiling = clipping.times**2 * squares.quantile(1 - clipping.share)
            if ceiling > NO_VARIANCE:
                counted = counted.clip(0, ceiling)
        variance = squares.shares @ counted
        return float(np.sqrt(variance)) if variance > NO_VARIANCE else 1.0


@dataclass(frozen=True, eq=False, kw_only=True)
class AngleView(NumberView):
    """Its means are mean directions, and its spreads and departures are chords, which have no sign."""

    on_a_line = False

    period: float  # in the column's units

    def gap(self, old: float, new: float) -> float:
        """Go the shorter way round."""
        return (new - old + self.period / 2) % self.period - self.period / 2


@dataclass(frozen=True, eq=False)
class AngularFeature(NumericFeature):
    @property
    @abstractmethod
    def full_turn(self) -> float:
        """In the columns' own units."""

    @property
    def radian(self) -> float:
        return self.full_turn / math.tau

    def cloud(self, sample: SampledColumns) -> Cloud:
        points = np.column_stack(self.forward(*(sample.columns[name] for name in self.names)))
        rows = np.flatnonzero(~np.isnan(points).any(axis=1))
        return Cloud(points[rows], sample.weights[rows], rows)

    def standardised(self, measurements: Measurements) -> Self:
        """Centre the points, and scale all dimensions alike so that they have a variance of 1 together."""
        cloud = self.cloud(measurements.sample)
        factor = 1 / cloud.radius(measurements.clipping)
        return replace(self, scaling=tuple(Dimension(float(mean), factor, 0.0) for mean in cloud.mean))

    def variance(self, measurements: Measurements) -> float:
        return 1.0

    def weighted(self, weight: float, gamma: float, measurements: Measurements) -> Self:
        root = root_of(weight)
        scaling = tuple(dimension._replace(factor=dimension.factor * root) for dimension in self.scaling)
        return replace(self, scaling=scaling)

    def decode_centres(self, centres: Centres) -> dict[str, Any]:
        pairs = zip(self.columns, self.decode(centres.means), strict=True)
        return {column.name: column.show_numbers(values) for column, values in pairs}

    @classmethod
    def from_json(cls, columns: tuple[Column, ...], saved: dict[str, Any]) -> Self:
        shape = {name: float(value) for name, value in saved["shape"].items()}
        return cls(columns=columns, scaling=scaling_from_json(saved), **shape).checked()

    def angle_views(self, figures: Figures) -> list[AngleView]:
        """Describe each column by its mean direction, and by the chord from there."""
        radii = np.sqrt(figures.variances.sum(axis=1))
        spreads = radii / self.scaling[0].factor * self.radian
        departures = np.linalg.norm(figures.means[:-1] - figures.means[-1], axis=1) / (radii[-1] or 1)
        views = []
        for name, directions in zip(self.names, self.decode(figures.means), strict=True):
            plain = figures.numbers[name]
            no_value = np.isnan(plain.means)
            view = AngleView(
                column=plain.column,
                means=np.where(no_value, np.nan, directions),
                spreads=np.where(no_value, np.nan, spreads),
                missing=plain.missing,
                sampled=plain.sampled,
                departures=np.where(no_value[:-1], 0, departures),
                period=self.full_turn,
            )
            views.append(view)
        return views
