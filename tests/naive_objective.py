"""The balanced objective as docs/methods.md defines it, in float64. It never imports the package.

It takes the whole table as the sample, which is right for up to 8,192 rows. The numbers stand in the formulas
as they do in the docs, so that the two can be read side by side.
"""

import itertools
import math
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from tests.naive import levels

# Weighted statistics. They pass over missing values.


def known(values, weights):
    """Give the values that are there, and their shares of the weight."""
    present = ~np.isnan(values)
    return values[present], weights[present] / weights[present].sum()


def mean(values, weights):
    values, shares = known(values, weights)
    return (values * shares).sum()


def deviation(values, weights):
    return math.sqrt(mean((values - mean(values, weights)) ** 2, weights))


def skewness(values, weights):
    standard = (values - mean(values, weights)) / deviation(values, weights)
    return abs(mean(standard**3, weights))


def value_shares(values, weights):
    """Give the distinct values in order, and each one's share."""
    values, shares = known(values, weights)
    distinct, places = np.unique(values, return_inverse=True)
    return distinct, np.bincount(places, shares)


def quantiles(values, weights, probabilities):
    """Give the lowest values at which the running share reaches each probability, but for rounding."""
    distinct, shares = value_shares(values, weights)
    running = shares.cumsum()
    return np.array([distinct[running >= probability - 1e-9][0] for probability in probabilities])


def effective_rows(weights):
    if (weights == weights.round()).all():
        return weights.sum()
    return weights.sum() ** 2 / (weights**2).sum()


# The robust scale


def compress(values, pivot):
    return values if pivot is None else np.arcsinh(values / pivot)


def tail_pivot(values, weights):
    """Give the divisor for asinh, or None if the column is not to be compressed."""
    low, high = quantiles(values, weights, [0.02, 0.98])
    body = values.clip(low, high) if low < high else values
    if skewness(body, weights) <= 1:
        return None
    sizes = np.where(values == 0, np.nan, np.abs(values))
    (pivot,) = quantiles(sizes, weights, [0.5])
    if skewness(compress(body, pivot), weights) < skewness(body, weights):
        return pivot
    return None


def clipped_mean_and_deviation(values, weights):
    centre = mean(values, weights)
    spread = deviation(values, weights)
    for _ in range(3):
        clipped = values.clip(centre - 3 * spread, centre + 3 * spread)
        centre = mean(clipped, weights)
        spread = deviation(clipped, weights)
    return centre, max(spread, deviation(values, weights) / 1000)


def core(values, weights):
    centre, spread = clipped_mean_and_deviation(values, weights)
    low, first_quartile, third_quartile, high = quantiles(values, weights, [0.02, 0.25, 0.75, 0.98])
    if first_quartile < third_quartile and spread > high - low:
        return clipped_mean_and_deviation(values.clip(low, high), weights)
    return centre, spread


def bound(standard):
    excess = np.maximum(np.abs(standard) - 2.5, 0)
    return standard.clip(-2.5, 2.5) + np.sign(standard) * excess / (1 + excess)


# What a column shows: its bins, and its modes


def quartile_bins(values, weights):
    """Number the bins from the lowest values up. Missing values are in bin -1."""
    distinct, shares = value_shares(values, weights)
    bins = np.zeros(len(values), int)
    for cut in set(quantiles(values, weights, [0.25, 0.5, 0.75])):
        bins += values > cut
        if shares[distinct == cut][0] >= 0.25:
            bins += values >= cut
    return np.where(np.isnan(values), -1, bins)


def pooled(bins, weights):
    """Number the bins that hold rows from 0, with all but the commonest 63 as one."""
    _, places = np.unique(bins, return_inverse=True)
    totals = np.bincount(places, weights)
    commonest_first = sorted(range(len(totals)), key=lambda place: -totals[place])
    return np.array([min(commonest_first.index(place), 63) for place in places])


def variance_left(points, k):
    """Run k-means on 256 sorted points, and give the share of their variance that its last round leaves."""
    centres = np.array([points[128 // k + place * (256 // k)] for place in range(k)])
    for _ in range(10):
        squares = (points[:, None] - centres) ** 2
        nearest = squares.argmin(axis=1)
        for place in set(nearest):
            centres[place] = points[nearest == place].mean()
    return squares.min(axis=1).mean() / points.var()


def separation(values, weights):
    """Score from 0 to 1 how far apart the modes stand."""
    distinct, shares = value_shares(values, weights)
    if len(distinct) < 30 or shares.max() > 0.1:
        return 0.0
    points = quantiles(values, weights, np.linspace(0.02, 0.98, 256))
    left = min(k**2 * variance_left(points, k) for k in [2, 3, 4, 5, 6])
    return np.interp(left, [0.4, 0.8], [1, 0])


# The kinds of column. Each number gives the rows of any table as points, on a scale of variance 1.


def as_floats(column, order=None):
    """Give ranks for ordered levels, and seconds for dates."""
    if order is None and isinstance(column.dtype, pd.CategoricalDtype):
        order = column.cat.categories
    if order is not None:
        ranks = {level: rank for rank, level in enumerate(order)}
        return np.array([ranks.get(level, np.nan) for level in column], float)
    if pd.api.types.is_datetime64_any_dtype(column):
        return (column - pd.Timestamp(0)).dt.total_seconds().to_numpy()
    return column.to_numpy(float)


def mean_point(points, weights):
    return np.array([mean(axis, weights) for axis in points.T])


def radius(points, weights):
    squares = ((points - mean_point(points, weights)) ** 2).sum(axis=1)
    (usual,) = quantiles(squares, weights, [0.98])
    return math.sqrt(mean(np.minimum(squares, 9 * usual), weights))


class Category:
    compressed = False
    separation = 0.0

    def __init__(self, frame, weights, name):
        self.bins = levels(frame[name])
        shares = pd.Series(weights).groupby(self.bins).sum() / weights.sum()
        self.impurity = 1 - (shares**2).sum()


class Number:
    """An amount, a date or an ordered column."""

    def __init__(self, frame, weights, name):
        self.name = name
        values = as_floats(frame[name])
        is_amount = pd.api.types.is_numeric_dtype(frame[name])
        self.pivot = tail_pivot(values, weights) if is_amount else None
        self.compressed = self.pivot is not None
        self.centre, self.spread = core(compress(values, self.pivot), weights)
        self.scale = max(deviation(self.bounded(frame), weights), 0.5)
        self.bins = quartile_bins(values, weights)
        self.separation = separation(self.bounded(frame), weights)

    def bounded(self, frame):
        values = compress(as_floats(frame[self.name]), self.pivot)
        return bound((values - self.centre) / self.spread)

    def points(self, frame):
        return self.bounded(frame)[:, None] / self.scale


class Circle:
    compressed = False

    def __init__(self, frame, weights, name, period_or_levels):
        self.name = name
        self.order = period_or_levels if isinstance(period_or_levels, list) else None
        self.period = len(self.order) if self.order else period_or_levels
        points = self.on_circle(frame)
        self.radius = radius(points, weights)

        values = as_floats(frame[name], self.order)
        nearest_to_mean = values[np.nanargmax(points @ mean_point(points, weights))]
        unrolled = (values - nearest_to_mean + self.period / 2) % self.period
        self.bins = quartile_bins(unrolled, weights)
        self.separation = separation(unrolled, weights)

    def on_circle(self, frame):
        angles = 2 * np.pi * as_floats(frame[self.name], self.order) / self.period
        return np.column_stack([np.cos(angles), np.sin(angles)])

    def points(self, frame):
        return self.on_circle(frame) / self.radius


class Location:
    compressed = False
    separation = 0.0

    def __init__(self, frame, weights, names):
        self.names = list(names)
        points = self.on_sphere(frame)
        self.radius = radius(points, weights)

        centred = points - mean_point(points, weights)
        present = ~np.isnan(centred).any(axis=1)
        directions = np.linalg.svd(centred[present] * np.sqrt(weights[present, None]), full_matrices=False)[2]
        main = self.quarters_along(directions[0], centred, weights)
        second = self.quarters_along(directions[1], centred, weights)
        self.bins = np.where(present, 2 * main + (second >= 2), -1)

    @staticmethod
    def quarters_along(direction, centred, weights):
        along = (centred * direction).sum(axis=1)
        towards_long_tail = np.sign(mean(along**3, weights))
        return quartile_bins(along * towards_long_tail, weights)

    def on_sphere(self, frame):
        latitude, longitude = np.radians(frame[self.names].to_numpy(float)).T
        ring = np.cos(latitude)
        points = np.column_stack([ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)])
        points[np.isnan(points).any(axis=1)] = np.nan
        return points

    def points(self, frame):
        return self.on_sphere(frame) / self.radius


# Automatic weights


@dataclass
class Vote:
    weight: float = 1.0
    shared_with: list = field(default_factory=list)
    raised: bool = False
    lowered: bool = False


def entropy(bins, weights):
    shares = np.bincount(bins, weights) / weights.sum()
    shares = shares[shares > 0]
    return -(shares * np.log(shares)).sum()


def information_and_entropies(columns, weights):
    """Give each pair's mutual information beyond chance (0 on the diagonal), and each column's entropy."""
    bins = [pooled(column.bins, weights) for column in columns]
    counts = [len(set(each)) for each in bins]
    entropies = np.array([entropy(each, weights) for each in bins])
    n_rows = effective_rows(weights)
    information = np.zeros((len(bins), len(bins)))
    for first, second in itertools.combinations(range(len(bins)), 2):
        joint = entropy(bins[first] * counts[second] + bins[second], weights)
        chance = (counts[first] - 1) * (counts[second] - 1) / (2 * n_rows)
        information[first, second] = max(entropies[first] + entropies[second] - joint - chance, 0)
    return information + information.T, entropies


def relevances(association, shares, n_rows):
    relative = np.ones(len(shares))
    for _ in range(3):
        totals = (association * shares * relative.clip(0.1, 1.5)).sum(axis=1) + 0.01 + 2 / n_rows
        relative = totals / mean(totals, shares)
    return (relative**1.5).clip(0.05, 1.5)


def most_redundant(redundancy):
    """Name the columns that are given as the reason for a shared vote."""
    strongest = redundancy.nlargest(3)
    return strongest.index[strongest > redundancy.max() / 4].tolist()


def votes_in_run(columns, weights):
    information, entropies = information_and_entropies(columns.values(), weights)
    redundancy = np.minimum(information / entropies[:, None], 1) ** 3
    shares = 1 / (1 + redundancy.sum(axis=1))
    association = information / np.sqrt(entropies[:, None] * entropies) * (1 - redundancy)
    relevance = relevances(association, shares, effective_rows(weights))

    found = {}
    for place, (name, column) in enumerate(columns.items()):
        for_modes = 5 * column.separation
        factor = max(relevance[place], for_modes)
        vote = Vote(weight=shares[place] * factor)
        vote.raised = bool(for_modes > relevance[place] and for_modes > 1)
        vote.lowered = bool(factor < 0.5)
        if shares[place] < 0.8:
            vote.shared_with = most_redundant(pd.Series(redundancy[place], list(columns)))
        found[name] = vote
    return found


def votes(columns, weights):
    if len(columns) < 2:
        return {}
    found = {}
    for run in np.array_split(list(columns), math.ceil(len(columns) / 256)):
        found |= votes_in_run({name: columns[name] for name in run.tolist()}, weights)
    return found


class Balanced:
    """The objective of one table. It takes the estimator's parameters, under their own names."""

    def __init__(self, frame, sample_weight, n_clusters, cyclic=None, location=(), column_weights=None):
        weights = np.ones(len(frame)) if sample_weight is None else np.asarray(sample_weight, float)
        self.taking_part = frame.notna().any(axis=1).to_numpy() & (weights > 0)
        self.frame = frame[self.taking_part]
        self.row_weights = weights[self.taking_part]
        self.location = list(location)
        # A location goes by its latitude.
        names = [name for name in frame if name not in self.location[1:]]
        self.columns = {name: self.describe(name, cyclic or {}) for name in names}
        self.votes = self.weigh(column_weights or {}, n_clusters)

    def describe(self, name, cyclic):
        dtype = self.frame[name].dtype
        if name in self.location:
            return Location(self.frame, self.row_weights, self.location)
        if name in cyclic:
            return Circle(self.frame, self.row_weights, name, cyclic[name])
        if dtype.kind in "ifM" or getattr(dtype, "ordered", False):
            return Number(self.frame, self.row_weights, name)
        return Category(self.frame, self.row_weights, name)

    def weigh(self, given, n_clusters):
        voters = {name: column for name, column in self.columns.items() if given.get(name) != 0}
        found = {name: Vote() for name in self.frame}
        found |= votes(voters, self.row_weights)
        found |= {name: Vote(weight=weight) for name, weight in given.items()}
        others = sum(vote.weight for name, vote in found.items() if name not in self.location)
        for name in self.location:
            found[name] = Vote(weight=1.5 * n_clusters * others, raised=True) if others else Vote()
        return found

    @property
    def gamma(self):
        impurities = [column.impurity for column in self.columns.values() if isinstance(column, Category)]
        has_both_kinds = 0 < len(impurities) < len(self.columns)
        return 1 / np.mean(impurities) if has_both_kinds else 1.0

    def costs(self, rows, labels):
        """Give the cost of each of `rows` to each cluster. `labels` are those of the table's own rows."""
        labels = labels[self.taking_part]
        total = np.zeros((len(rows), labels.max() + 1))
        for cluster in range(labels.max() + 1):
            member_weights = self.row_weights * (labels == cluster)
            for name in self.columns:
                total[:, cluster] += self.votes[name].weight * self.column_costs(name, rows, member_weights)
        return total

    def column_costs(self, name, rows, member_weights):
        column = self.columns[name]
        if isinstance(column, Category):
            shares = pd.Series(member_weights).groupby(column.bins).sum() / member_weights.sum()
            own_share = shares.reindex(levels(rows[name]), fill_value=0).to_numpy()
            return self.gamma * (1 - 2 * own_share + (shares**2).sum())
        centre = mean_point(column.points(self.frame), member_weights)
        return np.nansum((column.points(rows) - centre) ** 2, axis=1)
