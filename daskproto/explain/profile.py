"""Each cluster in the user's units, from the totals that the fit kept."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ..arrays import Codes, Floats, ratio
from ..features.encoder import Encoder
from ..features.kinds import unscaled_feature
from ..features.views import Figures, LevelView, NumberView, View
from ..model.model import Model
from ..solver.kernels.arrays import Totals
from ..solver.totals import centres, costs_by_column
from ..table.column import Reason

PROFILE_COLUMNS = [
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


def whole_of(totals: Totals) -> Totals:
    """Give the totals of all the clusters, as one."""
    return Totals._make(field.sum(axis=0, keepdims=True) for field in totals)


def plain_number_views(model: Model) -> Iterator[NumberView]:
    """Describe each column that has a mean as if it were a plain number."""
    by_cluster = model.tally.spreads
    overall = by_cluster.pooled()
    sizes = np.append(model.sizes, model.sizes.sum())
    for place, column in enumerate(model.objective.numbers):
        weights = np.append(by_cluster.weights[:, place], overall.weights[place])
        means = np.append(by_cluster.means[:, place], overall.means[place])
        deviations = np.sqrt(np.append(by_cluster.variances[:, place], overall.variances[place]))
        means[weights <= 0] = np.nan
        deviations[weights <= 0] = np.nan
        yield NumberView(
            column=column,
            sampled=model.sample.values[:, place] if model.sample else None,
            means=means,
            spreads=deviations,
            missing=ratio(np.maximum(sizes - weights, 0), sizes),
            departures=np.nan_to_num((means[:-1] - means[-1]) / (deviations[-1] or 1)),
        )


def level_views(encoder: Encoder, counts: Floats, sizes: Floats, codes: Codes | None) -> Iterator[LevelView]:
    counts = np.vstack([counts, counts.sum(axis=0)])
    shares = ratio(counts, np.append(sizes, sizes.sum())[:, None])
    for place, (column, places) in enumerate(encoder.level_spans()):
        sampled = None if codes is None else codes[:, place]
        yield LevelView(column=column, sampled=sampled, shares=shares[:, places])


def views(model: Model) -> list[View]:
    """Describe every column that has totals, in the table's order."""
    objective = model.objective
    totals = model.tally.totals
    codes = model.sample.points.codes if model.sample else None
    described_codes = model.sample.described_codes if model.sample else None
    clustered = level_views(objective.encoder, totals.level_counts, model.sizes, codes)
    described = level_views(
        objective.described_encoder, model.tally.described_counts, model.sizes, described_codes
    )
    levels = {view.column.name: view for view in (*clustered, *described)}
    numbers = {view.column.name: view for view in plain_number_views(model)}
    cluster_means, cluster_variances = (totals.means, totals.variances)
    overall_means, overall_variances = (whole_of(totals).means, whole_of(totals).variances)
    means = np.vstack([cluster_means, overall_means])
    variances = np.vstack([cluster_variances, overall_variances])

    found: dict[str, View] = {}
    features = [(feature, slot.dimensions) for feature, slot in objective.encoder.placed]
    features += [(unscaled_feature(column), slice(0)) for column in objective.described_columns]
    for feature, own in features:
        figures = Figures(numbers=numbers, levels=levels, means=means[:, own], variances=variances[:, own])
        found |= {view.column.name: view for view in feature.views(figures)}
    if model.held_back is not None:
        for column, clusters in zip(objective.described_columns, model.held_back.T, strict=True):
            found[column.name] = found[column.name].without(clusters)
    return [found[name] for name in objective.schema.columns if name in found]


def clustered_views(model: Model) -> list[View]:
    return [view for view in views(model) if not view.column.reason]


def varying(found: list[View]) -> list[View]:
    """Drop the constant columns, which show the same in every cluster."""
    return [view for view in found if view.column.reason is not Reason.CONSTANT]


def profile(model: Model) -> pd.DataFrame:
    parts = [
        pd.DataFrame(view.profile_rows() | {"column": view.column.name, "role": view.column.role})
        for view in views(model)
    ]
    table = pd.concat(parts).sort_values("cluster", kind="stable", ignore_index=True)
    table["column"] = [model.objective.schema.alias(name) for name in table["column"]]
    table["size"] = model.sizes[table["cluster"]]
    table["name"] = np.array(model.names, object)[table["cluster"]]
    return table.reindex(columns=PROFILE_COLUMNS)


def column_weights(model: Model) -> pd.Series:
    objective = model.objective
    alias = objective.schema.alias
    weights = pd.Series({alias(name): weight for name, weight in objective.weights.items()}, name="weight")
    weights.attrs["reasons"] = {alias(name): "; ".join(why) for name, why in objective.reasons.items()}
    return weights


def importances(model: Model) -> pd.Series:
    """Give each column's share of the fall in cost, from one cluster to the model's."""
    metric = model.metric
    dissimilarity = model.objective.dissimilarity
    # The hybrid cost needs rival clusters, so one cluster has none. The matching cost stands in.
    update = dissimilarity.update if dissimilarity.descends else centres

    def costs(totals: Totals) -> Floats:
        return costs_by_column(totals, update(totals, metric), metric).sum(axis=0)

    falls = np.maximum(costs(whole_of(model.tally.totals)) - costs(model.tally.totals), 0)
    of_dimensions, of_codes = np.split(falls / (falls.sum() or 1), [len(metric.centre)])
    shares: dict[str, float] = {}
    for feature, slot in model.objective.encoder.placed:
        share = of_dimensions[slot.dimensions].sum() + of_codes[slot.codes].sum()
        shares |= dict.fromkeys(feature.names, share / len(feature.names))
    schema = model.objective.schema
    return pd.Series(
        {schema.alias(each.name): shares[each.name] for each in schema.features}, name="importance"
    )


def by_importance(model: Model, found: list[View]) -> list[View]:
    """Put the clustered columns in order of importance, before those that are left out."""
    shares = importances(model)
    alias = model.objective.schema.alias
    return sorted(found, key=lambda view: -shares.get(alias(view.column.name), -1))
