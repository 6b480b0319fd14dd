"""Assigning and moving whole summaries of rows."""

from typing import NamedTuple

from .arrays import NO_LEVEL, Array, Metric, Prototypes, Totals
from .jit import kernel


class Sparse(NamedTuple):
    """A compressed sparse matrix."""

    starts: Array  # int64
    indices: Array  # uint32
    values: Array


class Spread(NamedTuple):
    """Summaries by column, per unit of weight."""

    means: Array  # (number columns, summaries) float32
    shares: Array  # (number columns, summaries) float32: of the rows that have a value
    levels: Sparse  # by level: the summaries that hold it, and its float32 share of each


@kernel
def assign_summaries(
    spread: Spread, prototypes: Prototypes, metric: Metric, level_costs: Array, work: Array, labels: Array
) -> None:
    """Give each summary the prototype of least exact cost, leaving out the terms that all share.

    `level_costs` is (clusters, summaries), the categories' cost. Only prototypes with a table use it.
    """
    cost, best = work[0], work[1]
    for cluster in range(len(prototypes.means)):
        for summary in range(len(cost)):
            cost[summary] = level_costs[cluster, summary] if prototypes.tabled else 0
        for column in range(len(spread.means)):
            mean, means, shares = (
                prototypes.means[cluster, column],
                spread.means[column],
                spread.shares[column],
            )
            for summary in range(len(cost)):
                cost[summary] += shares[summary] * (means[summary] - mean) * (means[summary] - mean)
        for column in range(0 if prototypes.tabled else len(metric.weights)):
            if prototypes.modes[cluster, column] != NO_LEVEL:
                level, weight = (
                    metric.offsets[column] + prototypes.modes[cluster, column],
                    metric.weights[column],
                )
                first, stop = spread.levels.starts[level], spread.levels.starts[level + 1]
                holders, shares = spread.levels.indices[first:stop], spread.levels.values[first:stop]
                if len(holders) == len(cost):
                    for summary in range(len(cost)):
                        cost[summary] -= weight * shares[summary]
                else:
                    for entry in range(len(holders)):
                        cost[holders[entry]] -= weight * shares[entry]
        for summary in range(len(cost)):
            closer = (cost[summary] < best[summary]) | (cluster == 0)
            best[summary] = cost[summary] if closer else best[summary]
            labels[summary] = cluster if closer else labels[summary]


@kernel
def move_summaries(parts: Totals, counts: Sparse, labels: Array, counted: Array, totals: Totals) -> None:
    """Bring `totals` from the labels in `counted` to `labels`; `counts` has the parts' level counts."""
    for part in range(len(labels)):
        for sign in range(-1, 2 if labels[part] != counted[part] else -1, 2):
            cluster = labels[part] if sign > 0 else counted[part]
            if cluster < 0:
                continue
            totals.members[cluster] += sign * parts.members[part]
            totals.sizes[cluster] += sign * parts.sizes[part]
            for column in range(parts.sums.shape[1]):
                totals.absent[cluster, column] += sign * parts.absent[part, column]
                totals.sums[cluster, column] += sign * parts.sums[part, column]
                totals.squares[cluster, column] += sign * parts.squares[part, column]
            for entry in range(counts.starts[part], counts.starts[part + 1]):
                totals.level_counts[cluster, counts.indices[entry]] += sign * counts.values[entry]
        counted[part] = labels[part]


@kernel
def sparse_modes(counts: Sparse, offsets: Array, modes: Array) -> None:
    """Fill in each summary's modes; its levels come in ascending order."""
    for part in range(len(modes)):
        column, most = 0, 0.0
        for entry in range(counts.starts[part], counts.starts[part + 1]):
            while counts.indices[entry] >= offsets[column + 1]:
                column, most = column + 1, 0.0
            if counts.values[entry] > most:
                modes[part, column], most = counts.indices[entry] - offsets[column], counts.values[entry]
