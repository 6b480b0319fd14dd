"""Pooling the rarest levels, where a share of every level in every cluster would not fit in memory."""

import logging
from dataclasses import replace

import numpy as np

from ..table.column import OTHER_LEVELS, Column, Usage

log = logging.getLogger("daskproto")
MOST_SHARES = 2**23  # clusters times levels; a fit takes about 100 bytes for each
FEWEST_KEPT = 64  # levels of a column


def commonest_levels(column: Column, count: int) -> Column:
    """The others then count as one level, along with any that new rows bring."""
    assert column.levels
    kept = np.sort(np.argsort(np.negative(column.counts[:-1]), kind="stable")[:count]).tolist()
    log.warning(
        f"Column {column.name!r}: with so many clusters, all but the {count:,} commonest of its "
        f"{len(column.levels):,} levels are pooled as {OTHER_LEVELS}."
    )
    counts = (*(column.counts[code] for code in kept), column.counts[-1])
    return replace(column, levels=tuple(column.levels[code] for code in kept), counts=counts)


def pooled(features: list[Column], k: int) -> list[Column]:
    """Give the columns that have to be cut, all to one length."""
    lengths = {each.name: len(each.levels or ()) for each in features if each.usage is Usage.CATEGORICAL}
    if k * sum(lengths.values()) <= MOST_SHARES:
        return []
    ordered = np.sort(list(lengths.values()))
    shorter = np.cumsum(ordered) - ordered
    longest = max(int(((MOST_SHARES // k - shorter) / np.arange(len(ordered), 0, -1)).max()), FEWEST_KEPT)
    return [commonest_levels(each, longest) for each in features if lengths.get(each.name, 0) > longest]
