"""The three costs of a category against a cluster. Numbers always cost their squared gap."""

import numpy as np

from ..arrays import NO_LEVEL, Floats, ratio
from .kernels.arrays import Metric, Prototypes, Totals
from .kernels.totals import frequency_costs
from .totals import centres

TABLE_TOLERANCE = 1e-5  # in column weights: well above a float32 table's rounding


def by_level(per_column: Floats, metric: Metric) -> Floats:
    """Repeat each category column's value for each of its levels."""
    return np.repeat(per_column, np.diff(metric.offsets), axis=-1)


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
    mismatch = 2.0  # two one-hot rows differ in two places

    def table(self, totals: Totals, metric: Metric) -> Floats:
        """Give each level's cost to each cluster, as (clusters, levels) float32."""
        costs = np.empty(totals.level_counts.shape, np.float32)
        frequency_costs(totals, metric, costs)
        return costs

    def update(self, totals: Totals, metric: Metric) -> Prototypes:
        prototypes = centres(totals, metric)
        if not metric.n_categories:
            return prototypes
        return prototypes._replace(table=self.table(totals, metric), tabled=True)


class Hybrid(Frequency):
    """WKPCA's cost: a level is cheap where it is common, and rare in the other clusters."""

    name = "hybrid"
    descends = False
    mismatch = 1.0

    def table(self, totals: Totals, metric: Metric) -> Floats:
        shares = totals.level_shares
        exclusiveness = ratio(shares, shares.sum(axis=0))
        # Rounding can leave the difference just below 0, and the kernels need costs that are not negative.
        costs = np.abs(1 - shares * exclusiveness) * by_level(metric.weights, metric)
        return np.ascontiguousarray(costs, np.float32)


MATCHING = Dissimilarity()
DISSIMILARITIES = {each.name: each for each in (MATCHING, Frequency(), Hybrid())}


def level_costs(prototypes: Prototypes, metric: Metric) -> Floats:
    """Give every level's cost to every prototype, as (clusters, levels) float32, under any of the three."""
    if prototypes.tabled:
        return prototypes.table
    costs = np.tile(by_level(metric.weights, metric), (prototypes.k, 1))
    clusters, columns = np.nonzero(prototypes.modes != NO_LEVEL)
    costs[clusters, metric.offsets[columns] + prototypes.modes[clusters, columns]] = 0
    return costs


def one_hot_centres(table: Floats, metric: Metric) -> Floats | None:
    """Give the points whose squared distances from one-hot rows are a table's costs, as (clusters, levels).

    The frequency cost has such points, and the hybrid cost has none. It is the table that is asked, and not
    the fit's dissimilarity, because a start can bring its table from a model that was fitted under another.
    """
    weights = by_level(metric.weights.astype(float), metric)
    costs = ratio(table, weights)
    column_starts = metric.offsets[:-1]

    # A frequency cost is 1 + |shares|² - 2 share. A column's shares add up to 1, so its costs add up to
    # levels * (1 + |shares|²) - 2. That gives the constant, and with it each share.
    column_costs = np.add.reduceat(costs, column_starts, axis=1)
    constants = (column_costs + 2) / np.diff(metric.offsets)
    shares = (by_level(constants, metric) - costs) / 2

    squared_shares = np.add.reduceat(shares**2, column_starts, axis=1)
    expected = 1 - 2 * shares + by_level(squared_shares, metric)
    errors = np.abs(costs - expected) * (weights > 0)
    if (errors < TABLE_TOLERANCE).all():
        return shares * np.sqrt(weights)
    return None
