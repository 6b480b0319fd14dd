"""One pass that measures columns: their moments, their levels, or both."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from ..kernels.arrays import Array
from ..kernels.jit import frozen
from ..kernels.moments import WIDTH, add_powers, count_codes
from .chunk import Chunk
from .schema import MOST_LEVELS, Column, Moments
from .table import Table

SAMPLE = 2**13  # values kept for medians
SKETCH = 2**12  # hashes kept to estimate the number of distinct values, to about 2%
ONES = frozen(np.ones(WIDTH), np.float64)
UNWEIGHTED = frozen(np.empty(0), np.float64)


class Request(NamedTuple):
    """With neither `numbers` nor `levels`, only the nulls are counted."""

    column: Column
    numbers: bool = False
    levels: bool = False
    pivot: float = 0.0  # if not 0, measure asinh(x / pivot)


class Sums(NamedTuple):
    parts: Array  # weight, mean, second and third central sums, lowest, highest, whole
    sample: Array  # (values, 2): value and weight


class Counts(NamedTuple):
    missing: float
    weights: dict[Any, float] | None  # None past MOST_LEVELS
    hashes: Array | None = None
    ranked: bool = False  # `weights` is in the order of an ordered categorical


def compress(values: Array, pivot: float) -> Array:
    return np.arcsinh(values / pivot) if pivot else values


def measure(values: Array, weights: Array) -> Array:
    """Give `Sums.parts` in one read. Powers are taken about a middling value, so that they do not cancel."""
    kept = values[weights > 0] if len(weights) else values
    probe = kept[:: len(kept) // 32 + 1]
    known = np.sort(probe[probe == probe]) if (probe == probe).any() else np.sort(kept[kept == kept])
    if not len(known):
        return np.array([0, 0, 0, 0, np.inf, -np.inf, 1])
    origin, lanes = known[len(known) // 2], np.zeros((7, WIDTH))
    lanes[4], lanes[5] = np.inf, -np.inf
    add_powers(frozen(values, np.float64), weights if len(weights) else ONES, origin, lanes.reshape(-1))
    weight, first, second, third = lanes[:4].sum(axis=1)
    shift = first / weight
    central = max(second - shift * first, 0), third - 3 * shift * second + 2 * weight * shift**3
    return np.array([weight, origin + shift, *central, lanes[4].min(), lanes[5].max(), not lanes[6].any()])


def sum_numbers(values: Array, weights: Array, start: int, stride: int) -> Sums:
    parts = measure(values, weights)
    picks = slice(-start % stride, None, stride)
    sample = np.ones((len(values[picks]), 2))
    sample[:, 0] = values[picks]
    if len(weights):
        sample[:, 1] = weights[picks]
    return Sums(parts, sample)


def add_sums(sums: Sequence[Sums]) -> Sums:
    weights, means, seconds, thirds, lows, highs, wholes = np.array([each.parts for each in sums]).T
    origin = means[weights.argmax()]
    mean = origin + (weights * (means - origin)).sum() / (weights.sum() or 1)
    gaps = np.where(weights > 0, means - mean, 0)
    second, third = (
        (seconds + weights * gaps**2).sum(),
        (thirds + 3 * gaps * seconds + weights * gaps**3).sum(),
    )
    return Sums(
        np.array([weights.sum(), mean, second, third, lows.min(), highs.max(), wholes.min()]),
        np.concatenate([each.sample for each in sums]),
    )


def median(values: Array, weights: Array, otherwise: float) -> float:
    """Give the median, with each value repeated by its weight."""
    if not len(values):
        return otherwise
    order = values.argsort()
    running = weights[order].cumsum()
    below, above = (values[order[running.searchsorted(running[-1] / 2, side)]] for side in ("left", "right"))
    return float(below / 2 + above / 2)


def to_moments(sums: Sums) -> Moments:
    weight, mean, second, third, low, high, whole = sums.parts.tolist()
    values, weights = sums.sample[(sums.sample[:, 1] > 0) & ~np.isnan(sums.sample[:, 0])].T
    deviation = (second / weight) ** 0.5 if high > low else 0.0
    skew = float(np.nan_to_num(np.float64(third) / weight / np.float64(deviation) ** 3)) if deviation else 0.0
    magnitude = median(np.abs(values[values != 0]), weights[values != 0], max(-low, high) or 1.0)
    return Moments(
        weight, mean, deviation, skew, low, high, bool(whole), median(values, weights, mean), magnitude
    )


def sketch(values: Array) -> Array:
    hashes = pd.util.hash_array(values, categorize=False)
    return np.unique(np.partition(hashes, SKETCH)[:SKETCH] if len(hashes) > SKETCH else hashes)


def count_levels(chunk: Chunk, column: Column, weights: Array) -> Counts:
    indices, values = chunk.levels(column.name)
    counts = np.zeros(len(values) + 1)
    count_codes(frozen(indices, np.int32), weights, counts)
    missing, counts = float(counts[-1]), counts[:-1]
    if not column.ordered and not counts.all():
        values, counts = values.filter(counts > 0), counts[counts > 0]
    if len(values) > MOST_LEVELS:
        return Counts(missing, None, sketch(values.drop_null().to_numpy(zero_copy_only=False).astype(object)))
    found: dict[Any, float] = {}
    for level, count in zip(values.to_pylist(), counts.tolist(), strict=True):
        found[level] = found.get(level, 0) + count
    # Parquet keeps no dictionary for integers, whose order is then their own.
    ranked = column.ordered and pa.types.is_dictionary(chunk.columns[column.name].type)
    return Counts(missing + found.pop(None, 0), found, ranked=ranked)


def common_order(orders: Sequence[Sequence[Any]], name: str) -> list[Any]:
    sorter: TopologicalSorter[Any] = TopologicalSorter({level: () for order in orders for level in order})
    for lower, higher in dict.fromkeys(pair for order in orders for pair in pairwise(order)):
        sorter.add(higher, lower)
    try:
        return list(sorter.static_order())
    except CycleError:
        raise ValueError(f"The parts of the table put the levels of {name!r} in different orders.") from None


def add_counts(counts: Sequence[Counts], column: Column) -> Counts:
    missing, found = sum(each.missing for each in counts), Counter[Any]()
    for each in counts:
        found.update(each.weights)
    hashes = [each.hashes for each in counts if each.hashes is not None]
    if hashes or len(found) > MOST_LEVELS:
        return Counts(
            missing,
            None,
            np.unique(np.concatenate([*hashes, sketch(np.array(list(found), object))]))[:SKETCH],
        )
    ranked = any(each.ranked for each in counts)
    order = common_order([list(each.weights or ()) for each in counts], column.name) if ranked else found
    return Counts(missing, {level: found[level] for level in order}, ranked=ranked)


Findings = list[tuple[Sums | None, Counts | None]]


def scan_chunk(requests: Sequence[Request], weighted: bool, stride: int, chunk: Chunk) -> Findings:
    weights = frozen(chunk.weights, np.float64) if weighted and chunk.weights is not None else UNWEIGHTED
    with np.errstate(all="ignore"):
        return [
            (
                sum_numbers(compress(chunk.numbers(column), pivot), weights, chunk.start, stride)
                if numbers
                else None,
                count_levels(chunk, column, weights)
                if levels
                else None
                if numbers
                else Counts(chunk.columns[column.name].null_count, {}),
            )
            for column, numbers, levels, pivot in requests
        ]


def add_findings(requests: Sequence[Request], parts: list[Findings]) -> Findings:
    added = []
    for request, *found in zip(requests, *parts, strict=True):
        sums, counts = zip(*found, strict=True)
        with np.errstate(all="ignore"):
            added.append((sums[0] and add_sums(sums), counts[0] and add_counts(counts, request.column)))
    return added


def with_counts(column: Column, counts: Counts) -> Column:
    column = replace(column, n_missing=round(counts.missing))
    if counts.weights is None:
        assert counts.hashes is not None
        estimate = int(len(counts.hashes) * 2.0**64 / counts.hashes[-1])
        return replace(column, levels=None, counts=(), n_distinct=max(estimate, MOST_LEVELS + 1))
    levels = tuple(counts.weights if counts.ranked else sorted(counts.weights))
    weights = (*(counts.weights[level] for level in levels), counts.missing)
    return replace(column, levels=levels, counts=weights, n_distinct=len(levels))


def counts_rows(moments: Moments) -> bool:
    """Tell whether the values are spread as 0, 1, 2... or 1, 2, 3... are, with each once."""
    n = moments.weight
    unbroken = moments.whole and moments.low in (0, 1) and moments.high - moments.low + 1 == n
    return unbroken and math.isclose(moments.deviation**2, (n * n - 1) / 12)


def with_sums(column: Column, sums: Sums, n_rows: int) -> Column:
    weight, low, high = sums.parts[[0, 4, 5]]
    infinite = bool(weight and not np.isfinite([*sums.parts[:3], low, high]).all())
    with np.errstate(all="ignore"):
        moments = to_moments(sums) if weight and not infinite else None
    return replace(
        column,
        moments=moments,
        infinite=infinite,
        n_missing=n_rows - round(weight),
        counts_rows=moments is not None and counts_rows(moments),
    )


def rank_sums(column: Column) -> Sums:
    ranks, weights = np.arange(len(column.counts) - 1.0), np.array(column.counts[:-1], float)
    return sum_numbers(ranks, frozen(weights, np.float64), 0, 1)


def scan(table: Table, requests: Sequence[Request], weighted: bool = False) -> list[Column]:
    """Give the requested columns with what was asked filled in, under the row weights if `weighted`."""
    if not requests:
        return []
    work = partial(scan_chunk, requests, weighted, -(-table.n_rows // SAMPLE) | 1)
    found = table.fold(
        "scan", [request.column.name for request in requests], work, partial(add_findings, requests)
    )
    columns = []
    for (column, *_), (sums, counts) in zip(requests, found, strict=True):
        if counts:
            column = with_counts(column, counts)
        if column.ordered and column.levels and not sums:
            sums = rank_sums(column)
        columns.append(with_sums(column, sums, table.n_rows) if sums else column)
    return columns
