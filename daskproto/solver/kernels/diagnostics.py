"""Measures of each row against finished clusters: the parts of its cost, and its silhouette."""

from typing import NamedTuple

import numpy as np

from ...arrays import Floats, Integers, Labels
from .arrays import Block, Metric
from .jit import inner, kernel
from .lanes import TILE


@kernel
def split_costs(
    block: Block,
    labels: Labels,
    means: Floats,
    factors: Floats,
    table: Floats,
    offsets: Integers,
    out: Floats,
) -> None:
    """Fill `out`, (tiles, numbers then categories, TILE), with each column's cost to the row's own cluster.

    A gap counts times its column's factor, and `table`, (clusters, levels), has each level's cost.
    """
    n_numbers = len(factors)
    for tile in range(len(block.fill)):
        clusters = labels[tile]
        for column in range(n_numbers):
            for lane in range(TILE):
                gap = (block.numbers[tile, column, lane] - means[clusters[lane], column]) * factors[column]
                out[tile, column, lane] = gap * gap if gap == gap else 0.0
        for column in range(len(offsets) - 1):
            for lane in range(TILE):
                level = offsets[column] + block.codes[tile, column, lane]
                out[tile, n_numbers + column, lane] = table[clusters[lane], level]


class SilhouetteTerms(NamedTuple):
    """What a row's mean cost to each cluster's rows depends on. Clusters come last, to vectorise."""

    sizes: Floats  # (clusters,)
    means: Floats  # (number columns, clusters) float32
    variances: Floats  # likewise
    observed_shares: Floats  # likewise: of the rows that have a value
    mismatches: Floats  # (levels, clusters) float32: the cost of a mismatch times the share of other levels


@inner
def mean_costs(
    block: Block, tile: int, lane: int, terms: SilhouetteTerms, metric: Metric, out: Floats
) -> None:
    """Fill `out` with one row's mean cost to each cluster's rows."""
    for cluster in range(len(out)):
        out[cluster] = np.float32(0)
    for column in range(block.numbers.shape[1]):
        value = block.numbers[tile, column, lane]
        if value != value:
            continue
        means = terms.means[column]
        variances = terms.variances[column]
        shares = terms.observed_shares[column]
        for cluster in range(len(out)):
            # The mean squared gap to some values is the squared gap to their mean, plus their variance.
            gap = value - means[cluster]
            out[cluster] += shares[cluster] * (gap * gap + variances[cluster])
    for column in range(block.codes.shape[1]):
        mismatches = terms.mismatches[metric.offsets[column] + block.codes[tile, column, lane]]
        for cluster in range(len(out)):
            out[cluster] += mismatches[cluster]


@kernel
def add_silhouettes(
    block: Block, labels: Labels, terms: SilhouetteTerms, metric: Metric, costs: Floats
) -> float:
    """Return the weighted sum of the rows' silhouettes. `costs` is (clusters,) float32 scratch."""
    score = 0.0
    for tile in range(len(block.fill)):
        for lane in range(TILE):
            own = labels[tile, lane]
            weight = block.weights[tile, lane]
            if weight == 0 or terms.sizes[own] <= 1:  # a row that is alone scores 0
                continue
            mean_costs(block, tile, lane, terms, metric, costs)
            # The mean over its own cluster leaves out the row itself.
            inside = costs[own] * terms.sizes[own] / (terms.sizes[own] - 1)
            outside = np.inf
            for cluster in range(len(costs)):
                if cluster != own and terms.sizes[cluster] > 0 and costs[cluster] < outside:
                    outside = costs[cluster]
            if 0 < max(inside, outside) < np.inf:
                score += weight * (outside - inside) / max(inside, outside)
    return score
