"""Starts from the distances among a sample's rows: by density, and by threshold. Both can find k."""

from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Integers, Labels
from .distances import cost_matrix
from .kernels.arrays import Metric, Prototypes
from .points import Points
from .totals import centres, totals_of

MOST_ROWS = 2000  # the work is quadratic
MOST_FOUND = 30  # clusters, where k is open; so few rows cannot show more

CUT_OFF = 0.05  # the quantile of distances that bounds a neighbourhood
FINE_CUT_OFF = 0.02  # the same when k is open, and clusters may be many
LEAST_SEPARATION = 1e-9  # of the greatest distance; it keeps scores positive, so that they can be divided
# The separations that seeds are asked for in turn, as shares of the mean distance: down to a five-hundredth.
SEPARATIONS = 0.9 ** np.arange(60)

# The first thresholds to try, as quantiles of the distance to a nearest neighbour: from a step that leaves
# hardly any row alone, to one that leaves half.
STEP_QUANTILES = (0.99, 0.95, 0.9, 0.8, 0.65, 0.5)
LEAST_SHARE = 0.01  # of the weight; a lighter group is strays, and no cluster
FEWEST_ROWS = 3  # likewise, since two rows can be near by chance
UNLABELLED = -1


def distance_matrix(points: Points, metric: Metric) -> Floats:
    costs = cost_matrix(points.block(), points.prototypes(metric), metric)
    # As a prototype, a row has its missing numbers filled in, so the two directions can differ.
    return np.sqrt(np.minimum(costs, costs.T))


def each_pair(distances: Floats) -> Floats:
    """Give each pair's distance once. A lone row has only its distance to itself."""
    if len(distances) == 1:
        return distances[0]
    return distances[np.triu_indices(len(distances), 1)]


def far_apart(distances: Floats, separation: float, k: int) -> list[int]:
    """Take up to `k` rows in order, each farther than `separation` from those before."""
    free = np.ones(len(distances), bool)
    taken: list[int] = []
    while len(taken) < k and free.any():
        row = int(free.argmax())
        taken.append(row)
        free &= distances[row] > separation
    return taken


def density_peaks(distances: Floats, densities: Floats, cut_off: np.floating) -> Integers:
    """Pick the rows that stand out as both dense and far from any denser row. The densest rows come first."""
    farthest = distances.max()
    is_denser = np.tri(len(distances), k=-1, dtype=bool)
    to_denser = np.where(is_denser, distances, farthest).min(axis=1)
    least = LEAST_SEPARATION * farthest
    if not least:  # all rows are alike
        least = 1
    scores = densities * np.maximum(to_denser - cut_off, least)

    # The peaks end at the steepest drop in score. The first always stands out, so there are at least two.
    ranked = np.argsort(-scores, kind="stable")[: MOST_FOUND + 1]
    drops = scores[ranked[1:-1]] / scores[ranked[2:]]
    if not len(drops):
        return ranked
    return ranked[: 2 + drops.argmax()]


def by_density(points: Points, metric: Metric, k: int | None) -> Prototypes:
    """Take the densest rows that lie far apart."""
    distances = distance_matrix(points, metric)
    pairs = each_pair(distances)
    cut_off = np.quantile(pairs, CUT_OFF if k else FINE_CUT_OFF)
    densities = ((distances <= cut_off) * points.weights).sum(axis=1)
    order = np.argsort(-densities, kind="stable")
    distances = distances[np.ix_(order, order)]

    if k is None:
        peaks = density_peaks(distances, densities[order], cut_off)
        return points.take(order[peaks]).prototypes(metric)
    for separation in [*(pairs.mean() * SEPARATIONS), 0]:
        taken = far_apart(distances, separation, k)
        if len(taken) == k:
            break
    return points.take(order[taken]).prototypes(metric)


def connected_groups(distances: Floats, first_step: float) -> Labels:
    """Label the groups that chains of short steps connect, each by its first row.

    A group that is wider than the sample as a whole may take longer steps, in proportion.
    """
    n_rows = len(distances)
    labels = np.full(n_rows, UNLABELLED, np.int32)
    mean_distance = float(distances.mean())
    if not mean_distance:  # all rows are alike
        mean_distance = 1.0
    for first in range(n_rows):
        if labels[first] != UNLABELLED:
            continue
        in_group = np.zeros(n_rows, bool)
        to_group = np.full(n_rows, np.inf)
        sum_within = 0.0  # of the distances within the group, each pair in both directions
        joining = np.array([first])
        while len(joining):
            sum_within += (
                2 * distances[joining][:, in_group].sum() + distances[np.ix_(joining, joining)].sum()
            )
            in_group[joining] = True
            labels[joining] = first
            to_group = np.minimum(to_group, distances[joining].min(axis=0))
            mean_within = sum_within / in_group.sum() ** 2
            step = first_step * max(1, mean_within / mean_distance)
            joining = np.flatnonzero((to_group <= step) & (labels == UNLABELLED))
    return labels


class Partition(NamedTuple):
    labels: Labels  # (rows,): each one's connected group
    clusters: Integers  # the groups that are large enough, heaviest first; at least one


def partition(distances: Floats, weights: Floats, first_step: float) -> Partition:
    labels = connected_groups(distances, first_step)
    shares = np.bincount(labels, weights) / weights.sum()
    is_cluster = (shares >= LEAST_SHARE) & (np.bincount(labels) >= FEWEST_ROWS)
    # A cluster's share counts twice, which puts it ahead of strays of the same weight.
    ranked = np.argsort(-shares * is_cluster - shares, kind="stable")
    return Partition(labels, ranked[: max(is_cluster.sum(), 1)])


def by_threshold(points: Points, metric: Metric, k: int | None) -> Prototypes:
    """Take the centres of the largest connected groups."""
    distances = distance_matrix(points, metric)
    to_neighbour = np.where(distances > 0, distances, distances.max()).min(axis=1)
    steps = np.quantile(to_neighbour, STEP_QUANTILES)
    partitions = [partition(distances, points.weights, step) for step in steps]

    # Too long a step joins clusters, and too short a one breaks them: take the most that two steps agree on.
    counts = [len(each.clusters) for each in partitions]
    agreed = [count for count in counts if counts.count(count) > 1]
    best = partitions[counts.index(max(agreed, default=max(counts)))]
    clusters = best.clusters[: MOST_FOUND if k is None else k]

    cluster_of_group = np.full(points.n_rows, UNLABELLED, np.int32)
    cluster_of_group[clusters] = np.arange(len(clusters))
    block = points.block()
    labels = np.resize(cluster_of_group[best.labels], block.weights.shape)
    return centres(totals_of(block, labels, len(clusters), metric), metric)
