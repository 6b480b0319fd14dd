"""Summaries: totals of small groups of rows, which are clustered in their place."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..arrays import Floats, Integers, Labels, allocate
from .costs import level_costs
from .distances import costliest
from .kernels.arrays import Metric, Prototypes, Totals, tiles_for
from .kernels.lanes import TILE
from .kernels.summaries import (
    Nearest,
    SparseLevels,
    SummaryAverages,
    assign_summaries,
    move_summaries,
    sparse_modes,
)
from .level_counts import as_sparse
from .many_levels import RoughLevels
from .points import Points


class LinkedSample(NamedTuple):
    """Sampled rows, with weights by which they stand for all, and each with its summary."""

    points: Points
    owners: Integers  # (rows,): the summary that each was counted in


class SummariesAndSample(NamedTuple):
    """All that is kept of some chunks, once they have been read."""

    summaries: Totals  # none is empty, and their level counts are sparse
    sample: LinkedSample

    @classmethod
    def of(cls, totals: Totals, sample: LinkedSample) -> "SummariesAndSample":
        """Drop the empty groups of `totals`, and number the rest again."""
        kept = np.flatnonzero(totals.members)
        totals = totals._replace(level_counts=as_sparse(totals.level_counts))
        return cls(totals.take(kept), sample._replace(owners=kept.searchsorted(sample.owners)))

    @classmethod
    def join(cls, parts: Sequence["SummariesAndSample"]) -> "SummariesAndSample":
        """Put the parts' summaries end to end."""
        summaries = [part.summaries for part in parts]
        joined = Totals(
            members=np.concatenate([each.members for each in summaries]),
            sizes=np.concatenate([each.sizes for each in summaries]),
            absent=np.concatenate([each.absent for each in summaries]),
            sums=np.concatenate([each.sums for each in summaries]),
            squares=np.concatenate([each.squares for each in summaries]),
            level_counts=sparse.vstack([each.level_counts for each in summaries], format="csr"),
        )
        owners = []
        n_before = 0
        for part in parts:
            owners.append(part.sample.owners + n_before)
            n_before += part.summaries.n_groups
        points = Points.join([part.sample.points for part in parts])
        return cls(joined, LinkedSample(points, np.concatenate(owners)))


def as_points(summaries: Totals, metric: Metric) -> Points:
    """Give each summary's means and modes, with its weight."""
    means = np.where(summaries.observed > 0, summaries.means, np.nan).astype(np.float32)
    modes = np.zeros((summaries.n_groups, metric.n_categories), np.uint16)
    counts = sparse.csr_array(summaries.level_counts).sorted_indices()
    sparse_modes(SparseLevels.of(counts, np.float64), metric.offsets, modes)
    return Points(means, modes, summaries.sizes)


def clusters_in_lanes(values: Floats) -> Floats:
    """Take (clusters, columns) to (tiles of clusters, columns, TILE)."""
    tiles = allocate((tiles_for(len(values)), values.shape[1], TILE), np.float32)
    tiles[-1] = 0  # for the spare lanes
    for number, tile in enumerate(tiles):
        clusters = values[number * TILE : (number + 1) * TILE]
        tile[:, : len(clusters)] = clusters.T
    return tiles


class Summaries:
    """Summaries as Lloyd's algorithm takes them. Each goes whole to one cluster."""

    def __init__(self, summaries: Totals, metric: Metric) -> None:
        self.metric = metric
        self.block = as_points(summaries, metric).block()
        # No kernel takes a sparse array, so the level counts go apart from the other totals.
        self.dense = summaries._replace(level_counts=np.empty((0, 0)))
        self.level_counts = SparseLevels.of(summaries.level_counts, np.float64)
        level_shares = sparse.diags_array(1 / summaries.sizes) @ summaries.level_counts
        self.averages = SummaryAverages(
            means=np.array(summaries.means, np.float32, order="C"),
            observed_shares=np.array(summaries.observed_shares, np.float32, order="C"),
            level_shares=SparseLevels.of(level_shares, np.float32),
        )
        self.rough = RoughLevels.of(level_shares, metric)
        if self.rough:
            rough_shares = SparseLevels.of(self.rough.shares, np.float32)
            self.rough_averages = self.averages._replace(level_shares=rough_shares)
        self.labels: Labels = np.zeros(summaries.n_groups, np.int32)
        least = np.zeros(summaries.n_groups, np.float32)
        second = np.zeros(summaries.n_groups if self.rough else 0, np.float32)
        self.nearest = Nearest(self.labels, least, second)
        self.n_distances = 0

    def begin(self, k: int) -> None:
        self.totals = Totals.zeros(k, self.metric)
        self.counted = np.full_like(self.labels, -1)  # the labels that the totals are of

    def step(self, prototypes: Prototypes) -> Totals:
        self.assign(prototypes)
        move_summaries(self.dense, self.level_counts, self.labels, self.counted, self.totals)
        self.n_distances += len(self.labels) * prototypes.k
        return self.totals

    def assign(self, prototypes: Prototypes) -> None:
        means = clusters_in_lanes(prototypes.means)
        costs = level_costs(prototypes, self.metric)
        chosen: Integers = np.arange(len(self.labels))
        if self.rough:
            table = clusters_in_lanes(costs[:, self.rough.kept])
            assign_summaries(self.rough_averages, chosen, means, table, prototypes.k, self.nearest)
            chosen = self.rough.in_doubt(costs, self.nearest.least, self.nearest.second)
        if len(chosen):
            assign_summaries(
                self.averages, chosen, means, clusters_in_lanes(costs), prototypes.k, self.nearest
            )

    def costliest(self, prototypes: Prototypes, count: int) -> Points:
        return costliest(self.block, prototypes, self.metric, count)
