"""Applying a model to a table: each row's label or costs, and the scores of them all."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Array
from ..schema.sampling import sample_for_fit
from ..solver.centres import add_totals, total_cost
from ..solver.float64_fallback import far_rows, precise_costs
from ..solver.kernels.arrays import Prototypes, Totals
from ..solver.kernels.silhouette import Clusters
from ..solver.points import Points, cost_matrix
from ..solver.pruning import Pruning
from ..solver.silhouette import clusters_of, sum_silhouettes
from ..table.chunk import Chunk
from ..table.runner import Runner
from .model import Model
from .parts import Splitter
from .scoring import Scorer
from .tally import Sample, tally_table


def labels_of(scorer: Scorer, prototypes: Prototypes, chunk: Chunk) -> Array:
    return scorer.labels(scorer.assign(chunk, prototypes)).reshape(-1)[: chunk.n_rows]


def costs_of(scorer: Scorer, prototypes: Prototypes, chunk: Chunk) -> Array:
    block, metric = scorer.encoder.block(chunk), scorer.encoder.metric
    costs = cost_matrix(block, prototypes, metric).astype(float)
    far = far_rows(costs[:, 0], prototypes, metric)  # a row that is far from all is far from the first
    if len(far := far[far_rows(costs[far].min(axis=1), prototypes, metric)]):
        costs[far] = precise_costs(Points.pick(block, far), prototypes, metric)
    return costs


def parts_of(splitter: Splitter, scorer: Scorer, prototypes: Prototypes, chunk: Chunk) -> Array:
    return splitter.split(scorer.assign(chunk, prototypes))


def row_labels(model: Model, runner: Runner, pruning: Pruning) -> Any:
    return per_row(model, runner, pruning, labels_of, np.empty(0, np.int32))


def row_costs(model: Model, runner: Runner, pruning: Pruning) -> Any:
    """Give each row's cost to every prototype."""
    return per_row(model, runner, pruning, costs_of, np.empty((0, model.prototypes.k)))


def row_parts(model: Model, runner: Runner, pruning: Pruning) -> Any:
    """Give each column's part of each row's cost, as a pandas or Dask DataFrame."""
    splitter = Splitter.of(model)
    parts = per_row(model, runner, pruning, partial(parts_of, splitter), np.empty((0, len(splitter.names))))
    columns = list(map(model.objective.schema.alias, splitter.names))
    if isinstance(parts, np.ndarray):
        return pd.DataFrame(parts, columns=columns)
    if not hasattr(parts, "columns"):
        return parts.to_dask_dataframe(columns)
    return parts.rename(columns=dict(enumerate(columns)))


def per_row(
    model: Model,
    runner: Runner,
    pruning: Pruning,
    of_chunk: Callable[[Scorer, Prototypes, Chunk], Array],
    empty: Array,
) -> Any:
    """Give a result for each row, of the type and width of `empty`. A Dask DataFrame's carry its index."""
    encoder = model.objective.encoder
    work = partial(of_chunk, Scorer.of(runner.table, encoder, pruning), model.prototypes)
    return runner.map_rows("label", encoder.names, work, empty)


def totals_of_chunk(scorer: Scorer, prototypes: Prototypes, chunk: Chunk) -> Totals:
    return scorer.assign(chunk, prototypes).count()


def totals_for(model: Model, runner: Runner, pruning: Pruning) -> Totals:
    """Label a table, and sum each cluster's rows."""
    if not runner.table.n_rows:
        return Totals.zeros(model.prototypes.k, model.metric)
    scorer = Scorer.of(runner.table, model.objective.encoder, pruning)
    return runner.run(
        "score", scorer.encoder.names, partial(totals_of_chunk, scorer, model.prototypes), add_totals
    )


def table_cost(model: Model, runner: Runner, pruning: Pruning) -> float:
    return total_cost(totals_for(model, runner, pruning), model.prototypes, model.metric)


def silhouettes_of_chunk(scorer: Scorer, prototypes: Prototypes, clusters: Clusters, chunk: Chunk) -> float:
    rows = scorer.assign(chunk, prototypes)
    return sum_silhouettes(rows.block, rows.state.labels, clusters, rows.metric)


def table_silhouette(model: Model, runner: Runner, pruning: Pruning) -> float:
    totals, scorer = (
        totals_for(model, runner, pruning),
        Scorer.of(runner.table, model.objective.encoder, pruning),
    )
    if np.count_nonzero(totals.members) < 2:
        raise ValueError("The silhouette needs rows in at least 2 clusters.")
    work = partial(
        silhouettes_of_chunk,
        scorer,
        model.prototypes,
        clusters_of(totals, model.metric, model.objective.dissimilarity),
    )
    return float(runner.run("silhouette", scorer.encoder.names, work, math.fsum) / totals.sizes.sum())


def sample_for(model: Model, runner: Runner) -> Sample | None:
    """Give a table's sample, on the clustered columns alone."""
    objective = replace(model.objective, described=[])
    return (
        Sample.of(sample_for_fit(runner, objective.encoder.columns), objective, model.prototypes)
        if runner.table.n_rows
        else None
    )


def applied_to(model: Model, runner: Runner, pruning: Pruning) -> Model:
    """Give the model with every figure taken from `table`, and none from the rows of its fit."""
    if not runner.table.n_rows:
        raise ValueError("The table has no rows.")
    described = [name for name in model.objective.described if name in runner.table.schema.columns]
    objective = replace(model.objective, described=described)
    labelled = tally_table(runner, objective, model.prototypes, pruning, renumber=False)
    if not labelled.tally.totals.sizes.any():
        raise ValueError("No row has a value in any of the clustered columns.")
    return replace(
        model,
        objective=objective,
        tally=labelled.tally,
        row_weights=labelled.row_weights,
        sample=labelled.sample,
        source=runner.table.source.title,
        notes=None,
        held_back=None,
    )
