"""KP+PS in two levels, for rows that have no labels yet to group them by.

A row finds the nearest of about √k pivots. It then tries that pivot's consideration set, less what the
triangle test rules out.
"""

from math import isqrt
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..arrays import Array, allocate
from .centres import centres
from .kernels.arrays import Block, Metric, Prototypes, Totals
from .kernels.assign import Assignment, Scratch
from .kernels.groups import Groups, Queues, assign_in_groups
from .kernels.lanes import TILE
from .points import costs_between
from .rows import considered, nearest, totals_of

FEWEST_GROUPED = 64  # prototypes; with fewer, queueing a row costs more than it saves


class Grouping(NamedTuple):
    pivots: Prototypes
    considered: Array  # (pivots, clusters) bool

    @classmethod
    def of(cls, sample: Block, prototypes: Prototypes, metric: Metric, alpha: float) -> "Grouping":
        """A pivot considers the prototypes that serve its sampled rows most, and any that serve mainly it."""
        pivots = prototypes.take(np.arange(isqrt(2 * prototypes.k)))
        pivots = centres(totals_of(sample, nearest(sample, pivots, metric).labels, pivots.k, metric), metric)
        groups, labels = (nearest(sample, each, metric).labels.reshape(-1) for each in (pivots, prototypes))
        served = sparse.coo_array(
            (sample.weights.reshape(-1), (groups, labels)), (pivots.k, prototypes.k)
        ).toarray()
        most = considered(alpha, prototypes.k)
        chosen = (served >= np.partition(served, -most)[:, -most, None]) & (served > 0)
        between = costs_between(pivots, prototypes, metric)
        chosen[
            np.where(served.any(axis=0), served.argmax(axis=0), between.argmin(axis=0)), range(prototypes.k)
        ] = True
        chosen[range(pivots.k), between.argmin(axis=1)] = True
        return cls(pivots, chosen)

    def groups(self, prototypes: Prototypes, metric: Metric) -> Groups:
        distances = np.sqrt(np.where(self.considered, costs_between(self.pivots, prototypes, metric), np.inf))
        excess = (distances - distances.min(axis=1, keepdims=True)) ** 2
        starts = np.cumsum([0, *self.considered.sum(axis=1)])
        candidates = np.nonzero(self.considered)[1].astype(np.uint32)
        numbers = np.arange(self.pivots.k, dtype=np.uint32)
        return Groups(prototypes, self.pivots, numbers, starts, candidates, excess)


def empty_queues(n_groups: int, like: Block) -> Queues:
    tile = Block.blank(TILE, like.numbers.shape[1], like.codes.shape[1])
    none = np.empty((0, TILE), np.int32)
    nearest = Assignment(
        allocate((2, TILE), np.int32), allocate((2, TILE), np.float32), none, none.reshape(-1)
    )
    rows, fill = np.zeros((n_groups, TILE), np.uint64), np.zeros(n_groups, np.uint64)
    return Queues(rows, fill, tile, nearest)


class GroupedRows:
    """Rows that are assigned by a grouping, under the matching cost."""

    def __init__(self, block: Block, metric: Metric, grouping: Grouping) -> None:
        self.block, self.metric, self.grouping, self.n_distances = block, metric, grouping, 0
        self.queues = empty_queues(grouping.pivots.k, block)
        self.labels: Array = allocate(block.weights.shape, np.int32)
        self.labels[-1] = 0  # its spare lanes

    def begin(self, k: int) -> None:
        self.scratch = Scratch.of(k)

    def step(self, prototypes: Prototypes) -> Totals:
        groups = self.grouping.groups(prototypes, self.metric)
        self.n_distances += assign_in_groups(
            self.block, groups, self.metric, self.queues, self.scratch, self.labels.reshape(-1)
        )
        return totals_of(self.block, self.labels, prototypes.k, self.metric)
