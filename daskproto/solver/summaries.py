"""Summaries: totals of small groups of rows, which are clustered in their place."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from ..kernels.arrays import Array, Block, Metric, Prototypes, Totals
from ..kernels.summaries import Sparse, Spread, assign_summaries, move_summaries, sparse_modes
from .centres import ratio
from .lloyd import Rules, lloyd
from .points import Points
from .pruning import PrunedRows, Pruning
from .rows import Indexed, costliest, nearest, totals_of
from .seeding import coreset, plus_plus

MOST_COUNTS = 2**23  # level counts held densely while summarising


def compact(totals: Totals) -> Totals:
    """Drop the empty groups, and keep the level counts sparse."""
    totals = totals._replace(level_counts=sparse.csr_array(totals.level_counts))
    return totals.take(np.flatnonzero(totals.members))


def join_summaries(parts: Sequence[Totals]) -> Totals:
    *dense, counts = zip(*parts, strict=True)
    return Totals._make([*map(np.concatenate, dense), sparse.vstack(counts, format="csr")])


def affordable(count: int, k: int, metric: Metric) -> int:
    return max(k, min(count, MOST_COUNTS // max(metric.offsets[-1], 1)))


def summarise_block(
    block: Block,
    metric: Metric,
    count: int,
    pruning: Pruning,
    rng: np.random.Generator,
    stored: Indexed = None,
    start: Prototypes | None = None,
) -> tuple[Totals, int]:
    """Reduce a chunk to about `count` summaries by KP+PS. Also gives the costs evaluated.

    The iterations run on a coreset, and one exact assignment then counts every row.
    No summary straddles two of `start`'s clusters, so a converged start is converged on them too.
    """
    sample = coreset(block, metric, max(4096, 4 * count, min(24 * count, block.n_rows // 8)), rng)
    rules = Rules(max_iter=max(3, pruning.prune_from + 1), tol=0)
    local, whole = (
        PrunedRows(sample, metric, pruning, rules.max_iter),
        PrunedRows(block, metric, pruning, 1, stored),
    )
    prototypes = lloyd(local, plus_plus(sample, metric, count, rng, trials=2), rules).prototypes
    whole.begin(prototypes.k)
    totals = whole.step(prototypes)
    if start is not None:
        labels = split_by(whole.rows.in_source_order(whole.rows.state.labels), block, start, metric)
        totals = totals_of(block, labels, int(labels.max()) + 1, metric)
    return compact(totals), local.n_distances + whole.n_distances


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
    parts: Totals, metric: Metric, count: int, rng: np.random.Generator, start: Prototypes | None
) -> Totals:
    """Merge neighbouring summaries, down to about `count`."""
    block = as_points(parts, metric).block()
    seeds = plus_plus(block, metric, count, rng, trials=1)
    labels = nearest(block, seeds, metric).labels
    labels = (labels if start is None else split_by(labels, block, start, metric)).reshape(-1)[: block.n_rows]
    merge = sparse.csr_array((np.ones_like(labels), (labels, np.arange(len(labels)))))
    return compact(Totals(*(merge @ field for field in parts)))


class Summaries:
    """Summaries as Lloyd's algorithm takes them."""

    def __init__(self, parts: Totals, metric: Metric) -> None:
        self.metric, self.block = metric, as_points(parts, metric).block()
        self.parts = parts._replace(level_counts=np.empty((0, 0)))
        self.counts = unpack(parts.level_counts, np.float64)
        self.shares = sparse.diags_array(1 / parts.sizes) @ parts.level_counts
        observed = parts.observed
        means, shares = ratio(parts.sums, observed), observed / parts.sizes[:, None]
        self.spread = Spread(
            np.array(means.T, np.float32, order="C"),
            np.array(shares.T, np.float32, order="C"),
            unpack(self.shares.tocsc().sorted_indices(), np.float32),
        )
        self.work = np.zeros((2, len(parts.sizes)), np.float32)
        self.labels: Array = np.zeros(len(parts.sizes), np.int32)
        self.n_distances = 0

    def begin(self, k: int) -> None:
        self.totals, self.counted = Totals.zeros(k, self.metric), np.full_like(self.labels, -1)

    def step(self, prototypes: Prototypes) -> Totals:
        level_costs = (self.shares @ prototypes.table.T).T if prototypes.tabled else np.empty((0, 0))
        level_costs = np.ascontiguousarray(level_costs, np.float32)
        assign_summaries(self.spread, prototypes, self.metric, level_costs, self.work, self.labels)
        move_summaries(self.parts, self.counts, self.labels, self.counted, self.totals)
        self.n_distances += len(self.labels) * prototypes.k
        return self.totals

    def costliest(self, prototypes: Prototypes, count: int) -> Points:
        return costliest(self.block, prototypes, self.metric, count)
