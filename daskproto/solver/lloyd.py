"""Lloyd's algorithm, over rows in memory, summaries, or passes over a table."""

from typing import NamedTuple, Protocol

import numpy as np

from .centres import add_totals, total_cost
from .costs import MATCHING, Dissimilarity
from .kernels.arrays import Metric, Prototypes, Totals
from .points import Points
from .rows import totals_of


class Data(Protocol):
    metric: Metric

    @property
    def n_distances(self) -> int: ...

    def begin(self, k: int) -> None:
        """Start a run with `k` prototypes."""

    def step(self, prototypes: Prototypes) -> Totals:
        """Assign everything, and give the clusters' totals."""

    def costliest(self, prototypes: Prototypes, count: int) -> Points:
        """Give up to `count` unlike rows that the prototypes serve worst."""


class Rules(NamedTuple):
    max_iter: int = 300
    tol: float = 1e-4
    dissimilarity: Dissimilarity = MATCHING


class Solution(NamedTuple):
    prototypes: Prototypes
    totals: Totals  # of the last assignment, which gave the prototypes
    cost: float  # of that assignment against them
    n_iter: int


def refill(data: Data, totals: Totals, dissimilarity: Dissimilarity) -> Totals:
    """Give each empty cluster a costliest row, or drop it if every row is already at a prototype."""
    metric, empty = data.metric, np.flatnonzero(totals.members == 0)
    others = dissimilarity.update(totals.take(np.flatnonzero(totals.members)), metric)
    rows = data.costliest(others, len(empty))
    block, filled = rows.block(), empty[: len(rows.weights)]
    labels = np.resize(filled, block.weights.shape).astype(np.int32)
    cleared = Totals(*(field.copy() for field in totals))
    for field in cleared:
        field[empty] = 0
    totals = add_totals([cleared, totals_of(block, labels, len(totals.sizes), metric)])
    return totals.take(np.flatnonzero(totals.members))


def lloyd(data: Data, prototypes: Prototypes, rules: Rules, cost: float = np.inf) -> Solution:
    """Assign and update, at least once, until nothing changes or the cost stops falling from `cost`."""
    data.begin(prototypes.k)
    n_iter = 0
    while True:
        n_iter += 1
        totals, previous, before = data.step(prototypes), prototypes, cost
        whole = totals.members.all()
        if not whole:
            totals = refill(data, totals, rules.dissimilarity)
        prototypes = rules.dissimilarity.update(totals, data.metric)
        cost = total_cost(totals, prototypes, data.metric)
        stalled = whole and rules.dissimilarity.descends and abs(before - cost) < rules.tol * cost
        if stalled or n_iter >= rules.max_iter or prototypes.same_as(previous):
            return Solution(prototypes, totals, cost, n_iter)
        if prototypes.k < previous.k:
            data.begin(prototypes.k)
