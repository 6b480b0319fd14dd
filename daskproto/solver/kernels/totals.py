"""Keeping the clusters' totals, and reading prototypes and costs from them."""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from ...arrays import NO_LEVEL, Array
from .arrays import RESIDUE, Block, Metric, Prototypes, Totals
from .costs import fetch_ahead
from .jit import inner, kernel
from .lanes import QUAD, TILE, add_quad, bits, count_bits, load, quad, splat, to_double, total, where

FEWEST_TOGETHER = 24  # rows of one cluster in a tile, from which vector sums are quicker


@inner
def add_row(
    tile_numbers: Array,
    tile_codes: Array,
    holes: bool,
    lane: int,
    cluster: int,
    weight: float,
    offsets: Array,
    totals: Totals,
) -> None:
    """Add a lane of a tile. Stores set the pace here, so numbers go four to a store."""
    numbers, codes = tile_numbers.flat, tile_codes.flat
    sums, squares, absent = totals.sums[cluster], totals.squares[cluster], totals.absent[cluster]
    totals.members[cluster] += 1 if weight > 0 else -1
    totals.sizes[cluster] += weight
    at, step, runs = np.uint64(lane), np.uint64(TILE), np.uint64(len(sums)) // np.uint64(QUAD)
    weights, zero = quad(weight, weight, weight, weight), quad(0.0, 0.0, 0.0, 0.0)
    for run in range(runs):
        later = at + step + step
        values = to_double(quad(numbers[at], numbers[at + step], numbers[later], numbers[later + step]))
        if holes:
            add_quad(absent, run, where(values <= values, zero, weights))
            values = where(values <= values, values, zero)
        add_quad(sums, run, weights * values)
        add_quad(squares, run, weights * values * values)
        at += np.uint64(QUAD * TILE)
    for column in range(runs * np.uint64(QUAD), np.uint64(len(sums))):
        value = np.float64(numbers[at])
        if not holes or value == value:
            sums[column] += weight * value
            squares[column] += weight * value * value
        else:
            absent[column] += weight
        at += step
    counts, at = totals.level_counts[cluster], np.uint64(lane)
    for column in range(np.uint64(len(offsets) - 1)):
        counts[np.uint64(offsets[column] + codes[at])] += weight
        at += step


@inner
def add_together(block: Block, tile: int, labels: Array, marks: int, offsets: Array, totals: Totals) -> None:
    """Add the marked lanes, all in the first one's cluster. One by one, each would wait for the last."""
    cluster, zero = labels[tile, 0], splat(0.0)
    weights = where(load(labels, tile) == splat(cluster), load(block.weights, tile), zero)
    totals.members[cluster] += count_bits(marks)
    totals.sizes[cluster] += total(weights)
    for column in range(block.numbers.shape[1]):
        values = to_double(load(block.numbers[tile], column))
        if block.holes[tile]:
            totals.absent[cluster, column] += total(where(values <= values, zero, weights))
            values = where(values <= values, values, zero)
        totals.sums[cluster, column] += total(weights * values)
        totals.squares[cluster, column] += total(weights * values * values)
    for column in range(block.codes.shape[1]):
        codes, counts = block.codes[tile, column], totals.level_counts[cluster, offsets[column] :]
        alike = load(codes, 0) == splat(codes[0])
        counts[codes[0]] += total(where(alike, weights, zero))
        left = marks & ~bits(alike)
        while left:
            lane = np.uint64(trailing_zeros(left))
            left &= left - np.uint64(1)
            counts[codes[lane]] += block.weights[tile, lane]


@kernel
def add_rows(block: Block, labels: Array, offsets: Array, totals: Totals) -> None:
    """Add every row to its cluster's totals. A label of -1 is none."""
    for tile in range(len(block.fill)):
        numbers, codes, holes = block.numbers[tile], block.codes[tile], block.holes[tile]
        own, weights = labels[tile], block.weights[tile]
        left = ~bits(load(weights, 0) <= splat(0.0)) & bits(load(own, 0) != splat(np.int32(-1)))
        together = left & bits(load(own, 0) == splat(own[0]))
        if count_bits(together) >= FEWEST_TOGETHER:
            add_together(block, tile, labels, together, offsets, totals)
            left &= ~together
        # A row at a time: by column, each store to a cluster's sum would wait for the one before.
        while left:
            lane = np.uint64(trailing_zeros(left))
            left &= left - np.uint64(1)
            fetch_ahead(numbers, np.int64(lane), TILE)
            if holes:
                add_row(numbers, codes, True, lane, np.uint32(own[lane]), weights[lane], offsets, totals)
            else:
                add_row(numbers, codes, False, lane, np.uint32(own[lane]), weights[lane], offsets, totals)


@kernel
def move_rows(block: Block, labels: Array, counted: Array, offsets: Array, totals: Totals) -> int:
    """Bring `totals` from the labels in `counted` to `labels`, and return how many rows moved."""
    moved = 0
    for tile in range(len(block.fill)):
        numbers, codes, holes = block.numbers[tile], block.codes[tile], block.holes[tile]
        left = bits(load(labels, tile) != load(counted, tile))
        while left:
            lane = np.uint64(trailing_zeros(left))
            left &= left - np.uint64(1)
            old, new, weight = counted[tile, lane], labels[tile, lane], block.weights[tile, lane]
            if weight > 0:
                moved += 1
                add_row(numbers, codes, holes, lane, np.uint32(old), -weight, offsets, totals)
                add_row(numbers, codes, holes, lane, np.uint32(new), weight, offsets, totals)
            counted[tile, lane] = new
    return moved


@kernel
def find_centres(totals: Totals, metric: Metric, out: Prototypes) -> None:
    """Fill in each cluster's means and modes."""
    for cluster in range(len(totals.sizes)):
        residue = RESIDUE * totals.sizes[cluster]
        for column in range(len(metric.centre)):
            observed = totals.sizes[cluster] - totals.absent[cluster, column]
            known = observed > residue
            out.means[cluster, column] = (
                totals.sums[cluster, column] / observed if known else metric.centre[column]
            )
        for column in range(len(metric.weights)):
            counts = totals.level_counts[cluster, metric.offsets[column] : metric.offsets[column + 1]]
            mode, most = 0, 0.0
            for code in range(len(counts)):
                if counts[code] > most:
                    mode, most = code, counts[code] + residue
            out.modes[cluster, column] = mode


@kernel
def frequency_costs(totals: Totals, metric: Metric, out: Array) -> None:
    """Fill `out`, (clusters, levels), with each one-hot level's squared distance from the shares."""
    for cluster in range(len(totals.sizes)):
        unit = 1 / totals.sizes[cluster] if totals.sizes[cluster] > 0 else 0.0
        for column in range(len(metric.weights)):
            first, stop, squares = metric.offsets[column], metric.offsets[column + 1], 0.0
            counts, costs = totals.level_counts[cluster, first:stop], out[cluster, first:stop]
            for count in counts:
                squares += (count * unit) ** 2
            for code in range(len(counts)):
                costs[code] = abs(1 - 2 * counts[code] * unit + squares) * metric.weights[column]


@kernel
def column_costs(totals: Totals, prototypes: Prototypes, metric: Metric, out: Array) -> None:
    """Fill `out`, (clusters, numbers then categories), with each cluster's cost against its prototype."""
    numbers = len(metric.centre)
    for cluster in range(len(totals.sizes)):
        size = totals.sizes[cluster]
        for column in range(numbers):
            mean = np.float64(prototypes.means[cluster, column])
            pull = mean * (size - totals.absent[cluster, column]) - 2 * totals.sums[cluster, column]
            out[cluster, column] = max(totals.squares[cluster, column] + mean * pull, 0.0)
        for column in range(len(metric.weights)):
            first, mode, cost = metric.offsets[column], prototypes.modes[cluster, column], 0.0
            if prototypes.tabled:
                for level in range(first, metric.offsets[column + 1]):
                    cost += totals.level_counts[cluster, level] * prototypes.table[cluster, level]
            else:
                matches = 0.0 if mode == NO_LEVEL else totals.level_counts[cluster, first + mode]
                cost = metric.weights[column] * (size - matches)
            out[cluster, numbers + column] = max(cost, 0.0)
