"""The cost of a tile against a prototype. Every path uses these, so all add the columns in one order.

Prototypes go four at a time: four tiles of costs fit in the registers together, and share the work of
fetching each column.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...arrays import Codes, Floats, Integers
from .arrays import Block, Metric, Prototypes
from .jit import inner, kernel
from .lanes import TILE, Lanes, load, multiply_add, prefetch, splat, store, to_float, where
from .lookup import MOST_PERMUTED, REGISTER_WIDTH, in_register, permuted

CACHE_LINE = 64  # bytes

FourCosts = tuple[Lanes, Lanes, Lanes, Lanes]
FourClusters = tuple[int, int, int, int]


def for_four(step: Callable[..., Lanes]) -> Callable[..., FourCosts]:
    """Make `step(cost, own, *shared)` take four each of `cost` and `own`, which is mostly a cluster."""
    single = inner(step)

    def on_four(costs: FourCosts, own: tuple[Any, ...], *shared: Any) -> FourCosts:
        return (
            single(costs[0], own[0], *shared),
            single(costs[1], own[1], *shared),
            single(costs[2], own[2], *shared),
            single(costs[3], own[3], *shared),
        )

    return inner(on_four)


# Numbers.


@for_four
def add_square(cost: Lanes, cluster: int, values: Lanes, means: Floats, column: int, holes: bool) -> Lanes:
    gap = splat(means[cluster, column]) - values
    if holes:
        gap = where(gap <= gap, gap, splat(np.float32(0)))  # a missing value costs nothing
    return multiply_add(gap, gap, cost)


@inner
def number_costs(numbers: Floats, holes: bool, means: Floats, clusters: FourClusters) -> FourCosts:
    """Give the costs of a tile's `numbers`, which is (number columns, TILE)."""
    zero = splat(np.float32(0))
    costs = (zero, zero, zero, zero)
    # The loop is written twice so that the usual one is compiled without the test for NaN.
    if holes:
        for column in range(len(numbers)):
            costs = add_square(costs, clusters, load(numbers, column), means, column, True)
    else:
        for column in range(len(numbers)):
            costs = add_square(costs, clusters, load(numbers, column), means, column, False)
    return costs


# Categories, under the matching cost.


@for_four
def add_mismatch(cost: Lanes, cluster: int, codes: Lanes, modes: Codes, column: int, weight: Lanes) -> Lanes:
    """Add `weight` where a code is not the mode. It serves for float costs and for integer counts."""
    return where(splat(modes[cluster, column]) == codes, cost, cost + weight)


@for_four
def add_units(cost: Lanes, count: Lanes, unit: Lanes) -> Lanes:
    return multiply_add(to_float(count), unit, cost)


@inner
def add_mismatches(
    costs: FourCosts, clusters: FourClusters, codes: Codes, modes: Codes, metric: Metric
) -> FourCosts:
    """Add a tile's categories. Each run of columns is counted in 16-bit lanes, at half the width of costs."""
    for run in range(len(metric.runs) - 1):
        first = metric.runs[run]
        stop = metric.runs[run + 1]
        unit = splat(metric.weights[first] / np.float32(metric.multiples[first]))
        if stop - first == 1:  # for one column, converting a count would cost more than it saves
            costs = add_mismatch(costs, clusters, load(codes, first), modes, first, unit)
            continue
        zero = splat(np.uint16(0))
        counts = (zero, zero, zero, zero)
        for column in range(first, stop):
            multiple = splat(metric.multiples[column])
            counts = add_mismatch(counts, clusters, load(codes, column), modes, column, multiple)
        costs = add_units(costs, counts, unit)
    return costs


# Categories, from a table of each level's cost.


@for_four
def add_permuted(
    cost: Lanes, cluster: int, codes: Lanes, table: Floats, start: int, stop: int, held: Lanes
) -> Lanes:
    """Add the costs of the codes that are `held` in the register of the table from `start` on."""
    return where(held, cost + permuted(table[cluster].ctypes, start, stop, codes), cost)


@inner
def fetch_costs(clusters: FourClusters, codes: Codes, table: Floats, first: int, out: Floats) -> None:
    """Put the codes' costs in the clusters' rows of `out`. The column's levels start at `first`."""
    for lane in range(TILE):
        level = np.uint64(first) + codes[lane]
        for cluster in clusters:
            out[cluster, lane] = table[cluster, level]


@for_four
def add_fetched(cost: Lanes, cluster: int, fetched: Floats) -> Lanes:
    return cost + load(fetched, cluster)


@inner
def add_level_costs(
    costs: FourCosts, clusters: FourClusters, codes: Codes, table: Floats, metric: Metric, scratch: Floats
) -> FourCosts:
    """Add a tile's categories. The clusters' rows of `scratch` are overwritten."""
    for column in range(len(codes)):
        first = metric.offsets[column]
        stop = metric.offsets[column + 1]
        if stop - first <= MOST_PERMUTED:
            column_codes = load(codes, column)
            start = first
            while start < stop:
                held = in_register(column_codes, start - first)
                costs = add_permuted(costs, clusters, column_codes, table, start, stop, held)
                start += REGISTER_WIDTH
        else:
            fetch_costs(clusters, codes[column], table, first, scratch)
            costs = add_fetched(costs, clusters, scratch)
    return costs


# Whole costs.


@inner
def fetch_next_tile(numbers: Floats, step: int, n_steps: int) -> None:
    """Fetch the tile after `numbers` a few lines at each step of a loop, so that memory and sums overlap."""
    tile_bytes = 4 * TILE * len(numbers)  # of float32
    offset = CACHE_LINE * step
    while offset < tile_bytes:
        prefetch(numbers.ctypes, tile_bytes + offset)
        offset += CACHE_LINE * n_steps


@inner
def four_from(candidates: Integers, place: int) -> FourClusters:
    """Give the candidates from `place` on. Past the end, the last one stands in."""
    last = len(candidates) - 1
    return (
        candidates[place],
        candidates[min(place + 1, last)],
        candidates[min(place + 2, last)],
        candidates[min(place + 3, last)],
    )


@kernel
def tile_costs(
    block: Block, tile: int, prototypes: Prototypes, metric: Metric, candidates: Integers, out: Floats
) -> None:
    """Fill the candidates' rows of `out`, which is (clusters, TILE)."""
    numbers = block.numbers[tile]
    codes = block.codes[tile]
    n_fours = (len(candidates) + 3) // 4
    for four in range(n_fours):
        fetch_next_tile(numbers, four, n_fours)
        clusters = four_from(candidates, 4 * four)
        costs = number_costs(numbers, block.holes[tile], prototypes.means, clusters)
        if prototypes.tabled:
            costs = add_level_costs(costs, clusters, codes, prototypes.table, metric, out)
        else:
            costs = add_mismatches(costs, clusters, codes, prototypes.modes, metric)
        store(out, clusters[0], costs[0])
        store(out, clusters[1], costs[1])
        store(out, clusters[2], costs[2])
        store(out, clusters[3], costs[3])


@kernel
def every_cost(block: Block, prototypes: Prototypes, metric: Metric, clusters: Integers, out: Floats) -> None:
    """Fill `out`, (tiles, clusters, TILE). `clusters` counts from 0, in uint32."""
    for tile in range(len(block.fill)):
        tile_costs(block, tile, prototypes, metric, clusters, out[tile])


# One cluster's cost is asked for four times over. The compiler drops the three that go unused.


@inner
def number_cost(numbers: Floats, holes: bool, means: Floats, cluster: int) -> Lanes:
    return number_costs(numbers, holes, means, (cluster, cluster, cluster, cluster))[0]


@inner
def matching_cost(block: Block, tile: int, prototypes: Prototypes, cluster: int, metric: Metric) -> Lanes:
    clusters = (cluster, cluster, cluster, cluster)
    costs = number_costs(block.numbers[tile], block.holes[tile], prototypes.means, clusters)
    return add_mismatches(costs, clusters, block.codes[tile], prototypes.modes, metric)[0]
