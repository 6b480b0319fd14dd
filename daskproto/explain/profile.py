"""Each cluster in the user's units, from the totals that the fit kept."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..kernels.arrays import Array, Totals
from ..model.model import Model
from ..schema.encoder import Encoder
from ..solver.centres import centres, costs_by_column, ratio
from ..table.column import Column
from ..table.values import shown


class NumberView(NamedTuple):
    """Arrays have an entry for each cluster, then one for the whole table. Dates are in seconds."""

    column: Column
    means: Array
    spreads: Array
    missing: Array
    sampled: Array | None  # the sample's values


class LevelView(NamedTuple):
    column: Column
    shares: Array  # (clusters, then the whole table; levels, then missing, then all others)
    sampled: Array | None  # the sample's codes


def number_views(model: Model) -> Iterator[NumberView]:
    spreads, sizes = model.tally.spreads, np.append(model.sizes, model.sizes.sum())
    weights, means, variances = (
        np.vstack(fields).T for fields in zip(spreads, spreads.pooled(), strict=True)
    )
    for place, column in enumerate(model.objective.numbers):
        known = np.where(weights[place] > 0, 1, np.nan)
        missing = ratio(np.maximum(sizes - weights[place], 0), sizes)
        sampled = model.sample.values[:, place] if model.sample else None
        yield NumberView(column, means[place] * known, np.sqrt(variances[place]) * known, missing, sampled)


def level_views(encoder: Encoder, counts: Array, sizes: Array, codes: Array | None) -> Iterator[LevelView]:
    shares = ratio(np.vstack([counts, counts.sum(axis=0)]), np.append(sizes, sizes.sum())[:, None])
    for place, (first, stop) in enumerate(pairwise(encoder.metric.offsets)):
        yield LevelView(
            encoder.categories[place], shares[:, first:stop], None if codes is None else codes[:, place]
        )


def views(model: Model) -> list[NumberView | LevelView]:
    """Describe every column that has totals, in the table's order."""
    objective, tally, sample = model.objective, model.tally, model.sample
    codes, described_codes = (sample.points.codes, sample.described_codes) if sample else (None, None)
    every: list[NumberView | LevelView] = [
        *number_views(model),
        *level_views(objective.encoder, tally.totals.level_counts, model.sizes, codes),
        *level_views(objective.described_encoder, tally.described_counts, model.sizes, described_codes),
    ]
    found = {view.column.name: view for view in every}
    return [found[name] for name in objective.schema.columns if name in found]


def profile_rows(view: NumberView | LevelView) -> dict[str, Any]:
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
    return table.reindex(
        columns=["cluster", "size", "column", "role", "level", "mean", "std", "missing", "share", "lift"]
    )


def importances(model: Model) -> pd.Series:
    """Give each column's share of the fall in cost, from one cluster to the model's."""
    schema, metric, clusters = model.objective.schema, model.metric, model.tally.totals
    whole = Totals(*(field.sum(axis=0, keepdims=True) for field in clusters))
    dissimilarity = model.objective.dissimilarity
    update = (
        dissimilarity.update if dissimilarity.descends else centres
    )  # the hybrid cost needs rival clusters
    before, after = (
        costs_by_column(totals, update(totals, metric), metric).sum(axis=0) for totals in (whole, clusters)
    )
    falls = pd.Series(np.maximum(before - after, 0)).groupby(model.objective.encoder.owners).sum()
    shares = falls / (falls.sum() or 1)
    return pd.Series(
        {schema.alias(column.name): shares[column.name] for column in schema.features}, name="importance"
    )
