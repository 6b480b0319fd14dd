"""The exact silhouette, from the clusters' totals and no pairs of rows."""

import numpy as np

from ..arrays import Array, ratio
from .centres import by_level, level_shares, moments
from .costs import Dissimilarity
from .kernels.arrays import Block, Metric, Prototypes, Totals
from .kernels.silhouette import Clusters, add_silhouettes
from .rows import nearest, totals_of


def clusters_of(totals: Totals, metric: Metric, dissimilarity: Dissimilarity) -> Clusters:
    numbers = np.stack([*moments(totals), ratio(totals.observed, totals.sizes[:, None])]).transpose(2, 0, 1)
    misses = (by_level(dissimilarity.mismatch * metric.weights, metric) * (1 - level_shares(totals))).T
    return Clusters(
        totals.sizes, np.array(numbers, np.float32, order="C"), np.array(misses, np.float32, order="C")
    )


def sum_silhouettes(block: Block, labels: Array, clusters: Clusters, metric: Metric) -> float:
    return add_silhouettes(block, labels, clusters, metric, np.empty(len(clusters.sizes), np.float32))


def block_silhouette(
    block: Block, prototypes: Prototypes, metric: Metric, dissimilarity: Dissimilarity
) -> float:
    labels = nearest(block, prototypes, metric).labels
    totals = totals_of(block, labels, prototypes.k, metric)
    return (
        sum_silhouettes(block, labels, clusters_of(totals, metric, dissimilarity), metric)
        / totals.sizes.sum()
    )
