"""The curves that a plain number may go through before it is scaled. Each keeps the values' order."""

from dataclasses import asdict, dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from ..arrays import Floats, allocate, frozen
from ..solver.kernels.curves import bound, compress

LARGEST_SINH_ARGUMENT = 700  # float64 overflows at about 710
NEARLY_ONE = 1 - 1e-9  # a squeezed excess of 1 would stand for an infinite value


class Bounding(NamedTuple):
    """Deviations from `middle`, in which an excess t beyond `edge` counts as t / (1 + t)."""

    middle: float
    spread: float  # 0 for no bounding
    edge: float


NO_BOUNDING = Bounding(0.0, 0.0, 0.0)


@dataclass(frozen=True)
class Curve:
    """The values as they are. A subclass's fields are all that a model file keeps of it."""

    name: ClassVar[str] = "linear"

    @property
    def compression(self) -> float:
        """The size of value beyond which the curve is logarithmic, or 0 if it never is."""
        return 0.0

    @property
    def bounding(self) -> Bounding:
        return NO_BOUNDING

    def compressed(self, values: Floats) -> Floats:
        """Take the first step alone. Packing a chunk does the bounding as it goes, to spare a copy."""
        if not self.compression:
            return values
        out = allocate(values.shape, float)
        compress(frozen(values, float).reshape(-1), float(self.compression), out.reshape(-1))
        return out

    def forward(self, values: Floats) -> Floats:
        values = self.compressed(values)
        if not self.bounding.spread:
            return values
        out = allocate(values.shape, float)
        bound(frozen(values, float).reshape(-1), *self.bounding, out.reshape(-1))
        return out

    def backward(self, outputs: Floats) -> Floats:
        middle, spread, edge = self.bounding
        if spread:
            squeezed = (np.abs(outputs) - edge).clip(0, NEARLY_ONE)
            deviations = outputs.clip(-edge, edge) + np.sign(outputs) * squeezed / (1 - squeezed)
            outputs = deviations * spread + middle
        if self.compression:
            outputs = np.sinh(outputs.clip(-LARGEST_SINH_ARGUMENT, LARGEST_SINH_ARGUMENT)) * self.compression
        return outputs

    def to_json(self) -> dict[str, Any]:
        return {"curve": self.name, "shape": asdict(self)}


@dataclass(frozen=True)
class Log(Curve):
    """asinh(value / knee), which is linear near 0 and logarithmic beyond the knee, on both sides."""

    name = "log"
    knee: float

    @property
    def compression(self) -> float:
        return self.knee


@dataclass(frozen=True)
class Bounded(Curve):
    """Deviations, squeezed at the extremes. Unless `knee` is 0, `Log` comes first."""

    name = "bounded"
    knee: float
    middle: float
    spread: float
    edge: float

    @property
    def compression(self) -> float:
        return self.knee

    @property
    def bounding(self) -> Bounding:
        return Bounding(float(self.middle), float(self.spread), float(self.edge))


LINEAR = Curve()


def curve_from_json(saved: dict[str, Any]) -> Curve:
    by_name: dict[str, type[Curve]] = {curve.name: curve for curve in (Curve, Log, Bounded)}
    return by_name[saved["curve"]](**saved["shape"])
