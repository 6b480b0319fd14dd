"""Starts from the distances among a sample's rows: by density, and by threshold. Both can find k."""

import numpy as np

from ..arrays import Array
from .centres import centres
from .kernels.arrays import Metric, Prototypes
from .points import Points, cost_matrix
from .rows import totals_of

MOST_ROWS = 2000  # the work is quadratic
MOST_FOUND = 30
CUT_OFF = 0.05  # the quantile of distances that bounds a neighbourhood
FINE_CUT_OFF = 0.02  # the same when k is open, and clusters may be many
STRAY = 0.01  # a group with a smaller share of the weight is no cluster


def distances(points: Points, metric: Metric) -> Array:
    costs = cost_matrix(points.block(), points.prototypes(metric), metric)
    return np.sqrt(np.minimum(costs, costs.T))


def pairs(apart: Array) -> Array:
    return apart[np.triu_indices(len(apart), 1)] if len(apart) > 1 else apart[0]


def far_apart(apart: Array, threshold: float, k: int) -> list[int]:
    """Take up to `k` rows in order, each farther than `threshold` from those before."""
    free = np.ones(len(apart), bool)
    taken: list[int] = []
    while len(taken) < k and free.any():
        taken.append(int(free.argmax()))
        free &= apart[taken[-1]] > threshold
    return taken


def by_density(points: Points, metric: Metric, k: int | None) -> Prototypes:
    """Take the densest rows that lie far apart."""
    apart = distances(points, metric)
    among = pairs(apart)
    cut_off = np.quantile(among, CUT_OFF if k else FINE_CUT_OFF)
    density = ((apart <= cut_off) * points.weights).sum(axis=1)
    order = np.argsort(-density, kind="stable")
    apart, density = apart[np.ix_(order, order)], density[order]
    if k is None:
        to_denser = np.where(np.tri(len(apart), k=-1, dtype=bool), apart, apart.max()).min(axis=1)
        scores = density * np.maximum(to_denser - cut_off, 1e-9 * apart.max() or 1)
        peaks = np.argsort(-scores, kind="stable")[: MOST_FOUND + 1]
        gaps = scores[peaks[1:-1]] / scores[peaks[2:]]
        return points.take(order[peaks[: 2 + gaps.argmax() if len(gaps) else 2]]).prototypes(metric)
    for threshold in [*(among.mean() * 0.9 ** np.arange(60)), 0]:
        if len(taken := far_apart(apart, threshold, k)) == k:
            break
    return points.take(order[taken]).prototypes(metric)


def grow_groups(apart: Array, start: float) -> Array:
    """Label the groups that chains of short steps connect. A wide group may take longer steps."""
    labels, unit = np.full(len(apart), -1, np.int32), float(apart.mean()) or 1.0
    for first in range(len(apart)):
        if labels[first] >= 0:
            continue
        members, fresh, within = np.zeros(len(apart), bool), np.array([first]), 0.0
        reach = np.full(len(apart), np.inf)
        while len(fresh):
            within += 2 * apart[fresh][:, members].sum() + apart[np.ix_(fresh, fresh)].sum()
            members[fresh], labels[fresh] = True, first
            reach = np.minimum(reach, apart[fresh].min(axis=0))
            threshold = start * max(1, within / members.sum() ** 2 / unit)
            fresh = np.flatnonzero((reach <= threshold) & (labels < 0))
    return labels


def by_threshold(points: Points, metric: Metric, k: int | None) -> Prototypes:
    """Take the centres of the largest connected groups."""
    apart = distances(points, metric)
    nearest = np.where(apart > 0, apart, apart.max()).min(axis=1)
    tries = []
    for start in np.quantile(nearest, [0.99, 0.95, 0.9, 0.8, 0.65, 0.5]):
        labels = grow_groups(apart, start)
        shares = np.bincount(labels, points.weights) / points.weights.sum()
        real = (shares >= STRAY) & (np.bincount(labels) > 2)
        tries.append((np.argsort(-shares * real - shares, kind="stable")[: max(real.sum(), 1)], labels))
    # Too long a step joins clusters, and too short a one breaks them: take the most that two steps agree on.
    counts = [len(groups) for groups, _ in tries]
    best, members = max(tries, key=lambda found: (counts.count(len(found[0])) > 1, len(found[0])))
    best, block = best[: k or MOST_FOUND], points.block()
    ranks = np.full(len(apart), -1, np.int32)
    ranks[best] = np.arange(len(best))
    return centres(
        totals_of(block, np.resize(ranks[members], block.weights.shape), len(best), metric), metric
    )
