"""The form of a model that may be shared: in a file, a pickle, a report or a figure.

The prototypes have to say what the clustered columns hold. A column that is left out, such as a salary or a
diagnosis, needs no such thing, so a shared model keeps of it only what speaks of many rows.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from ..arrays import Floats, Mask, ratio
from ..table.column import Column, Reason, Usage
from .model import Model
from .notes import FEWEST_ROWS
from .statistics import Spreads

LEAST_SHARE = 0.01  # of the table, for a level to be named: in a long table, one person may have ten rows
MOST_RANGE_STEPS = 4  # that a clustered column's range spans, before it is rounded outwards to whole steps


def least_common_count(n_rows: float, n_levels: float) -> float:
    """Give the rows that a level of a left-out column must have to be named."""
    if n_levels <= 2:  # a yes or no may well be rare
        return FEWEST_ROWS
    return max(FEWEST_ROWS, LEAST_SHARE * n_rows)


def is_described(column: Column) -> bool:
    """Tell whether a column is left out, and yet has figures for each cluster."""
    if column.reason not in (Reason.LEFT_OUT, Reason.CONSTANT):
        return False
    if column.usage is Usage.NUMERIC:
        return column.moments is not None
    return column.levels is not None


def common_levels(column: Column, n_rows: float) -> dict[Any, float]:
    """Give the levels that may be named, with their counts."""
    counts = column.level_counts
    least = least_common_count(n_rows, len(counts))
    return {level: count for level, count in counts.items() if count >= least}


def without_single_rows(column: Column, n_rows: int) -> Column:
    """Keep of a left-out column's statistics only its common levels."""
    if not is_described(column):
        return replace(column, moments=None, levels=None, counts=(), ordered=False)
    common = common_levels(column, n_rows)
    if len(common) == len(column.levels or ()):
        return replace(column, moments=None)
    counts = (*common.values(), column.counts[column.missing_code])
    # Ranks mean nothing once levels are pooled, so an ordered column becomes a category.
    return replace(
        column, moments=None, levels=tuple(common), counts=counts, ordered=False, usage=Usage.CATEGORICAL
    )


def recounted(counts: Floats, column: Column, kept: Column) -> Floats:
    """Take (clusters, a column's codes) to the codes of `kept`, for which the dropped levels are unseen."""
    new_codes = [kept.codes.get(level, kept.unseen_code) for level in column.levels or ()]
    new_codes += [kept.missing_code, kept.unseen_code]
    pooled = np.zeros((len(counts), kept.unseen_code + 1))
    np.add.at(pooled.T, new_codes, counts.T)
    return pooled


def without_rare_names(model: Model) -> Model:
    """Drop the rare levels of left-out columns. A fit does so itself, but a model of format 1 has them."""
    objective = model.objective
    tally = model.tally
    rare = {}
    for column in objective.described_columns:
        common = common_levels(column, sum(column.counts))
        if column.counts and len(common) < len(column.levels or ()):  # a file of format 3 has no counts
            rare[column.name] = replace(column, levels=tuple(common))
    if not rare:
        return model

    counts: list[Floats] = [np.zeros((model.prototypes.k, 0))]  # there may be no categories to stack
    for column, places in objective.described_encoder.level_spans():
        counts.append(recounted(tally.described_counts[:, places], column, rare.get(column.name, column)))

    # An ordered column has only a mean rank, which cannot be told without naming every level.
    dropped = {name for name, column in rare.items() if column.usage is Usage.NUMERIC}
    numbers_kept = [column.name not in dropped for column in objective.numbers]
    described_kept = [column.name not in dropped for column in objective.described_columns]
    return replace(
        model,
        objective=replace(
            objective,
            schema=objective.schema.updated(rare.values()),
            described=[name for name in objective.described if name not in dropped],
        ),
        tally=tally._replace(
            spreads=Spreads._make(field[:, numbers_kept] for field in tally.spreads),
            described_counts=np.hstack(counts),
            described_rows=tally.described_rows[:, described_kept],
        ),
    )


def pool_rare_levels(model: Model) -> Floats:
    """Count as "(other)" the left-out levels that are rare among these rows, though the model names them."""
    all_counts = model.tally.described_counts.copy()
    for column, places in model.objective.described_encoder.level_spans():
        counts = all_counts[:, places]  # a view
        rows_by_code = np.round(counts.sum(axis=0) / model.mean_weight)
        # "(other)" may stand for any number of levels, so a column that has it is no yes or no.
        n_levels = math.inf if rows_by_code[column.unseen_code] else column.missing_code
        least = least_common_count(model.n_rows, n_levels)
        rare = np.flatnonzero(rows_by_code[: column.missing_code] < least)
        counts[:, column.unseen_code] += counts[:, rare].sum(axis=1)
        counts[:, rare] = 0
    return all_counts


def stand_ins(held_back: Mask, rows_with_value: Floats) -> Mask:
    """Choose the clusters whose pooled figures take the place of one column's held-back ones.

    The table's figure is the sum of the clusters'. If it stayed exact, the others could be subtracted from it
    to leave a held-back one. So it stays exact only where the held-back clusters have enough rows together.
    """
    return held_back if rows_with_value[held_back].sum() >= FEWEST_ROWS else ~held_back


def small_clusters(model: Model) -> Mask:
    members = model.tally.totals.members
    return (members > 0) & (members < FEWEST_ROWS)


def told_weights(model: Model, with_value: Floats, donors: Mask) -> Floats:
    """Give the weight that each cluster is said to have with a value in one column.

    A large cluster may tell its own. A small one is given the share that the `donors` have.
    """
    usual_share = ratio(with_value[donors].sum(), model.sizes[donors].sum())
    return np.where(small_clusters(model), usual_share * model.sizes, with_value)


def spreads_with_stand_ins(model: Model, held_back: Mask) -> Spreads:
    """Put a pooled mean and variance in place of each that is held back."""
    spreads = Spreads._make(field.copy() for field in model.tally.spreads)
    n_clustered = len(model.objective.encoder.number_columns)
    for place in range(len(model.objective.described_as(Usage.NUMERIC))):
        hidden = held_back[:, place]
        donors = stand_ins(hidden, model.tally.described_rows[:, place])
        own = Spreads._make(field[:, n_clustered + place] for field in spreads)  # views
        pooled = Spreads._make(field * donors for field in own).pooled()
        own.weights[:] = told_weights(model, own.weights, donors) if pooled.weights else 0
        own.means[hidden] = pooled.means
        own.variances[hidden] = pooled.variances
    return spreads


def counts_with_stand_ins(model: Model, held_back: Mask) -> Floats:
    """Put pooled shares of the levels in place of those that are held back. Sizes stay as they are."""
    all_counts = pool_rare_levels(model)
    n_numbers = len(model.objective.described_as(Usage.NUMERIC))  # they come first in `held_back`
    for place, (column, places) in enumerate(model.objective.described_encoder.level_spans(), n_numbers):
        hidden = held_back[:, place]
        donors = stand_ins(hidden, model.tally.described_rows[:, place])
        counts = all_counts[:, places]  # a view
        value_codes = np.append(np.arange(column.missing_code), column.unseen_code)
        weights = told_weights(model, counts[:, value_codes].sum(axis=1), donors)
        pooled = counts[donors][:, value_codes].sum(axis=0)
        shares = ratio(pooled, pooled.sum())  # all 0 if no donor has a value
        counts[np.ix_(hidden, value_codes)] = np.outer(weights[hidden], shares)
        counts[hidden, column.missing_code] = (model.sizes - weights * shares.sum())[hidden]
    return all_counts


def hold_back_small_groups(model: Model) -> Model:
    """Hold back each cluster's figures for a left-out column where they rest on too few rows."""
    rows = model.tally.described_rows
    has_few_values = (rows > 0) & (rows < FEWEST_ROWS)
    held_back = small_clusters(model)[:, None] | has_few_values
    tally = model.tally._replace(
        spreads=spreads_with_stand_ins(model, held_back),
        described_counts=counts_with_stand_ins(model, held_back),
    )
    return replace(model, tally=tally, held_back=held_back)


def without_column_statistics(column: Column, described: bool) -> Column:
    """Drop a left-out column's totals, from which a held-back cluster's could be worked out."""
    levels = column.levels if described else None
    ordered = column.ordered and described
    return replace(column, moments=None, levels=levels, ordered=ordered, counts=(), n_missing=0, n_distinct=0)


def without_extremes(column: Column) -> Column:
    """Round a clustered column's range outwards, since its lowest and highest values are somebody's."""
    moments = column.moments
    if not moments or not moments.deviation:
        return column
    # The step is a power of ten, so that the ends are round numbers.
    step = 10.0 ** math.ceil(math.log10((moments.high - moments.low) / MOST_RANGE_STEPS))
    low = step * math.floor(moments.low / step)
    high = step * math.ceil(moments.high / step)
    return replace(column, moments=moments._replace(low=low, high=high))


def with_shareable_schema(model: Model) -> Model:
    objective = model.objective
    columns = []
    for column in objective.schema.columns.values():
        if column.reason:
            columns.append(without_column_statistics(column, column.name in objective.described))
        else:
            columns.append(without_extremes(column))
    return replace(model, objective=replace(objective, schema=objective.schema.updated(columns)))


def with_shareable_notes(model: Model) -> Model:
    """Drop the traits that would tell of a held-back figure, and the outermost quantiles."""
    notes = model.notes
    if notes is None:
        return model
    traits = []
    for cluster, names in enumerate(notes.traits):
        hidden = model.held_back_columns(cluster)
        traits.append([name for name in names if name not in hidden])
    distributions = notes.distributions.without_extremes() if notes.distributions else None
    return replace(model, notes=notes._replace(traits=traits, distributions=distributions))


def shareable(model: Model) -> Model:
    """Give the model without any figure that speaks of one row, or of a few."""
    if model.held_back is not None:  # it was read from a file that has only such figures
        return model
    model = without_rare_names(model)
    model = hold_back_small_groups(model)
    model = with_shareable_schema(model)
    return with_shareable_notes(model)
