"""Measuring a column of numbers: its mean, deviation, skewness, range and median."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, frozen
from ..features.curves import LINEAR, Curve
from ..solver.kernels.statistics import WIDTH, add_powers
from ..table.chunk import Chunk
from ..table.column import Column, Moments
from ..table.distribution import Distribution

UNIT_WEIGHTS = frozen(np.ones(WIDTH), np.float64)  # what the kernel takes for no weights
PROBED_VALUES = 32  # enough to find one near the middle


class Sums(NamedTuple):
    """Of the observed values, in a form that chunks can add up. The powers are about the mean."""

    weight: float = 0.0
    mean: float = 0.0
    squares: float = 0.0
    cubes: float = 0.0
    low: float = np.inf
    high: float = -np.inf
    whole: bool = True


def middling_value(values: Floats) -> float | None:
    """Give a value near the median, from a few of them. Gives None if all are missing."""
    probe = values[:: len(values) // PROBED_VALUES + 1]
    if np.isnan(probe).all():
        probe = values
    known = np.sort(probe[~np.isnan(probe)])
    return known[len(known) // 2] if len(known) else None


def sum_values(values: Floats, weights: Floats | None) -> Sums:
    """Sum in one read. Powers are first taken about a middling value, so that they do not cancel."""
    origin = middling_value(values if weights is None else values[weights > 0])
    if origin is None:
        return Sums()
    running = np.zeros((7, WIDTH))  # in the order that the kernel fills them
    *powers, lows, highs, fractions = running
    lows[:] = np.inf
    highs[:] = -np.inf
    row_weights = UNIT_WEIGHTS if weights is None else frozen(weights, np.float64)
    add_powers(frozen(values, np.float64), row_weights, origin, running.reshape(-1))

    # Move the powers from the origin to the mean, by the binomial theorem.
    weight, first, second, third = np.sum(powers, axis=1)
    shift = first / weight
    return Sums(
        weight=weight,
        mean=origin + shift,
        squares=max(second - shift * first, 0),
        cubes=third - 3 * shift * second + 2 * weight * shift**3,
        low=lows.min(),
        high=highs.max(),
        whole=not fractions.any(),
    )


def median_or(otherwise: float, values: Floats, weights: Floats) -> float:
    return Distribution.of(values, weights).median() if len(values) else otherwise


def with_sums(column: Column, sums: Sums, values: Floats, weights: Floats | None) -> Column:
    """Give a column its moments. The medians come from some of its `values`."""
    if not sums.weight:
        return replace(column, moments=None, infinite=False)
    if not np.isfinite([sums.weight, sums.mean, sums.squares, sums.low, sums.high]).all():
        return replace(column, moments=None, infinite=True)

    weight = float(sums.weight)
    deviation = 0.0
    skew = 0.0
    if sums.high > sums.low:  # else the squares are only rounding
        deviation = (float(sums.squares) / weight) ** 0.5
    if deviation:
        skew = float(np.nan_to_num(sums.cubes / weight / np.float64(deviation) ** 3))

    if weights is None:
        weights = np.ones(len(values))
    known = (weights > 0) & ~np.isnan(values)
    nonzero = known & (values != 0)
    largest = float(max(-sums.low, sums.high))
    moments = Moments(
        weight=weight,
        mean=float(sums.mean),
        deviation=deviation,
        skew=skew,
        low=float(sums.low),
        high=float(sums.high),
        whole=bool(sums.whole),
        typical=median_or(float(sums.mean), values[known], weights[known]),
        magnitude=median_or(largest or 1.0, np.abs(values[nonzero]), weights[nonzero]),
    )
    return replace(column, moments=moments, infinite=False)


@dataclass
class MeasureNumbers:
    """Finds the moments of a column, or of its outputs under a curve."""

    column: Column
    curve: Curve = LINEAR

    def values(self, chunk: Chunk) -> Floats:
        return self.curve.forward(chunk.numbers(self.column))

    def measure(self, chunk: Chunk, weights: Floats | None) -> Sums:
        return sum_values(self.values(chunk), weights)

    def known(self) -> Sums:
        moments = self.column.moments
        if not moments:
            return Sums(weight=1, mean=np.inf) if self.column.infinite else Sums()
        return Sums(
            weight=moments.weight,
            mean=moments.mean,
            squares=moments.weight * moments.deviation**2,
            cubes=moments.weight * moments.skew * moments.deviation**3,
            low=moments.low,
            high=moments.high,
            whole=moments.whole,
        )

    def add(self, parts: Sequence[Sums]) -> Sums:
        """Move each part's powers from its own mean to the common one."""
        each = Sums._make(np.array(parts).T)
        weights = np.asarray(each.weight)
        means = np.asarray(each.mean)
        origin = means[weights.argmax()]
        mean = origin + (weights * (means - origin)).sum() / (weights.sum() or 1)
        gaps = np.where(weights > 0, means - mean, 0)
        return Sums(
            weight=weights.sum(),
            mean=mean,
            squares=(each.squares + weights * gaps**2).sum(),
            cubes=(each.cubes + 3 * gaps * each.squares + weights * gaps**3).sum(),
            low=np.min(each.low),
            high=np.max(each.high),
            whole=bool(np.all(each.whole)),
        )

    def finish(self, column: Column, sums: Sums, sample: Chunk, n_rows: int) -> Column:
        measured = with_sums(column, sums, self.values(sample), sample.weights)
        return replace(measured, n_missing=n_rows - round(sums.weight))
