"""Curves take a column of numbers to one or more dimensions, and back."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..kernels.arrays import Array


@dataclass(frozen=True)
class Curve:
    """The values as they are. A subclass's fields are all that a model file keeps of it."""

    monotone = True  # one dimension that keeps the values' order, so that an index's boxes still hold

    def forward(self, values: Array) -> list[Array]:
        return [values]

    def backward(self, dimensions: Sequence[Array]) -> Array:
        return dimensions[0]


@dataclass(frozen=True)
class Log(Curve):
    """Linear near 0, and logarithmic beyond `pivot`, on both sides."""

    pivot: float

    def forward(self, values: Array) -> list[Array]:
        return [np.arcsinh(values / self.pivot)]

    def backward(self, dimensions: Sequence[Array]) -> Array:
        return np.sinh(dimensions[0]) * self.pivot


LINEAR = Curve()
CURVES: dict[str, type[Curve]] = {"linear": Curve, "log": Log}  # by their names in a model file
