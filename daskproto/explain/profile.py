"""Each cluster in the user's units, from the totals that the fit kept."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..arrays import Array, ratio
from ..features.encoder import Encoder
from ..model.model import Model
from ..solver.centres import centres, costs_by_column, moments
from ..solver.kernels.arrays import Totals
from ..table.column import Column
from ..table.values import shown


class NumberView(NamedTuple):
    """Arrays have an entry for each cluster, then one for the whole table. Dates are in seconds."""

    column: Column
    means: Array
    spreads: Array
    missing: Array
    sampled: Array | None  # the sample's values
    departures: Array  # of the clusters from the table, in its deviations; for angles, in any direction
    angular: bool = False


class LevelView(NamedTuple):
    column: Column
    shares: Array  # (clusters, then the whole table; levels, then missing, then all others)
    sampled: Array | None  # the sample's codes


View = NumberView | LevelView


def missing_shares(view: View) -> Array:
    return view.missing if isinstance(view, NumberView) else view.shares[:, -2]


def number_views(model: Model) -> Iterator[NumberView]:
    spreads, sizes = model.tally.spreads, np.append(model.sizes, model.sizes.sum())
    weights, means, variances = (
        np.vstack(fields).T for fields in zip(spreads, spreads.pooled(), strict=True)
    )
    for place, column in enumerate(model.objective.numbers):
        known = np.where(weights[place] > 0, 1, np.nan)
        missing = ratio(np.maximum(sizes - weights[place], 0), sizes)
        sampled = model.sample.values[:, place] if model.sample else None
        middles, deviations = means[place] * known, np.sqrt(variances[place]) * known
        departures = np.nan_to_num((middles[:-1] - middles[-1]) / (deviations[-1] or 1))
        yield NumberView(column, middles, deviations, missing, sampled, departures)


def whole_of(totals: Totals) -> Totals:
    return Totals(*(field.sum(axis=0, keepdims=True) for field in totals))


def curved_views(model: Model, plain: dict[str, NumberView]) -> Iterator[NumberView]:
    """Describe angles by their mean direction and the chord from it, and judge long tails once compressed."""
    encoder, totals = model.objective.encoder, model.tally.totals
    stacked = map(np.vstack, zip(moments(totals), moments(whole_of(totals)), strict=True))
    for number, means, variances in zip(encoder.numbers, *map(encoder.by_number, stacked), strict=True):
        radii = np.sqrt(variances.sum(axis=1))
        if number.curve.compresses:
            view, departures = plain[number.names[0]], (means[:-1, 0] - means[-1, 0]) / (radii[-1] or 1)
            yield view._replace(departures=np.where(departures * view.departures > 0, departures, 0))
        if not number.curve.radian:
            continue
        spreads = radii / number.dimensions[0].factor * number.curve.radian
        departures = np.linalg.norm(means[:-1] - means[-1], axis=1) / (radii[-1] or 1)
        for name, values in zip(number.names, number.decode(means), strict=True):
            known = np.where(np.isnan(plain[name].means), np.nan, 1)
            yield plain[name]._replace(
                means=values * known,
                spreads=spreads * known,
                departures=np.nan_to_num(departures * known[:-1]),
                angular=True,
            )


def level_views(encoder: Encoder, counts: Array, sizes: Array, codes: Array | None) -> Iterator[LevelView]:
    shares = ratio(np.vstack([counts, counts.sum(axis=0)]), np.append(sizes, sizes.sum())[:, None])
    for place, (first, stop) in enumerate(pairwise(encoder.metric.offsets)):
        yield LevelView(
            encoder.categories[place], shares[:, first:stop], None if codes is None else codes[:, place]
        )


def with_gaps(view: View, clusters: Array) -> View:
    """Blank the figures of some clusters, given as a mask. The whole table's stay."""
    hidden = np.append(clusters, False)
    if isinstance(view, LevelView):
        return view._replace(shares=np.where(hidden[:, None], 0, view.shares))
    return view._replace(
        means=np.where(hidden, np.nan, view.means),
        spreads=np.where(hidden, np.nan, view.spreads),
        missing=np.where(hidden, np.nan, view.missing),
        departures=np.where(clusters, 0, view.departures),
    )


def views(model: Model) -> list[View]:
    """Describe every column that has totals, in the table's order."""
    objective, tally, sample = model.objective, model.tally, model.sample
    codes, described_codes = (sample.points.codes, sample.described_codes) if sample else (None, None)
    numbers = {view.column.name: view for view in number_views(model)}
    every: list[View] = [
        *numbers.values(),
        *curved_views(model, numbers),
        *level_views(objective.encoder, tally.totals.level_counts, model.sizes, codes),
        *level_views(objective.described_encoder, tally.described_counts, model.sizes, described_codes),
    ]
    found = {view.column.name: view for view in every}
    if model.held_back is not None:
        for column, clusters in zip(objective.described_columns, model.held_back.T, strict=True):
            found[column.name] = with_gaps(found[column.name], clusters)
    return [found[name] for name in objective.schema.columns if name in found]


def profile_rows(view: View) -> dict[str, Any]:
    if isinstance(view, NumberView):
        dtype, means = view.column.type, view.means[:-1]
        rows = {"cluster": np.arange(len(means)), "missing": view.missing[:-1]}
        if view.column.ordered:
            return rows | {
                "level": pd.Series(view.column.show_numbers(means), dtype=object),
                "mean": means,
                "std": view.spreads[:-1],
            }
        return rows | {"mean": shown(means, dtype), "std": shown(view.spreads[:-1], dtype, spread=True)}
    # With many levels, most are absent from most clusters.
    shares = view.shares[:-1]
    clusters, codes = np.nonzero(
        shares if shares.shape[1] > 101 else np.broadcast_to(view.shares[-1], shares.shape)
    )
    shares = np.where(shares.any(axis=1, keepdims=True), shares, np.nan)  # of no rows, or held back
    return {
        "cluster": clusters,
        "level": pd.Series(view.column.show_levels(codes), dtype=object),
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
    table["column"] = [model.objective.schema.alias(name) for name in table["column"]]
    table["size"] = model.sizes[table["cluster"]]
    table["name"] = np.array(model.names, object)[table["cluster"]]
    return table.reindex(
        columns=[
            "cluster",
            "size",
            "column",
            "role",
            "level",
            "mean",
            "std",
            "missing",
            "share",
            "lift",
            "name",
        ]
    )


def importances(model: Model) -> pd.Series:
    """Give each column's share of the fall in cost, from one cluster to the model's."""
    schema, metric, clusters = model.objective.schema, model.metric, model.tally.totals
    dissimilarity = model.objective.dissimilarity
    update = (
        dissimilarity.update if dissimilarity.descends else centres
    )  # the hybrid cost needs rival clusters
    before, after = (
        costs_by_column(totals, update(totals, metric), metric).sum(axis=0)
        for totals in (whole_of(clusters), clusters)
    )
    falls = pd.Series(np.maximum(before - after, 0)).groupby(model.objective.encoder.owners).sum()
    shares = (falls / (falls.sum() or 1)).to_dict()
    shares |= {name: shares[schema.location[0]] / 2 for name in schema.location}
    return pd.Series(
        {schema.alias(column.name): shares[column.name] for column in schema.features}, name="importance"
    )


def by_importance(model: Model, found: list[View]) -> list[View]:
    """Put the clustered columns in order of importance, before those that are left out."""
    shares, alias = importances(model), model.objective.schema.alias
    return sorted(found, key=lambda view: -shares.get(alias(view.column.name), -1))
