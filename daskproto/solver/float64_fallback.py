"""Rows so far from every prototype that float32 costs cannot tell which is nearest."""

from collections.abc import Iterator

import numpy as np

from ..arrays import Array
from .kernels.arrays import Block, Metric, Prototypes
from .kernels.assign import Assignment
from .points import Points, cost_matrix

FAR = 4096  # times the usual cost between prototypes; float32 resolves a two-thousandth of that cost here


def far_rows(costs: Array, prototypes: Prototypes, metric: Metric) -> Array:
    """Find the far rows, given each row's least cost."""
    highest, categories = costs.max(initial=0), metric.weights.sum()
    if highest <= FAR * categories:
        return np.empty(0, int)
    means = prototypes.means.astype(float)
    middle = np.sort(means, axis=0)[len(means) // 2]
    usual = np.sort(((means - middle) ** 2).sum(axis=1))[len(means) // 2] + categories
    return np.flatnonzero(costs > FAR * usual) if highest > FAR * usual else np.empty(0, int)


def category_costs(points: Points, prototypes: Prototypes, metric: Metric) -> Iterator[Array]:
    """Give the rows' costs to one prototype after another, without their numbers."""
    block = points._replace(numbers=np.full_like(points.numbers, np.nan)).block()
    for cluster in range(prototypes.k):
        yield cost_matrix(block, prototypes.take(np.array([cluster])), metric)[:, 0].astype(float)


def precise_costs(points: Points, prototypes: Prototypes, metric: Metric) -> Array:
    """Give every row's cost to every prototype, in float64."""
    numbers = points.numbers.astype(float)
    parts = zip(prototypes.means, category_costs(points, prototypes, metric), strict=True)
    return np.column_stack([np.nansum((numbers - mean) ** 2, axis=1) + rest for mean, rest in parts])


def relabel_far(block: Block, prototypes: Prototypes, metric: Metric, assigned: Assignment) -> None:
    """Label the far rows again by differences between costs, in which their own size cancels."""
    rows = far_rows(assigned.costs.reshape(-1), prototypes, metric)
    if not len(rows):
        return
    points, means = Points.pick(block, rows), prototypes.means.astype(float)
    labels, tied = np.zeros(len(rows), np.int32), np.zeros(len(rows), bool)
    least = np.full(len(rows), np.inf)  # the categories' cost to the best so far
    for cluster, costs in enumerate(category_costs(points, prototypes, metric)):
        mean, best = means[cluster], means[labels]
        excess = np.nansum((mean - best) * (mean + best - 2 * points.numbers), axis=1) + (costs - least)
        nearer = excess < 0
        labels[nearer], least[nearer] = cluster, costs[nearer]
        tied = (tied | (excess == 0)) & ~nearer
    assigned.labels.reshape(-1)[rows] = labels
    if len(assigned.ties):
        assigned.ties.reshape(-1)[rows] = tied
