"""What a model keeps of its sample and its past. None of it is a row, so all of it goes in the file."""

from typing import NamedTuple

import numpy as np

from ..arrays import Array, ratio
from ..solver.points import Points
from ..table.distribution import Distribution

FEWEST_ROWS = 10  # that a shared figure rests on
LEVELS = np.r_[1, 2, 5:100:5, 98, 99] / 100  # of the quantiles that stand for a distribution


class Distributions(NamedTuple):
    """Of each dimension's values in the sample, in working units."""

    cuts: Array  # (dimensions, LEVELS) float32
    shares: Array  # (dimensions, LEVELS): of the values, up to and at each cut
    counts: Array  # (dimensions,): as many values of equal weight would be as precise

    def outer_level(self, dimension: int) -> int:
        """Give the place of the lowest quantile that has ten rows below it, or else of the lower quartile."""
        return int(LEVELS.searchsorted(FEWEST_ROWS / max(self.counts[dimension], 4 * FEWEST_ROWS)))

    def without_extremes(self) -> "Distributions":
        """Draw the outer quantiles in. In a small table they are the values of its most extreme rows."""
        outer = np.array([self.outer_level(dimension) for dimension in range(len(self.counts))], int)[:, None]
        places = np.arange(len(LEVELS)).clip(outer, len(LEVELS) - 1 - outer)
        return self._replace(
            cuts=np.take_along_axis(self.cuts, places, axis=1),
            shares=np.take_along_axis(self.shares, places, axis=1),
        )

    @classmethod
    def of(cls, points: Points, cuts: Array | None = None) -> "Distributions":
        """Measure at the given `cuts`, or else at the points' own quantiles."""
        known = ~np.isnan(points.numbers.T)
        if cuts is None:
            cuts = np.zeros((len(known), len(LEVELS)), np.float32)
            for dimension, values in enumerate(points.numbers.T):
                distribution = Distribution.of(values, points.weights)
                if not distribution.is_empty:
                    cuts[dimension] = distribution.quantiles(LEVELS, upper=True)
        weights = known @ points.weights
        below = [
            (values <= own[:, None]) @ points.weights
            for values, own in zip(points.numbers.T, cuts, strict=True)
        ]
        shares = ratio(np.reshape(below, cuts.shape), weights[:, None])
        return cls(cuts, shares, ratio(weights**2, known @ points.weights**2))


class Notes(NamedTuple):
    traits: list[list[str]]  # the columns that set each cluster apart, strongest first, and no fact twice
    stability: list[float]  # of each cluster; empty if it was not measured
    distributions: Distributions | None


class Change(NamedTuple):
    """What a refit did to one cluster."""

    overlap: float  # of its rows under the old and the new prototypes
    changed: bool
    how: str
