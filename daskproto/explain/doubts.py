"""Signs that a result is an accident of the search or of the columns."""

import re
import textwrap
from collections.abc import Iterator
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..arrays import Array
from ..features.views import LevelView, NumberView, View
from ..flags import as_flag
from ..model.model import Model
from ..table.values import Kind, first_few, printable
from .profile import importances

STABLE, SHAKY = 0.85, 0.7  # a cluster's overlap with its match in bootstrap fits
TINY_SHARE = 0.01
ALIKE = 0.95
FEW_VALUES = 12
SENTINEL = re.compile(r"-1|-9|-?9{2,}")
CODE_NAME = re.compile(
    r"(?i:(^|[\W_])(id|code|type|category|zone|region|branch|status))$|[a-z](Id|ID|Code|Type)$"
)


class Doubt(NamedTuple):
    seen: str
    advice: str
    option: str = ""  # the parameter that follows the advice, when it is given this value
    value: Any = None

    @property
    def argument(self) -> str:
        return f"{self.option}={self.value!r}"

    @property
    def flag(self) -> str:
        return as_flag(self.option, self.value)

    def remedy(self, *syntaxes: str) -> str:
        """Give the advice, ending in its `argument`, its `flag` or both."""
        return f"{self.advice} {' or '.join(syntaxes)}" if self.option else self.advice

    def text(self, flags: bool) -> str:
        seen = textwrap.fill(printable(self.seen), 100, initial_indent="doubt: ", subsequent_indent="  ")
        remedy = self.remedy(self.flag if flags else self.argument)
        return f"{seen}\n  {printable(remedy)}"


def instability(model: Model) -> Iterator[Doubt]:
    stability = np.array(model.notes.stability if model.notes else [])
    if len(stability) and (np.nanmean(stability) < STABLE or np.nanmin(stability) < SHAKY):
        shaky = [
            f"{model.names[at]} ({stability[at]:.0%})"
            for at in np.argsort(stability)
            if stability[at] < STABLE
        ]
        yield Doubt(
            f"Fits on resampled rows disagree, and overlap these only in part: {first_few(shaky, '; ')}.",
            "Read those as one of several fair cuts of the table. A sweep shows which k is stable.",
        )


def changed_meanings(model: Model) -> Iterator[Doubt]:
    changed = [
        f"{name} ({each.how})" for name, each in zip(model.names, model.changes, strict=False) if each.changed
    ]
    if changed:
        yield Doubt(
            f"The refit has changed the meaning of some clusters: {first_few(changed, '; ')}.",
            "Check that their names still fit.",
        )


def tiny_clusters(model: Model, numbers: list[NumberView]) -> Iterator[Doubt]:
    shares = model.sizes / model.sizes.sum()
    gaps, causes = np.abs([view.distances() for view in numbers]), dict[str, list[str]]()
    for cluster in np.flatnonzero((shares > 0) & (shares < TINY_SHARE)) if numbers else ():
        view = numbers[gaps[:, cluster].argmax()]
        column = view.column
        if gaps[:, cluster].max() > 2 and column.moments and column.moments.skewed and view.compressible:
            causes.setdefault(column.name, []).append(str(cluster))
    if causes:
        found = [
            f"cluster{'s' if len(made) > 1 else ''} {'/'.join(made)} by {name}"
            for name, made in causes.items()
        ]
        yield Doubt(
            f"A skewed column's extreme values make clusters of under 1% of the rows: {first_few(found)}.",
            "Unless you are after outliers, compress with",
            "log",
            list(causes),
        )


def determines(first: Array, second: Array) -> bool:
    """Tell whether knowing one category removes nearly all the errors in guessing another."""
    pairs, counts = np.unique(first.astype(np.int64) << 16 | second, return_counts=True)
    right = np.maximum.reduceat(counts, np.flatnonzero(np.diff(pairs >> 16, prepend=-1)))
    errors = len(second) - np.bincount(second).max()
    return bool(len(right) < len(first) / 4 and len(first) - right.sum() < (1 - ALIKE) * errors)


def duplicates(numbers: list[NumberView], categories: list[LevelView]) -> Iterator[Doubt]:
    table = pd.DataFrame(
        {view.column.name: view.sampled for view in numbers[:200] if view.sampled is not None}
    )
    pairs = [tuple(table.columns[pair]) for pair in np.argwhere(np.triu(table.corr().abs() > ALIKE, 1))]
    codes = {view.column.name: view.sampled for view in categories[:60] if view.sampled is not None}
    pairs += [
        (a, b)
        for a, b in combinations(codes, 2)
        if determines(codes[a], codes[b]) and determines(codes[b], codes[a])
    ]
    if pairs:
        named = first_few([f"{a} and {b}" for a, b in pairs])
        yield Doubt(
            f"Some columns are near-duplicates, so what they measure votes twice: {named}.",
            "Leave one of each pair out with",
            "ignore",
            list(dict.fromkeys(second for _, second in pairs)),
        )


def sampled_counts(view: NumberView) -> tuple[Array, Array]:
    """Give the distinct sampled values of a plain number, and how often each occurs."""
    return np.unique(view.sampled_amounts, return_counts=True)


def may_be_codes(view: NumberView) -> bool:
    """Counts and ratings rise to one peak and fall. Codes have deep dips, or a name that says so."""
    values, counts = sampled_counts(view)
    if not 2 < len(values) <= FEW_VALUES or counts.sum() <= 2 * FEW_VALUES or (values % 1).any():
        return False
    rims = np.minimum(np.maximum.accumulate(counts), np.maximum.accumulate(counts[::-1])[::-1])
    dips = (counts < rims / 3) & (rims > max(20, counts.sum() / 10))
    return bool(CODE_NAME.search(view.column.name) or (dips.any() and counts.argmax() > 0))


def possible_codes(numbers: list[NumberView]) -> Iterator[Doubt]:
    if names := [view.column.name for view in numbers if view.on_a_line and may_be_codes(view)]:
        yield Doubt(
            f"Clustered as numbers, but with so few whole values that they may be codes: {first_few(names)}.",
            "If the values are labels and not amounts, pass",
            "categorical",
            names,
        )


def sentinel_values(view: NumberView) -> Iterator[int]:
    """Find a much-repeated 999 or the like, which is far from the other values or alone below 0."""
    values, counts = sampled_counts(view)
    for end, others in ((0, values[1:]), (-1, values[:-1])) if len(values) > 2 else ():
        value, gap = values[end], np.abs(others - values[end]).min()
        far = len(others) > 2 and gap > np.ptp(others)
        alone = value < 0 <= others[0] and others[-1] != -value  # -1, 0 and 1 are a scale
        if (
            SENTINEL.fullmatch(f"{value:.15g}")
            and (far or alone)
            and counts[end] >= max(3, counts.sum() / 200)
        ):
            yield int(value)


def sentinels(numbers: list[NumberView]) -> Iterator[Doubt]:
    if found := {view.column.name: values for view in numbers if (values := list(sentinel_values(view)))}:
        named = first_few([f"{name} = {value}" for name, values in found.items() for value in values])
        yield Doubt(
            f"Clustered as amounts, though they may stand for no value: {named}.",
            "If they do, read the table with",
            "missing",
            found,
        )


def missing_answers(found: list[View]) -> Iterator[Doubt]:
    shares = {view.column.name: view.missing_shares for view in found}
    marks = {name: (missing[:-1] > 0.9) & (missing[-1] < 0.5) for name, missing in shares.items()}
    if names := [name for name, marked in marks.items() if marked.any()]:
        clusters = "/".join(map(str, np.flatnonzero(np.any(list(marks.values()), axis=0))))
        yield Doubt(
            f"Nearly all rows of cluster {clusters} lack {first_few(names)}, "
            "so missing answers may have made it.",
            "Unless the gaps mean something, drop those rows, or pass",
            "ignore",
            names,
        )


def timestamps(model: Model, numbers: list[NumberView]) -> Iterator[Doubt]:
    """Find dates that the clusters cut into periods, and that count for more than an even share."""
    shares, alias = importances(model), model.objective.schema.alias
    names = [
        view.column.name
        for view in numbers
        if view.column.kind is Kind.DATE
        and np.average(view.distances() ** 2, weights=model.sizes) > 0.5
        and shares[alias(view.column.name)] > 1 / len(shares)
    ]
    if names:
        yield Doubt(
            f"The clusters are largely periods of time, by {first_few(names)}.",
            "Unless you are after periods, pass",
            "ignore",
            names,
        )


def doubts(model: Model, found: list[View]) -> Iterator[Doubt]:
    weights = model.objective.weights
    heard = [view for view in found if weights.get(view.column.name)]
    numbers = [view for view in heard if isinstance(view, NumberView)]
    if model.scores and not model.scores.structured:
        yield Doubt(
            "The table shows no more structure than its columns shuffled apart.",
            "Any k is arbitrary. Try other columns.",
        )
    yield from changed_meanings(model)
    yield from instability(model)
    yield from tiny_clusters(model, numbers)
    yield from duplicates(  # automatic weights have made the others share a vote
        [view for view in numbers if weights[view.column.name] == 1],
        [view for view in heard if isinstance(view, LevelView) and weights[view.column.name] == 1],
    )
    yield from possible_codes(numbers)
    yield from sentinels(numbers)
    yield from missing_answers(heard)
    yield from timestamps(model, numbers)
