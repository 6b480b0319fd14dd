"""From rows to their clusters' totals, and from those to prototypes and their cost."""

from collections.abc import Sequence
from math import ceil

import numpy as np

from ..arrays import Floats, Labels, zeros
from .kernels.arrays import Block, Metric, Prototypes, Totals
from .kernels.octets import OCTET
from .kernels.totals import N_SUMS, add_rows, column_costs, find_centres
from .level_counts import add_counts, as_dense, compact


def totals_of(block: Block, labels: Labels, k: int, metric: Metric) -> Totals:
    """Sum rows by their labels, (tiles, TILE), leaving out those labelled -1."""
    totals = Totals.zeros(k, metric)
    sums = zeros((ceil(metric.n_numbers / OCTET), k, N_SUMS, OCTET), float)
    add_rows(block, labels, metric.offsets, sums, totals)
    return totals


def add_totals(parts: Sequence[Totals]) -> Totals:
    """Add up totals of the same clusters, in the order given."""
    return Totals(
        members=np.sum([part.members for part in parts], axis=0),
        sizes=np.sum([part.sizes for part in parts], axis=0),
        absent=np.sum([part.absent for part in parts], axis=0),
        sums=np.sum([part.sums for part in parts], axis=0),
        squares=np.sum([part.squares for part in parts], axis=0),
        level_counts=add_counts([part.level_counts for part in parts]),
    )


def compact_totals(totals: Totals) -> Totals:
    """Make a chunk's totals small, for their way up the tree."""
    return totals._replace(level_counts=compact(totals.level_counts))


def dense_totals(totals: Totals) -> Totals:
    """Make the totals at the top of the tree fit for the kernels again."""
    return totals._replace(level_counts=as_dense(totals.level_counts))


def centres(totals: Totals, metric: Metric) -> Prototypes:
    """Give each cluster's means and modes."""
    prototypes = Prototypes.blank(totals.n_groups, metric)
    find_centres(totals, metric, prototypes)
    return prototypes


def costs_by_column(totals: Totals, prototypes: Prototypes, metric: Metric) -> Floats:
    """Give each cluster's exact cost against its prototype, as (clusters, numbers then categories)."""
    costs = np.empty((prototypes.k, metric.n_numbers + metric.n_categories))
    column_costs(totals, prototypes, metric, costs)
    return costs


def total_cost(totals: Totals, prototypes: Prototypes, metric: Metric) -> float:
    return float(costs_by_column(totals, prototypes, metric).sum())
