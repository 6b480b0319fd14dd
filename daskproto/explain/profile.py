"""Each cluster in the user's units, from the totals that the fit kept."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..kernels.arrays import Array, Totals
from ..pipeline.encoding import Encoding, Number, show_levels
from ..pipeline.model import Model
from ..solver.centres import centres, costs_by_column, level_shares, ratio
from ..solver.points import Points
from ..table.schema import Column
from ..table.values import shown


class NumberView(NamedTuple):
    """Arrays have an entry for each cluster, then one for the whole table. Dates are in seconds."""

    number: Number
    means: Array
    spreads: Array
    missing: Array
    sampled: Array | None  # the sample's values

    @property
    def column(self) -> Column:
        return self.number.column


class LevelView(NamedTuple):
    column: Column
    shares: Array  # (clusters, then the whole table; levels, then missing, then all others)
    sampled: Array | None  # the sample's codes


def pooled(totals: Totals) -> Totals:
    return Totals(*(field.sum(axis=0, keepdims=True) for field in totals))


def number_views(model: Model) -> Iterator[NumberView]:
    objective, spreads, sizes = model.objective, model.spreads, model.totals.sizes
    weights, means, variances = map(np.vstack, zip(spreads, spreads.pooled(), strict=True))
    sizes = np.append(sizes, sizes.sum())
    numbers = {
        number.column.name: number for number in (*objective.features.numbers, *objective.extras.numbers)
    }
    for place, number in enumerate(numbers.values()):
        known = np.where(weights[:, place] > 0, 1, np.nan)
        yield NumberView(
            number,
            means[:, place] * known,
            np.sqrt(variances[:, place]) * known,
            ratio(np.maximum(sizes - weights[:, place], 0), sizes),
            None if model.sample is None else model.sample.values[:, place],
        )


def level_views(encoding: Encoding, totals: Totals, sample: Points | None) -> Iterator[LevelView]:
    totals = Totals(*map(np.concatenate, zip(totals, pooled(totals), strict=True)))
    shares, offsets = level_shares(totals), encoding.metric.offsets
    for place, column in enumerate(encoding.categories):
        own = shares[:, offsets[place] : offsets[place + 1]]
        yield LevelView(column, own, None if sample is None else sample.codes[:, place])


def views(model: Model) -> list[NumberView | LevelView]:
    """Describe every column that has totals, in the table's order."""
    objective, sample = model.objective, model.sample
    every: list[NumberView | LevelView] = [
        *number_views(model),
        *level_views(objective.features, model.totals, sample and sample.features),
        *level_views(objective.extras, model.extra_totals, sample and sample.extras),
    ]
    found = {view.column.name: view for view in every}
    return [found[name] for name in objective.columns if name in found]


def profile_rows(view: NumberView | LevelView) -> dict[str, Any]:
    if isinstance(view, NumberView):
        dtype, means = view.column.type, view.means[:-1]
        rows = {"cluster": np.arange(len(means)), "missing": view.missing[:-1]}
        if view.column.ordered:
            return rows | {
                "level": pd.Series(view.number.show(means), dtype=object),
                "mean": means,
                "std": view.spreads[:-1],
            }
        return rows | {"mean": shown(means, dtype), "std": shown(view.spreads[:-1], dtype, spread=True)}
    # With many levels, most are absent from most clusters.
    shares = view.shares[:-1]
    clusters, codes = np.nonzero(
        shares if shares.shape[1] > 101 else np.broadcast_to(view.shares[-1], shares.shape)
    )
    return {
        "cluster": clusters,
        "level": pd.Series(show_levels(view.column, codes), dtype=object),
        "missing": shares[clusters, -2],
        "share": shares[clusters, codes],
        "lift": shares[clusters, codes] / view.shares[-1, codes],
    }


def profile(model: Model) -> pd.DataFrame:
    parts = [
        pd.DataFrame(profile_rows(view) | {"column": view.column.name, "role": view.column.role})
        for view in views(model)
    ]
    table = pd.concat(parts).sort_values("cluster", kind="stable", ignore_index=True)
    table["column"] = [model.label(name) for name in table["column"]]
    table["size"] = model.totals.sizes[table["cluster"]]
    return table.reindex(
        columns=["cluster", "size", "column", "role", "level", "mean", "std", "missing", "share", "lift"]
    )


def importances(model: Model) -> pd.Series:
    """Give each column's share of the fall in the matching cost, from one cluster to the model's."""
    before, after = (
        costs_by_column(totals, centres(totals, model.metric), model.metric).sum(axis=0)
        for totals in (pooled(model.totals), model.totals)
    )
    falls, names = np.maximum(before - after, 0), model.objective.features.names
    shares = dict(zip(names, ratio(falls, falls.sum()), strict=True))
    return pd.Series(
        {model.label(name): shares[name] for name in model.objective.columns if name in shares},
        name="importance",
    )
