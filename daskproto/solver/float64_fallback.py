"""Rows so far from every prototype that float32 costs cannot tell which is nearest."""

from collections.abc import Iterator

import numpy as np

from ..arrays import Floats, Integers
from .distances import cost_matrix
from .kernels.arrays import Block, Metric, Prototypes
from .kernels.assign import Assignment
from .points import Points

FAR = 4096  # times the usual cost between prototypes; float32 resolves a two-thousandth of that cost here


def upper_median(values: Floats) -> Floats:
    """Give the middle value along the first axis. On so few values `np.median` is several times slower."""
    return np.sort(values, axis=0)[len(values) // 2]


def far_rows(costs: Floats, prototypes: Prototypes, metric: Metric) -> Integers:
    """Find the far rows, given each row's least cost."""
    none = np.empty(0, int)
    highest = costs.max(initial=0)
    of_categories = metric.weights.sum()
    if highest <= FAR * of_categories:
        return none
    # By medians, since a far row may have a prototype of its own.
    means = prototypes.means.astype(float)
    to_middle = ((means - upper_median(means)) ** 2).sum(axis=1)
    usual = upper_median(to_middle) + of_categories
    if highest <= FAR * usual:
        return none
    return np.flatnonzero(costs > FAR * usual)


def category_costs(points: Points, prototypes: Prototypes, metric: Metric) -> Iterator[Floats]:
    """Give the rows' costs to one prototype after another, without their numbers."""
    block = points._replace(numbers=np.full_like(points.numbers, np.nan)).block()
    for cluster in range(prototypes.k):
        prototype = prototypes.take(np.array([cluster]))
        yield cost_matrix(block, prototype, metric)[:, 0].astype(float)


def precise_costs(points: Points, prototypes: Prototypes, metric: Metric) -> Floats:
    """Give every row's cost to every prototype, in float64."""
    numbers = points.numbers.astype(float)
    costs = np.empty((points.n_rows, prototypes.k))
    for cluster, of_categories in enumerate(category_costs(points, prototypes, metric)):
        of_numbers = np.nansum((numbers - prototypes.means[cluster]) ** 2, axis=1)
        costs[:, cluster] = of_numbers + of_categories
    return costs


def relabel_far(block: Block, prototypes: Prototypes, metric: Metric, assigned: Assignment) -> None:
    """Label the far rows again by differences between costs, in which their own size cancels."""
    rows = far_rows(assigned.costs.reshape(-1), prototypes, metric)
    if not len(rows):
        return
    points = Points.pick(block, rows)
    means = prototypes.means.astype(float)
    labels = np.zeros(len(rows), np.int32)
    tied = np.zeros(len(rows), bool)
    best_categories = np.full(len(rows), np.inf)  # their cost to the best prototype so far
    for cluster, of_categories in enumerate(category_costs(points, prototypes, metric)):
        mean = means[cluster]
        best = means[labels]
        # (x - mean)² - (x - best)², with the x² cancelled.
        number_excess = np.nansum((mean - best) * (mean + best - 2 * points.numbers), axis=1)
        excess = number_excess + (of_categories - best_categories)
        nearer = excess < 0
        labels[nearer] = cluster
        best_categories[nearer] = of_categories[nearer]
        tied[excess == 0] = True
        tied[nearer] = False
    assigned.labels.reshape(-1)[rows] = labels
    if len(assigned.ties):
        assigned.ties.reshape(-1)[rows] = tied
