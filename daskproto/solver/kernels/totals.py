"""Keeping the clusters' totals, and reading prototypes and costs from them."""

import numpy as np

from ...arrays import NO_LEVEL, Codes, Floats, Integers, Labels
from .arrays import RESIDUE, Block, Metric, Prototypes, Totals
from .costs import fetch_next_tile
from .jit import inner, kernel
from .lanes import (
    QUAD,
    TILE,
    Lanes,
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
from .octets import OCTET, add_octet, for_eight_rows, lane_of, load_octet, splat_octet

FEWEST_TOGETHER = 48  # rows of one cluster in a tile, from which sums down the columns are quicker
OCTETS_A_TILE = TILE // OCTET  # in each of its columns
# What `add_rows` sums for the numbers on its way, by place.
SUMS = 0
SQUARES = 1
ABSENT = 2
N_SUMS = 3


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


@inner
def column_octet(numbers: Floats, column: int, part: int) -> Lanes:
    """Give eight rows of a tile's column. Past the last column, that one stands in."""
    return to_double(load_octet(numbers, OCTETS_A_TILE * min(column, len(numbers) - 1) + part))


@for_eight_rows
@inner
def add_numbers(
    values: Lanes, lane: int, holes: bool, clusters: Labels, weights: Floats, sums: Floats
) -> None:
    """Add eight numbers of a row to `sums`, which is (clusters, N_SUMS, OCTET)."""
    weight = splat_octet(weights[lane])
    place = N_SUMS * clusters[lane]
    if holes:
        zero = splat_octet(0.0)
        known = values <= values
        add_octet(sums, place + ABSENT, where(known, zero, weight))
        values = where(known, values, zero)
    add_octet(sums, place + SUMS, weight * values)
    add_octet(sums, place + SQUARES, weight * values * values)


@inner
def add_tile_numbers(numbers: Floats, holes: bool, clusters: Labels, weights: Floats, sums: Floats) -> None:
    """Add all of a tile's numbers to `sums`, which is (octets of columns, clusters, N_SUMS, OCTET)."""
    for part in range(OCTETS_A_TILE):
        fetch_next_tile(numbers, part, OCTETS_A_TILE)
        for octet in range(len(sums)):
            first = OCTET * octet
            columns = (
                column_octet(numbers, first, part),
                column_octet(numbers, first + 1, part),
                column_octet(numbers, first + 2, part),
                column_octet(numbers, first + 3, part),
                column_octet(numbers, first + 4, part),
                column_octet(numbers, first + 5, part),
                column_octet(numbers, first + 6, part),
                column_octet(numbers, first + 7, part),
            )
            add_numbers(columns, OCTET * part, holes, clusters, weights, sums[octet])


@inner
def add_tile_levels(
    codes: Codes, clusters: Labels, weights: Floats, offsets: Integers, totals: Totals
) -> None:
    """Add all of a tile's rows to their clusters' sizes and counts of levels."""
    counts = totals.level_counts.flat
    n_levels = np.uint64(totals.level_counts.shape[1])
    # By a few rows at a time: down a whole column, each store to a common level would wait for the last.
    for part in range(OCTETS_A_TILE):
        own_clusters = load_octet(clusters, part)
        own_weights = load_octet(weights, part)
        for row in range(OCTET):
            cluster = np.uint32(lane_of(own_clusters, row))
            totals.members[cluster] += 1
            totals.sizes[cluster] += lane_of(own_weights, row)
        for column in range(len(codes)):
            first = np.uint64(offsets[column])
            for row in range(OCTET):
                cluster = np.uint32(lane_of(own_clusters, row))
                level = first + codes[column, np.uint64(OCTET * part + row)]
                counts[cluster * n_levels + level] += lane_of(own_weights, row)


@kernel
def add_rows(block: Block, labels: Labels, offsets: Integers, sums: Floats, totals: Totals) -> None:
    """Add every row to its cluster's totals. A label of -1 is none.

    `sums` is scratch, of zeros, as (octets of number columns, clusters, N_SUMS, OCTET).
    """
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
        elif count_bits(waiting) == TILE:
            add_tile_numbers(numbers, holes, clusters, weights, sums)
            add_tile_levels(codes, clusters, weights, offsets, totals)
            continue

        while waiting:
            lane = lowest_bit(waiting)
            waiting &= waiting - np.uint64(1)
            add_row(numbers, codes, holes, lane, np.uint32(clusters[lane]), weights[lane], offsets, totals)

    for cluster in range(len(totals.sizes)):
        for column in range(block.numbers.shape[1]):
            octet, lane = divmod(column, OCTET)
            totals.sums[cluster, column] += sums[octet, cluster, SUMS, lane]
            totals.squares[cluster, column] += sums[octet, cluster, SQUARES, lane]
            totals.absent[cluster, column] += sums[octet, cluster, ABSENT, lane]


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


@inner
def commonest(counts: Floats, residue: float) -> int:
    """Give the first code of the highest count. A gap of `residue` is only rounding, and breaks no tie."""
    mode = 0
    to_beat = 0.0
    for first in range(0, len(counts), TILE):
        some = counts[first : first + TILE]
        # Among thousands of levels, few stretches have a count that beats all the earlier ones.
        if len(some) == TILE and not ~bits(load(some, 0) <= splat(to_beat)):
            continue
        for place in range(len(some)):
            if some[place] > to_beat:
                mode = first + place
                to_beat = some[place] + residue
    return mode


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
            out.modes[cluster, column] = commonest(counts, residue)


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
