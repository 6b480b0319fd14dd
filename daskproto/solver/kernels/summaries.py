"""Assigning and moving whole summaries of rows."""

from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse

from ...arrays import Codes, Floats, Integers, Labels
from .arrays import Totals
from .jit import inner, kernel
from .lanes import TILE, bits, count_bits, first_lanes, load, lowest_bit, multiply_add, smallest, splat, where


class SparseLevels(NamedTuple):
    """A value for each level that each summary holds: a compressed sparse matrix, as kernels can take it."""

    starts: Integers  # (summaries + 1,) int64: where each summary's entries start
    levels: Integers  # (entries,) uint32
    values: Floats  # (entries,)

    @classmethod
    def of(cls, matrix: sparse.csr_array, dtype: DTypeLike) -> "SparseLevels":
        return cls(
            matrix.indptr.astype(np.int64), matrix.indices.astype(np.uint32), matrix.data.astype(dtype)
        )


class SummaryAverages(NamedTuple):
    """The summaries' totals for each unit of their weight, in float32."""

    means: Floats  # (summaries, number columns)
    observed_shares: Floats  # (summaries, number columns): of the rows that have a value
    level_shares: SparseLevels


class Nearest(NamedTuple):
    """Each summary's nearest prototype."""

    labels: Labels  # (summaries,)
    least: Floats  # (summaries,) float32: its cost
    second: Floats  # (summaries,) float32: the least cost among the other prototypes; empty if not wanted


@kernel
def assign_summaries(
    averages: SummaryAverages, chosen: Integers, means: Floats, table: Floats, k: int, out: Nearest
) -> None:
    """Give the `chosen` summaries the prototypes of least cost. Their variance is left out, as all share it.

    Here the lanes are prototypes: `means` is (tiles, number columns, TILE), and `table` has the levels'
    costs as (tiles, levels, TILE).
    """
    starts, levels, shares = averages.level_shares
    infinite = splat(np.float32(np.inf))
    for tile in range(len(means)):
        is_prototype = first_lanes(k - tile * TILE)
        for summary in chosen:
            cost = where(is_prototype, splat(np.float32(0)), infinite)
            for column in range(means.shape[1]):
                gap = load(means[tile], column) - splat(averages.means[summary, column])
                cost = multiply_add(gap * splat(averages.observed_shares[summary, column]), gap, cost)
            for entry in range(np.uint64(starts[summary]), np.uint64(starts[summary + 1])):
                cost = multiply_add(load(table[tile], levels[entry]), splat(shares[entry]), cost)

            lowest = smallest(cost)
            is_lowest = cost <= splat(lowest)
            is_nearest = tile == 0 or lowest < out.least[summary]
            if len(out.second):
                second = lowest
                if is_nearest and count_bits(bits(is_lowest)) == 1:
                    second = smallest(where(is_lowest, infinite, cost))
                if tile:
                    second = min(second, out.least[summary] if is_nearest else out.second[summary])
                out.second[summary] = second
            if is_nearest:
                out.least[summary] = lowest
                out.labels[summary] = tile * TILE + lowest_bit(bits(is_lowest))


@inner
def add_summary(
    summaries: Totals, counts: SparseLevels, summary: int, sign: int, cluster: int, totals: Totals
) -> None:
    """Add a summary to a cluster's totals, or with a `sign` of -1 take it away."""
    totals.members[cluster] += sign * summaries.members[summary]
    totals.sizes[cluster] += sign * summaries.sizes[summary]
    for column in range(summaries.sums.shape[1]):
        totals.absent[cluster, column] += sign * summaries.absent[summary, column]
        totals.sums[cluster, column] += sign * summaries.sums[summary, column]
        totals.squares[cluster, column] += sign * summaries.squares[summary, column]
    level_counts = totals.level_counts[cluster]
    for entry in range(np.uint64(counts.starts[summary]), np.uint64(counts.starts[summary + 1])):
        level_counts[counts.levels[entry]] += sign * counts.values[entry]


@kernel
def move_summaries(
    summaries: Totals, counts: SparseLevels, labels: Labels, counted: Labels, totals: Totals
) -> None:
    """Bring `totals` from the labels in `counted`, where -1 is none, to `labels`.

    The summaries' level counts are in `counts`.
    """
    for summary in range(len(labels)):
        old = counted[summary]
        new = labels[summary]
        if old == new:
            continue
        if old >= 0:
            add_summary(summaries, counts, summary, -1, old, totals)
        add_summary(summaries, counts, summary, 1, new, totals)
        counted[summary] = new


@kernel
def sparse_modes(counts: SparseLevels, offsets: Integers, modes: Codes) -> None:
    """Fill in each summary's modes. Its levels must come in ascending order."""
    for summary in range(len(modes)):
        column = 0
        most = 0.0
        for entry in range(counts.starts[summary], counts.starts[summary + 1]):
            level = counts.levels[entry]
            while level >= offsets[column + 1]:
                column += 1
                most = 0.0
            if counts.values[entry] > most:
                most = counts.values[entry]
                modes[summary, column] = level - offsets[column]
