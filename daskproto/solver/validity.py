"""How good some clusters are: how well they are parted, and whether resampled rows give them again."""

from functools import partial

import numpy as np
from scipy import sparse

from ..arrays import Floats, Labels
from .costs import Dissimilarity, by_level
from .distances import nearest
from .kernels.arrays import Block, Metric, Prototypes, Totals
from .kernels.diagnostics import SilhouetteTerms, add_silhouettes
from .lloyd import Clustering, LloydOptions, lloyd
from .points import Points
from .rows import Rows
from .search import search
from .seeding import plus_plus
from .totals import totals_of

QUICK_FIT = LloydOptions(max_iter=30, tol=1e-3)  # by then few rows still move, and there are many fits to do
QUICK_RESTARTS = 2  # so that one bad start is not taken for unstable clusters
AS_GOOD = 1.003  # a fresh run within this factor of the cost is as good an answer
NO_ROOM = 1e-12  # a difference between shares of pairs that is only rounding


def clusters_last(by_cluster: Floats) -> Floats:
    return np.array(by_cluster.T, np.float32, order="C")


def silhouette_terms(totals: Totals, metric: Metric, dissimilarity: Dissimilarity) -> SilhouetteTerms:
    """Give what the exact silhouette needs of the clusters. With their totals it takes no pairs of rows."""
    mismatch_costs = by_level(dissimilarity.mismatch * metric.weights, metric)
    return SilhouetteTerms(
        sizes=totals.sizes,
        means=clusters_last(totals.means),
        variances=clusters_last(totals.variances),
        observed_shares=clusters_last(totals.observed_shares),
        mismatches=clusters_last(mismatch_costs * (1 - totals.level_shares)),
    )


def sum_silhouettes(block: Block, labels: Labels, terms: SilhouetteTerms, metric: Metric) -> float:
    """Give the weighted sum of the rows' silhouettes."""
    return add_silhouettes(block, labels, terms, metric, np.empty(len(terms.sizes), np.float32))


def block_silhouette(
    block: Block, prototypes: Prototypes, metric: Metric, dissimilarity: Dissimilarity
) -> float:
    """Give the mean silhouette of some rows, among themselves."""
    labels = nearest(block, prototypes, metric).labels
    totals = totals_of(block, labels, prototypes.k, metric)
    terms = silhouette_terms(totals, metric, dissimilarity)
    return sum_silhouettes(block, labels, terms, metric) / totals.sizes.sum()


def share_paired(labels: Labels, weights: Floats) -> float:
    """Give the chance that two rows, drawn by weight, have one label."""
    shares = np.bincount(labels, weights) / weights.sum()
    return (shares**2).sum()


def agreement(first: Labels, second: Labels, weights: Floats) -> float:
    """Give the adjusted Rand index of two labellings of many weighted rows."""
    in_first = share_paired(first, weights)
    in_second = share_paired(second, weights)
    in_both = share_paired(first * (second.max() + 1) + second, weights)
    by_chance = in_first * in_second
    room = (in_first + in_second) / 2 - by_chance
    if room <= NO_ROOM:  # each labelling has one cluster
        return 1.0
    return float((in_both - by_chance) / room)


def overlaps(first: Labels, second: Labels, weights: Floats, k: int) -> sparse.coo_array:
    """Give the Jaccard index of each cluster of one labelling with each of another."""
    # By way of a compressed matrix, which adds up the entries of each pair.
    both = sparse.coo_array((weights, (first, second)), (k, k)).tocsr().tocoo()
    either = np.bincount(first, weights)[both.row] + np.bincount(second, weights)[both.col] - both.data
    return sparse.coo_array((both.data / either, (both.row, both.col)), (k, k))


def quick_fit(
    points: Points, metric: Metric, start: Prototypes, options: LloydOptions, rng: np.random.Generator
) -> Clustering:
    """Give the best of a few fresh runs, unless a run from `start` shows that they all fell short."""
    options = QUICK_FIT._replace(dissimilarity=options.dissimilarity)
    block = points.block()
    rows = Rows(block, metric)
    fresh = search(rows, partial(plus_plus, block, metric, start.k, rng), QUICK_RESTARTS, options, rng)
    warm = lloyd(rows, start, options).clustering
    return fresh if fresh.cost < AS_GOOD * warm.cost else warm


def bootstrap_labels(
    points: Points,
    metric: Metric,
    prototypes: Prototypes,
    options: LloydOptions,
    rng: np.random.Generator,
    n_fits: int,
) -> list[Labels]:
    """Label the points by these prototypes, and then by each of some fits on bootstrap resamples."""
    fits = [prototypes]
    for _ in range(n_fits):
        resample = points.take(rng.integers(points.n_rows, size=points.n_rows))
        fits.append(quick_fit(resample, metric, prototypes, options, rng).prototypes)
    block = points.block()
    return [nearest(block, fit, metric).labels.reshape(-1)[: points.n_rows] for fit in fits]


def stability(
    points: Points,
    metric: Metric,
    prototypes: Prototypes,
    options: LloydOptions,
    rng: np.random.Generator,
    n_fits: int,
) -> float:
    """Give the mean agreement of fits on bootstrap resamples with these prototypes."""
    own, *others = bootstrap_labels(points, metric, prototypes, options, rng, n_fits)
    return float(np.mean([agreement(own, other, points.weights) for other in others]))
