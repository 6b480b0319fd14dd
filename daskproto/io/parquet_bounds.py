"""The lowest and highest values that Parquet's footers give, by which a filter skips row groups."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq


class Bounds(NamedTuple):
    low: Any
    high: Any


def bounds_of(column: pq.ColumnChunkMetaData | None) -> Bounds | None:
    if column is None or not column.is_stats_set or not column.statistics.has_min_max:
        return None
    try:
        return Bounds(column.statistics.min, column.statistics.max)
    except (ValueError, OverflowError):  # such as a date that Python has no year for
        return None


def widest(of_groups: Sequence[Bounds | None]) -> Bounds | None:
    """Give the bounds of several row groups together, if those of each are known."""
    known = [bounds for bounds in of_groups if bounds and bounds.low is not None]
    if len(known) < len(of_groups):
        return None
    return Bounds(min(bounds.low for bounds in known), max(bounds.high for bounds in known))


def as_arrays(of_pieces: Sequence[Bounds | None]) -> tuple[pa.Array, pa.Array] | None:
    """Give the lows and the highs, with null where they are unknown. Gives None if they have no one type."""
    lows = [bounds.low if bounds else None for bounds in of_pieces]
    highs = [bounds.high if bounds else None for bounds in of_pieces]
    try:
        both = pa.array(lows + highs)
    except (pa.ArrowException, OverflowError):
        return None
    if both.null_count == len(both):
        return None
    return both[: len(lows)], both[len(lows) :]
