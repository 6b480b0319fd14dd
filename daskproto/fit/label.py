"""Stage 5: label every row, which gives the model its exact sizes, totals and sample."""

import math
import warnings
from collections.abc import Iterator

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from ..arrays import Array
from ..model.model import Effort, Model
from ..model.scoring import Scorer
from ..model.tally import by_size, tally_table
from ..objective.objective import Objective
from ..solver.lloyd import refill
from ..table.runner import Runner
from .exact import TableRows
from .settings import Settings
from .solve import Result

REFILLS = 3


def edited_columns(model: Model, runner: Runner) -> Iterator[str]:
    """Name the columns whose stored statistics are not those of the rows that the fit counted."""
    objective, (totals, spreads, described_counts, _) = model.objective, model.tally
    every_row = model.sizes.sum() == runner.table.n_rows  # blank rows may have values in the columns left out
    for column, weight, mean, variance in zip(objective.numbers, *spreads.pooled(), strict=True):
        stored = (
            None
            if runner.table.is_converted(column.name)
            else runner.table.schema.columns[column.name].moments
        )
        if stored and (every_row or not column.reason):
            gap = max(abs(mean - stored.mean), abs(math.sqrt(variance) - stored.deviation))
            if weight != stored.weight or gap > 1e-7 * stored.deviation + 1e-13 * abs(stored.mean):
                yield column.name
    for encoder, counts in (
        (objective.encoder, totals.level_counts),
        (objective.described_encoder, described_counts),
    ):
        for column, first in zip(encoder.categories, encoder.metric.offsets, strict=False):
            counted = counts[:, first : first + len(column.counts) - 1].sum(axis=0)
            if (every_row or not column.reason) and tuple(counted) != column.counts[:-1]:
                yield column.name


def check_store(model: Model, runner: Runner) -> None:
    """Refuse a fit that rests on stale statistics. Under row weights, a fit takes its own."""
    if (
        runner.table.store
        and runner.table.weights is None
        and (edited := list(edited_columns(model, runner)))
    ):
        raise OSError(
            f"Column {edited[0]!r} of {runner.table.store.path} was edited after it was stored. "
            "Run `daskproto index` on the store, which measures it again."
        )


def label(
    runner: Runner, objective: Objective, result: Result, settings: Settings
) -> tuple[Model, Array | None]:
    found, k, scores, n_distances = result
    renumber = settings.start is None
    prototypes = found.prototypes.take(by_size(found.sizes)) if renumber else found.prototypes
    prototypes = prototypes.take(np.arange(k) % prototypes.k)  # summaries may be fewer than the distinct rows
    for attempt in range(REFILLS + 2):
        labelled = tally_table(runner, objective, prototypes, settings.exact_pruning, renumber)
        totals, n_distances = labelled.tally.totals, n_distances + labelled.n_distances
        if totals.members.all():
            break
        if attempt < REFILLS:
            rows = TableRows(runner, Scorer(objective.encoder), 1, settings.checkpoint)
            prototypes = objective.dissimilarity.update(
                refill(rows, totals, objective.dissimilarity), objective.metric
            )
        else:
            prototypes = labelled.prototypes.take(np.flatnonzero(totals.members))
    runner.table.check_unchanged()
    if labelled.prototypes.k < k:
        message = (
            f"Found {labelled.prototypes.k} clusters where {k} were asked for: too few rows are distinct."
        )
        warnings.warn(message, ConvergenceWarning, stacklevel=5)
    effort = Effort(found.n_iter, max(runner.n_passes, 1), int(n_distances))
    model = Model(
        objective=objective,
        prototypes=labelled.prototypes,
        tally=labelled.tally,
        row_weights=labelled.row_weights,
        effort=effort,
        scores=scores,
        sample=labelled.sample,
        source=runner.table.source.title,
    )
    check_store(model, runner)
    return model, labelled.labels
