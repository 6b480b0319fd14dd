"""Costs of rows to prototypes, worked out once and without pruning."""

import numpy as np
from scipy.spatial.distance import cdist

from ..arrays import Floats, Integers, allocate
from .costs import one_hot_centres
from .kernels.arrays import Block, Metric, Prototypes
from .kernels.assign import NO_BOUNDS, Assignment, Scratch, assign
from .kernels.costs import every_cost
from .kernels.lanes import TILE
from .points import Points

CENTRE_ERROR = 1e-4  # in column weights: bounds the error of a cost between centres recovered from a table
LARGEST_COST = 1e38  # that float32 can hold, roundly


def cost_matrix(block: Block, prototypes: Prototypes, metric: Metric) -> Floats:
    """Give every row's cost to every prototype, as (rows, clusters) float32."""
    costs = allocate((block.n_tiles, prototypes.k, TILE), np.float32)
    every_cost(block, prototypes, metric, np.arange(prototypes.k, dtype=np.uint32), costs)
    return costs.transpose(0, 2, 1).reshape(-1, prototypes.k)[: block.n_rows]


def nearest(block: Block, prototypes: Prototypes, metric: Metric) -> Assignment:
    """Give each row its nearest prototype, and its cost."""
    assignment = Assignment.blank(block.n_tiles)
    assign(block, prototypes, metric, NO_BOUNDS, Scratch.of(prototypes.k), assignment)
    return assignment


def costliest(block: Block, prototypes: Prototypes, metric: Metric, count: int) -> Points:
    """Pick up to `count` rows, each the costliest given the prototypes and the picks before it."""
    # Under the matching cost a row that is at a prototype costs nothing, and so is never picked.
    costs = nearest(block, prototypes.without_table(), metric).costs * (block.weights > 0)
    costs = costs.reshape(-1)[: block.n_rows]
    picks: list[np.intp] = []
    while len(picks) < count and costs.any():
        row = costs.argmax()
        picks.append(row)
        at_row = Points.pick(block, np.array([row])).prototypes(metric)
        np.minimum(costs, cost_matrix(block, at_row, metric)[:, 0], out=costs)
    return Points.pick(block, np.array(picks, int))


def costs_between(some: Prototypes, others: Prototypes, metric: Metric) -> Floats:
    """Give the matching costs between two sets of prototypes, as (some, others) float32."""
    return np.ascontiguousarray(cost_matrix(Points.at(some).block(), others, metric))


def triangle_costs(anchors: Integers, prototypes: Prototypes, metric: Metric) -> Floats:
    """Bound from below the squared distances from some prototypes to all, as (anchors, clusters) float32."""
    if not prototypes.tabled:
        return costs_between(prototypes.take(anchors), prototypes, metric)
    centres = one_hot_centres(prototypes.table, metric)
    if centres is None:  # the cost is no distance, so nothing can be ruled out
        return np.zeros((len(anchors), prototypes.k), np.float32)
    positions = np.hstack([prototypes.means, centres])
    costs = cdist(positions[anchors], positions, "sqeuclidean")
    costs -= CENTRE_ERROR * metric.weights.sum(dtype=float)
    return costs.clip(0, LARGEST_COST).astype(np.float32)
