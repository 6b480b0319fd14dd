"""Curves take one or two columns of numbers to one or more dimensions, and back."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Array, allocate, frozen
from ..solver.kernels.balance import bound
from ..solver.kernels.compress import compress


@dataclass(frozen=True)
class Curve:
    """The values as they are. A subclass's fields are all that a model file keeps of it."""

    @property
    def radian(self) -> float:
        """The size of a radian in the columns' unit; 0 unless they are angles."""
        return 0.0

    @property
    def compresses(self) -> bool:
        return bool(getattr(self, "pivot", 0))

    def forward(self, *columns: Array) -> list[Array]:
        return [columns[0]]

    def backward(self, dimensions: Sequence[Array]) -> list[Array]:
        return [dimensions[0]]

    def before_bounding(self, *columns: Array) -> tuple[list[Array], float, float]:
        """Give `forward` but for any bounding, and that one's middle and spread: packing does it too."""
        return self.forward(*columns), 0.0, 0.0

    def enclose(self, *boxes: Array) -> list[Array]:
        """Take each column's ranges, (cells, 2), to each dimension's. This curve keeps the values' order."""
        return [self.forward(boxes[0].reshape(-1))[0].reshape(-1, 2)]


@dataclass(frozen=True)
class Log(Curve):
    """Linear near 0, and logarithmic beyond `pivot`, on both sides."""

    pivot: float

    def forward(self, *columns: Array) -> list[Array]:
        out = allocate(columns[0].shape, float)
        compress(frozen(columns[0], float).reshape(-1), float(self.pivot), out.reshape(-1))
        return [out]

    def backward(self, dimensions: Sequence[Array]) -> list[Array]:
        return [np.sinh(dimensions[0]) * self.pivot]


@dataclass(frozen=True)
class Bounded(Curve):
    """Deviations from `middle`, squeezed at the extremes. Unless `pivot` is 0, `Log` comes first."""

    pivot: float
    middle: float
    spread: float
    edge: float = 2.5  # deviations, beyond which a value's excess is squeezed into one more

    def before_bounding(self, *columns: Array) -> tuple[list[Array], float, float]:
        values = Log(self.pivot).forward(*columns) if self.pivot else list(columns)
        return values, float(self.middle), float(self.spread)

    def forward(self, *columns: Array) -> list[Array]:
        (values,), middle, spread = self.before_bounding(*columns)
        out = allocate(values.shape, float)
        bound(frozen(values, float).reshape(-1), middle, spread, float(self.edge), out.reshape(-1))
        return [out]

    def backward(self, dimensions: Sequence[Array]) -> list[Array]:
        excess = (np.abs(dimensions[0]) - self.edge).clip(0, 1 - 1e-9)
        z = dimensions[0].clip(-self.edge, self.edge) + np.sign(dimensions[0]) * excess / (1 - excess)
        values = z * self.spread + self.middle
        return Log(self.pivot).backward([values.clip(-700, 700)]) if self.pivot else [values]


LINEAR = Curve()
