"""Lloyd's algorithm, over rows in memory, summaries, or passes over a table."""

from typing import NamedTuple, Protocol

import numpy as np

from ..arrays import Floats
from .costs import MATCHING, Dissimilarity
from .kernels.arrays import Metric, Prototypes, Totals
from .points import Points
from .totals import add_totals, total_cost, totals_of


class Assignable(Protocol):
    """What Lloyd's algorithm clusters: anything that can be assigned to prototypes, and totalled."""

    metric: Metric

    @property
    def n_distances(self) -> int:
        """The costs of a row to a prototype that have been worked out so far."""

    def begin(self, k: int) -> None:
        """Start a run with `k` prototypes."""

    def step(self, prototypes: Prototypes) -> Totals:
        """Assign everything, and give the clusters' totals. The next step may overwrite them."""

    def costliest(self, prototypes: Prototypes, count: int) -> Points:
        """Give up to `count` unlike rows that the prototypes serve worst."""


class LloydOptions(NamedTuple):
    max_iter: int = 300
    tol: float = 1e-4  # a run stops once a step changes the cost by less than this share
    dissimilarity: Dissimilarity = MATCHING


class Clustering(NamedTuple):
    """The clusters that a search or a refinement comes to."""

    prototypes: Prototypes
    sizes: Floats  # (clusters,): their weights
    cost: float
    n_iter: int


class LloydRun(NamedTuple):
    """Where one run ended. Its totals can be large, so what is kept for long is its `clustering`."""

    prototypes: Prototypes
    totals: Totals  # of the last assignment, which gave the prototypes
    cost: float  # of that assignment against them
    n_iter: int

    @property
    def clustering(self) -> Clustering:
        return Clustering(
            prototypes=self.prototypes, sizes=self.totals.sizes, cost=self.cost, n_iter=self.n_iter
        )


def refill(data: Assignable, totals: Totals, dissimilarity: Dissimilarity) -> Totals:
    """Give each empty cluster a costliest row, or drop it if every row is already at a prototype."""
    empty = np.flatnonzero(totals.members == 0)
    others = dissimilarity.update(totals.without_empty(), data.metric)
    rows = data.costliest(others, len(empty))
    block = rows.block()
    labels = np.resize(empty[: rows.n_rows], block.weights.shape).astype(np.int32)
    added = totals_of(block, labels, totals.n_groups, data.metric)

    cleared = totals.copy()
    for field in cleared:
        field[empty] = 0  # the rows that left will have left their rounding behind
    return add_totals([cleared, added]).without_empty()


def lloyd(data: Assignable, prototypes: Prototypes, options: LloydOptions, cost: float = np.inf) -> LloydRun:
    """Assign and update, at least once, until nothing changes or the cost stops falling from `cost`."""
    dissimilarity = options.dissimilarity
    data.begin(prototypes.k)
    n_iter = 0
    while True:
        n_iter += 1
        previous = prototypes
        previous_cost = cost
        totals = data.step(prototypes)
        none_empty = totals.members.all()
        if not none_empty:
            totals = refill(data, totals, dissimilarity)
        prototypes = dissimilarity.update(totals, data.metric)
        cost = total_cost(totals, prototypes, data.metric)

        # A steady cost shows convergence only if no step can raise it, as a refill or the hybrid cost can.
        cost_falls = none_empty and dissimilarity.descends
        stalled = cost_falls and abs(previous_cost - cost) < options.tol * cost
        if stalled or n_iter >= options.max_iter or prototypes.same_as(previous):
            return LloydRun(prototypes=prototypes, totals=totals, cost=cost, n_iter=n_iter)
        if prototypes.k < previous.k:
            data.begin(prototypes.k)
