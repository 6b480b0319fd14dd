"""Comparing new rows with those of a fit. A move counts if it is both beyond chance and worth a look.

Throughout, `model` is the model as it was fitted, and `now` is the same model applied to the new rows.
`before` and `after` are their views of one column.
"""

from dataclasses import dataclass
from functools import cached_property, singledispatchmethod
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from ..arrays import Floats, Mask
from ..features.views import OVERALL, LevelView, NumberView, View
from ..features.words import percent
from ..model.model import Model
from ..model.notes import Distributions
from ..model.privacy import without_extremes
from ..table.values import printable
from ..table.weights import WeightSums
from .profile import clustered_views
from .significance import Comparison

CHANCE = 0.001  # of any false alarm, shared among the tests: a daily check gives one in three years
TESTS_PER_COLUMN = 4  # two of its shape, one of its strays, and one of its missing values

# In a long table every move is beyond chance. These are the least that are worth a look, as shares of rows.
LEAST_SHIFT = 0.05
LEAST_RARE_SHIFT = 0.005  # for a share that has also doubled or halved
LEAST_MISSING_SHIFT = 0.01  # lower, since new gaps tend to mean that the table's source is broken
LEAST_STRAYS = 0.001  # lower still: the model knows nothing of unseen levels, or numbers far out of range
SMALL_CLUSTER_SHIFT = 0.25  # of the cluster itself, which may never have held five points to lose

# For the words about a number that has moved. Lesser changes than these are too slight to be its cause.
NOTABLE_MEAN_GAP = 0.04  # in deviations
NOTABLE_SPREAD_CHANGE = 0.1

SEEN_ONCE = 1.5  # rows, at most: a count that is worked out from a share is not quite whole


@dataclass(frozen=True, eq=False)
class Drift:
    """How new rows differ from those that a model was fitted on, as `KPrototypes.drift` found it.

    A move counts only if it is both beyond chance and large enough to matter. Printing a `Drift` lists
    those moves.

    Attributes
    ----------
    clusters : DataFrame
        A row for each cluster, with its `name`, its share of the fit's rows and of the new ones
        (`fit_share` and `new_share`), and whether that has `drifted`.
    columns : DataFrame
        A row for each clustered column. `shift` is the share of its values that would have to change to
        restore the fit's distribution. `fit_missing` and `new_missing` are the shares of rows without a
        value, and `unseen` is the share with a level that the fit never saw. `drifted` says whether
        anything has moved, and `how` says what.
    drifted : bool
        Whether any cluster or column has drifted.

    Examples
    --------
    >>> import daskproto as dp
    >>> ages = [21, 25, 64, 70] * 100
    >>> model = dp.KPrototypes(2, random_state=0).fit({"age": ages, "plan": ["basic"] * 300 + ["gold"] * 100})
    >>> drift = model.drift({"age": ages, "plan": ["basic"] * 200 + ["gold"] * 200})
    >>> drift.drifted
    True
    >>> drift.columns.loc["plan", "how"]
    'gold was 25%, now 50%'
    >>> drift.columns[["shift", "drifted"]].to_dict("index")
    {'age': {'shift': 0.0, 'drifted': False}, 'plan': {'shift': 0.25, 'drifted': True}}
    """

    clusters: pd.DataFrame
    columns: pd.DataFrame

    @property
    def drifted(self) -> bool:
        return bool(self.clusters["drifted"].any() or self.columns["drifted"].any())

    def __repr__(self) -> str:
        if not self.drifted:
            return "Nothing has drifted."
        lines = ["Drifted:"]
        for cluster, row in self.clusters.query("drifted").iterrows():
            shares = f"was {percent(row['fit_share'])} of the rows, now {percent(row['new_share'])}"
            lines.append(f"cluster {cluster} ({row['name']}) {shares}")
        for column, how in self.columns.query("drifted")["how"].items():
            lines.append(f"{column}: {how}")
        return "\n  ".join(map(printable, lines))


def drift(model: Model, now: Model) -> Drift:
    """Compare a model's rows with new ones. `now` is the model applied to those."""
    n_tests = TESTS_PER_COLUMN * len(model.objective.schema.features) + 1  # with one of the clusters' shares
    comparison = Comparison(
        fit_rows=model.row_weights.sums.effective_rows,
        new_rows=now.row_weights.sums.effective_rows,
        chance=CHANCE / n_tests,
        heaviest=max(heaviest_excess(model), heaviest_excess(now)),
    )
    return Drift(cluster_drift(model, now, comparison), ColumnTests(model, now, comparison).frame())


def heaviest_excess(model: Model) -> float:
    """Give how far the heaviest row's share of the table exceeds an even share."""
    weights = model.row_weights.sums
    return weights.heaviest / weights.total - 1 / model.n_rows


def cluster_drift(model: Model, now: Model, comparison: Comparison) -> pd.DataFrame:
    old = model.sizes / model.sizes.sum()
    new = now.sizes / now.sizes.sum()
    is_large = np.abs(new - old) > np.minimum(LEAST_SHIFT, SMALL_CLUSTER_SHIFT * old)
    drifted = comparison.differ(old, new, among=is_large)
    frame = pd.DataFrame({"name": model.names, "fit_share": old, "new_share": new, "drifted": drifted})
    return frame.rename_axis("cluster")


class Finding(NamedTuple):
    """What one test of a column found."""

    share: float  # of the rows, that it concerns
    how: str = ""  # a few words, if it counts


class Move(NamedTuple):
    """How a number's distribution has moved. One that counts ranks above any that does not."""

    counts: bool
    share: float  # of the values, that would have to change


@dataclass(frozen=True)
class ColumnTests:
    """Tests each clustered column: its distribution, its strays and its missing values."""

    model: Model
    now: Model
    comparison: Comparison

    def frame(self) -> pd.DataFrame:
        alias = self.model.objective.schema.alias
        pairs = zip(clustered_views(self.model), clustered_views(self.now), strict=True)
        rows = {alias(before.column.name): self.row(before, after) for before, after in pairs}
        return pd.DataFrame.from_dict(rows, "index").rename_axis("column")

    def row(self, before: View, after: View) -> dict[str, Any]:
        shift, strays = self.shift_and_strays(before, after)
        findings = [shift.how, strays.how]
        fit_missing = missing_with_blanks(self.model, before)
        new_missing = missing_with_blanks(self.now, after)
        is_large = abs(new_missing - fit_missing) > LEAST_MISSING_SHIFT
        if is_large and self.comparison.differ(fit_missing, new_missing).any():
            findings.append(f"{percent(fit_missing)} was missing, now {percent(new_missing)}")
        how = "; ".join(finding for finding in findings if finding)
        return {
            "shift": shift.share,
            "fit_missing": fit_missing,
            "new_missing": new_missing,
            "unseen": strays.share,
            "drifted": bool(how),
            "how": how,
        }

    @singledispatchmethod
    def shift_and_strays(self, before: View, after: View) -> tuple[Finding, Finding]:
        """Test how the values are distributed, and whether some are unlike any that the fit saw."""
        raise NotImplementedError

    @shift_and_strays.register
    def of_levels(self, before: LevelView, after: LevelView) -> tuple[Finding, Finding]:
        return level_shift(before, after, self.comparison), unseen_levels(before, after, self.comparison)

    @shift_and_strays.register
    def of_numbers(self, before: NumberView, after: NumberView) -> tuple[Finding, Finding]:
        move = self.quantile_moves.get(before.column.name)
        if move is None:
            move = mean_move(before, after, self.comparison)
        shift = Finding(move.share, move_text(before, after) if move.counts else "")
        strays = Finding(0.0, self.far_values(before, after))  # only levels count as unseen
        return shift, strays

    @cached_property
    def quantile_moves(self) -> dict[str, Move]:
        """By column: the greatest move among the dimensions that speak for it. Empty without quantiles."""
        fitted = self.model.notes.distributions if self.model.notes else None
        if fitted is None or not self.now.sample:
            return {}
        new = Distributions.of(self.now.sample.points, fitted.cuts)
        encoder = self.model.objective.encoder
        moves: dict[str, Move] = {}
        for feature, slot in encoder.placed:
            for dimension in range(slot.dimensions.start, slot.dimensions.stop):
                of_samples = self.comparison._replace(
                    fit_rows=fitted.counts[dimension],
                    new_rows=new.counts[dimension],
                    chance=self.comparison.chance / len(feature.dimensions),
                )
                move = quantile_move(fitted.shares[dimension], new.shares[dimension], of_samples)
                for name in encoder.owners[dimension]:
                    moves[name] = max(moves.get(name, move), move)
        return moves

    def far_values(self, before: NumberView, after: NumberView) -> str:
        """Tell of values outside the fit's range by more than its width, as after a change of unit."""
        column = before.column
        if self.model.held_back is None:  # a saved model has only the rounded range, and has to agree
            column = without_extremes(column)
        if not column.moments or not before.on_a_line or after.sampled is None or not self.now.sample:
            return ""
        width = column.moments.high - column.moments.low
        is_far = (after.sampled < column.moments.low - width) | (after.sampled > column.moments.high + width)
        weights = self.now.sample.points.weights
        share = weights[is_far].sum() / weights.sum()
        of_sample = self.comparison._replace(new_rows=WeightSums.of(weights).effective_rows)
        if share > LEAST_STRAYS and of_sample.differ(0.0, share).any():
            return f"{percent(share)} of the rows have a value far outside the fit's range"
        return ""


def missing_with_blanks(model: Model, view: View) -> float:
    """Give a column's missing share. Blank rows are in no cluster, but lack a value too."""
    clustered = model.sizes.sum()
    blank = model.row_weights.blank
    return float((view.missing_shares[OVERALL] * clustered + blank) / (clustered + blank))


def matters(old: Floats, new: Floats) -> Mask:
    """Tell which moves of a share are worth a look: a large one, or a small share that doubles or halves."""
    gaps = np.abs(new - old)
    # Near 1 it is the rest that is small: from 99% to 97%, that has tripled.
    smallest = np.min([old, new, 1 - old, 1 - new], axis=0)
    return (gaps > LEAST_SHIFT) | (gaps > np.maximum(smallest, LEAST_RARE_SHIFT))


def level_shift(before: LevelView, after: LevelView, comparison: Comparison) -> Finding:
    """Compare the levels' shares among the rows that have one."""
    old = np.delete(before.shares[OVERALL], before.column.missing_code)
    new = np.delete(after.shares[OVERALL], after.column.missing_code)
    if not old.any() or not new.any():
        return Finding(0.0)
    comparison = comparison._replace(
        fit_rows=comparison.fit_rows * old.sum(), new_rows=comparison.new_rows * new.sum()
    )
    old = old / old.sum()
    new = new / new.sum()
    # Each row that changes its level is counted where it leaves and where it arrives.
    shift = float(np.abs(new - old).sum() / 2)
    is_large = shift > LEAST_SHIFT

    # The unseen levels follow the named ones. They count in the shift, but have a test of their own.
    n_levels = len(before.column.levels or ())
    old_named = old[:n_levels]
    new_named = new[:n_levels]
    gaps = np.abs(new_named - old_named)
    moved = comparison.differ(old_named, new_named, among=is_large | matters(old_named, new_named))
    if moved.any():
        code = int((gaps * moved).argmax())
    elif is_large and comparison.differ_overall(old, new, n_levels):
        code = int(gaps.argmax())
    else:
        return Finding(shift)
    if n_levels == 2:  # of a yes and a no, the rarer says more
        code = int(old_named.argmin())
    return Finding(shift, f"{before.text(code)} was {percent(old[code])}, now {percent(new[code])}")


def unseen_levels(before: LevelView, after: LevelView, comparison: Comparison) -> Finding:
    """Tell of more rows with new levels than a fresh sample would have.

    By Good and Turing's estimate, it has about as many as the fit had of levels seen once.
    """
    named = before.named_shares[OVERALL]
    seen_once = named * comparison.fit_rows < SEEN_ONCE
    expected = named[seen_once].sum() + before.other_shares[OVERALL]  # with any that the fit pooled
    unseen = after.other_shares[OVERALL]
    if unseen > expected + LEAST_STRAYS and comparison.differ(expected, unseen).any():
        return Finding(unseen, f"{percent(unseen)} of the rows have a level that the fit never saw")
    return Finding(unseen)


def quantile_move(old: Floats, new: Floats, comparison: Comparison) -> Move:
    """Compare the shares of two samples that lie below each of the fit's quantiles."""
    if not comparison.fit_rows or not comparison.new_rows:
        return Move(counts=False, share=0.0)
    moved = comparison.differ(old, new, among=matters(old, new))
    return Move(counts=bool(moved.any()), share=float(np.abs(new - old).max()))


def mean_move(before: NumberView, after: NumberView, comparison: Comparison) -> Move:
    """Compare means alone, by a t test, for a model of format 1, which has no quantiles."""
    fit_rows = comparison.fit_rows * (1 - before.missing_shares[OVERALL])
    new_rows = comparison.new_rows * (1 - after.missing_shares[OVERALL])
    gap = abs(after.means[OVERALL] - before.means[OVERALL])
    spread = max(before.spreads[OVERALL], after.spreads[OVERALL])
    degrees_of_freedom = min(fit_rows, new_rows) - 1
    if degrees_of_freedom < 1 or not spread:  # there is no noise to measure, so any gap is a whole move
        return Move(counts=bool(gap > 0), share=float(gap > 0))
    # Two bell curves of one spread differ most in their shares below the point halfway between their means.
    share = float(2 * stats.norm.cdf(gap / spread / 2) - 1)
    standard_error = spread * np.sqrt(1 / fit_rows + 1 / new_rows)
    two_sided = 2 * stats.t.sf(gap / standard_error, degrees_of_freedom)
    return Move(counts=bool(share > LEAST_SHIFT and two_sided < comparison.chance), share=share)


def move_text(before: NumberView, after: NumberView) -> str:
    """Say what has changed in a number that has moved: its mean, or else its spread, or else its shape."""
    old_mean = before.text(before.means[OVERALL])
    new_mean = before.text(after.means[OVERALL])
    gap = abs(after.means[OVERALL] - before.means[OVERALL])
    if gap > NOTABLE_MEAN_GAP * before.spreads[OVERALL] and old_mean != new_mean:
        return f"the mean was {old_mean}, now {new_mean}"
    widening = after.spreads[OVERALL] / (before.spreads[OVERALL] or 1)
    if abs(widening - 1) > NOTABLE_SPREAD_CHANGE:
        return f"its spread is {widening:.2g} times what it was"
    return "its shape has changed"
