"""Fitting a circle or the sphere to the sample, in ways that turn with the rows."""

from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..features.angles import Circle, Sphere
from ..features.encoder import Dimension, Number
from ..table.column import Column
from ..table.schema import Schema
from ..table.values import Kind
from .robust import WILD
from .sampled import Sampled, Values
from .votes import number_bins


class Cloud(NamedTuple):
    """The sampled rows that have a value, as points."""

    points: Array  # (rows, dimensions)
    weights: Array
    rows: Array  # their places in the sample

    @classmethod
    def of(cls, curve: Circle | Sphere, columns: tuple[Column, ...], sample: Sampled) -> "Cloud":
        points = np.column_stack(curve.forward(*(sample.columns[column.name] for column in columns)))
        rows = np.flatnonzero(~np.isnan(points).any(axis=1))
        return cls(points[rows], sample.weights[rows], rows)

    @property
    def mean(self) -> Array:
        return self.weights @ self.points / (self.weights.sum() or 1)

    def radius(self, robust: bool) -> float:
        """Give the root mean square distance from the mean. If `robust`, a few far rows do not widen it."""
        if not len(self.rows):
            return 1.0
        squares = Values.of(((self.points - self.mean) ** 2).sum(axis=1), self.weights)
        ceiling = 9 * squares.quantiles(np.array([1 - WILD]))[0] if robust else 0
        variance = squares.shares @ squares.ordered.clip(0, ceiling if ceiling > 1e-18 else None)
        return float(np.sqrt(variance)) if variance > 1e-18 else 1.0


def first_shown(column: Column, period: float) -> float:
    """Keep a column's own convention: 0 to 23, 1 to 12, or -180 to 180."""
    if column.ordered:
        return -0.5
    if column.moments and column.moments.low < 0:
        return -period / 2
    return 1.0 if column.moments and column.moments.low >= 1 and column.moments.high >= period else 0.0


def fit_circle(column: Column, period: float, sample: Sampled) -> Circle:
    """Start from the value that is nearest to the mean. A time of day has its period in hours."""
    period *= 3600 if column.kind is Kind.DURATION else 1
    cloud = Cloud.of(Circle(period, 0.0, 0.0), (column,), sample)
    nearness = (cloud.points @ cloud.mean).round(8)
    origin = sample.columns[column.name][cloud.rows[nearness.argmax()]] if len(cloud.rows) else 0
    return Circle(period, float(origin), first_shown(column, period))


def fit_sphere(columns: tuple[Column, ...], sample: Sampled) -> Sphere:
    anywhere, longitudes = Sphere(0.0, 0.0, -180.0), columns[1].moments
    latitude, longitude = anywhere.backward(list(Cloud.of(anywhere, columns, sample).mean))
    return Sphere(float(latitude), float(longitude), 0.0 if longitudes and longitudes.high > 180 else -180.0)


def regions(cloud: Cloud, n_rows: int) -> Array:
    """Code the sampled places, for the votes: by quartiles of their main direction and halves of the next."""
    codes = np.zeros(n_rows, int)
    if len(cloud.rows):
        centred = cloud.points - cloud.mean
        directions = np.linalg.eigh((centred.T * cloud.weights) @ centred)[1][:, :0:-1]
        along = centred @ directions
        along *= np.where(cloud.weights @ along**3 < 0, -1, 1)  # an eigenvector's own sign is arbitrary
        main, second = (number_bins(values, Values.of(values, cloud.weights)) for values in along.T)
        codes[cloud.rows] = 1 + 2 * main + (second > 1)
    return codes


def unit_number(columns: tuple[Column, ...], curve: Circle | Sphere, cloud: Cloud, robust: bool) -> Number:
    factor = 1 / cloud.radius(robust)
    return Number(columns, curve, tuple(Dimension(float(mean), factor, 0.0) for mean in cloud.mean))


def fix_angles(schema: Schema, sample: Sampled, robust: bool) -> tuple[list[Number], dict[str, Array]]:
    """Give the circles and the location, each of variance 1, and what stands for each in the votes."""
    numbers, stand_ins = [], {}
    for name, period in schema.cyclic.items():
        columns: tuple[Column, ...] = (schema.columns[name],)
        circle = fit_circle(columns[0], period, sample)
        numbers.append(unit_number(columns, circle, Cloud.of(circle, columns, sample), robust))
        stand_ins[name] = circle.unrolled(sample.columns[name])
    if columns := tuple(schema.columns[name] for name in schema.location):
        cloud = Cloud.of(sphere := fit_sphere(columns, sample), columns, sample)
        numbers.append(unit_number(columns, sphere, cloud, robust))
        stand_ins[columns[0].name] = regions(cloud, len(sample.weights))
    return numbers, stand_ins
