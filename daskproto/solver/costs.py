"""The three costs of a category against a cluster. Numbers always cost their squared gap."""

import numpy as np

from ..kernels.arrays import Array, Metric, Prototypes, Totals
from .centres import by_level, centres, level_shares, ratio


class Dissimilarity:
    """The matching cost: a level costs its column's weight, unless it is the cluster's mode."""

    name = "matching"
    descends = True  # no step of Lloyd's algorithm raises the cost
    mismatch = 1.0  # the cost between two rows of unlike levels, in column weights

    def update(self, totals: Totals, metric: Metric) -> Prototypes:
        """Give the prototypes of clusters with these totals."""
        return centres(totals, metric)


class Frequency(Dissimilarity):
    """The squared distance between a row's one-hot level and the cluster's shares."""

    name = "frequency"
    mismatch = 2.0

    def unit_costs(self, shares: Array, metric: Metric) -> Array:
        squares = np.add.reduceat(shares**2, metric.offsets[:-1], axis=1)
        return 1 - 2 * shares + by_level(squares, metric)

    def update(self, totals: Totals, metric: Metric) -> Prototypes:
        prototypes = centres(totals, metric)
        if not len(metric.weights):
            return prototypes
        costs = np.abs(self.unit_costs(level_shares(totals), metric)) * by_level(metric.weights, metric)
        return prototypes._replace(table=np.ascontiguousarray(costs, np.float32), tabled=True)


class Hybrid(Frequency):
    """WKPCA's cost: a level is cheap where it is common, and rare in the other clusters."""

    name = "hybrid"
    descends = False
    mismatch = 1.0

    def unit_costs(self, shares: Array, metric: Metric) -> Array:
        return 1 - shares * ratio(shares, shares.sum(axis=0))


MATCHING = Dissimilarity()
DISSIMILARITIES = {each.name: each for each in (MATCHING, Frequency(), Hybrid())}


def level_costs(prototypes: Prototypes, metric: Metric) -> Array:
    """Give every level's cost to every prototype, as (clusters, levels) float32, under any of the three."""
    if prototypes.tabled:
        return prototypes.table
    codes = np.arange(metric.offsets[-1]) - by_level(metric.offsets[:-1], metric)
    costs = (codes != by_level(prototypes.modes, metric)) * by_level(metric.weights, metric)
    return np.ascontiguousarray(costs, np.float32)
