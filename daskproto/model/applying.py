"""Applying a model to a table: each row's label or costs, and the scores of them all."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Array, Floats, Labels
from ..schema.sampling import sample_for_fit
from ..solver.distances import cost_matrix
from ..solver.float64_fallback import far_rows, precise_costs
from ..solver.kernels.arrays import Prototypes, Totals
from ..solver.kernels.diagnostics import SilhouetteTerms
from ..solver.points import Points
from ..solver.pruning import Pruning
from ..solver.totals import add_totals, compact_totals, dense_totals, total_cost
from ..solver.validity import silhouette_terms, sum_silhouettes
from ..table.chunk import Chunk
from ..table.runner import Runner
from .model import Model
from .parts import Splitter
from .scoring import Scorer
from .statistics import LabelledSample
from .tally import label_sample, tally_table

# A NumPy array for a table in memory. Otherwise it is a Dask array, or a Dask DataFrame's own kind of result.
ByRow = Any


# A result for each row


def per_row(
    model: Model,
    runner: Runner,
    pruning: Pruning,
    of_chunk: Callable[[Scorer, Prototypes, Chunk], Array],
    empty: Array,
) -> ByRow:
    """Give a result for each row, of the type and width of `empty`. A Dask DataFrame's carry its index."""
    encoder = model.objective.encoder
    scorer = Scorer.of(runner.table, encoder, pruning)
    return runner.map_rows("label", encoder.names, partial(of_chunk, scorer, model.prototypes), empty)


def labels_of(scorer: Scorer, prototypes: Prototypes, chunk: Chunk) -> Labels:
    rows = scorer.assign(chunk, prototypes)
    return scorer.labels(rows).reshape(-1)[: chunk.n_rows]


def row_labels(model: Model, runner: Runner, pruning: Pruning) -> ByRow:
    """Give each row's cluster, or -1 for a blank row."""
    return per_row(model, runner, pruning, labels_of, np.empty(0, np.int32))


def costs_of(scorer: Scorer, prototypes: Prototypes, chunk: Chunk) -> Floats:
    block = scorer.encoder.block(chunk)
    metric = scorer.encoder.metric
    costs = cost_matrix(block, prototypes, metric).astype(float)
    # Float32 cannot tell apart the costs of a row that is far from all prototypes. Such a row is far from
    # the first, which is quicker to test.
    suspects = far_rows(costs[:, 0], prototypes, metric)
    far = suspects[far_rows(costs[suspects].min(axis=1), prototypes, metric)]
    if len(far):
        costs[far] = precise_costs(Points.pick(block, far), prototypes, metric)
    return costs


def row_costs(model: Model, runner: Runner, pruning: Pruning) -> ByRow:
    """Give each row's cost to every prototype."""
    return per_row(model, runner, pruning, costs_of, np.empty((0, model.prototypes.k)))


def parts_of(splitter: Splitter, scorer: Scorer, prototypes: Prototypes, chunk: Chunk) -> Floats:
    return splitter.split(scorer.assign(chunk, prototypes))


def row_parts(model: Model, runner: Runner, pruning: Pruning) -> ByRow:
    """Give each column's part of each row's cost, as a pandas or Dask DataFrame."""
    splitter = Splitter.of(model)
    parts = per_row(model, runner, pruning, partial(parts_of, splitter), np.empty((0, len(splitter.names))))
    columns = [model.objective.schema.alias(name) for name in splitter.names]
    if isinstance(parts, np.ndarray):
        return pd.DataFrame(parts, columns=columns)
    if hasattr(parts, "columns"):  # a Dask DataFrame, whose columns are numbered
        return parts.rename(columns=dict(enumerate(columns)))
    return parts.to_dask_dataframe(columns)


# A result for the whole table


def totals_of_chunk(scorer: Scorer, prototypes: Prototypes, chunk: Chunk) -> Totals:
    return compact_totals(scorer.assign(chunk, prototypes).count())


def totals_for(model: Model, runner: Runner, pruning: Pruning) -> Totals:
    """Label a table, and sum each cluster's rows."""
    if not runner.table.n_rows:
        return Totals.zeros(model.prototypes.k, model.metric)
    scorer = Scorer.of(runner.table, model.objective.encoder, pruning)
    work = partial(totals_of_chunk, scorer, model.prototypes)
    return dense_totals(runner.run("score", scorer.encoder.names, work, add_totals))


def table_cost(model: Model, runner: Runner, pruning: Pruning) -> float:
    return total_cost(totals_for(model, runner, pruning), model.prototypes, model.metric)


def silhouettes_of_chunk(
    scorer: Scorer, prototypes: Prototypes, terms: SilhouetteTerms, chunk: Chunk
) -> float:
    rows = scorer.assign(chunk, prototypes)
    return sum_silhouettes(rows.arranged, rows.assignment.labels, terms, rows.metric)


def table_silhouette(model: Model, runner: Runner, pruning: Pruning) -> float:
    """Give the rows' mean silhouette. One pass sums the clusters, and a second sets each row against them."""
    totals = totals_for(model, runner, pruning)
    if np.count_nonzero(totals.members) < 2:
        raise ValueError("The silhouette needs rows in at least 2 clusters.")
    terms = silhouette_terms(totals, model.metric, model.objective.dissimilarity)
    scorer = Scorer.of(runner.table, model.objective.encoder, pruning)
    work = partial(silhouettes_of_chunk, scorer, model.prototypes, terms)
    weighted_sum = runner.run("silhouette", scorer.encoder.names, work, math.fsum)
    return float(weighted_sum / totals.sizes.sum())


def sample_for(model: Model, runner: Runner) -> LabelledSample | None:
    """Give a table's sample, on the clustered columns alone."""
    if not runner.table.n_rows:
        return None
    objective = replace(model.objective, described=[])
    sample = sample_for_fit(runner, objective.encoder.columns)
    return label_sample(sample, objective, model.prototypes)


def applied_to(model: Model, runner: Runner, pruning: Pruning) -> Model:
    """Give the model with every figure taken from the runner's table, and none from the rows of its fit."""
    table = runner.table
    if not table.n_rows:
        raise ValueError("The table has no rows.")
    described = [name for name in model.objective.described if name in table.schema.columns]
    objective = replace(model.objective, described=described)
    tallied = tally_table(runner, objective, model.prototypes, pruning, renumber=False)
    if not tallied.tally.totals.sizes.any():
        raise ValueError("No row has a value in any of the clustered columns.")
    return replace(
        model,
        objective=objective,
        tally=tallied.tally,
        row_weights=tallied.row_weights,
        sample=tallied.sample,
        source=table.source.title,
        notes=None,
        held_back=None,
    )
