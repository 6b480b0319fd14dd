"""The report: one page that needs no other file."""

import os
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from ..io.staging import replacing
from ..model.model import Model
from ..model.objective import Objective, is_common
from ..model.tally import Sample
from ..schema.moments import median
from ..table.column import Column, Reason, Usage
from ..table.values import Kind
from . import charts, words
from .doubts import doubts
from .profile import LevelView, NumberView, importances, views

MOST_SHOWN = 100  # clusters; the profile has the rest
ROOMY = 10  # clusters that leave room for words in the heat map


def without_rare_levels(model: Model) -> Model:
    """Pool the left-out levels that are rare among these rows, even where the model names them."""
    counts = model.tally.described_counts.copy()
    for first, stop in pairwise(model.objective.described_encoder.metric.offsets):
        shares = counts[:, first : stop - 2].sum(axis=0) / model.sizes.sum()
        n_rows = model.tally.totals.members.sum()
        rare = first + np.flatnonzero(~is_common(np.round(shares * n_rows), n_rows))
        counts[:, stop - 1] += counts[:, rare].sum(axis=1)
        counts[:, rare] = 0
    return replace(model, tally=model.tally._replace(described_counts=counts))


def detail(view: NumberView | LevelView, cluster: int, sample: Sample | None) -> tuple[str, ...]:
    """Give a column's name, its value in a cluster, its median there, and its value overall."""
    if isinstance(view, LevelView):
        mode = words.mode_text(view, cluster)
        here = f"mixed ({mode})" if 0 < view.shares[cluster].max() < 0.5 else mode
        return view.column.name, here, "", words.mode_text(view, -1)
    middle = np.nan
    if sample and view.sampled is not None and not view.angular:
        known = (sample.labels == cluster) & ~np.isnan(view.sampled)
        middle = median(view.sampled[known], sample.points.weights[known], np.nan)
    here, typical, overall = (
        words.number_text(view, value) for value in (view.means[cluster], middle, view.means[-1])
    )
    if view.missing[cluster] >= 0.05:
        here += f" ({words.percent(view.missing[cluster])} missing)"
    return view.column.name, here, typical, overall


def heat_row(view: NumberView | LevelView, k: int) -> dict[str, Any]:
    if isinstance(view, NumberView):
        texts = [words.number_text(view, mean) for mean in view.means[:k]]
    else:
        texts = [words.mode_text(view, cluster) for cluster in range(k)]
    colours = charts.heat_colours(words.departure(view)[:k], isinstance(view, NumberView))
    return {"column": view.column, "cells": list(zip(colours, texts, strict=True))}


def treatment(objective: Objective, column: Column) -> str:
    if column.reason:
        return "left out" if column.reason is Reason.LEFT_OUT else f"left out: {column.reason}"
    how = [str(column.kind) if column.kind in (Kind.DATE, Kind.DURATION) else "number"]
    if column.usage is Usage.CATEGORICAL:
        how = [f"category of {len(column.levels or ()):,} levels"]
    elif column.ordered:
        how = ["ordered levels, by rank"]
    if period := objective.schema.cyclic.get(column.name):
        how.append(f"on a circle of {period:g}")
    if column.name in objective.schema.location:
        how = ["location, on the sphere"]
    if column.name in objective.coordinates:
        how.append("coordinate")
    if (weight := objective.weights[column.name]) != 1:
        how.append(f"weight {weight:.2g}")
    return "; ".join([", ".join(how), *objective.reasons.get(column.name, ())])


def picture(model: Model, sample: Sample) -> str:
    return charts.embedded(charts.draw_sample(model, sample))


def n_missing(view: NumberView | LevelView, n_rows: float) -> int:
    return round(n_rows * (view.missing[-1] if isinstance(view, NumberView) else view.shares[-1, -2]))


def render(**values: Any) -> str:
    loader = PackageLoader("daskproto.explain", ".")
    environment = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"figure": words.figure, "percent": words.percent}
    return environment.get_template("report.html").render(**values)


def write_report(model: Model, path: str | os.PathLike[str], fitted_rows: float | None = None) -> None:
    """`fitted_rows` is the size of the fit, where the model's figures are from other rows."""
    model = without_rare_levels(model)
    found, sizes, schema, sample = views(model), model.sizes, model.objective.schema, model.sample
    k = min(len(sizes), MOST_SHOWN)
    clusters = [
        {
            "size": sizes[cluster],
            "share": sizes[cluster] / sizes.sum(),
            "width": sizes[cluster] / sizes.max(),
            "colour": colour,
            "traits": words.traits(found, cluster) if sizes[cluster] else [],
            "details": [detail(view, cluster, sample) for view in found],
        }
        for cluster, colour in enumerate(charts.cluster_colours(k))
    ]
    shares, missing = importances(model), {view.column.name: n_missing(view, sizes.sum()) for view in found}
    page = render(
        headline=words.headline(model),
        model=model,
        fitted_rows=fitted_rows,
        clusters=clusters,
        hidden=len(sizes) - k,
        roomy=k <= ROOMY,
        unfolded=k <= 4 and len(found) <= 12,
        doubts=[(doubt.seen, doubt.remedy(doubt.argument, doubt.flag)) for doubt in doubts(model, found)],
        heat=[heat_row(view, k) for view in found if view.column.reason is not Reason.CONSTANT],
        sampled=len(sample.labels) if sample else 0,
        picture=picture(model, sample) if sample else None,
        sweep=charts.embedded(charts.draw_sweep(model.scores)) if model.scores else None,
        columns=[
            (
                name,
                treatment(model.objective, column),
                missing.get(name, np.nan),
                shares.get(schema.alias(name)),
            )
            for name, column in schema.columns.items()
        ],
    )
    with replacing(path) as file:
        file.write_text(page, encoding="utf-8")
