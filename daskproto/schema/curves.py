"""Curves take a column of numbers to one or more dimensions, and back."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..kernels.arrays import Array
from ..kernels.balance import EDGE, bound
from ..kernels.jit import frozen


@dataclass(frozen=True)
class Curve:
    """The values as they are. A subclass's fields are all that a model file keeps of it."""

    monotone = True  # one dimension that keeps the values' order, so that an index's boxes still hold

    @property
    def compresses(self) -> bool:
        return bool(getattr(self, "pivot", 0))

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


@dataclass(frozen=True)
class Bounded(Curve):
    """Deviations from `middle`, squeezed at the extremes. Unless `pivot` is 0, `Log` comes first."""

    pivot: float
    middle: float
    spread: float

    def forward(self, values: Array) -> list[Array]:
        values = Log(self.pivot).forward(values)[0] if self.pivot else values
        out = np.empty(values.shape)
        bound(frozen(values, float).reshape(-1), float(self.middle), float(self.spread), out.reshape(-1))
        return [out]

    def backward(self, dimensions: Sequence[Array]) -> Array:
        excess = (np.abs(dimensions[0]) - EDGE).clip(0, 1 - 1e-9)
        z = dimensions[0].clip(-EDGE, EDGE) + np.sign(dimensions[0]) * excess / (1 - excess)
        values = z * self.spread + self.middle
        return Log(self.pivot).backward([values.clip(-700, 700)]) if self.pivot else values


LINEAR = Curve()
CURVES: dict[str, type[Curve]] = {
    "linear": Curve,
    "log": Log,
    "bounded": Bounded,
}  # by their names in a model file
