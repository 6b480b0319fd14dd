"""Refining without a pass: the summaries' totals, corrected by the sampled rows that would leave theirs.

Only rows near a boundary are estimated, so the error is far below that of a fit on the sample alone.
"""

from typing import NamedTuple

import numpy as np

from .centres import total_cost
from .kernels.arrays import Prototypes, Totals
from .kernels.totals import move_rows
from .lloyd import Rules, lloyd
from .points import Points
from .rows import Rows
from .search import Found
from .summaries import Members, Summaries

LEAST_KEPT = 0.25  # of a cluster's weight; a correction that takes more rests on too few rows


class Corrected:
    """The table as Lloyd's algorithm takes it, estimated."""

    def __init__(self, summaries: Summaries, members: Members) -> None:
        self.summaries, self.metric = summaries, summaries.metric
        self.rows = Rows(members.points.block(), self.metric)
        self.owners = np.resize(members.owners, self.rows.block.weights.shape)
        self.first_cost: float | None = None
        self.variance = 0.0  # the cost that the last correction's sampling error adds

    @property
    def n_distances(self) -> int:
        return self.rows.n_distances

    def begin(self, k: int) -> None:
        self.summaries.begin(k)
        self.rows.begin(k)

    def step(self, prototypes: Prototypes) -> Totals:
        whole, block, state = self.summaries.step(prototypes), self.rows.block, self.rows.state
        self.rows.assign(prototypes)
        counted, totals = self.summaries.labels[self.owners], Totals(*(field.copy() for field in whole))
        moved = np.nonzero((state.labels != counted) & (block.weights > 0))
        move_rows(block, state.labels, counted, self.metric.offsets, totals)
        unsure = (totals.sizes < LEAST_KEPT * whole.sizes) | (totals.members <= 0)
        for field, exact in zip(totals, whole, strict=True):
            field[unsure] = exact[unsure]
        np.maximum(totals.level_counts, 0, out=totals.level_counts)
        weights = block.weights[moved]
        sizes = np.maximum(totals.sizes[state.labels[moved]], weights)
        self.variance = 2 * float((weights**2 * state.costs[moved] / sizes).sum())
        if self.first_cost is None:
            self.first_cost = total_cost(totals, prototypes, self.metric)
        return totals

    def costliest(self, prototypes: Prototypes, count: int) -> Points:
        return self.summaries.costliest(prototypes, count)


class Polished(NamedTuple):
    found: Found
    left: float  # about the cost that exact passes could still save
    n_distances: int


def polish(summaries: Summaries, members: Members, found: Found, rules: Rules, n_rows: int) -> Polished:
    """The fall in cost that is seen holds twice the sampling error. If that is all, keep what was `found`."""
    data = Corrected(summaries, members)
    prototypes, totals, cost, n_iter = lloyd(data, found.prototypes, rules)
    error, fall = data.variance * (1 - len(members.owners) / n_rows), abs((data.first_cost or 0) - cost)
    if fall <= 2 * error or prototypes.same_as(found.prototypes):
        return Polished(found, fall / 2, data.n_distances)
    return Polished(
        Found(prototypes, totals.sizes, cost + 2 * error, found.n_iter + n_iter), error, data.n_distances
    )
