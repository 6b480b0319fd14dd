"""Signs that a result is an accident of the search or of the columns.

Each check yields one doubt, or none.
"""

import re
from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..arrays import Codes, Floats, Integers
from ..errors import Message, Option
from ..features.views import VERY_FAR, LevelView, NumberView, View
from ..model.model import Model
from ..table.values import first_few
from .profile import importances

# Stability is a cluster's overlap with its match in bootstrap fits.
STABLE = 0.85  # the usual mark of a highly stable cluster, which their mean has to reach
SHAKY = 0.7  # one cluster below this is cause for doubt, however stable the others are

TINY_SHARE = 0.01  # of the rows: a cluster that is smaller is a few extreme rows, and no segment

ALIKE = 0.95  # the correlation, or the share of errors removed, from which one column repeats another
# Every pair is compared, so only the first columns of a wide table are. A pair of categories takes a sort.
MOST_COMPARED_NUMBERS = 200
MOST_COMPARED_CATEGORIES = 60
FEWEST_ROWS_A_LEVEL = 4  # on average; a column that is nearly an identifier determines any other

FEWEST_CODES = 3  # two values are clustered alike as numbers and as levels
MOST_CODES = 12  # as many as the months; more whole values than that are likely amounts
FEWEST_ROWS_FOR_CODES = 2 * MOST_CODES  # in fewer rows, any column has few values
# A value is a dip if others on both sides of it are this many times as common, and are common in themselves.
DIP_DEPTH = 3
LEAST_PEAK_ROWS = 20
LEAST_PEAK_SHARE = 0.1
# Such as "zone", "store_id" or "ProductCode", but not "paid".
CODE_NAME = re.compile(
    r"(?i:(^|[\W_])(id|code|type|category|zone|region|branch|status))$|[a-z](Id|ID|Code|Type)$"
)

SENTINEL = re.compile(r"-1|-9|-?9{2,}")  # what people write for no value: -1, -9, 99, -999 and so on
# A sentinel is written again and again, where a true extreme value occurs once or twice.
LEAST_SENTINEL_ROWS = 3
LEAST_SENTINEL_SHARE = 0.005

# Gaps mark a cluster out when nearly all its rows have them, and most of the table's do not.
NEARLY_ALL_MISSING = 0.9
MOSTLY_MISSING = 0.5

PERIODS = 0.5  # of a date's variance lies between the clusters, once they are largely periods of time


class Doubt(NamedTuple):
    seen: str
    advice: Message


def doubts(model: Model, views: list[View]) -> Iterator[Doubt]:
    """Give every doubt about a model: first those about its clusters, then those about its columns."""
    weights = model.objective.weights
    clustered = [view for view in views if weights.get(view.column.name)]
    numbers = [view for view in clustered if isinstance(view, NumberView)]
    # Automatic weights have already made the other columns share a vote with their duplicates.
    at_full_weight = [view for view in clustered if weights[view.column.name] == 1]

    yield from lack_of_structure(model)
    yield from changed_meanings(model)
    yield from instability(model)
    yield from tiny_clusters(model, numbers)
    yield from duplicates(at_full_weight)
    yield from possible_codes(numbers)
    yield from sentinels(numbers)
    yield from missing_answers(clustered)
    yield from timestamps(model, numbers)


def lack_of_structure(model: Model) -> Iterator[Doubt]:
    if model.scores and not model.scores.structured:
        yield Doubt(
            "The table shows no more structure than its columns shuffled apart.",
            Message("Any k is arbitrary. Try other columns."),
        )


def changed_meanings(model: Model) -> Iterator[Doubt]:
    changed = [
        f"{model.names[cluster]} ({change.how})"
        for cluster, change in enumerate(model.changes)
        if change.changed
    ]
    if changed:
        yield Doubt(
            f"The refit has changed the meaning of some clusters: {first_few(changed, '; ')}.",
            Message("Check that their names still fit."),
        )


def instability(model: Model) -> Iterator[Doubt]:
    if not model.notes or not model.notes.stability:
        return
    stability = np.array(model.notes.stability)
    if np.nanmean(stability) < STABLE or np.nanmin(stability) < SHAKY:
        unstable = [cluster for cluster in np.argsort(stability) if stability[cluster] < STABLE]
        named = first_few(
            [f"{model.names[cluster]} ({stability[cluster]:.0%})" for cluster in unstable], "; "
        )
        yield Doubt(
            f"Fits on resampled rows disagree, and overlap these only in part: {named}.",
            Message("Read those as one of several fair cuts of the table. A sweep shows which k is stable."),
        )


def tiny_clusters(model: Model, numbers: list[NumberView]) -> Iterator[Doubt]:
    """Find the tiny clusters that stand out most in a skewed column, which `log` would compress."""
    if not numbers:
        return
    shares = model.sizes / model.sizes.sum()
    distances = np.abs([view.distances() for view in numbers])  # (columns, clusters)
    clusters_by_column: dict[str, list[str]] = {}
    for cluster in np.flatnonzero((shares > 0) & (shares < TINY_SHARE)):
        farthest = distances[:, cluster].argmax()
        view = numbers[farthest]
        is_skewed = view.column.moments and view.column.moments.skewed
        if distances[farthest, cluster] > VERY_FAR and is_skewed and view.compressible:
            clusters_by_column.setdefault(view.column.name, []).append(str(cluster))

    causes = []
    for name, clusters in clusters_by_column.items():
        noun = "clusters" if len(clusters) > 1 else "cluster"
        causes.append(f"{noun} {'/'.join(clusters)} by {name}")
    if causes:
        yield Doubt(
            f"A skewed column's extreme values make clusters of under {TINY_SHARE:.0%} of the rows: "
            f"{first_few(causes)}.",
            Message("Unless you are after outliers, compress with ", Option("log", list(clusters_by_column))),
        )


def duplicates(views: list[View]) -> Iterator[Doubt]:
    numbers = [view for view in views if isinstance(view, NumberView)]
    categories = [view for view in views if isinstance(view, LevelView)]
    pairs = correlated_pairs(numbers[:MOST_COMPARED_NUMBERS])
    pairs += equivalent_pairs(categories[:MOST_COMPARED_CATEGORIES])
    if pairs:
        named = first_few([f"{first} and {second}" for first, second in pairs])
        repeats = list(dict.fromkeys(second for _, second in pairs))
        yield Doubt(
            f"Some columns are near-duplicates, so what they measure votes twice: {named}.",
            Message("Leave one of each pair out with ", Option("ignore", repeats)),
        )


def correlated_pairs(numbers: list[NumberView]) -> list[tuple[str, str]]:
    sample = pd.DataFrame({view.column.name: view.sampled for view in numbers if view.sampled is not None})
    names = sample.columns
    alike = np.triu(sample.corr().abs() > ALIKE, 1)  # above the diagonal, each pair occurs once
    return [(names[first], names[second]) for first, second in np.argwhere(alike)]


def equivalent_pairs(categories: list[LevelView]) -> list[tuple[str, str]]:
    """Find the pairs of categories of which each determines the other."""
    codes = {view.column.name: view.sampled for view in categories if view.sampled is not None}
    return [
        (first, second)
        for first, second in combinations(codes, 2)
        if determines(codes[first], codes[second]) and determines(codes[second], codes[first])
    ]


def determines(known: Codes, guessed: Codes) -> bool:
    """Tell whether knowing one category removes nearly all the errors in guessing another.

    That share is Goodman and Kruskal's lambda.
    """
    n_rows = len(known)
    # One integer stands for each pair of codes, so that the pairs come out sorted by the known one.
    n_codes = int(guessed.max()) + 1
    pairs, counts = np.unique(known.astype(np.int64) * n_codes + guessed, return_counts=True)
    known_levels, first_pairs = np.unique(pairs // n_codes, return_index=True)
    if len(known_levels) * FEWEST_ROWS_A_LEVEL >= n_rows:
        return False
    # The best guess is the commonest level: of the whole sample, or of the rows that share a known level.
    errors_without = n_rows - np.bincount(guessed).max()
    errors_with = n_rows - np.maximum.reduceat(counts, first_pairs).sum()
    return bool(errors_with < (1 - ALIKE) * errors_without)


def possible_codes(numbers: list[NumberView]) -> Iterator[Doubt]:
    names = [view.column.name for view in numbers if view.on_a_line and may_be_codes(view)]
    if names:
        yield Doubt(
            f"Clustered as numbers, but with so few whole values that they may be codes: {first_few(names)}.",
            Message("If the values are labels and not amounts, pass ", Option("categorical", names)),
        )


def may_be_codes(view: NumberView) -> bool:
    """Counts and ratings rise to one peak and fall. Codes have deep dips, or a name that says so."""
    values, counts = np.unique(view.sampled_amounts, return_counts=True)
    has_few_values = FEWEST_CODES <= len(values) <= MOST_CODES and counts.sum() > FEWEST_ROWS_FOR_CODES
    if not has_few_values or (values % 1).any():
        return False
    if CODE_NAME.search(view.column.name):
        return True
    # A count that is mostly 0 may have a second peak, and still be a count.
    return bool(counts.argmax() > 0) and has_deep_dip(counts)


def has_deep_dip(counts: Integers) -> bool:
    """Tell whether some value is rare, though it lies between two common ones."""
    peaks_before = np.maximum.accumulate(counts)
    peaks_after = np.maximum.accumulate(counts[::-1])[::-1]
    lower_peaks = np.minimum(peaks_before, peaks_after)
    least_peak = max(LEAST_PEAK_ROWS, LEAST_PEAK_SHARE * counts.sum())
    dips = (counts < lower_peaks / DIP_DEPTH) & (lower_peaks > least_peak)
    return bool(dips.any())


def sentinels(numbers: list[NumberView]) -> Iterator[Doubt]:
    by_column = {}
    for view in numbers:
        values = sentinel_values(view)
        if values:
            by_column[view.column.name] = values
    if by_column:
        named = first_few([f"{name} = {value}" for name, values in by_column.items() for value in values])
        yield Doubt(
            f"Clustered as amounts, though they may stand for no value: {named}.",
            Message("If they do, read the table with ", Option("missing", by_column)),
        )


def sentinel_values(view: NumberView) -> list[int]:
    """Find a much-repeated 999 or the like, as a column's lowest or highest value."""
    values, counts = np.unique(view.sampled_amounts, return_counts=True)
    if len(values) <= 2:  # a yes and a no, however they are written
        return []
    least_rows = max(LEAST_SENTINEL_ROWS, LEAST_SENTINEL_SHARE * counts.sum())
    found = []
    for end in values.argmin(), values.argmax():
        value = values[end]
        is_suspect = SENTINEL.fullmatch(f"{value:.15g}") and counts[end] >= least_rows
        if is_suspect and stands_apart(value, np.delete(values, end)):
            found.append(int(value))
    return found


def stands_apart(value: float, others: Floats) -> bool:
    """Tell whether a value is farther from the others than they are from each other, or alone below 0."""
    has_range = len(others) > 2  # two values say too little of a column's range
    if has_range and np.abs(others - value).min() > np.ptp(others):
        return True
    is_scale = others.max() == -value  # such as -1, 0 and 1
    return bool(value < 0 <= others.min() and not is_scale)


def missing_answers(views: list[View]) -> Iterator[Doubt]:
    """Find the clusters whose rows have in common that they lack a value."""
    names = []
    clusters: set[int] = set()
    for view in views:
        *by_cluster, overall = view.missing_shares
        lacking = [cluster for cluster, share in enumerate(by_cluster) if share > NEARLY_ALL_MISSING]
        if lacking and overall < MOSTLY_MISSING:
            names.append(view.column.name)
            clusters.update(lacking)
    if names:
        listed = "/".join(map(str, sorted(clusters)))
        yield Doubt(
            f"Nearly all rows of cluster {listed} lack {first_few(names)}, "
            "so missing answers may have made it.",
            Message("Unless the gaps mean something, drop those rows, or pass ", Option("ignore", names)),
        )


def timestamps(model: Model, numbers: list[NumberView]) -> Iterator[Doubt]:
    """Find dates that the clusters cut into periods, and that count for more than an even share."""
    importance = importances(model)
    even_share = 1 / len(importance)
    names = []
    for view in numbers:
        if not view.is_date:
            continue
        name = view.column.name
        # Distances are in the table's deviations, so their mean square is a share of its variance.
        between_clusters = np.average(view.distances() ** 2, weights=model.sizes)
        if between_clusters > PERIODS and importance[model.objective.schema.alias(name)] > even_share:
            names.append(name)
    if names:
        yield Doubt(
            f"The clusters are largely periods of time, by {first_few(names)}.",
            Message("Unless you are after periods, pass ", Option("ignore", names)),
        )
