"""Summaries: totals of small groups of rows, which are clustered in their place."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..arrays import Array, allocate, ratio
from .centres import centres
from .costs import level_costs
from .groups import FEWEST_GROUPED, GroupedRows, Grouping
from .kernels.arrays import Block, Metric, Prototypes, Totals, tiles_for
from .kernels.lanes import TILE
from .kernels.summaries import Sparse, Spread, assign_summaries, move_summaries, sparse_modes
from .points import Points
from .pruning import PrunedRows, Pruning
from .rows import Indexed, Method, costliest, nearest, totals_of
from .seeding import coreset, many_seeds

MOST_DENSE_COUNTS = 2**23  # level counts held densely while summarising


class Members(NamedTuple):
    """Sampled rows, with weights by which they stand for all."""

    points: Points
    owners: Array  # the summary that each was counted in


class Reduced(NamedTuple):
    summaries: Totals  # none is empty, and their level counts are sparse
    members: Members

    @classmethod
    def of(cls, totals: Totals, members: Members) -> "Reduced":
        kept = np.flatnonzero(totals.members)
        totals = totals._replace(level_counts=sparse.csr_array(totals.level_counts))
        return cls(totals.take(kept), members._replace(owners=kept.searchsorted(members.owners)))

    @classmethod
    def join(cls, parts: Sequence["Reduced"]) -> "Reduced":
        *dense, counts = zip(*(part.summaries for part in parts), strict=True)
        firsts = np.cumsum([0, *(len(part.summaries.sizes) for part in parts)])
        owners = np.concatenate(
            [part.members.owners + first for part, first in zip(parts, firsts, strict=False)]
        )
        summaries = Totals._make([*map(np.concatenate, dense), sparse.vstack(counts, format="csr")])
        return cls(summaries, Members(Points.join([part.members.points for part in parts]), owners))


def affordable(count: int, k: int, metric: Metric) -> int:
    return max(k, min(count, MOST_DENSE_COUNTS // max(metric.offsets[-1], 1)))


def place_centres(rows: GroupedRows | PrunedRows, seeds: Prototypes, iterations: int) -> Prototypes:
    """Run Lloyd's algorithm. There are centres to spare, so one that is left empty stays where it is."""
    rows.begin(seeds.k)
    for _ in range(iterations):
        totals = rows.step(seeds)
        moved, empty = centres(totals, rows.metric), totals.members == 0
        moved.means[empty], moved.modes[empty] = seeds.means[empty], seeds.modes[empty]
        seeds = moved
    return seeds


def summarise_block(
    block: Block,
    metric: Metric,
    count: int,
    n_members: int,
    pruning: Pruning,
    rng: np.random.Generator,
    stored: Indexed = None,
    start: Prototypes | None = None,
) -> tuple[Reduced, int]:
    """Reduce a chunk to about `count` summaries by KP+PS, with a few members. Also gives the costs evaluated.

    The iterations run on a coreset, and one assignment then counts every row.
    No summary straddles two of `start`'s clusters, so a converged start is converged on them too.
    """
    if not block.weights.any():
        nothing = np.empty(0, int)
        return Reduced.of(Totals.zeros(0, metric), Members(Points.pick(block, nothing), nothing)), 0
    exact, metric = metric, metric.rounded()
    rows, weights = coreset(block, metric, max(4096, 4 * count, min(24 * count, block.n_rows // 8)), rng)
    points = Points.pick(block, rows)._replace(weights=weights)
    sample, iterations = points.block(), max(3, pruning.prune_from + 1)
    seeds = many_seeds(sample, metric, count, rng, trials=2)
    local: GroupedRows | PrunedRows
    whole: GroupedRows | PrunedRows
    if pruning.method in (Method.AUTO, Method.TRIANGLE) and pruning.alpha < 1 and seeds.k >= FEWEST_GROUPED:
        grouping = Grouping.of(sample, seeds, metric, pruning.alpha)
        local, whole = GroupedRows(sample, metric, grouping), GroupedRows(block, metric, grouping)
        local.n_distances = len(rows) * (seeds.k + 2 * grouping.pivots.k)
    else:
        local, whole = (
            PrunedRows(sample, metric, pruning, iterations),
            PrunedRows(block, metric, pruning, 1, stored),
        )
    prototypes = place_centres(local, seeds, iterations)
    whole.begin(prototypes.k)
    totals, labels = whole.step(prototypes), whole.labels
    if start is not None:
        labels = split_by(labels, block, start, exact)
        totals = totals_of(block, labels, int(labels.max()) + 1, metric)
    step = min(-(-len(rows) // n_members), len(rows))
    picks = np.arange(rng.integers(step), len(rows), step)
    members = Members(
        points.take(picks)._replace(weights=step * weights[picks]), labels.reshape(-1)[rows[picks]]
    )
    return Reduced.of(totals, members), local.n_distances + whole.n_distances


def split_by(labels: Array, block: Block, start: Prototypes, metric: Metric) -> Array:
    """Part each group by its rows' nearest prototype in `start`."""
    pairs = labels * np.int64(start.k) + nearest(block, start, metric).labels
    return np.unique(pairs, return_inverse=True)[1].astype(np.int32)


def unpack(matrix: sparse.sparray, dtype: type) -> Sparse:
    return Sparse(matrix.indptr.astype(np.int64), matrix.indices.astype(np.uint32), matrix.data.astype(dtype))


def as_points(parts: Totals, metric: Metric) -> Points:
    """Give each summary's means and modes, with its weight."""
    modes = np.zeros((len(parts.sizes), len(metric.weights)), np.uint16)
    sparse_modes(unpack(parts.level_counts.sorted_indices(), np.float64), metric.offsets, modes)
    observed = parts.observed
    return Points(
        np.where(observed > 0, ratio(parts.sums, observed), np.nan).astype(np.float32), modes, parts.sizes
    )


def condense(
    reduced: Reduced, metric: Metric, count: int, rng: np.random.Generator, start: Prototypes | None
) -> Reduced:
    """Merge neighbouring summaries, down to about `count`."""
    parts, members = reduced
    block = as_points(parts, metric).block()
    labels = nearest(block, many_seeds(block, metric, count, rng, trials=1), metric).labels
    labels = (labels if start is None else split_by(labels, block, start, metric)).reshape(-1)[: block.n_rows]
    merge = sparse.csr_array((np.ones_like(labels), (labels, np.arange(len(labels)))))
    return Reduced.of(
        Totals(*(merge @ field for field in parts)), members._replace(owners=labels[members.owners])
    )


def by_tile(values: Array) -> Array:
    """Take (clusters, columns) to (tiles of clusters, columns, TILE)."""
    tiles = allocate((tiles_for(len(values)), values.shape[1], TILE), np.float32)
    tiles[-1] = 0
    for tile, first in zip(tiles, range(0, len(values), TILE), strict=True):
        tile[:, : len(values) - first] = values[first : first + TILE].T
    return tiles


class Summaries:
    """Summaries as Lloyd's algorithm takes them."""

    def __init__(self, parts: Totals, metric: Metric) -> None:
        self.metric, self.block = metric, as_points(parts, metric).block()
        self.parts = parts._replace(level_counts=np.empty((0, 0)))
        self.counts = unpack(parts.level_counts, np.float64)
        observed = parts.observed
        self.spread = Spread(
            np.array(ratio(parts.sums, observed), np.float32, order="C"),
            np.array(observed / parts.sizes[:, None], np.float32, order="C"),
            unpack(sparse.diags_array(1 / parts.sizes) @ parts.level_counts, np.float32),
        )
        self.least = np.zeros(len(parts.sizes), np.float32)
        self.labels: Array = np.zeros(len(parts.sizes), np.int32)
        self.n_distances = 0

    def begin(self, k: int) -> None:
        self.totals, self.counted = Totals.zeros(k, self.metric), np.full_like(self.labels, -1)

    def step(self, prototypes: Prototypes) -> Totals:
        means, table = by_tile(prototypes.means), by_tile(level_costs(prototypes, self.metric))
        assign_summaries(self.spread, means, table, prototypes.k, self.least, self.labels)
        move_summaries(self.parts, self.counts, self.labels, self.counted, self.totals)
        self.n_distances += len(self.labels) * prototypes.k
        return self.totals

    def costliest(self, prototypes: Prototypes, count: int) -> Points:
        return costliest(self.block, prototypes, self.metric, count)
