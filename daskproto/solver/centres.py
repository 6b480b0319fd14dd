"""From the clusters' totals to their prototypes and their cost."""

import numpy as np

from ..arrays import Array, ratio
from .kernels.arrays import Metric, Prototypes, Totals
from .kernels.totals import column_costs, find_centres


def add_totals(parts: list[Totals]) -> Totals:
    total = Totals(*(field.copy() for field in parts[0]))
    for part in parts[1:]:
        for field, more in zip(total, part, strict=True):
            field += more
    return total


def centres(totals: Totals, metric: Metric) -> Prototypes:
    """Give each cluster's means and modes."""
    k = len(totals.sizes)
    means, modes = (
        np.empty((k, len(metric.centre)), np.float32),
        np.empty((k, len(metric.weights)), np.uint16),
    )
    found = Prototypes(means, modes, np.empty((k, 0), np.float32), tabled=False)
    find_centres(totals, metric, found)
    return found


def level_shares(totals: Totals) -> Array:
    return ratio(totals.level_counts, totals.sizes[:, None])


def by_level(per_column: Array, metric: Metric) -> Array:
    """Repeat each category column's value for each of its levels."""
    return np.repeat(per_column, np.diff(metric.offsets), axis=-1)


def costs_by_column(totals: Totals, prototypes: Prototypes, metric: Metric) -> Array:
    """Give each cluster's exact cost against its prototype, as (clusters, numbers then categories)."""
    costs = np.empty((prototypes.k, len(metric.centre) + len(metric.weights)))
    column_costs(totals, prototypes, metric, costs)
    return costs


def total_cost(totals: Totals, prototypes: Prototypes, metric: Metric) -> float:
    return float(costs_by_column(totals, prototypes, metric).sum())


def moments(totals: Totals) -> tuple[Array, Array]:
    """Give the mean and variance of each group's observed values; both are 0 where there are none."""
    observed = totals.observed
    means = ratio(totals.sums, observed)
    return means, np.maximum(ratio(totals.squares, observed) - means**2, 0)
