"""Random starts. Each gives fewer seeds than asked where there are fewer distinct rows."""

from math import isqrt

import numpy as np

from ..arrays import Array, Floats, Integers, allocate
from .distances import nearest
from .kernels.arrays import Block, Metric, Prototypes
from .kernels.seeds import grow_seeds, sample_by_cost
from .points import Points

QUICK_TRIALS = 2  # rows tried for each seed, where speed counts; the second brings most of the gain
MOST_UNNESTED = 512  # seeds; past this k-means++, which passes over all rows for each, takes too long
# A coreset needs only to tell the far rows from the rest, so a few seeds among a few rows are enough.
PROBE_SEEDS = 6
PROBE_ROWS = 512


def draw_seeds(block: Block, metric: Metric, draws: Floats, costs: Floats | float) -> Prototypes:
    """Draw a seed for each row of `draws`, which is (seeds, trials), given the rows' `costs` so far."""
    n_seeds, n_trials = draws.shape
    trial_costs = allocate((n_trials + 1, *block.weights.shape), np.float32)
    trial_costs[0] = costs
    tile_sums = np.empty((n_trials + 1, block.n_tiles))
    # Weights that add up to 1 keep every weighted sum within float32.
    shares = (block.weights / block.weights.sum()).astype(np.float32)
    seeds = Prototypes.blank(n_seeds, metric)
    n_drawn = grow_seeds(block, metric, shares, draws, trial_costs, tile_sums, seeds)
    return seeds.take(np.arange(n_drawn))


def add_seeds(
    block: Block,
    metric: Metric,
    seeds: Prototypes,
    k: int,
    rng: np.random.Generator,
    trials: int | None = None,
) -> Prototypes:
    """Grow `seeds` to `k` by greedy k-means++: of a few rows drawn by cost, keep the one that saves most."""
    if trials is None:
        trials = 2 + int(np.log(k))  # as in scikit-learn
    draws = rng.random((max(k - seeds.k, 0), trials))
    added = draw_seeds(block, metric, draws, nearest(block, seeds, metric).costs)
    return Prototypes.join(seeds, added)


def plus_plus(
    block: Block, metric: Metric, k: int, rng: np.random.Generator, trials: int | None = None
) -> Prototypes:
    """Draw `k` seeds by greedy k-means++. The first is drawn by weight alone."""
    first = draw_seeds(block, metric, rng.random((1, 1)), costs=1)
    return add_seeds(block, metric, first, k, rng, trials)


def random_rows(block: Block, metric: Metric, k: int, rng: np.random.Generator) -> Prototypes:
    """Draw rows by weight. Should two be alike, Lloyd's algorithm refills the cluster left empty."""
    weights = block.weights.reshape(-1)
    count = min(k, int(np.count_nonzero(weights)))
    rows = rng.choice(len(weights), count, replace=False, p=weights / weights.sum())
    return add_seeds(block, metric, Points.pick(block, rows).prototypes(metric), k, rng)


def apportion(count: int, amounts: Array) -> Integers:
    """Split a count in proportion to `amounts`. Rounding the running sum keeps the total exact."""
    running = amounts.cumsum()
    if not running[-1]:
        return np.zeros(len(amounts), int)
    return np.diff(np.round(running / running[-1] * count), prepend=0).astype(int)


def nested_seeds(block: Block, metric: Metric, k: int, rng: np.random.Generator) -> Prototypes:
    """Draw √k coarse seeds, and then the rest among each one's own rows, by its share of the cost."""
    coarse = plus_plus(block, metric, isqrt(k), rng, QUICK_TRIALS)
    assignment = nearest(block, coarse, metric)
    groups = assignment.labels.reshape(-1)
    costs = assignment.costs.reshape(-1)
    weights = block.weights.reshape(-1)
    counts = apportion(k - coarse.k, np.bincount(groups, weights * costs, minlength=coarse.k))

    seeds = [coarse]
    for group in np.flatnonzero(counts):
        rows = np.flatnonzero((groups == group) & (weights > 0))
        own = Points.pick(block, rows).block()
        draws = rng.random((counts[group], QUICK_TRIALS))
        seeds.append(draw_seeds(own, metric, draws, np.resize(costs[rows], own.weights.shape)))
    return Prototypes.join(*seeds)


def many_seeds(block: Block, metric: Metric, k: int, rng: np.random.Generator, trials: int) -> Prototypes:
    """Draw seeds for summaries, where quick ones are good enough."""
    if k > MOST_UNNESTED:
        return nested_seeds(block, metric, k, rng)
    return plus_plus(block, metric, k, rng, trials)


def coreset(block: Block, metric: Metric, size: int, rng: np.random.Generator) -> tuple[Integers, Floats]:
    """Give about `size` rows, and weights by which they stand for a block. They include the far rows."""
    if block.n_rows <= 2 * size:  # sampling would save too little to pay for itself
        rows = np.flatnonzero(block.weights)
        return rows, block.weights.reshape(-1)[rows]
    probe = Points.pick(block, rng.integers(0, block.n_rows, PROBE_ROWS))
    probe = probe._replace(weights=np.ones(PROBE_ROWS))  # their own weights might all be 0
    seeds = plus_plus(probe.block(), metric, PROBE_SEEDS, rng, trials=1)
    costs = nearest(block, seeds, metric).costs

    rows = np.empty(size, np.int64)
    weights = np.empty(size)
    n_taken = sample_by_cost(block.weights, costs, rng.random(size), rows, weights)
    return rows[:n_taken], weights[:n_taken]
