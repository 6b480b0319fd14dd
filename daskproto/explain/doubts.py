"""Signs that a result is an accident of the search or of the columns."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
import pandas as pd

from ..kernels.arrays import Array
from ..model.model import Model
from ..model.tally import Sample
from ..schema.curves import LINEAR
from ..solver.rows import nearest
from ..table.values import Kind
from .profile import LevelView, NumberView
from .words import departure, percent

UNSTABLE = 0.1  # the share of rows that change cluster between equally good results
TINY = 0.01
ALIKE = 0.95
FEW_VALUES = 12
MOST_NAMED = 6
Doubt = tuple[str, str]  # what was seen, and what to try


def some(names: list[str]) -> str:
    return ", ".join(names[:MOST_NAMED]) + (
        f" and {len(names) - MOST_NAMED} more" if len(names) > MOST_NAMED else ""
    )


def disagreement(model: Model, sample: Sample) -> Iterator[Doubt]:
    from scipy.optimize import linear_sum_assignment

    changed = 0.0
    for rival in model.rivals:
        theirs = nearest(sample.points.block(), rival, model.metric).labels.reshape(-1)[: len(sample.labels)]
        overlap = np.zeros((model.prototypes.k, rival.k))
        np.add.at(overlap, (sample.labels, theirs), sample.points.weights)
        changed = max(
            changed, 1 - overlap[linear_sum_assignment(overlap, maximize=True)].sum() / overlap.sum()
        )
    if changed > UNSTABLE:
        yield (
            f"Restarts of nearly equal cost disagree: {percent(changed)} of the rows change cluster.",
            "Read these clusters as one of several fair cuts of the table. Try another k, or fewer columns.",
        )


def tiny_clusters(model: Model, numbers: list[NumberView]) -> Iterator[Doubt]:
    shares = model.sizes / model.sizes.sum()
    linear = {number.column.name for number in model.objective.encoder.numbers if number.curve == LINEAR}
    gaps, causes = np.abs([departure(view) for view in numbers]), dict[str, list[str]]()
    for cluster in np.flatnonzero((shares > 0) & (shares < TINY)) if numbers else ():
        column = numbers[gaps[:, cluster].argmax()].column
        if gaps[:, cluster].max() > 2 and column.moments and column.moments.skewed and column.name in linear:
            causes.setdefault(column.name, []).append(str(cluster))
    if causes:
        found = [
            f"cluster{'s' if len(made) > 1 else ''} {'/'.join(made)} by {name}"
            for name, made in causes.items()
        ]
        yield (
            f"The extreme values of a skewed column make clusters of under 1% of the rows: {some(found)}.",
            f"Unless you are after outliers, compress with log={list(causes)[:MOST_NAMED]}, or log='auto'.",
        )


def determines(first: Array, second: Array) -> bool:
    """Tell whether knowing one category removes nearly all the errors in guessing another."""
    pairs, counts = np.unique(first.astype(np.int64) << 16 | second, return_counts=True)
    right = np.maximum.reduceat(counts, np.flatnonzero(np.diff(pairs >> 16, prepend=-1)))
    errors = len(second) - np.bincount(second).max()
    return bool(len(right) < len(first) / 4 and len(first) - right.sum() < (1 - ALIKE) * errors)


def duplicates(numbers: list[NumberView], categories: list[LevelView]) -> Iterator[Doubt]:
    table = pd.DataFrame(
        {place: view.sampled[:2000] for place, view in enumerate(numbers[:300]) if view.sampled is not None}
    )
    pairs = [
        (numbers[a].column.name, numbers[b].column.name)
        for a, b in np.argwhere(np.triu(table.corr().abs() > ALIKE, 1))
    ]
    codes = {view.column.name: view.sampled[:2000] for view in categories[:60] if view.sampled is not None}
    pairs += [
        (a, b)
        for a, b in combinations(codes, 2)
        if determines(codes[a], codes[b]) and determines(codes[b], codes[a])
    ]
    if pairs:
        yield (
            "Some columns are near-duplicates, so what they measure votes twice: "
            + some([f"{a} and {b}" for a, b in pairs])
            + ".",
            f"Leave one of each pair out, as with ignore={[pairs[0][1]]}.",
        )


def has_few_whole_values(view: NumberView) -> bool:
    column, moments = view.column, view.column.moments
    if not moments or not moments.whole or column.kind is not Kind.NUMBER or column.ordered:
        return False
    n_values = moments.high - moments.low + 1 if view.sampled is None else pd.Series(view.sampled).nunique()
    return moments.weight > 2 * FEW_VALUES and 2 < n_values <= FEW_VALUES


def possible_codes(numbers: list[NumberView]) -> Iterator[Doubt]:
    if names := [view.column.name for view in numbers if has_few_whole_values(view)]:
        yield (
            f"Clustered as numbers, but with so few whole values that they may be codes: {some(names)}.",
            f"If the values are labels and not amounts, pass categorical={names[:1]}.",
        )


def doubts(model: Model, found: list[NumberView | LevelView]) -> Iterator[Doubt]:
    numbers = [view for view in found if isinstance(view, NumberView) and not view.column.reason]
    categories = [view for view in found if isinstance(view, LevelView) and not view.column.reason]
    if model.scores and not model.scores.structured:
        yield (
            "The table shows no more structure than its columns shuffled apart.",
            "Any k is arbitrary. Try other columns.",
        )
    if model.sample:
        yield from disagreement(model, model.sample)
    yield from tiny_clusters(model, numbers)
    yield from duplicates(numbers, categories)
    yield from possible_codes(numbers)
