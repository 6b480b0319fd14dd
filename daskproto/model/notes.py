"""What a model keeps of its sample and its past. None of it is a row, so all of it goes in the file."""

from typing import NamedTuple

import numpy as np

from ..arrays import Floats, ratio
from ..solver.points import Points
from ..table.distribution import Distribution

FEWEST_ROWS = 10  # that a shared figure rests on, so that it tells little of any one of them
# The quantiles that stand for a distribution: every 5%, and closer in the tails, where outliers begin.
QUANTILES = np.array([1, 2, *range(5, 100, 5), 98, 99]) / 100
QUARTILE = 0.25  # extremes are drawn in no further, or a small table would have no spread left


def own_quantiles(points: Points) -> Floats:
    """Give (dimensions, QUANTILES), with zeros for a dimension that has no value."""
    by_dimension = points.numbers.T
    cuts = np.zeros((len(by_dimension), len(QUANTILES)), np.float32)
    for dimension, values in enumerate(by_dimension):
        distribution = Distribution.of(values, points.weights)
        if not distribution.is_empty:
            cuts[dimension] = distribution.quantiles(QUANTILES, upper=True)
    return cuts


class Distributions(NamedTuple):
    """Of each dimension's values in the sample, in working units."""

    cuts: Floats  # (dimensions, QUANTILES) float32
    shares: Floats  # (dimensions, QUANTILES): of the values, up to and at each cut
    counts: Floats  # (dimensions,): as many values of equal weight would be as precise

    @classmethod
    def of(cls, points: Points, cuts: Floats | None = None) -> "Distributions":
        """Measure at the given `cuts`, or else at the points' own quantiles."""
        if cuts is None:
            cuts = own_quantiles(points)
        by_dimension = points.numbers.T
        has_value = ~np.isnan(by_dimension)
        observed = has_value @ points.weights
        up_to_cut = np.zeros(cuts.shape)
        for dimension, values in enumerate(by_dimension):
            up_to_cut[dimension] = (values <= cuts[dimension][:, None]) @ points.weights
        effective_counts = ratio(observed**2, has_value @ points.weights**2)  # Kish's formula
        return cls(cuts=cuts, shares=ratio(up_to_cut, observed[:, None]), counts=effective_counts)

    def outer_quantile(self, dimension: int) -> int:
        """Give the place of the lowest quantile that has ten rows below it, or else of the lower quartile."""
        count = max(self.counts[dimension], FEWEST_ROWS / QUARTILE)
        return int(QUANTILES.searchsorted(FEWEST_ROWS / count))

    def without_extremes(self) -> "Distributions":
        """Draw the outer quantiles in. In a small table they are the values of its most extreme rows."""
        lowest = np.array([self.outer_quantile(dimension) for dimension in range(len(self.counts))], int)
        highest = len(QUANTILES) - 1 - lowest  # the quantiles are symmetric
        places = np.arange(len(QUANTILES)).clip(lowest[:, None], highest[:, None])
        return self._replace(
            cuts=np.take_along_axis(self.cuts, places, axis=1),
            shares=np.take_along_axis(self.shares, places, axis=1),
        )


class Notes(NamedTuple):
    """What was learnt from the sample, which a loaded model no longer has."""

    traits: list[list[str]]  # the columns that set each cluster apart, strongest first, and no fact twice
    stability: list[float]  # of each cluster; empty if it was not measured
    distributions: Distributions | None


class Change(NamedTuple):
    """What a refit did to one cluster."""

    overlap: float  # of its rows under the old and the new prototypes
    changed: bool
    how: str
