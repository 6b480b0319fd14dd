"""Refining without a pass: the summaries' totals, corrected by the sampled rows that would leave theirs.

Only rows near a boundary are estimated, so the error is far below that of a fit on the sample alone.
"""

from typing import NamedTuple

import numpy as np

from ..arrays import Labels
from .kernels.arrays import Prototypes, Totals
from .kernels.totals import move_rows
from .lloyd import Clustering, LloydOptions, lloyd
from .points import Points
from .rows import Rows
from .summaries import LinkedSample, Summaries
from .totals import total_cost

LEAST_KEPT = 0.25  # of a cluster's weight; a correction that takes more rests on too few rows


class CorrectedSummaries:
    """An estimate of the whole table, as Lloyd's algorithm takes it."""

    def __init__(self, summaries: Summaries, sample: LinkedSample) -> None:
        self.summaries = summaries
        self.metric = summaries.metric
        self.block = sample.points.block()
        self.rows = Rows(self.block, self.metric)
        self.owners = np.resize(sample.owners, self.block.weights.shape)
        self.n_steps = 0
        self.first_cost = 0.0  # of the prototypes that the first step was given
        self.variance = 0.0  # the cost that the last correction's sampling error adds

    @property
    def n_distances(self) -> int:
        return self.rows.n_distances

    def begin(self, k: int) -> None:
        self.summaries.begin(k)
        self.rows.begin(k)

    def step(self, prototypes: Prototypes) -> Totals:
        uncorrected = self.summaries.step(prototypes)
        self.rows.assign(prototypes)
        owners_labels = self.summaries.labels[self.owners]
        totals = self.corrected(uncorrected, owners_labels)
        self.variance = self.sampling_variance(totals, owners_labels)
        if self.n_steps == 0:
            self.first_cost = total_cost(totals, prototypes, self.metric)
        self.n_steps += 1
        return totals

    def corrected(self, uncorrected: Totals, owners_labels: Labels) -> Totals:
        """Move each sampled row, and so all that it stands for, from its summary's cluster to its own."""
        totals = uncorrected.copy()
        move_rows(self.block, self.rows.labels, owners_labels.copy(), self.metric.offsets, totals)
        unsure = (totals.sizes < LEAST_KEPT * uncorrected.sizes) | (totals.members <= 0)
        for field, uncorrected_field in zip(totals, uncorrected, strict=True):
            field[unsure] = uncorrected_field[unsure]
        # An estimate can take away more of a rare level than there was.
        np.maximum(totals.level_counts, 0, out=totals.level_counts)
        return totals

    def sampling_variance(self, totals: Totals, owners_labels: Labels) -> float:
        """Estimate the cost that is added by moving sampled rows in place of those that really move."""
        labels = self.rows.labels
        moved = np.nonzero((labels != owners_labels) & (self.block.weights > 0))
        weights = self.block.weights[moved]
        costs = self.rows.assignment.costs[moved]
        sizes = np.maximum(totals.sizes[labels[moved]], weights)
        # A row shifts a mean by weight / size times its gap, and a shift costs size times its square.
        # It does so in two clusters: the one that it leaves, and the one that it joins.
        return 2 * float((weights**2 * costs / sizes).sum())

    def costliest(self, prototypes: Prototypes, count: int) -> Points:
        return self.summaries.costliest(prototypes, count)


class Refinement(NamedTuple):
    clustering: Clustering
    remaining_gain: float  # about the cost that exact passes could still save
    n_distances: int


def polish(
    summaries: Summaries, sample: LinkedSample, start: Clustering, options: LloydOptions, n_rows: int
) -> Refinement:
    """Run Lloyd's algorithm on the corrected summaries, and keep the result if it beats sampling noise."""
    corrected = CorrectedSummaries(summaries, sample)
    run = lloyd(corrected, start.prototypes, options)
    sampled_share = sample.points.n_rows / n_rows
    sampling_error = corrected.variance * (1 - sampled_share)
    improvement = abs(corrected.first_cost - run.cost)

    # Prototypes fitted to a sample look better on it by about twice the sampling error.
    optimism = 2 * sampling_error
    if improvement <= optimism or run.prototypes.same_as(start.prototypes):
        return Refinement(start, remaining_gain=improvement / 2, n_distances=corrected.n_distances)
    refined = run.clustering._replace(cost=run.cost + optimism, n_iter=start.n_iter + run.n_iter)
    return Refinement(refined, remaining_gain=sampling_error, n_distances=corrected.n_distances)
