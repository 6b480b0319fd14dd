"""The report: one page that needs no other file."""

import os
from itertools import pairwise
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from ..kernels.arrays import Array
from ..pipeline.census import take_census
from ..pipeline.labelling import check_columns
from ..pipeline.model import Model
from ..pipeline.objective import is_common
from ..pipeline.overview import sample_rows
from ..pipeline.scoring import Scorer
from ..solver.pruning import Pruning
from ..solver.rows import nearest
from ..table.scan import median
from ..table.schema import Column
from ..table.staging import replacing
from ..table.table import Table
from . import charts, words
from .choosing import verdict
from .doubts import doubts
from .profile import LevelView, NumberView, importances, views

MOST_SHOWN = 100  # clusters; the profile has the rest
ROOMY = 10  # clusters that leave room for words in the heat map


def applied_to(model: Model, table: Table) -> Model:
    """Give the model with every figure taken from `table`, and none from the rows of its fit."""
    if not table.n_rows:
        raise ValueError("The table has no rows.")
    extras = model.objective.extras.only(table.source.types)
    check_columns(table.source, extras)
    objective = model.objective._replace(extras=extras)
    scorer, sampled = Scorer.of(table, objective.features, Pruning()), sample_rows(table.n_rows, 0)
    census = take_census(table, scorer, objective, model.prototypes, sampled, renumber=False)[1]
    if not census.tally.totals.sizes.any():
        raise ValueError("No row has a value in any of the clustered columns.")
    counts = census.tally.extra_totals.level_counts
    for first, stop in pairwise(extras.metric.offsets):  # a level that was common in the fit may be rare here
        rare = first + np.flatnonzero(~is_common(counts[:, first : stop - 2].sum(axis=0), table.n_rows))
        counts[:, stop - 1] += counts[:, rare].sum(axis=1)
        counts[:, rare] = 0
    return Model(objective, model.prototypes, *census.tally, model.about, census.sample, model.rivals)


def detail(view: NumberView | LevelView, cluster: int, members: Array, weights: Array) -> tuple[str, ...]:
    """Give a column's name, its value in a cluster, its median there, and its value overall."""
    if isinstance(view, LevelView):
        mode = words.mode_text(view, cluster)
        here = mode if view.shares[cluster].max() >= 0.5 else f"mixed ({mode})"
        return view.column.name, here, "", words.mode_text(view, -1)
    middle = np.nan
    if view.sampled is not None:
        known = members & ~np.isnan(view.sampled)
        middle = median(view.sampled[known], weights[known], np.nan)
    here, typical, overall = (
        words.number_text(view, value) for value in (view.means[cluster], middle, view.means[-1])
    )
    return (
        view.column.name,
        here + f" ({words.percent(view.missing[cluster])} missing)" * bool(view.missing[cluster] >= 0.05),
        typical,
        overall,
    )


def heat_row(view: NumberView | LevelView, k: int) -> dict[str, Any]:
    departures = words.departure(view)[:k]
    if isinstance(view, NumberView):
        texts = [words.number_text(view, mean) for mean in view.means[:k]]
    else:
        texts = [words.mode_text(view, cluster) for cluster in range(k)]
    colours = charts.heat_colours(departures, isinstance(view, NumberView))
    return {
        "name": view.column.name,
        "clustered": not view.column.reason,
        "cells": list(zip(colours, texts, strict=True)),
    }


def treatment(model: Model, column: Column) -> str:
    objective = model.objective
    if column.reason:
        return "left out" if column.reason == "left out" else f"left out: {column.reason}"
    if column.usage == "categorical":
        return f"category of {len(column.levels or ()):,} levels"
    how = [
        "ordered levels, by rank"
        if column.ordered
        else column.kind
        if column.kind in ("date", "duration")
        else "number"
    ]
    how += [
        "compressed"
        for number in objective.features.numbers
        if number.column.name == column.name and number.pivot
    ]
    return ", ".join(how + ["coordinate"] * (column.name in objective.coordinates))


def picture(model: Model, found: list[NumberView | LevelView], labels: Array) -> str:
    axes = model.objective.coordinates[:2]
    if len(axes) < 2:
        return charts.embedded(
            charts.draw_sample(
                model, labels, charts.project(model), ["first direction", "second direction"], False
            )
        )
    sampled: dict[str, Any] = {view.column.name: view.sampled for view in found}
    return charts.embedded(
        charts.draw_sample(model, labels, np.column_stack([sampled[name] for name in axes]), axes, True)
    )


def render(template: str, **values: Any) -> str:
    loader = PackageLoader("daskproto.explain", ".")
    environment = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"figure": words.figure, "percent": words.percent}
    return environment.get_template(template).render(**values)


def n_missing(view: NumberView | LevelView, n_rows: float) -> int:
    return round(n_rows * (view.missing[-1] if isinstance(view, NumberView) else view.shares[-1, -2]))


def write_report(model: Model, path: str | os.PathLike[str], fitted_rows: float | None = None) -> None:
    """`fitted_rows` is the size of the fit, where the model's figures are from other rows."""
    found, sizes, sweep = views(model), model.totals.sizes, model.about["sweep"]
    k, labels, weights = min(len(sizes), MOST_SHOWN), None, np.empty(0)
    if model.sample is not None and (weights := model.sample.features.weights).any():
        labels = nearest(model.sample.features.block(), model.prototypes, model.metric).labels.reshape(-1)[
            : len(weights)
        ]
    clusters = [
        {
            "size": sizes[cluster],
            "share": sizes[cluster] / sizes.sum(),
            "width": sizes[cluster] / sizes.max(),
            "colour": colour,
            "traits": words.traits(found, cluster) if sizes[cluster] else [],
            "details": [
                detail(view, cluster, (labels == cluster) & (weights > 0), weights) for view in found
            ],
        }
        for cluster, colour in enumerate(charts.cluster_colours(k))
    ]
    shares, missing = importances(model), {view.column.name: n_missing(view, sizes.sum()) for view in found}
    page = render(
        "report.html",
        headline=words.headline(model),
        model=model,
        fitted_rows=fitted_rows,
        clusters=clusters,
        hidden=len(sizes) - k,
        roomy=k <= ROOMY,
        unfolded=k <= 4 and len(found) <= 12,
        doubts=doubts(model, found, labels),
        heat=[heat_row(view, k) for view in found if view.column.reason != "constant"],
        sampled=0 if labels is None else len(labels),
        picture=None if labels is None else picture(model, found, labels),
        sweep=sweep and {"verdict": verdict(sweep), "picture": charts.embedded(charts.draw_sweep(sweep))},
        columns=[
            (name, treatment(model, column), missing.get(name, np.nan), shares.get(model.label(name)))
            for name, column in model.objective.columns.items()
        ],
    )
    with replacing(path) as file:
        file.write_text(page, encoding="utf-8")
