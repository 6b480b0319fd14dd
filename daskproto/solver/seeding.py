"""Random starts. Each gives fewer seeds than asked where there are fewer distinct rows."""

from math import isqrt

import numpy as np

from ..arrays import Array, allocate
from .kernels.arrays import Block, Metric, Prototypes
from .kernels.seeds import grow_seeds, sample_by_cost
from .points import Points, join_prototypes
from .rows import nearest

MOST_FLAT = 512


def draw_seeds(block: Block, metric: Metric, draws: Array, costs: Array | float) -> Prototypes:
    count, trials = draws.shape
    scratch = allocate((trials + 1, *block.weights.shape), np.float32)
    scratch[0] = costs
    # Odds that add up to 1 keep every weighted sum within float32.
    odds = (block.weights / block.weights.sum()).astype(np.float32)
    seeds = Prototypes.matching(np.zeros((count, len(metric.centre))), np.zeros((count, len(metric.weights))))
    return seeds.take(
        np.arange(grow_seeds(block, metric, odds, draws, scratch, np.empty(scratch.shape[:2]), seeds))
    )


def add_seeds(
    block: Block, metric: Metric, seeds: Prototypes, k: int, rng: np.random.Generator, trials: int = 0
) -> Prototypes:
    """Grow `seeds` to `k` by greedy k-means++: of a few rows drawn by cost, keep the one that saves most."""
    draws = rng.random((max(k - seeds.k, 0), trials or 2 + int(np.log(k))))
    return join_prototypes(seeds, draw_seeds(block, metric, draws, nearest(block, seeds, metric).costs))


def plus_plus(block: Block, metric: Metric, k: int, rng: np.random.Generator, trials: int = 0) -> Prototypes:
    return add_seeds(block, metric, draw_seeds(block, metric, rng.random((1, 1)), 1), k, rng, trials)


def random_rows(block: Block, metric: Metric, k: int, rng: np.random.Generator) -> Prototypes:
    """Draw rows by weight. Should two be alike, Lloyd's algorithm refills the cluster left empty."""
    weights = block.weights.reshape(-1)
    rows = rng.choice(
        len(weights), min(k, int(np.count_nonzero(weights))), replace=False, p=weights / weights.sum()
    )
    return add_seeds(block, metric, Points.pick(block, rows).prototypes(metric), k, rng)


def nested_seeds(block: Block, metric: Metric, k: int, rng: np.random.Generator) -> Prototypes:
    """Draw √k seeds, and then the rest among each one's own rows, by its share of the cost."""
    pivots = plus_plus(block, metric, isqrt(k), rng, trials=2)
    labels, costs = (each.reshape(-1) for each in nearest(block, pivots, metric)[:2])
    weights = block.weights.reshape(-1)
    running = np.bincount(labels, weights * costs, pivots.k).cumsum()
    counts = np.diff(np.round(running / (running[-1] or 1) * (k - pivots.k)), prepend=0).astype(int)
    seeds = [pivots]
    for pivot in np.flatnonzero(counts):
        rows = np.flatnonzero((labels == pivot) & (weights > 0))
        own = Points.pick(block, rows).block()
        seeds.append(
            draw_seeds(own, metric, rng.random((counts[pivot], 2)), np.resize(costs[rows], own.weights.shape))
        )
    return join_prototypes(*seeds)


def many_seeds(block: Block, metric: Metric, k: int, rng: np.random.Generator, trials: int) -> Prototypes:
    """Draw seeds for summaries, where quick ones are good enough."""
    return nested_seeds(block, metric, k, rng) if k > MOST_FLAT else plus_plus(block, metric, k, rng, trials)


def coreset(block: Block, metric: Metric, size: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Give about `size` rows, and weights by which they stand for a block. They include the far rows."""
    if block.n_rows <= 2 * size:
        rows = np.flatnonzero(block.weights)
        return rows, block.weights.reshape(-1)[rows]
    probe = Points.pick(block, rng.integers(0, block.n_rows, 512))._replace(weights=np.ones(512))
    costs = nearest(block, plus_plus(probe.block(), metric, 6, rng, trials=1), metric).costs
    rows, weights = np.empty(size, np.int64), np.empty(size)
    taken = sample_by_cost(block.weights, costs, rng.random(size), rows, weights)
    return rows[:taken], weights[:taken]
