"""Whether resampled rows give the same clusters."""

from functools import partial

import numpy as np
from scipy import sparse

from ..arrays import Array
from .kernels.arrays import Metric, Prototypes
from .lloyd import Rules, lloyd
from .points import Points
from .pruning import PrunedRows, Pruning
from .rows import Method, nearest
from .search import Found, search
from .seeding import plus_plus

AS_GOOD = 1.003  # a fresh run within this factor of the cost is as good an answer


def agreement(first: Array, second: Array, weights: Array) -> float:
    """Give the adjusted Rand index of two labellings of many weighted rows."""
    both = np.bincount(first * (second.max() + 1) + second, weights)
    together, a, b = (
        ((sizes / weights.sum()) ** 2).sum()
        for sizes in (both, np.bincount(first, weights), np.bincount(second, weights))
    )
    room = (a + b) / 2 - a * b
    return float((together - a * b) / room) if room > 1e-12 else 1.0


def overlaps(first: Array, second: Array, weights: Array, k: int) -> sparse.coo_array:
    """Give the Jaccard index of each cluster of one labelling with each of another."""
    both = sparse.coo_array((weights, (first, second)), (k, k)).tocsr().tocoo()
    either = np.bincount(first, weights)[both.row] + np.bincount(second, weights)[both.col] - both.data
    return sparse.coo_array((both.data / either, (both.row, both.col)), (k, k))


def quick_fit(
    points: Points, metric: Metric, start: Prototypes, rules: Rules, rng: np.random.Generator
) -> Found:
    """Give the better of two fresh runs, unless a run from `start` shows that both fell short."""
    block, rules = points.block(), Rules(30, 1e-3, rules.dissimilarity)
    rows = PrunedRows(block, metric, Pruning(Method.NONE), 1)
    fresh = search(rows, partial(plus_plus, block, metric, start.k, rng), 2, rules, rng)
    warm = lloyd(rows, start, rules)
    return (
        fresh
        if fresh.cost < AS_GOOD * warm.cost
        else Found(warm.prototypes, warm.totals.sizes, warm.cost, warm.n_iter)
    )


def bootstrap_labels(
    points: Points,
    metric: Metric,
    prototypes: Prototypes,
    rules: Rules,
    rng: np.random.Generator,
    n_fits: int,
) -> list[Array]:
    """Label the points by these prototypes, and then by each of some fits on bootstrap resamples."""
    block, n_rows = points.block(), len(points.weights)
    fits = (
        quick_fit(points.take(rng.integers(n_rows, size=n_rows)), metric, prototypes, rules, rng).prototypes
        for _ in range(n_fits)
    )
    return [nearest(block, each, metric).labels.reshape(-1)[:n_rows] for each in (prototypes, *fits)]


def stability(
    points: Points,
    metric: Metric,
    prototypes: Prototypes,
    rules: Rules,
    rng: np.random.Generator,
    n_fits: int,
) -> float:
    """Give the mean agreement of fits on bootstrap resamples with these prototypes."""
    own, *others = bootstrap_labels(points, metric, prototypes, rules, rng, n_fits)
    return float(np.mean([agreement(own, other, points.weights) for other in others]))
