"""Keeping the counts of levels in each cluster within memory."""

import logging
from dataclasses import replace

import numpy as np

from ..table.column import OTHER_LEVELS, Column, Usage

log = logging.getLogger("daskproto")
# Both are of clusters times levels. A fit takes about 100 bytes for each, so these come to 1 GB and 10 GB.
MOST_UNPOOLED_COUNTS = 2**23
MOST_COUNTS = 2**27
FEWEST_KEPT = 64  # levels of a column, so that pooling leaves it worth clustering


def check_counts(clustered: list[Column], k: int) -> None:
    n_codes = sum(column.unseen_code + 1 for column in clustered if column.usage is Usage.CATEGORICAL)
    if k * n_codes > MOST_COUNTS:
        raise ValueError(
            f"{k:,} clusters times {n_codes:,} levels passes the limit of {MOST_COUNTS:,}. Ask for fewer."
        )


def with_commonest_levels(column: Column, n_kept: int) -> Column:
    """The others then count as one level, along with any that new rows bring."""
    assert column.levels
    by_count = np.argsort(np.negative(column.counts[: column.missing_code]), kind="stable")
    kept = sorted(by_count[:n_kept].tolist())
    log.warning(
        f"Column {column.name!r}: with so many clusters, all but the {n_kept:,} commonest of its "
        f"{len(column.levels):,} levels are pooled as {OTHER_LEVELS}."
    )
    counts = tuple(column.counts[code] for code in [*kept, column.missing_code])
    return replace(column, levels=tuple(column.levels[code] for code in kept), counts=counts)


def pooled(clustered: list[Column], k: int) -> list[Column]:
    """Give the categories whose rarest levels have to be pooled. All of those are cut to one length."""
    categories = [column for column in clustered if column.usage is Usage.CATEGORICAL]
    lengths = np.sort([column.missing_code for column in categories])
    if k * lengths.sum() <= MOST_UNPOOLED_COUNTS:
        return []
    # Suppose that the columns before some place stay whole, and those from it on share what room is left.
    # The best place gives those the most levels.
    in_shorter_columns = np.cumsum(lengths) - lengths
    n_sharing = np.arange(len(lengths), 0, -1)
    each_share = (MOST_UNPOOLED_COUNTS // k - in_shorter_columns) / n_sharing
    n_kept = max(int(each_share.max()), FEWEST_KEPT)
    return [with_commonest_levels(column, n_kept) for column in categories if column.missing_code > n_kept]
