"""Measuring a column of numbers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..arrays import Array, frozen
from ..features.curves import LINEAR, Curve
from ..solver.kernels.moments import WIDTH, add_powers
from ..table.chunk import Chunk
from ..table.column import Column, Moments

ONES = frozen(np.ones(WIDTH), np.float64)


class Sums(NamedTuple):
    """Of the observed values; the powers are about their mean."""

    weight: float = 0.0
    mean: float = 0.0
    squares: float = 0.0
    cubes: float = 0.0
    low: float = np.inf
    high: float = -np.inf
    whole: bool = True


def sum_values(values: Array, weights: Array | None) -> Sums:
    """Sum in one read. Powers are first taken about a middling value, so that they do not cancel."""
    kept = values if weights is None else values[weights > 0]
    probe = kept[:: len(kept) // 32 + 1]
    probe = kept if np.isnan(probe).all() else probe
    known = np.sort(probe[~np.isnan(probe)])
    if not len(known):
        return Sums()
    origin, lanes = known[len(known) // 2], np.zeros((7, WIDTH))
    lanes[4], lanes[5] = np.inf, -np.inf
    loads = ONES if weights is None else frozen(weights, np.float64)
    add_powers(frozen(values, np.float64), loads, origin, lanes.reshape(-1))
    weight, first, second, third = lanes[:4].sum(axis=1)
    shift = first / weight
    squares, cubes = max(second - shift * first, 0), third - 3 * shift * second + 2 * weight * shift**3
    return Sums(weight, origin + shift, squares, cubes, lanes[4].min(), lanes[5].max(), not lanes[6].any())


def median(values: Array, weights: Array, otherwise: float) -> float:
    """Give the median, with each value repeated by its weight."""
    if not len(values):
        return otherwise
    order = values.argsort()
    running = weights[order].cumsum()
    below, above = (values[order[running.searchsorted(running[-1] / 2, side)]] for side in ("left", "right"))
    return float(below / 2 + above / 2)


def with_sums(column: Column, sums: Sums, values: Array, weights: Array | None) -> Column:
    """Give a column its moments. The medians come from some of its `values`."""
    weight, mean, squares, cubes, low, high = map(float, sums[:6])
    if not weight or not np.isfinite([weight, mean, squares, low, high]).all():
        return replace(column, moments=None, infinite=bool(weight))
    weights = np.ones(len(values)) if weights is None else weights
    seen = (weights > 0) & ~np.isnan(values)
    nonzero = seen & (values != 0)
    deviation = (squares / weight) ** 0.5 if high > low else 0.0
    skew = float(np.nan_to_num(cubes / weight / np.float64(deviation) ** 3)) if deviation else 0.0
    typical = median(values[seen], weights[seen], mean)
    magnitude = median(np.abs(values[nonzero]), weights[nonzero], max(-low, high) or 1.0)
    moments = Moments(weight, mean, deviation, skew, low, high, bool(sums.whole), typical, magnitude)
    return replace(column, moments=moments, infinite=False)


@dataclass
class MeasureNumbers:
    """Find the moments of a column, or of one dimension of it under a curve."""

    column: Column
    curve: Curve = LINEAR
    dimension: int = 0

    def values(self, chunk: Chunk) -> Array:
        return self.curve.forward(chunk.numbers(self.column))[self.dimension]

    def measure(self, chunk: Chunk, weights: Array | None) -> Sums:
        return sum_values(self.values(chunk), weights)

    def known(self) -> Sums:
        if not (of := self.column.moments):
            return Sums(1, np.inf) if self.column.infinite else Sums()
        squares, cubes = of.weight * of.deviation**2, of.weight * of.skew * of.deviation**3
        return Sums(of.weight, of.mean, squares, cubes, of.low, of.high, of.whole)

    def add(self, parts: Sequence[Sums]) -> Sums:
        weights, means, squares, cubes, lows, highs, wholes = np.array(parts).T
        origin = means[weights.argmax()]
        mean = origin + (weights * (means - origin)).sum() / (weights.sum() or 1)
        gaps = np.where(weights > 0, means - mean, 0)
        all_squares = (squares + weights * gaps**2).sum()
        all_cubes = (cubes + 3 * gaps * squares + weights * gaps**3).sum()
        return Sums(weights.sum(), mean, all_squares, all_cubes, lows.min(), highs.max(), wholes.all())

    def finish(self, column: Column, sums: Sums, sample: Chunk, n_rows: int) -> Column:
        measured = with_sums(column, sums, self.values(sample), sample.weights)
        return replace(measured, n_missing=n_rows - round(sums.weight))
