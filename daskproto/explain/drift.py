"""Comparing new rows with those of a fit. A move counts if it is both beyond chance and worth a look."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from ..arrays import Array
from ..features.views import LevelView, NumberView, View
from ..features.words import percent
from ..model.model import Model
from ..model.notes import Distributions
from ..model.privacy import without_extremes
from ..table.values import printable
from ..table.weights import WeightSums
from .profile import views
from .significance import Comparison

CHANCE = 0.001  # of any false alarm, shared among the tests
TESTS_PER_COLUMN = 4  # two of its shape, one of its strays, and one of its missing values
# The least moves that count, as shares of the rows.
SHIFT = 0.05
RARE_SHIFT = 0.005  # for a share that has also doubled or halved
MISSING = 0.01
STRAYS = 0.001  # of unseen levels, or of numbers far outside the fit's range


@dataclass(frozen=True, eq=False)
class Drift:
    """What `KPrototypes.drift` found.

    Attributes
    ----------
    clusters : DataFrame
        By cluster: its `name`, its `fit_share` and `new_share` of the rows, and `drifted`.
    columns : DataFrame
        By column: the `shift` of its distribution, as a share of the rows; `fit_missing`, `new_missing`
        and `unseen`, as shares; `drifted`, and `how`.
    drifted : bool
        Whether anything has.
    """

    clusters: pd.DataFrame
    columns: pd.DataFrame

    @property
    def drifted(self) -> bool:
        return bool(self.clusters["drifted"].any() or self.columns["drifted"].any())

    def __repr__(self) -> str:
        lines = [
            f"cluster {cluster} ({name}) was {percent(old)} of the rows, now {percent(new)}"
            for cluster, name, old, new, _ in self.clusters.query("drifted").itertuples()
        ]
        lines += [f"{column}: {how}" for column, how in self.columns.query("drifted")["how"].items()]
        return "\n  ".join(["Drifted:", *map(printable, lines)]) if lines else "Nothing has drifted."


class Shift(NamedTuple):
    size: float  # the share of the values that would have to move
    how: str  # a few words, if it counts


def matters(before: Array, after: Array) -> Array:
    """Tell which moves of a share are worth a look: a large one, or a small share that doubles or halves."""
    gaps = np.abs(after - before)
    smaller = np.minimum(np.minimum(before, after), 1 - np.maximum(before, after))
    return (gaps > SHIFT) | (gaps > np.maximum(smaller, RARE_SHIFT))


def level_shift(before: LevelView, after: LevelView, comparison: Comparison) -> Shift:
    """Compare the levels' shares among the rows that have one."""
    old, new = (np.delete(view.shares[-1], -2) for view in (before, after))
    if not old.any() or not new.any():
        return Shift(0.0, "")
    comparison = comparison._replace(
        fit_rows=comparison.fit_rows * old.sum(), new_rows=comparison.new_rows * new.sum()
    )
    old = old / old.sum()
    new = new / new.sum()
    gaps = np.abs(new - old)
    size = float(gaps.sum() / 2)
    # The last share is that of the unseen levels, which have a test of their own.
    moved = comparison.differ(old[:-1], new[:-1], among=(size > SHIFT) | matters(old[:-1], new[:-1]))
    if moved.any():
        code = int((gaps[:-1] * moved).argmax())
    elif size > SHIFT and comparison.differ_overall(old, new):
        code = int(gaps[:-1].argmax())
    else:
        return Shift(size, "")
    if len(old) == 3:  # of a yes and a no, the rarer says more
        code = int(old[:-1].argmin())
    return Shift(size, f"{before.text(code)} was {percent(old[code])}, now {percent(new[code])}")


def quantile_shifts(model: Model, now: Model, comparison: Comparison) -> dict[str, tuple[bool, float]]:
    """Tell by column whether the share below one of the fit's quantiles has moved, and the widest gap."""
    assert model.notes
    before = model.notes.distributions
    if before is None or not now.sample:
        return {}
    after = Distributions.of(now.sample.points, before.cuts)
    shifts: dict[str, tuple[bool, float]] = {}
    owners = model.objective.encoder.owners
    for feature, slot in model.objective.encoder.placed:
        for dimension in range(slot.dimensions.start, slot.dimensions.stop):
            of_samples = comparison._replace(
                fit_rows=before.counts[dimension],
                new_rows=after.counts[dimension],
                chance=comparison.chance / len(feature.dimensions),
            )
            old, new = before.shares[dimension], after.shares[dimension]
            found = False, 0.0
            if of_samples.fit_rows and of_samples.new_rows:
                moved = of_samples.differ(old, new, among=matters(old, new))
                found = bool(moved.any()), float(np.abs(new - old).max())
            shifts |= {name: max(shifts.get(name, found), found) for name in owners[dimension]}
    return shifts


def mean_shift(before: NumberView, after: NumberView, comparison: Comparison) -> tuple[bool, float]:
    """Compare means alone, for a model of format 1, which has no quantiles. The shift is a bell curve's."""
    fit_rows = comparison.fit_rows * (1 - before.missing[-1])
    new_rows = comparison.new_rows * (1 - after.missing[-1])
    gap = abs(after.means[-1] - before.means[-1])
    spread = max(before.spreads[-1], after.spreads[-1])
    if min(fit_rows, new_rows) < 2 or not spread:
        return bool(gap > 0), float(gap > 0)
    size = float(2 * stats.norm.cdf(gap / spread / 2) - 1)
    error = spread * np.sqrt(1 / fit_rows + 1 / new_rows)
    beyond_chance = 2 * stats.t.sf(gap / error, min(fit_rows, new_rows) - 1) < comparison.chance
    return bool(size > SHIFT and beyond_chance), size


def number_words(before: NumberView, after: NumberView) -> str:
    old, new = (before.text(view.means[-1]) for view in (before, after))
    if abs(after.means[-1] - before.means[-1]) > before.spreads[-1] / 25 and old != new:
        return f"the mean was {old}, now {new}"
    wider = after.spreads[-1] / (before.spreads[-1] or 1)
    return f"its spread is {wider:.2g} times what it was" if abs(wider - 1) > 0.1 else "its shape has changed"


def unseen_levels(before: LevelView, after: LevelView, comparison: Comparison) -> Shift:
    """A fresh sample has about as many rows of new levels as the fit had of levels seen once."""
    shares, unseen = before.shares[-1], after.shares[-1, -1]
    seen_once = shares[:-1] * comparison.fit_rows < 1.5
    expected = shares[:-1][seen_once].sum() + shares[-1]  # with any that the fit pooled
    if unseen > expected + STRAYS and comparison.differ(expected, unseen).any():
        return Shift(unseen, f"{percent(unseen)} of the rows have a level that the fit never saw")
    return Shift(unseen, "")


def far_values(
    model: Model, before: NumberView, now: Model, after: NumberView, comparison: Comparison
) -> str:
    """Tell of values that lie outside the fit's range by more than its width, as after a change of unit."""
    # A saved model has only the rounded range, and has to give the same answer.
    column = before.column if model.held_back is not None else without_extremes(before.column)
    if not column.moments or not before.on_a_line or after.sampled is None or not now.sample:
        return ""
    width = column.moments.high - column.moments.low
    far = (after.sampled < column.moments.low - width) | (after.sampled > column.moments.high + width)
    weights = now.sample.points.weights
    share = weights[far].sum() / weights.sum()
    of_sample = comparison._replace(new_rows=WeightSums.of(weights).effective_rows)
    if share > STRAYS and of_sample.differ(0.0, share).any():
        return f"{percent(share)} of the rows have a value far outside the fit's range"
    return ""


def missing_with_blanks(model: Model, view: View) -> float:
    """Give a column's missing share. Blank rows are in no cluster, but lack a value too."""
    clustered, blank = model.sizes.sum(), model.row_weights.blank
    return float((view.missing_shares[-1] * clustered + blank) / (clustered + blank))


def column_drift(model: Model, now: Model, comparison: Comparison) -> pd.DataFrame:
    old_views, new_views = ([view for view in views(each) if not view.column.reason] for each in (model, now))
    by_quantiles = quantile_shifts(model, now, comparison)
    rows: dict[Any, dict[str, Any]] = {}
    for before, after in zip(old_views, new_views, strict=True):
        name = before.column.name
        if isinstance(before, NumberView) and isinstance(after, NumberView):
            moved, size = by_quantiles.get(name) or mean_shift(before, after, comparison)
            shift = Shift(size, number_words(before, after) if moved else "")
            strays = Shift(0.0, far_values(model, before, now, after, comparison))
        elif isinstance(before, LevelView) and isinstance(after, LevelView):
            shift = level_shift(before, after, comparison)
            strays = unseen_levels(before, after, comparison)
        findings = [shift.how, strays.how]
        fit_missing = missing_with_blanks(model, before)
        new_missing = missing_with_blanks(now, after)
        if abs(new_missing - fit_missing) > MISSING and comparison.differ(fit_missing, new_missing).any():
            findings.append(f"{percent(fit_missing)} was missing, now {percent(new_missing)}")
        how = "; ".join(filter(None, findings))
        rows[model.objective.schema.alias(name)] = {
            "shift": shift.size,
            "fit_missing": fit_missing,
            "new_missing": new_missing,
            "unseen": strays.size,
            "drifted": bool(how),
            "how": how,
        }
    return pd.DataFrame.from_dict(rows, "index").rename_axis("column")


def cluster_drift(model: Model, now: Model, comparison: Comparison) -> pd.DataFrame:
    """A move counts from five points, or a quarter of a small cluster."""
    old, new = (each.sizes / each.sizes.sum() for each in (model, now))
    drifted = comparison.differ(old, new, among=np.abs(new - old) > np.minimum(SHIFT, old / 4))
    found = pd.DataFrame({"name": model.names, "fit_share": old, "new_share": new, "drifted": drifted})
    return found.rename_axis("cluster")


def heaviest_excess(model: Model) -> float:
    weights = model.row_weights.sums
    return weights.heaviest / weights.total - 1 / model.n_rows


def drift(model: Model, now: Model) -> Drift:
    """`now` is the model applied to the new rows."""
    fit_weights, new_weights = model.row_weights.sums, now.row_weights.sums
    comparison = Comparison(
        fit_rows=fit_weights.effective_rows,
        new_rows=new_weights.effective_rows,
        chance=CHANCE / (TESTS_PER_COLUMN * len(model.objective.schema.features) + 1),
        heaviest=max(heaviest_excess(model), heaviest_excess(now)),
    )
    return Drift(cluster_drift(model, now, comparison), column_drift(model, now, comparison))
