"""The form of a model that may be shared: in a file, a pickle, a report or a figure.

The prototypes have to say what the clustered columns hold. A column that is left out, such as a salary or a
diagnosis, needs no such thing, so a shared model keeps of it only what speaks of many rows.
"""

import math
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from ..arrays import Array, ratio
from ..table.column import Column, Reason, Usage
from .model import Model
from .notes import FEWEST_ROWS
from .spreads import Spreads

LEAST_SHARE = 0.01  # of the table, for a level to be named: in a long table, one person may have ten rows


def is_common(count: Any, n_rows: float, n_levels: float) -> Any:
    """Tell whether a level of a left-out column may be named."""
    least_share = LEAST_SHARE if n_levels > 2 else 0  # a yes or no may well be rare
    return count >= max(FEWEST_ROWS, least_share * n_rows)


def is_described(column: Column) -> bool:
    """Tell whether a column is left out, and yet has figures for each cluster."""
    measured = column.moments if column.usage is Usage.NUMERIC else column.levels is not None
    return column.reason in (Reason.LEFT_OUT, Reason.CONSTANT) and bool(measured)


def common_levels(column: Column, n_rows: float) -> dict[Any, float]:
    counts = dict(zip(column.levels or (), column.counts, strict=False))
    return {level: count for level, count in counts.items() if is_common(count, n_rows, len(counts))}


def without_single_rows(column: Column, n_rows: int) -> Column:
    """Keep of a left-out column's statistics only its common levels."""
    if not is_described(column):
        return replace(column, moments=None, levels=None, counts=(), ordered=False)
    common = common_levels(column, n_rows)
    if len(common) == len(column.levels or ()):
        return replace(column, moments=None)
    counts = (*common.values(), column.counts[-1])
    # Ranks mean nothing once levels are pooled, so an ordered column becomes a category.
    return replace(
        column, moments=None, levels=tuple(common), counts=counts, ordered=False, usage=Usage.CATEGORICAL
    )


def without_rare_names(model: Model) -> Model:
    """Drop the rare levels of left-out columns. A fit does so itself, but a model of format 1 has them."""
    objective, tally = model.objective, model.tally
    rare = {}
    for column in objective.described_columns:
        common = common_levels(column, sum(column.counts))
        if column.counts and len(common) < len(column.levels or ()):  # a file of format 3 has no counts
            rare[column.name] = replace(column, levels=tuple(common))
    if not rare:
        return model

    counts = [tally.described_counts[:, :0]]
    encoder = objective.described_encoder
    for column, (first, stop) in zip(encoder.categories, pairwise(encoder.metric.offsets), strict=True):
        kept = rare.get(column.name, column)
        others = len(kept.codes)
        new_codes = [kept.codes.get(level, others) for level in column.codes] + [others]
        pooled = np.zeros((model.prototypes.k, others + 1))
        np.add.at(pooled.T, new_codes, tally.described_counts[:, first:stop].T)
        counts.append(pooled)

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
            spreads=Spreads(*(field[:, numbers_kept] for field in tally.spreads)),
            described_counts=np.hstack(counts),
            described_rows=tally.described_rows[:, described_kept],
        ),
    )


def pool_rare_levels(model: Model) -> Array:
    """Count as "(other)" the left-out levels that are rare among these rows, though the model names them."""
    counts = model.tally.described_counts.copy()
    for first, stop in pairwise(model.objective.described_encoder.metric.offsets):
        *of_levels, _, of_others = np.round(counts[:, first:stop].sum(axis=0) / model.mean_weight)
        n_levels = np.inf if of_others else len(of_levels)
        rare = first + np.flatnonzero(~is_common(np.array(of_levels), model.n_rows, n_levels))
        counts[:, stop - 1] += counts[:, rare].sum(axis=1)
        counts[:, rare] = 0
    return counts


def stand_ins(held_back: Array, rows_with_value: Array) -> Array:
    """Choose the clusters whose pooled figures take the place of one column's held-back ones.

    The table's figure is the sum of the clusters'. If it stayed exact, the others could be subtracted from it
    to leave a held-back one. So it stays exact only where the held-back clusters have enough rows together.
    """
    return held_back if rows_with_value[held_back].sum() >= FEWEST_ROWS else ~held_back


def hold_back_small_groups(model: Model) -> Model:
    """Hold back each cluster's figures for a left-out column where they rest on too few rows."""
    objective, sizes, rows = model.objective, model.sizes, model.tally.described_rows
    members = model.tally.totals.members
    small = (members > 0) & (members < FEWEST_ROWS)
    held_back = small[:, None] | ((rows > 0) & (rows < FEWEST_ROWS))

    def weights_with_value(own: Array, donors: Array) -> Array:
        """A large cluster may say how many of its rows have a value. A small one may not."""
        usual_share = ratio(own[donors].sum(), sizes[donors].sum())
        return np.where(small, usual_share * sizes, own)

    spreads = Spreads(*(field.copy() for field in model.tally.spreads))
    n_clustered = len(objective.encoder.number_columns)
    n_numbers = len(objective.described_as(Usage.NUMERIC))
    for place in range(n_numbers):
        hidden = held_back[:, place]
        donors = stand_ins(hidden, rows[:, place])
        weights, means, variances = (field[:, n_clustered + place] for field in spreads)
        pooled = Spreads(weights * donors, means * donors, variances * donors).pooled()
        weights[:] = weights_with_value(weights, donors) if pooled.weights else 0
        means[hidden] = pooled.means
        variances[hidden] = pooled.variances

    counts = pool_rare_levels(model)
    for place, (first, stop) in enumerate(pairwise(objective.described_encoder.metric.offsets), n_numbers):
        hidden = held_back[:, place]
        donors = stand_ins(hidden, rows[:, place])
        missing = stop - 2  # a column has its levels, then missing, then all others
        values = np.delete(np.arange(first, stop), missing - first)
        weights = weights_with_value(counts[:, values].sum(axis=1), donors)
        pooled_counts = counts[donors][:, values].sum(axis=0)
        shares = ratio(pooled_counts, pooled_counts.sum())
        counts[np.ix_(hidden, values)] = np.outer(weights[hidden], shares)
        counts[hidden, missing] = (sizes - weights * shares.sum())[hidden]

    tally = model.tally._replace(spreads=spreads, described_counts=counts)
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
    # The step is a power of ten, of which the range spans at most four.
    step = 10.0 ** math.ceil(math.log10((moments.high - moments.low) / 4))
    low = step * math.floor(moments.low / step)
    high = step * math.ceil(moments.high / step)
    return replace(column, moments=moments._replace(low=low, high=high))


def shareable(model: Model) -> Model:
    """Give the model without any figure that speaks of one row, or of a few."""
    if model.held_back is not None:  # it was read from a file that has only such figures
        return model
    model = hold_back_small_groups(without_rare_names(model))
    objective = model.objective
    schema = objective.schema.updated(
        without_column_statistics(column, column.name in objective.described)
        if column.reason
        else without_extremes(column)
        for column in objective.schema.columns.values()
    )
    model = replace(model, objective=replace(objective, schema=schema))
    if not model.notes:
        return model
    traits = []
    for cluster, names in enumerate(model.notes.traits):
        hidden = model.held_back_columns(cluster)
        traits.append([name for name in names if name not in hidden])
    distributions = model.notes.distributions and model.notes.distributions.without_extremes()
    return replace(model, notes=model.notes._replace(traits=traits, distributions=distributions))
