"""Making summaries: from a chunk's rows by KP+PS, and from too many summaries by merging neighbours."""

from math import ceil

import numpy as np
from scipy import sparse

from ..arrays import Integers, Labels
from .distances import nearest
from .groups import FEWEST_GROUPED, GroupedRows, Grouping
from .kernels.arrays import Block, Metric, Prototypes, Totals
from .layouts import IndexReader
from .points import Points
from .pruning import Method, Pruning
from .rows import Rows
from .seeding import QUICK_TRIALS, coreset, many_seeds
from .summaries import LinkedSample, SummariesAndSample, as_points
from .totals import centres, totals_of

MOST_DENSE_COUNTS = 2**23  # level counts held densely while summarising, which is 64 MiB
FEWEST_ITERATIONS = 3  # a summary's totals are exact wherever its centre is, so rough centres will do

FEWEST_CORESET_ROWS = 4096  # fewer would save no time that shows
FEWEST_ROWS_A_CENTRE = 4  # in the coreset, so that a centre is a mean and not a row
ENOUGH_ROWS_A_CENTRE = 24  # more would hardly move it
CORESET_DIVISOR = 8  # on an eighth of the chunk, the iterations cost less than the one assignment of it all


def affordable(count: int, k: int, metric: Metric) -> int:
    """Lower a chunk's count of summaries to what memory allows, but not below `k`."""
    most = MOST_DENSE_COUNTS // max(metric.n_levels, 1)
    return max(k, min(count, most))


def coreset_size(n_centres: int, n_rows: int) -> int:
    wanted = min(ENOUGH_ROWS_A_CENTRE * n_centres, n_rows // CORESET_DIVISOR)
    return max(wanted, FEWEST_ROWS_A_CENTRE * n_centres, FEWEST_CORESET_ROWS)


def moved_centres(placed: Prototypes, totals: Totals, metric: Metric) -> Prototypes:
    """There are centres to spare, so one that is left empty stays where it is."""
    moved = centres(totals, metric)
    empty = totals.members == 0
    moved.means[empty] = placed.means[empty]
    moved.modes[empty] = placed.modes[empty]
    return moved


def place_centres(rows: GroupedRows | Rows, seeds: Prototypes, iterations: int) -> Prototypes:
    """Run Lloyd's algorithm."""
    rows.begin(seeds.k)
    placed = seeds
    for _ in range(iterations):
        placed = moved_centres(placed, rows.step(placed), rows.metric)
    return placed


def split_by(labels: Labels, block: Block, start: Prototypes, metric: Metric) -> Labels:
    """Part each group by its rows' nearest prototype in `start`, and number the parts from 0."""
    pairs = labels * np.int64(start.k) + nearest(block, start, metric).labels
    _, parts = np.unique(pairs, return_inverse=True)
    return parts.astype(np.int32)


def thinned_sample(points: Points, owners: Integers, size: int, rng: np.random.Generator) -> LinkedSample:
    """Keep about `size` evenly spaced points, each with the weight of those that it replaces."""
    step = min(ceil(points.n_rows / size), points.n_rows)
    picks = np.arange(rng.integers(step), points.n_rows, step)
    kept = points.take(picks)
    return LinkedSample(kept._replace(weights=step * kept.weights), owners[picks])


def summarise_block(
    block: Block,
    metric: Metric,
    count: int,
    n_sampled: int,
    pruning: Pruning,
    rng: np.random.Generator,
    stored: IndexReader | None = None,
    start: Prototypes | None = None,
) -> tuple[SummariesAndSample, int]:
    """Reduce a chunk to about `count` summaries and `n_sampled` rows. Also gives the costs evaluated.

    The iterations run on a coreset, and one assignment then counts every row.
    No summary straddles two of `start`'s clusters, so a converged start is converged on them too.
    """
    if not block.weights.any():
        no_rows = np.empty(0, int)
        no_sample = LinkedSample(Points.pick(block, no_rows), no_rows)
        return SummariesAndSample.of(Totals.zeros(0, metric), no_sample), 0

    rounded = metric.rounded()
    picked, weights = coreset(block, rounded, coreset_size(count, block.n_rows), rng)
    core = Points.pick(block, picked)._replace(weights=weights)
    core_block = core.block()
    seeds = many_seeds(core_block, rounded, count, rng, QUICK_TRIALS)
    iterations = max(FEWEST_ITERATIONS, pruning.prune_from + 1)

    core_rows: GroupedRows | Rows
    all_rows: GroupedRows | Rows
    narrows = pruning.method in (Method.AUTO, Method.TRIANGLE) and pruning.alpha < 1
    if narrows and seeds.k >= FEWEST_GROUPED:
        grouping = Grouping.of(core_block, seeds, rounded, pruning.alpha)
        # That assigned the coreset once to the seeds, and twice to the coarse centres.
        n_distances = core.n_rows * (seeds.k + 2 * grouping.n_groups)
        core_rows = GroupedRows(core_block, rounded, grouping)
        all_rows = GroupedRows(block, rounded, grouping)
    else:
        n_distances = 0
        core_rows = Rows(core_block, rounded, pruning, iterations)
        all_rows = Rows(block, rounded, pruning, iterations=1, stored=stored)

    placed = place_centres(core_rows, seeds, iterations)
    all_rows.begin(placed.k)
    totals = all_rows.step(placed)
    labels = all_rows.labels
    n_distances += core_rows.n_distances + all_rows.n_distances
    if start is not None:
        labels = split_by(labels, block, start, metric)
        totals = totals_of(block, labels, int(labels.max()) + 1, rounded)

    sample = thinned_sample(core, labels.reshape(-1)[picked], n_sampled, rng)
    return SummariesAndSample.of(totals, sample), n_distances


def condense(
    many: SummariesAndSample, metric: Metric, count: int, rng: np.random.Generator, start: Prototypes | None
) -> SummariesAndSample:
    """Merge neighbouring summaries, down to about `count`."""
    block = as_points(many.summaries, metric).block()
    seeds = many_seeds(block, metric, count, rng, trials=1)
    labels = nearest(block, seeds, metric).labels
    if start is not None:
        labels = split_by(labels, block, start, metric)
    labels = labels.reshape(-1)[: block.n_rows]

    # A 1 for each old summary, in the row of the new one that takes it.
    merging = sparse.csr_array((np.ones_like(labels), (labels, np.arange(len(labels)))))
    merged = Totals._make(merging @ field for field in many.summaries)
    return SummariesAndSample.of(merged, many.sample._replace(owners=labels[many.sample.owners]))
