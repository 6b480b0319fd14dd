"""Automatic weights, from how the columns are associated in the sample.

A column's weight is its *share* of a vote, times its *relevance* or its *separation*. Columns that repeat
each other share one vote. A column that is related to no other has little relevance, since clusters show as
columns that vary together. A number whose values fall into separate groups shows clusters on its own.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Integers, frozen
from ..features.measurements import Binned, SampledColumns
from ..solver.kernels.statistics import joint_entropies, within_modes
from .constants import Constants

LEAST_ENTROPY = 1e-6  # keeps a division by it finite
# These only decide which reasons are worth telling the user.
NOTABLY_SHARED = 0.8
NOTABLY_QUIET = 0.5
MOST_PARTNERS = 3
LEAST_PARTNER = 0.25  # as a share of the redundancy with the closest


class Weight(NamedTuple):
    value: float
    reasons: tuple[str, ...] = ()


class Information(NamedTuple):
    mutual: Floats  # (columns, columns): beyond what chance gives
    entropies: Floats


def commonest_first(bins: Integers, weights: Floats, most_bins: int) -> Integers:
    """Number the bins from the commonest, and pool the rarest."""
    by_weight = np.argsort(-np.bincount(bins, weights), kind="stable")
    ranks = np.argsort(by_weight)
    return np.minimum(ranks, most_bins - 1).astype(np.uint8)[bins]


def information(bins: Integers, sample: SampledColumns) -> Information:
    """Measure each pair of columns. `bins` is (columns, rows)."""
    n_bins = bins.max(axis=1).astype(np.int64) + 1
    joint = np.empty((len(bins), len(bins)))
    row_shares = sample.weights / sample.weights.sum()
    joint_entropies(bins, n_bins, row_shares, np.empty(n_bins.max() ** 2), joint)
    entropies = joint.diagonal()
    # Unrelated columns show this much in a finite sample (the Miller-Madow bias).
    chance = np.outer(n_bins - 1, n_bins - 1) / (2 * sample.effective_rows)
    mutual = entropies[:, None] + entropies - joint - chance
    return Information(np.maximum(mutual, 0), np.maximum(entropies, LEAST_ENTROPY))


def relevance(associations: Floats, shares: Floats, floor: float, constants: Constants) -> Floats:
    """Compare each column's association with the others to the mean. Relevant partners count for more."""
    relative = np.ones(len(shares))
    for _ in range(constants.relevance_rounds):
        influence = shares * relative.clip(constants.least_influence, constants.most_relevance)
        strengths = associations @ influence + floor
        relative = strengths / np.average(strengths, weights=shares)
    return (relative**constants.relevance_power).clip(constants.least_relevance, constants.most_relevance)


def separation(binned: Binned, constants: Constants) -> float:
    """Score from 0 to 1 how clearly a number's values fall into groups, by k-means on its quantiles."""
    line = binned.line
    if line is None:
        return 0.0
    value_starts = np.flatnonzero(np.diff(line.values, prepend=-np.inf))
    if len(value_starts) < constants.fewest_distinct:
        return 0.0
    if np.add.reduceat(line.shares, value_starts).max() > constants.most_tied_share:
        return 0.0

    n_points = constants.separation_quantiles
    levels = np.linspace(constants.wild_share, 1 - constants.wild_share, n_points)  # wild values are no group
    points = binned.curve.forward(line.quantiles(levels))
    points = frozen((points - points.mean()) / (points.std() or 1), float)
    least_left = np.inf
    for k in range(2, constants.most_groups + 1):
        starts = points[n_points // 2 // k :: n_points // k][:k].copy()  # the middles of k equal parts
        least_left = min(least_left, k * k * within_modes(points, starts))
    return float(np.clip((constants.unseparated - least_left) / constants.separation_range, 0, 1))


def closest_partners(names: list[str], redundancies: Floats) -> list[str]:
    closest = np.argsort(-redundancies)[:MOST_PARTNERS]
    return [names[place] for place in closest if redundancies[place] > LEAST_PARTNER * redundancies.max()]


def weigh_together(
    columns: Mapping[str, Binned], sample: SampledColumns, constants: Constants
) -> dict[str, Weight]:
    names = list(columns)
    bins = np.array(
        [commonest_first(each.bins, sample.weights, constants.most_bins) for each in columns.values()]
    )
    mutual, entropies = information(bins, sample)

    # A row of `redundancies` says how much of that column each of the others tells.
    redundancies = (mutual / entropies[:, None]).clip(0, 1) ** constants.redundancy_power
    np.fill_diagonal(redundancies, 1)
    shares = 1 / redundancies.sum(axis=1)
    # A copy of a column is no evidence that the column matters.
    associations = mutual / np.sqrt(np.outer(entropies, entropies)) * (1 - redundancies)
    floor = constants.slight_association + constants.chance_association / sample.effective_rows
    relevances = relevance(associations, shares, floor, constants)

    np.fill_diagonal(redundancies, 0)
    weights = {}
    for place, name in enumerate(names):
        for_groups = constants.separated_weight * separation(columns[name], constants)
        factor = max(relevances[place], for_groups)
        reasons = []
        if shares[place] < NOTABLY_SHARED:
            reasons.append(f"shares a vote with {', '.join(closest_partners(names, redundancies[place]))}")
        if for_groups > max(relevances[place], 1):
            reasons.append("raised, as its values fall into separate groups")
        elif factor < NOTABLY_QUIET:
            reasons.append("quietened, as it is little related to the other columns")
        weights[name] = Weight(float(shares[place] * factor), tuple(reasons))
    return weights


def automatic_weights(
    columns: Mapping[str, Binned], sample: SampledColumns, constants: Constants
) -> dict[str, Weight]:
    """Weigh the columns that vary in the sample, if there are at least two."""
    names = [name for name, binned in columns.items() if (binned.bins != binned.bins[:1]).any()]
    if len(names) < 2:
        return {}
    n_runs = -(-len(names) // constants.most_compared)
    weights: dict[str, Weight] = {}
    for run in np.array_split(np.array(names, object), n_runs):
        weights |= weigh_together({name: columns[name] for name in run}, sample, constants)
    return weights
