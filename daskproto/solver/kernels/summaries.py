"""Assigning and moving whole summaries of rows."""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from ...arrays import Array
from .arrays import Totals
from .jit import kernel
from .lanes import TILE, bits, first_lanes, load, multiply_add, smallest, splat, where


class Sparse(NamedTuple):
    """A compressed sparse matrix."""

    starts: Array  # int64
    indices: Array  # uint32
    values: Array


class Spread(NamedTuple):
    """Summaries, per unit of weight."""

    means: Array  # (summaries, number columns) float32
    shares: Array  # (summaries, number columns) float32: of the rows that have a value
    levels: Sparse  # by summary: the levels that it holds, and their float32 shares


@kernel
def assign_summaries(spread: Spread, means: Array, table: Array, k: int, least: Array, labels: Array) -> None:
    """Give each summary the prototype of least exact cost, leaving out the terms that all share.

    The lanes are prototypes: `means` is (tiles, number columns, TILE), and `table` (tiles, levels, TILE).
    """
    starts, levels, shares = spread.levels
    for tile in range(len(means)):
        for summary in range(len(labels)):
            cost = where(first_lanes(k - tile * TILE), splat(np.float32(0)), splat(np.float32(np.inf)))
            for column in range(means.shape[1]):
                gap = load(means[tile], column) - splat(spread.means[summary, column])
                cost = multiply_add(gap * splat(spread.shares[summary, column]), gap, cost)
            for entry in range(np.uint64(starts[summary]), np.uint64(starts[summary + 1])):
                cost = multiply_add(load(table[tile], levels[entry]), splat(shares[entry]), cost)
            lowest = smallest(cost)
            if tile == 0 or lowest < least[summary]:
                least[summary] = lowest
                labels[summary] = tile * TILE + trailing_zeros(bits(cost <= splat(lowest)))


@kernel
def move_summaries(parts: Totals, counts: Sparse, labels: Array, counted: Array, totals: Totals) -> None:
    """Bring `totals` from the labels in `counted` to `labels`; `counts` has the parts' level counts."""
    for part in range(len(labels)):
        for sign in range(-1, 2 if labels[part] != counted[part] else -1, 2):
            cluster = labels[part] if sign > 0 else counted[part]
            if cluster < 0:
                continue
            totals.members[cluster] += sign * parts.members[part]
            totals.sizes[cluster] += sign * parts.sizes[part]
            for column in range(parts.sums.shape[1]):
                totals.absent[cluster, column] += sign * parts.absent[part, column]
                totals.sums[cluster, column] += sign * parts.sums[part, column]
                totals.squares[cluster, column] += sign * parts.squares[part, column]
            for entry in range(counts.starts[part], counts.starts[part + 1]):
                totals.level_counts[cluster, counts.indices[entry]] += sign * counts.values[entry]
        counted[part] = labels[part]


@kernel
def sparse_modes(counts: Sparse, offsets: Array, modes: Array) -> None:
    """Fill in each summary's modes; its levels come in ascending order."""
    for part in range(len(modes)):
        column, most = 0, 0.0
        for entry in range(counts.starts[part], counts.starts[part + 1]):
            while counts.indices[entry] >= offsets[column + 1]:
                column, most = column + 1, 0.0
            if counts.values[entry] > most:
                modes[part, column], most = counts.indices[entry] - offsets[column], counts.values[entry]
