"""Counting a column's levels, or only its missing values."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from ..arrays import Array, frozen
from ..solver.kernels.moments import count_codes, count_rows
from ..table.chunk import Chunk
from ..table.column import MOST_LEVELS, Column
from .moments import sum_values, with_sums

SKETCH = 2**12  # hashes kept to estimate the number of distinct values, to about 2%
ONE_ORDER = "Give every part the whole order, or name it with ordered= when the table is first read."


class Counts(NamedTuple):
    missing: float
    weights: dict[Any, float]  # by level; empty past MOST_LEVELS
    hashes: Array | None = None  # the least, past MOST_LEVELS
    ranked: bool = False  # `weights` is in the order of an ordered categorical


def count_indices(indices: Array, n_values: int, weights: Array | None = None) -> Array:
    """Give the weight of each index, and then that of -1."""
    counts = np.zeros(n_values + 1, np.int64 if weights is None else float)
    if weights is None:
        count_rows(frozen(indices, np.int32), counts)
    else:
        count_codes(frozen(indices, np.int32), frozen(weights, np.float64), counts)
    return counts.astype(float)


def sketch(values: Array) -> Array:
    hashes = pd.util.hash_array(values.astype(object), categorize=False)
    return np.unique(np.partition(hashes, SKETCH)[:SKETCH] if len(hashes) > SKETCH else hashes)


def neighbours(orders: Sequence[Sequence[Any]]) -> dict[tuple[Any, Any], None]:
    """Give each pair of levels that follow one another in an order, as the keys of a dict."""
    return dict.fromkeys(pair for order in orders for pair in pairwise(order))


def agreeing_order(orders: Sequence[Sequence[Any]], name: str) -> list[Any]:
    """Give an order that agrees with all of these. There may be others."""
    sorter: TopologicalSorter[Any] = TopologicalSorter({level: () for order in orders for level in order})
    for lower, higher in neighbours(orders):
        sorter.add(higher, lower)
    try:
        return list(sorter.static_order())
    except CycleError as error:
        lower, higher = error.args[1][:2]
        raise ValueError(
            f"The parts of the table put the levels of {name!r} in different orders, such as {lower!r} and "
            f"{higher!r}. {ONE_ORDER}"
        ) from None


def common_order(orders: Sequence[Sequence[Any]], name: str) -> list[Any]:
    """Give the one order that agrees with all of these, or raise if there is none or several."""
    merged = agreeing_order(orders, name)
    stated = neighbours(orders)
    have_own_order = not any(isinstance(level, str) for level in merged)
    if have_own_order and all(lower < higher for lower, higher in stated):
        return sorted(merged)
    # Two neighbours that no part has side by side could change places.
    for lower, higher in pairwise(merged):
        if (lower, higher) not in stated:
            raise ValueError(
                f"No part of the table says whether {lower!r} comes before or after {higher!r} in {name!r}. "
                f"{ONE_ORDER}"
            )
    return merged


@dataclass
class CountLevels:
    column: Column

    def measure(self, chunk: Chunk, weights: Array | None) -> Counts:
        name, ordered = self.column.name, self.column.ordered
        indices, values = chunk.levels(name)
        counts = count_indices(indices, len(values), weights)
        missing, counts = float(counts[-1]), counts[:-1]
        if not ordered and not counts.all():
            values, counts = values.filter(counts > 0), counts[counts > 0]
        if len(values) > MOST_LEVELS:
            return Counts(missing, {}, sketch(values.drop_null().to_numpy(zero_copy_only=False)))
        found: dict[Any, float] = {}
        for level, count in zip(values.to_pylist(), counts.tolist(), strict=True):
            found[level] = found.get(level, 0) + count
        # Parquet keeps no dictionary for integers, whose order is then their own.
        ranked = ordered and pa.types.is_dictionary(chunk.columns[name].type)
        return Counts(missing + found.pop(None, 0), found, ranked=ranked)

    def known(self) -> Counts:
        column = self.column
        return Counts(
            column.counts[-1],
            dict(zip(column.levels or (), column.counts, strict=False)),
            ranked=column.ordered,
        )

    def add(self, parts: Sequence[Counts]) -> Counts:
        missing, found = sum(part.missing for part in parts), Counter[Any]()
        for part in parts:
            found.update(part.weights)
        hashes = [part.hashes for part in parts if part.hashes is not None]
        if hashes or len(found) > MOST_LEVELS:
            hashes.append(sketch(np.array(list(found), object)))
            return Counts(missing, {}, np.unique(np.concatenate(hashes))[:SKETCH])
        ranked = any(part.ranked for part in parts)
        order = agreeing_order([list(part.weights) for part in parts], self.column.name) if ranked else found
        return Counts(missing, {level: found[level] for level in order}, ranked=ranked)

    def finish(self, column: Column, counts: Counts, sample: Chunk, n_rows: int) -> Column:
        column = replace(column, n_missing=round(counts.missing))
        if counts.hashes is not None:
            estimate = int(len(counts.hashes) * 2.0**64 / counts.hashes[-1])
            return replace(column, levels=None, counts=(), n_distinct=max(estimate, MOST_LEVELS + 1))
        levels = tuple(counts.weights if counts.ranked else sorted(counts.weights))
        weights = [counts.weights[level] for level in levels]
        column = replace(column, levels=levels, counts=(*weights, counts.missing), n_distinct=len(levels))
        if not column.ordered:
            return column
        ranks, loads = np.arange(float(len(levels))), np.array(weights, float)
        return with_sums(column, sum_values(ranks, loads), ranks, loads)


@dataclass
class CountMissing:
    column: Column

    def measure(self, chunk: Chunk, weights: Array | None) -> int:
        return chunk.columns[self.column.name].is_null().true_count

    def known(self) -> int:
        return self.column.n_missing

    def add(self, parts: Sequence[int]) -> int:
        return sum(parts)

    def finish(self, column: Column, n_missing: int, sample: Chunk, n_rows: int) -> Column:
        return replace(column, n_missing=n_missing)
