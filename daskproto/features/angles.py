"""The curves of a number on a circle, and of a place on the sphere. Their cost is the squared chord."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Array, allocate, frozen
from ..solver.kernels.angles import ERROR, on_circle, on_sphere
from .curves import Curve


def cos_range(turns: Array) -> Array:
    """Give the lowest and highest cosine within ranges of angles. Ranges are (count, 2) here."""
    ends, (low, high) = np.cos(math.tau * turns), turns.T
    lowest = np.where(np.floor(high - 0.5) >= low - 0.5, -1, ends.min(axis=1))
    highest = np.where(np.floor(high) >= low, 1, ends.max(axis=1))
    return np.column_stack([lowest - ERROR, highest + ERROR])


def sin_range(turns: Array) -> Array:
    return cos_range(turns - 0.25)


def product_range(first: Array, second: Array) -> Array:
    corners = np.hstack([first * second, first * second[:, ::-1]])
    return np.column_stack([corners.min(axis=1), corners.max(axis=1)])


@dataclass(frozen=True)
class Circle(Curve):
    """Angles count from `origin`, one of the table's own values, so that a shifted clock gives the same."""

    period: float
    origin: float
    start: float  # the least value that is shown

    @property
    def radian(self) -> float:
        return self.period / math.tau

    def forward(self, *columns: Array) -> list[Array]:
        across, up = allocate((2, len(columns[0])), float)
        on_circle(frozen(columns[0], float), float(self.origin), float(self.period), across, up)
        return [across, up]

    def backward(self, dimensions: Sequence[Array]) -> list[Array]:
        values = np.arctan2(dimensions[1], dimensions[0]) * self.radian + self.origin
        digits = 6 - math.ceil(math.log10(self.period))  # what float32 resolves
        return [(values - self.start).round(digits) % self.period + self.start]

    def enclose(self, *boxes: Array) -> list[Array]:
        turns = (boxes[0] - self.origin) / self.period
        return [cos_range(turns), sin_range(turns)]

    def unrolled(self, values: Array) -> Array:
        """Cut the circle opposite the origin."""
        return (values - self.origin + self.period / 2) % self.period


@dataclass(frozen=True)
class Sphere(Curve):
    """East, north and up at the table's centre. There, the index's boxes of degrees stay tight."""

    latitude: float
    longitude: float
    start: float  # the least longitude that is shown: -180 or 0

    @property
    def radian(self) -> float:
        return 360 / math.tau

    @property
    def tilt(self) -> tuple[float, float]:
        return math.cos(math.radians(self.latitude)), math.sin(math.radians(self.latitude))

    def forward(self, *columns: Array) -> list[Array]:
        east, north, up = allocate((3, len(columns[0])), float)
        latitudes, longitudes = (frozen(values, float) for values in columns)
        on_sphere(latitudes, longitudes, float(self.latitude), float(self.longitude), east, north, up)
        return [east, north, up]

    def backward(self, dimensions: Sequence[Array]) -> list[Array]:
        (east, north, up), (cos, sin) = dimensions, self.tilt
        height, outward = north * cos + up * sin, up * cos - north * sin
        longitudes = np.degrees(np.arctan2(east, outward)) + self.longitude
        latitudes = np.degrees(np.arctan2(height, np.hypot(east, outward)))
        return [latitudes, (longitudes - self.start) % 360 + self.start]

    def enclose(self, *boxes: Array) -> list[Array]:
        latitudes, longitudes, (cos, sin) = boxes[0] / 360, (boxes[1] - self.longitude) / 360, self.tilt
        ring, height = cos_range(latitudes), sin_range(latitudes)
        outward = product_range(ring, cos_range(longitudes))
        north = np.sort(height * cos) + np.sort(outward * -sin)
        up = np.sort(height * sin) + np.sort(outward * cos)
        return [product_range(ring, sin_range(longitudes)), north, up]
