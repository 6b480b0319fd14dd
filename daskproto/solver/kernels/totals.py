"""Keeping the clusters' totals, and reading prototypes and costs from them."""

import numpy as np

from ...arrays import NO_LEVEL, Codes, Floats, Integers, Labels
from .arrays import RESIDUE, Block, Metric, Prototypes, Totals
from .costs import fetch_next_tile
from .jit import inner, kernel
from .lanes import (
    QUAD,
    TILE,
    add_quad,
    bits,
    count_bits,
    load,
    lowest_bit,
    quad,
    splat,
    to_double,
    total,
    where,
)

FEWEST_TOGETHER = 24  # rows of one cluster in a tile, from which vector sums are quicker


@inner
def add_row(
    tile_numbers: Floats,
    tile_codes: Codes,
    holes: bool,
    lane: int,
    cluster: int,
    weight: float,
    offsets: Integers,
    totals: Totals,
) -> None:
    """Add a lane of a tile to a cluster, or with a negative weight take it away."""
    numbers = tile_numbers.flat
    codes = tile_codes.flat
    sums = totals.sums[cluster]
    squares = totals.squares[cluster]
    absent = totals.absent[cluster]
    totals.members[cluster] += 1 if weight > 0 else -1
    totals.sizes[cluster] += weight

    # In the flattened tile, a row's values start at its lane and lie a stride apart.
    at = np.uint64(lane)
    stride = np.uint64(TILE)
    # Stores set the pace, so numbers go four to a store.
    n_quads = np.uint64(len(sums)) // np.uint64(QUAD)
    weights = quad(weight, weight, weight, weight)
    zero = quad(0.0, 0.0, 0.0, 0.0)
    for place in range(n_quads):
        third = at + stride + stride
        values = to_double(quad(numbers[at], numbers[at + stride], numbers[third], numbers[third + stride]))
        if holes:
            known = values <= values
            add_quad(absent, place, where(known, zero, weights))
            values = where(known, values, zero)
        add_quad(sums, place, weights * values)
        add_quad(squares, place, weights * values * values)
        at += np.uint64(QUAD * TILE)
    for column in range(n_quads * np.uint64(QUAD), np.uint64(len(sums))):
        value = np.float64(numbers[at])
        if not holes or value == value:
            sums[column] += weight * value
            squares[column] += weight * value * value
        else:
            absent[column] += weight
        at += stride

    counts = totals.level_counts[cluster]
    at = np.uint64(lane)
    for column in range(np.uint64(len(offsets) - 1)):
        counts[np.uint64(offsets[column] + codes[at])] += weight
        at += stride


@inner
def add_together(
    block: Block, tile: int, labels: Labels, marks: int, offsets: Integers, totals: Totals
) -> None:
    """Add the marked lanes, all in the first one's cluster. One by one, each would wait for the last."""
    cluster = labels[tile, 0]
    zero = splat(0.0)
    weights = where(load(labels, tile) == splat(cluster), load(block.weights, tile), zero)
    totals.members[cluster] += count_bits(marks)
    totals.sizes[cluster] += total(weights)

    for column in range(block.numbers.shape[1]):
        values = to_double(load(block.numbers[tile], column))
        if block.holes[tile]:
            known = values <= values
            totals.absent[cluster, column] += total(where(known, zero, weights))
            values = where(known, values, zero)
        totals.sums[cluster, column] += total(weights * values)
        totals.squares[cluster, column] += total(weights * values * values)

    for column in range(block.codes.shape[1]):
        codes = block.codes[tile, column]
        counts = totals.level_counts[cluster, offsets[column] :]
        # Rows of the first one's level go together too, and the rest one by one.
        alike = load(codes, 0) == splat(codes[0])
        counts[codes[0]] += total(where(alike, weights, zero))
        waiting = marks & ~bits(alike)
        while waiting:
            lane = lowest_bit(waiting)
            waiting &= waiting - np.uint64(1)
            counts[codes[lane]] += block.weights[tile, lane]


@kernel
def add_rows(block: Block, labels: Labels, offsets: Integers, totals: Totals) -> None:
    """Add every row to its cluster's totals. A label of -1 is none."""
    for tile in range(len(block.fill)):
        numbers = block.numbers[tile]
        codes = block.codes[tile]
        holes = block.holes[tile]
        clusters = labels[tile]
        weights = block.weights[tile]
        has_weight = ~bits(load(weights, 0) <= splat(0.0))
        has_cluster = bits(load(clusters, 0) != splat(np.int32(-1)))
        waiting = has_weight & has_cluster

        together = waiting & bits(load(clusters, 0) == splat(clusters[0]))
        if count_bits(together) >= FEWEST_TOGETHER:
            add_together(block, tile, labels, together, offsets, totals)
            waiting &= ~together

        # A row at a time: by column, each store to a cluster's sum would wait for the one before.
        while waiting:
            lane = lowest_bit(waiting)
            waiting &= waiting - np.uint64(1)
            fetch_next_tile(numbers, np.int64(lane), TILE)
            cluster = np.uint32(clusters[lane])
            # The call is written twice so that the usual one is compiled without the test for NaN.
            if holes:
                add_row(numbers, codes, True, lane, cluster, weights[lane], offsets, totals)
            else:
                add_row(numbers, codes, False, lane, cluster, weights[lane], offsets, totals)


@kernel
def move_rows(block: Block, labels: Labels, counted: Labels, offsets: Integers, totals: Totals) -> int:
    """Bring `totals` from the labels in `counted` to `labels`, and return how many rows moved."""
    n_moved = 0
    for tile in range(len(block.fill)):
        numbers = block.numbers[tile]
        codes = block.codes[tile]
        holes = block.holes[tile]
        waiting = bits(load(labels, tile) != load(counted, tile))
        while waiting:
            lane = lowest_bit(waiting)
            waiting &= waiting - np.uint64(1)
            old = counted[tile, lane]
            new = labels[tile, lane]
            weight = block.weights[tile, lane]
            if weight > 0:
                n_moved += 1
                add_row(numbers, codes, holes, lane, np.uint32(old), -weight, offsets, totals)
                add_row(numbers, codes, holes, lane, np.uint32(new), weight, offsets, totals)
            counted[tile, lane] = new
    return n_moved


@kernel
def find_centres(totals: Totals, metric: Metric, out: Prototypes) -> None:
    """Fill in each cluster's means and modes."""
    for cluster in range(len(totals.sizes)):
        residue = RESIDUE * totals.sizes[cluster]
        for column in range(len(metric.centre)):
            observed = totals.sizes[cluster] - totals.absent[cluster, column]
            if observed > residue:
                out.means[cluster, column] = totals.sums[cluster, column] / observed
            else:
                out.means[cluster, column] = metric.centre[column]
        for column in range(len(metric.weights)):
            counts = totals.level_counts[cluster, metric.offsets[column] : metric.offsets[column + 1]]
            mode = 0
            to_beat = 0.0
            for code in range(len(counts)):
                if counts[code] > to_beat:
                    mode = code
                    to_beat = counts[code] + residue  # so that rounding cannot break a tie
            out.modes[cluster, column] = mode


@kernel
def frequency_costs(totals: Totals, metric: Metric, out: Floats) -> None:
    """Fill `out`, (clusters, levels), with each one-hot level's squared distance from the shares."""
    for cluster in range(len(totals.sizes)):
        per_weight = 1 / totals.sizes[cluster] if totals.sizes[cluster] > 0 else 0.0
        for column in range(len(metric.weights)):
            first = metric.offsets[column]
            stop = metric.offsets[column + 1]
            counts = totals.level_counts[cluster, first:stop]
            costs = out[cluster, first:stop]
            squared_shares = 0.0
            for count in counts:
                squared_shares += (count * per_weight) ** 2
            for code in range(len(counts)):
                # |one-hot - shares|² = 1 - 2 share + |shares|², which rounding can leave just below 0.
                distance = abs(1 - 2 * counts[code] * per_weight + squared_shares)
                costs[code] = distance * metric.weights[column]


@kernel
def column_costs(totals: Totals, prototypes: Prototypes, metric: Metric, out: Floats) -> None:
    """Fill `out`, (clusters, numbers then categories), with each cluster's cost against its prototype."""
    n_numbers = len(metric.centre)
    for cluster in range(len(totals.sizes)):
        size = totals.sizes[cluster]
        for column in range(n_numbers):
            # The sum of (x - mean)² is squares - 2 mean sums + mean² observed.
            mean = np.float64(prototypes.means[cluster, column])
            observed = size - totals.absent[cluster, column]
            cost = totals.squares[cluster, column] + mean * (
                mean * observed - 2 * totals.sums[cluster, column]
            )
            out[cluster, column] = max(cost, 0.0)
        for column in range(len(metric.weights)):
            first = metric.offsets[column]
            if prototypes.tabled:
                cost = 0.0
                for level in range(first, metric.offsets[column + 1]):
                    cost += totals.level_counts[cluster, level] * prototypes.table[cluster, level]
            else:
                mode = prototypes.modes[cluster, column]
                matches = 0.0 if mode == NO_LEVEL else totals.level_counts[cluster, first + mode]
                cost = metric.weights[column] * (size - matches)
            out[cluster, n_numbers + column] = max(cost, 0.0)
