"""Telling whether a store's arrays were edited after their statistics were taken."""

import math
from collections.abc import Iterator

from ..table.table import Table
from .model import Model


def stale_columns(model: Model, n_rows: int) -> Iterator[str]:
    """Name the columns whose stored statistics are not those of the rows that the fit counted."""
    objective, whole = model.objective, model.spreads.pooled()
    every_row = model.totals.sizes.sum() == n_rows  # blank rows may have values in the columns left out
    for column, weight, mean, variance in zip(objective.described_numbers, *whole, strict=True):
        if (stored := column.moments) and (every_row or not column.reason):
            slack = 1e-7 * stored.deviation + 1e-13 * abs(stored.mean)
            gap = max(abs(mean - stored.mean), abs(math.sqrt(variance) - stored.deviation))
            if weight != stored.weight or gap > slack:
                yield column.name
    for encoding, totals in ((objective.features, model.totals), (objective.extras, model.extra_totals)):
        counts = totals.level_counts.sum(axis=0)
        for column, first in zip(encoding.categories, encoding.metric.offsets, strict=False):
            levels = column.counts[:-1]
            if (every_row or not column.reason) and tuple(counts[first : first + len(levels)]) != levels:
                yield column.name


def check_statistics(model: Model, table: Table) -> None:
    """Refuse a fit that rests on stale statistics. Under row weights, a fit takes its own."""
    if table.source.store and table.weights is None and (stale := list(stale_columns(model, table.n_rows))):
        raise OSError(
            f"Column {stale[0]!r} of {table.source.store.path} was edited after it was stored. "
            "Run `daskproto index` on the store, which measures it again."
        )
