"""KP+PS in two levels, for rows that have no labels yet to group them by.

A row finds the nearest of about √k coarse centres, and so its group. It then tries that group's
consideration set of prototypes, less what the triangle test rules out.
"""

from math import isqrt
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..arrays import Labels, Mask, allocate
from .distances import costs_between, nearest
from .kernels.arrays import Block, Metric, Prototypes, Totals
from .kernels.assign import Scratch
from .kernels.groups import Groups, Queues, assign_in_groups
from .pruning import n_considered
from .totals import centres, totals_of

FEWEST_GROUPED = 64  # prototypes; with fewer, queueing a row costs more than it saves


class Grouping(NamedTuple):
    coarse_centres: Prototypes
    considered: Mask  # (groups, clusters): each group's consideration set

    @classmethod
    def of(cls, sample: Block, prototypes: Prototypes, metric: Metric, alpha: float) -> "Grouping":
        """A group considers the prototypes that serve its sampled rows most, and any that serve mainly it."""
        k = prototypes.k
        # A row tries every coarse centre and then about 2k / groups prototypes, which is least at √(2k).
        n_groups = isqrt(2 * k)
        # The first seeds are well spread, and one step of Lloyd's algorithm centres them.
        first_groups = nearest(sample, prototypes.take(np.arange(n_groups)), metric).labels
        coarse_centres = centres(totals_of(sample, first_groups, n_groups, metric), metric)

        groups = nearest(sample, coarse_centres, metric).labels.reshape(-1)
        labels = nearest(sample, prototypes, metric).labels.reshape(-1)
        served = sparse.coo_array((sample.weights.reshape(-1), (groups, labels)), (n_groups, k)).toarray()
        count = n_considered(alpha, k)
        least_served = np.partition(served, -count)[:, -count, None]
        considered = (served >= least_served) & (served > 0)

        # Every prototype needs a group, and every group its nearest prototype, which the triangle test uses.
        between = costs_between(coarse_centres, prototypes, metric)
        main_groups = np.where(served.any(axis=0), served.argmax(axis=0), between.argmin(axis=0))
        considered[main_groups, range(k)] = True
        considered[range(n_groups), between.argmin(axis=1)] = True
        return cls(coarse_centres, considered)

    @property
    def n_groups(self) -> int:
        return self.coarse_centres.k

    def groups(self, prototypes: Prototypes, metric: Metric) -> Groups:
        """Give the kernel's lists, for the prototypes where they now are."""
        between = costs_between(self.coarse_centres, prototypes, metric)
        distances = np.sqrt(np.where(self.considered, between, np.inf))
        # A row within r of its coarse centre cannot prefer a prototype that is over 2r farther from
        # that centre than the nearest is.
        excess = distances - distances.min(axis=1, keepdims=True)
        _, candidates = np.nonzero(self.considered)
        return Groups(
            prototypes=prototypes,
            coarse_centres=self.coarse_centres,
            every_group=np.arange(self.n_groups, dtype=np.uint32),
            starts=np.cumsum([0, *self.considered.sum(axis=1)]),
            candidates=candidates.astype(np.uint32),
            excess=excess**2,
        )


class GroupedRows:
    """Rows that are assigned by a grouping, under the matching cost."""

    def __init__(self, block: Block, metric: Metric, grouping: Grouping) -> None:
        self.block = block
        self.metric = metric
        self.grouping = grouping
        self.n_distances = 0
        self.queues = Queues.empty(grouping.n_groups, metric)
        self.labels: Labels = allocate(block.weights.shape, np.int32)
        self.labels[-1] = 0  # for the spare lanes, which no queue takes

    def begin(self, k: int) -> None:
        self.scratch = Scratch.of(k)

    def step(self, prototypes: Prototypes) -> Totals:
        groups = self.grouping.groups(prototypes, self.metric)
        labels = self.labels.reshape(-1)
        self.n_distances += assign_in_groups(
            self.block, groups, self.metric, self.queues, self.scratch, labels
        )
        return totals_of(self.block, self.labels, prototypes.k, self.metric)
