"""Counting a column's levels, or only its missing values. Both are a `Measure` for the scan."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ..arrays import Array, Floats, Integers, frozen
from ..solver.kernels.statistics import BANKS, count_codes, count_rows
from ..solver.kernels.widths import Indices
from ..table.chunk import Chunk
from ..table.column import MOST_LEVELS, Column
from .moments import sum_values, with_sums
from .order_merging import agreeing_order

# Past MOST_LEVELS, only a sketch is kept: the least hashes of the levels. This many count them to about 2%.
SKETCH_SIZE = 2**12


@dataclass(frozen=True, kw_only=True)
class LevelCounts:
    """The weight of each level in some rows. Without row weights, that is a number of rows."""

    missing: float
    by_level: dict[Any, float] = field(default_factory=dict)  # empty past MOST_LEVELS
    sketch: Integers | None = None  # in its place, past MOST_LEVELS
    ranked: bool = False  # `by_level` is in the order of an ordered categorical


def count_indices(indices: Integers, n_values: int, weights: Floats | None = None) -> Floats:
    """Give the weight of each index, and then that of -1."""
    if weights is None:
        n_rows = np.zeros((n_values + 1, BANKS), np.int64)
        count_rows(Indices.of(indices), n_rows)
        return n_rows.sum(axis=1, dtype=float)
    totals = np.zeros(n_values + 1)
    count_codes(frozen(indices, np.int32), frozen(weights, np.float64), totals)
    return totals


def sketch_of(levels: Array) -> Integers:
    """Give the least hashes of some levels, sorted."""
    hashes = pd.util.hash_array(levels.astype(object), categorize=False)
    if len(hashes) > SKETCH_SIZE:
        hashes = np.partition(hashes, SKETCH_SIZE)[:SKETCH_SIZE]
    return np.unique(hashes)


def estimate_distinct(sketch: Integers) -> int:
    """Hashes spread evenly over 64 bits. If the sketch covers 1% of that range, it has 1% of them."""
    return int(len(sketch) * 2.0**64 / sketch[-1])


@dataclass(frozen=True)
class CountLevels:
    """Finds a column's levels, and the weight of each."""

    column: Column

    def measure(self, chunk: Chunk, weights: Floats | None) -> LevelCounts:
        name = self.column.name
        indices, values = chunk.levels(name)
        totals = count_indices(indices, len(values), weights)
        missing = float(totals[-1])
        counts = totals[:-1]
        # An unused level of an ordered column still holds a rank. Any other is dropped.
        if not self.column.ordered and not counts.all():
            used = counts > 0
            values = values.filter(used)
            counts = counts[used]
        if len(values) > MOST_LEVELS:
            levels = values.drop_null().to_numpy(zero_copy_only=False)
            return LevelCounts(missing=missing, sketch=sketch_of(levels))

        listed = values.to_pylist()
        by_level = dict(zip(listed, counts.tolist(), strict=True))
        if len(by_level) < len(listed):  # a dictionary may hold a value twice
            by_level = dict.fromkeys(listed, 0.0)
            for level, count in zip(listed, counts.tolist(), strict=True):
                by_level[level] += count
        missing += by_level.pop(None, 0)
        # Parquet keeps no dictionary for integers, whose order is then their own.
        ranked = self.column.ordered and pa.types.is_dictionary(chunk.arrays[name].type)
        return LevelCounts(missing=missing, by_level=by_level, ranked=ranked)

    def known(self) -> LevelCounts:
        column = self.column
        by_level = dict(zip(column.levels or (), column.counts, strict=False))  # the last count is left over
        return LevelCounts(missing=column.counts[-1], by_level=by_level, ranked=column.ordered)

    def add(self, parts: Sequence[LevelCounts]) -> LevelCounts:
        missing = sum(part.missing for part in parts)
        totals: Counter[Any] = Counter()
        for part in parts:
            totals.update(part.by_level)

        sketches = [part.sketch for part in parts if part.sketch is not None]
        if sketches or len(totals) > MOST_LEVELS:
            sketches.append(sketch_of(np.array(list(totals), object)))
            return LevelCounts(missing=missing, sketch=np.unique(np.concatenate(sketches))[:SKETCH_SIZE])

        ranked = any(part.ranked for part in parts)
        levels = list(totals)
        if ranked:
            levels = agreeing_order([list(part.by_level) for part in parts], self.column.name)
        return LevelCounts(
            missing=missing, by_level={level: totals[level] for level in levels}, ranked=ranked
        )

    def finish(self, column: Column, counts: LevelCounts, sample: Chunk, n_rows: int) -> Column:
        column = replace(column, n_missing=round(counts.missing))
        if counts.sketch is not None:
            n_distinct = max(estimate_distinct(counts.sketch), MOST_LEVELS + 1)
            return replace(column, levels=None, counts=(), n_distinct=n_distinct)

        levels = tuple(counts.by_level if counts.ranked else sorted(counts.by_level))
        level_weights = [counts.by_level[level] for level in levels]
        column = replace(
            column, levels=levels, counts=(*level_weights, counts.missing), n_distinct=len(levels)
        )
        if not column.ordered:
            return column
        # An ordered column is clustered by its ranks, whose moments follow from the counts.
        ranks = np.arange(len(levels), dtype=float)
        rank_weights = np.array(level_weights, float)
        return with_sums(column, sum_values(ranks, rank_weights), ranks, rank_weights)


@dataclass(frozen=True)
class CountMissing:
    """Counts the rows without a value, for a column of which nothing else is kept."""

    column: Column

    def measure(self, chunk: Chunk, weights: Floats | None) -> int:
        return chunk.columns[self.column.name].is_null().true_count

    def known(self) -> int:
        return self.column.n_missing

    def add(self, parts: Sequence[int]) -> int:
        return sum(parts)

    def finish(self, column: Column, n_missing: int, sample: Chunk, n_rows: int) -> Column:
        return replace(column, n_missing=n_missing)
