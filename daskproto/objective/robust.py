"""The robust scale: long tails are compressed, and extremes are bounded."""

import numpy as np

from ..arrays import Array
from ..features.curves import Bounded, Log
from ..table.column import Moments
from .sampled import Values

WILD = 0.02  # the share at each end that has no say in a column's shape
LONG_TAIL = 1.0  # skewness
CORE = 3  # deviations


def skewness(known: Values, values: Array) -> float:
    mean, deviation = known.mean_and_deviation(values)
    z = (values - mean) / (deviation or 1)
    return float(abs((known.shares * z * z * z).sum()))


def tail_pivot(known: Values) -> float:
    """Give the typical size of a value if compressing beyond it shortens a long tail, and else 0."""
    low, high = known.quantiles(np.array([WILD, 1 - WILD]))
    body = known.ordered.clip(low, high) if low < high else known.ordered
    if (skew := skewness(known, body)) <= LONG_TAIL:
        return 0.0
    nonzero = known.ordered != 0
    pivot = Values.of(np.abs(known.ordered[nonzero]), known.shares[nonzero]).quantiles(np.array([0.5]))[0]
    return float(pivot) if skewness(known, Log(pivot).forward(body)[0]) < skew else 0.0


def robust_curve(known: Values, whole: Moments, pivot: float) -> Bounded:
    """Measure a column by its core, so that a few wild values do not shrink all the others."""
    if not len(known.ordered) or known.ordered[0] == known.ordered[-1]:  # the sample missed what varies
        return Bounded(0.0, whole.mean, whole.deviation)
    values = Log(pivot).forward(known.ordered)[0] if pivot else known.ordered
    middle, spread = known.mean_and_deviation(values)
    least = spread / 1000
    for _ in range(3):
        middle, spread = known.mean_and_deviation(values.clip(middle - CORE * spread, middle + CORE * spread))
    return Bounded(pivot, middle, max(spread, least) or 1.0)
