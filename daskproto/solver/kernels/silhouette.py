"""The silhouette of each row, from the clusters' totals."""

from typing import NamedTuple

import numpy as np

from ...arrays import Array
from .arrays import Block, Metric
from .jit import kernel
from .lanes import TILE


class Clusters(NamedTuple):
    """What a row's mean cost to each cluster depends on; clusters are the last axis."""

    sizes: Array  # (clusters,)
    numbers: Array  # (number columns, 3, clusters) float32: mean, variance, and share that has a value
    misses: Array  # (levels, clusters) float32: the column's weight times the share of other levels


@kernel
def add_silhouettes(block: Block, labels: Array, clusters: Clusters, metric: Metric, costs: Array) -> float:
    """Return the weighted sum of the rows' silhouettes. `costs` is (clusters,) float32 scratch."""
    score, zero = 0.0, np.float32(0)
    for tile in range(len(block.fill)):
        for lane in range(TILE):
            own, weight = labels[tile, lane], block.weights[tile, lane]
            if weight == 0 or clusters.sizes[own] <= 1:
                continue
            for cluster in range(len(costs)):
                costs[cluster] = zero
            for column in range(block.numbers.shape[1]):
                value = block.numbers[tile, column, lane]
                means, variances, shares = (
                    clusters.numbers[column, 0],
                    clusters.numbers[column, 1],
                    clusters.numbers[column, 2],
                )
                for cluster in range(len(costs) if value == value else 0):
                    gap = value - means[cluster]
                    costs[cluster] += shares[cluster] * (gap * gap + variances[cluster])
            for column in range(block.codes.shape[1]):
                misses = clusters.misses[metric.offsets[column] + block.codes[tile, column, lane]]
                for cluster in range(len(costs)):
                    costs[cluster] += misses[cluster]
            inside, outside = costs[own] * clusters.sizes[own] / (clusters.sizes[own] - 1), np.inf
            for cluster in range(len(costs)):
                if cluster != own and clusters.sizes[cluster] > 0 and costs[cluster] < outside:
                    outside = costs[cluster]
            if 0 < max(inside, outside) < np.inf:
                score += weight * (outside - inside) / max(inside, outside)
    return score
