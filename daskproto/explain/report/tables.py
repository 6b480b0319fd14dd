"""The report's tables: the heat map of every column, the typical rows, and how each column was treated."""

from typing import NamedTuple

import numpy as np

from ...features.views import OVERALL, View
from ...features.words import NO_FIGURE, figure, percent
from ...model.model import Model
from ...model.statistics import LabelledSample
from ...objective.objective import Objective
from ...solver.distances import nearest
from ...table.column import Column, Reason
from ..charts import heat_colours
from ..profile import importances
from ..summary import weight_text


class HeatCell(NamedTuple):
    colour: str
    text: str


class HeatRow(NamedTuple):
    column: Column
    cells: list[HeatCell]  # of each cluster, then of the table


class MethodRow(NamedTuple):
    name: str
    treatment: str
    missing: str
    importance: float | None  # None for a column that is left out


def heat_row(view: View, k: int) -> HeatRow:
    colours = heat_colours(view, k)
    cells = [HeatCell(colour, view.compared_text(cluster)) for cluster, colour in enumerate(colours)]
    cells.append(HeatCell("white", view.overall_text()))
    return HeatRow(view.column, cells)


def typical_rows(
    model: Model, sample: LabelledSample, shown: list[View], k: int, count: int
) -> list[list[list[str]]]:
    """Give the `count` sampled rows of each cluster that cost least, as text by cluster, row and column."""
    assigned = nearest(sample.points.block(), model.prototypes, model.metric)
    costs = assigned.costs.reshape(-1)[: len(sample.labels)]  # without the last tile's padding
    # A missing number costs nothing, so the rows with fewest gaps come first, whatever they cost.
    n_gaps = np.isnan(sample.points.numbers).sum(axis=1)
    best_first = np.lexsort((costs, n_gaps))
    by_cluster = []
    for cluster in range(k):
        rows = best_first[sample.labels[best_first] == cluster][:count]
        by_cluster.append([[view.sampled_text(row) for view in shown] for row in rows])
    return by_cluster


def method_rows(model: Model, views: list[View]) -> list[MethodRow]:
    """Give a row for every column of the table, including those of which the model has no figures."""
    objective = model.objective
    importance = importances(model)
    missing = {view.column.name: missing_text(model, view) for view in views}
    return [
        MethodRow(
            name=name,
            treatment=treatment(objective, column),
            missing=missing.get(name, NO_FIGURE),
            importance=importance.get(objective.schema.alias(name)),
        )
        for name, column in objective.schema.columns.items()
    ]


def missing_text(model: Model, view: View) -> str:
    share = view.missing_shares[OVERALL]
    if model.weighted:  # the share is of the weight, and so gives no count of rows
        return percent(share)
    return figure(np.round(share * model.n_rows))


def treatment(objective: Objective, column: Column) -> str:
    """Say how a column was clustered and why, or why it was not."""
    if column.reason is Reason.LEFT_OUT:
        return "left out"
    if column.reason:
        return f"left out: {column.reason}"
    (feature,) = objective.encoder.only([column.name]).features
    how = feature.treatment()
    if column.name in objective.coordinates:
        how += ", coordinate"
    weight = objective.weights[column.name]
    if weight != 1:
        how += f", weight {weight_text(weight)}"
    return "; ".join([how, *objective.reasons.get(column.name, ())])
