"""Comparing new rows with those of a fit. A move counts if it is both beyond chance and worth a look."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from ..kernels.arrays import Array
from ..model.model import Model
from ..model.notes import Distributions
from ..table.values import printable
from .noting import efficiency
from .profile import LevelView, NumberView, View, missing_shares, views
from .words import level_text, number_text, percent

CHANCE = 0.001  # of any false alarm, shared among the tests
SHIFT, MISSING, UNSEEN = 0.05, 0.01, 0.001  # the least moves that count, as shares of the rows
MOST_TESTED = 10**6  # rows; with more, every move that counts is certain anyway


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


class Sides(NamedTuple):
    """How many rows stand behind the fit's shares and the new ones, and the chance allowed to each test."""

    fit: float
    new: float
    chance: float

    def differ(self, before: Any, after: Any) -> Any:
        """Fisher's exact test of pairs of shares."""
        fit, new = (max(round(min(count, MOST_TESTED)), 1) for count in (self.fit, self.new))
        hits = np.round(np.multiply(after, new))
        draws = stats.hypergeom(fit + new, np.round(np.multiply(before, fit)) + hits, new)
        return 2 * np.minimum(draws.cdf(hits), draws.sf(hits - 1)) < self.chance / np.size(before)

    def differ_overall(self, before: Array, after: Array) -> bool:
        """Pearson's test of all the levels at once. Those too rare for it are pooled."""
        counts = np.array([before * self.fit, after * self.new])
        common = counts.sum(axis=0) * min(self.fit, self.new) / (self.fit + self.new) >= 5
        common[-1] = False  # the unseen levels are many rare ones
        counts = np.column_stack([counts[:, common], counts[:, ~common].sum(axis=1)])
        counts = counts[:, counts.sum(axis=0) * min(self.fit, self.new) / (self.fit + self.new) >= 5]
        testable = counts.shape[1] > 1 and counts.sum(axis=1).all()
        return bool(testable and stats.chi2_contingency(counts).pvalue < self.chance)


def level_shift(before: LevelView, after: LevelView, sides: Sides) -> tuple[float, str]:
    """Give the share of the values that would have to change level, and a few words if that counts."""
    old, new = (np.delete(view.shares[-1], -2) for view in (before, after))
    if not old.any() or not new.any():
        return 0.0, ""
    sides = sides._replace(fit=sides.fit * old.sum(), new=sides.new * new.sum())
    old, new = old / old.sum(), new / new.sum()
    shift, code = float(np.abs(new - old).sum() / 2), int(np.abs(new - old)[:-1].argmax())
    if shift > SHIFT and (
        sides.differ_overall(old, new) or sides.differ(old[:-1][:100], new[:-1][:100]).any()
    ):
        return shift, f"{level_text(before, code)} was {percent(old[code])}, now {percent(new[code])}"
    return shift, ""


def number_shifts(model: Model, now: Model, chance: float) -> Iterator[tuple[str, float, bool]]:
    """Give the widest gap between the old and new shares below a cut, for each dimension and its columns."""
    assert model.notes
    if (before := model.notes.distributions) is None or not now.sample:
        return
    after, place = Distributions.of(now.sample.points, before.cuts), 0
    for number in model.objective.encoder.numbers:
        for names in number.owners:
            sides = Sides(before.counts[place], after.counts[place], chance / len(number.dimensions))
            old, new = before.shares[place], after.shares[place]
            gaps = np.abs(new - old) if sides.fit and sides.new else np.zeros(len(old))
            moved = gaps.max() > SHIFT and (sides.differ(old, new) & (gaps > SHIFT)).any()
            yield from ((name, float(gaps.max()), bool(moved)) for name in names)
            place += 1


def mean_shift(before: NumberView, after: NumberView, sides: Sides) -> tuple[float, bool]:
    """Compare means alone, for a model of format 1, which has no quantiles. The shift is a bell curve's."""
    counts = sides.fit * (1 - before.missing[-1]), sides.new * (1 - after.missing[-1])
    gap, spread = abs(after.means[-1] - before.means[-1]), max(before.spreads[-1], after.spreads[-1])
    if min(counts) < 2 or not spread:
        return float(gap > 0), bool(gap > 0)
    shift = float(2 * stats.norm.cdf(gap / spread / 2) - 1)
    error = spread * np.sqrt(1 / counts[0] + 1 / counts[1])
    return shift, bool(shift > SHIFT and 2 * stats.t.sf(gap / error, min(counts) - 1) < sides.chance)


def number_words(before: NumberView, after: NumberView) -> str:
    old, new = (number_text(before, view.means[-1]) for view in (before, after))
    if abs(after.means[-1] - before.means[-1]) > before.spreads[-1] / 25 and old != new:
        return f"the mean was {old}, now {new}"
    wider = after.spreads[-1] / (before.spreads[-1] or 1)
    return f"its spread is {wider:.2g} times what it was" if abs(wider - 1) > 0.1 else "its shape has changed"


def unseen_words(before: View, after: View, sides: Sides) -> tuple[float, str]:
    """A fresh sample has about as many rows of new levels as the fit had of levels seen once."""
    if not isinstance(before, LevelView) or not isinstance(after, LevelView):
        return 0.0, ""
    shares, unseen = before.shares[-1], after.shares[-1, -1]
    expected = shares[:-1][shares[:-1] * sides.fit < 1.5].sum() + shares[-1]  # with any that it pooled
    moved = unseen > expected + UNSEEN and sides.differ(expected, unseen)
    return unseen, f"{percent(unseen)} of the rows have a level that the fit never saw" if moved else ""


def missing_with_blanks(model: Model, view: View, n_blank: float) -> float:
    n_rows = model.tally.totals.members.sum()
    return float((missing_shares(view)[-1] * n_rows + n_blank) / (n_rows + n_blank))


def drift(model: Model, now: Model, n_rows: int) -> Drift:
    """`now` is the model applied to `n_rows` new rows."""
    assert model.notes
    old_views, new_views = ([view for view in views(each) if not view.column.reason] for each in (model, now))
    n_fit, n_new = (each.tally.totals.members.sum() for each in (model, now))
    worth = n_fit * model.notes.efficiency, n_new * (efficiency(now.sample.points) if now.sample else 1)
    sides = Sides(*worth, CHANCE / (3 * len(old_views) + 1))
    fit_blank = max(min(view.column.n_missing - missing_shares(view)[-1] * n_fit for view in old_views), 0)
    shifts: dict[str, tuple[float, bool]] = {}
    for name, shift, moved in number_shifts(model, now, sides.chance):
        shifts[name] = max(shifts.get(name, (0.0, False)), (shift, moved), key=lambda each: each[::-1])
    rows = {}
    for before, after in zip(old_views, new_views, strict=True):
        if isinstance(before, NumberView) and isinstance(after, NumberView):
            shift, moved = shifts.get(before.column.name) or mean_shift(before, after, sides)
            how = number_words(before, after) if moved else ""
        elif isinstance(before, LevelView) and isinstance(after, LevelView):
            shift, how = level_shift(before, after, sides)
        unseen, of_unseen = unseen_words(before, after, sides)
        old, new = (
            missing_with_blanks(model, before, fit_blank),
            missing_with_blanks(now, after, n_rows - n_new),
        )
        gaps = abs(new - old) > MISSING and sides.differ(old, new)
        words = "; ".join(
            filter(None, [how, of_unseen, f"{percent(old)} was missing, now {percent(new)}" if gaps else ""])
        )
        rows[model.objective.schema.alias(before.column.name)] = (shift, old, new, unseen, bool(words), words)
    columns = pd.DataFrame.from_dict(
        rows, "index", columns=["shift", "fit_missing", "new_missing", "unseen", "drifted", "how"]
    )
    return Drift(cluster_drift(model, now, sides), columns.rename_axis("column"))


def cluster_drift(model: Model, now: Model, sides: Sides) -> pd.DataFrame:
    """A move counts from five points, or a quarter of a small cluster."""
    old, new = (each.sizes / each.sizes.sum() for each in (model, now))
    drifted = (np.abs(new - old) > np.minimum(SHIFT, old / 4)) & sides.differ(old, new)
    found = pd.DataFrame({"name": model.names, "fit_share": old, "new_share": new, "drifted": drifted})
    return found.rename_axis("cluster")
