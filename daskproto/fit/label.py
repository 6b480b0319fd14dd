"""Stage 5: label every row, which gives the model its exact sizes, totals and sample."""

import math
import warnings
from collections.abc import Iterator

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from ..arrays import Labels
from ..model.model import Effort, Model
from ..model.saved_labels import SavedLabels
from ..model.scoring import Scorer
from ..model.tally import by_size, tally_table
from ..objective.objective import Objective
from ..solver.lloyd import refill
from ..table.runner import Runner
from ..table.table import Table
from .exact import TableRows
from .settings import Settings
from .solve import SearchOutcome

MOST_REFILLS = 3  # each takes two passes; clusters that are still empty after these are dropped
# A store's statistics and a fit's are summed in other orders, so they may differ by these shares.
DEVIATION_ROUNDING = 1e-7
MEAN_ROUNDING = 1e-13
CALLER_OF_FIT = 5  # the frames from a warning here up to the user's own call


def label(
    runner: Runner, objective: Objective, outcome: SearchOutcome, settings: Settings
) -> tuple[Model, Labels | SavedLabels | None]:
    renumber = settings.start is None  # a given start has the user's own numbers
    prototypes = outcome.best.prototypes
    if renumber:
        prototypes = prototypes.take(by_size(outcome.best.sizes))
    # There may be fewer distinct summaries than clusters, and yet enough distinct rows.
    prototypes = prototypes.take(np.arange(outcome.k) % prototypes.k)

    n_distances = outcome.n_distances
    n_refills = 0
    while True:
        labelled = tally_table(
            runner, objective, prototypes, settings.exact_pruning, renumber, settings.label_folder
        )
        n_distances += labelled.n_distances
        totals = labelled.tally.totals
        if totals.members.all():
            break
        if n_refills < MOST_REFILLS:
            n_refills += 1
            rows = TableRows(runner, Scorer(objective.encoder), 1, settings.checkpoint)
            refilled = refill(rows, totals, objective.dissimilarity)
            prototypes = objective.dissimilarity.update(refilled, objective.metric)
        else:
            prototypes = labelled.prototypes.take(np.flatnonzero(totals.members))
    runner.table.check_unchanged()

    n_found = labelled.prototypes.k
    if n_found < outcome.k:
        message = f"Found {n_found} clusters where {outcome.k} were asked for: too few rows are distinct."
        warnings.warn(message, ConvergenceWarning, stacklevel=CALLER_OF_FIT)
    model = Model(
        objective=objective,
        prototypes=labelled.prototypes,
        tally=labelled.tally,
        row_weights=labelled.row_weights,
        effort=Effort(
            n_iter=outcome.best.n_iter, n_passes=max(runner.n_passes, 1), n_distances=int(n_distances)
        ),
        scores=outcome.scores,
        sample=labelled.sample,
        source=runner.table.source.title,
    )
    check_store(model, runner.table)
    return model, labelled.labels


def check_store(model: Model, table: Table) -> None:
    """Refuse a fit that rests on a store's stale statistics. Under row weights, a fit takes its own."""
    if not table.store or table.weights is not None:
        return
    # Blank rows are in no cluster, but may have values in the columns that are left out.
    counted_all = model.sizes.sum() == table.n_rows
    for name in (*edited_numbers(model, table), *edited_categories(model)):
        if counted_all or not model.objective.schema.columns[name].reason:
            raise OSError(
                f"Column {name!r} of {table.store.path} was edited after it was stored. "
                "Run `daskproto index` on the store, which measures it again."
            )


def edited_numbers(model: Model, table: Table) -> Iterator[str]:
    """Name the numbers whose stored moments are not those of the rows that the fit counted."""
    counted = model.tally.spreads.pooled()
    for place, column in enumerate(model.objective.numbers):
        stored = table.schema.columns[column.name].moments
        if not stored or table.is_converted(column.name):
            continue
        mean_gap = abs(counted.means[place] - stored.mean)
        deviation_gap = abs(math.sqrt(counted.variances[place]) - stored.deviation)
        rounding = DEVIATION_ROUNDING * stored.deviation + MEAN_ROUNDING * abs(stored.mean)
        if counted.weights[place] != stored.weight or max(mean_gap, deviation_gap) > rounding:
            yield column.name


def edited_categories(model: Model) -> Iterator[str]:
    """Name the categories whose stored counts are not those of the rows that the fit counted."""
    clustered = model.objective.encoder, model.tally.totals.level_counts
    described = model.objective.described_encoder, model.tally.described_counts
    for encoder, counts in clustered, described:
        for column, places in encoder.level_spans():
            counted = counts[:, places][:, : column.missing_code].sum(axis=0)
            if tuple(counted) != column.counts[: column.missing_code]:
                yield column.name
