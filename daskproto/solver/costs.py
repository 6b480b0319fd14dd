"""The three costs of a category against a cluster. Numbers always cost their squared gap."""

import numpy as np

from ..arrays import NO_LEVEL, Array, ratio
from .centres import by_level, centres, level_shares
from .kernels.arrays import Metric, Prototypes, Totals
from .kernels.totals import frequency_costs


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

    def table(self, totals: Totals, metric: Metric) -> Array:
        costs = np.empty(totals.level_counts.shape, np.float32)
        frequency_costs(totals, metric, costs)
        return costs

    def update(self, totals: Totals, metric: Metric) -> Prototypes:
        prototypes = centres(totals, metric)
        return (
            prototypes._replace(table=self.table(totals, metric), tabled=True)
            if len(metric.weights)
            else prototypes
        )


class Hybrid(Frequency):
    """WKPCA's cost: a level is cheap where it is common, and rare in the other clusters."""

    name = "hybrid"
    descends = False
    mismatch = 1.0

    def table(self, totals: Totals, metric: Metric) -> Array:
        shares = level_shares(totals)
        costs = np.abs(1 - shares * ratio(shares, shares.sum(axis=0))) * by_level(metric.weights, metric)
        return np.ascontiguousarray(costs, np.float32)


MATCHING = Dissimilarity()
DISSIMILARITIES = {each.name: each for each in (MATCHING, Frequency(), Hybrid())}


def level_costs(prototypes: Prototypes, metric: Metric) -> Array:
    """Give every level's cost to every prototype, as (clusters, levels) float32, under any of the three."""
    if prototypes.tabled:
        return prototypes.table
    costs = np.tile(by_level(metric.weights, metric), (prototypes.k, 1))
    clusters, columns = np.nonzero(prototypes.modes != NO_LEVEL)
    costs[clusters, metric.offsets[columns] + prototypes.modes[clusters, columns]] = 0
    return costs
