"""The cost of a tile against a prototype. Every path uses these, so all add the columns in one order."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...arrays import Array
from .arrays import Block, Metric, Prototypes
from .jit import inner, kernel
from .lanes import TILE, load, multiply_add, prefetch, splat, store, to_float, where
from .lookup import in_register, is_short, permuted, register_width

LINE = 64  # bytes, in the cache


def for_each(step: Callable[..., Any]) -> Callable[..., Any]:
    """Make `step(cost, cluster, *shared)` take a tuple of costs and one of clusters, four of each.

    Four costs fit in the registers together, and share the work of fetching each column.
    """
    single = inner(step)

    def on_four(costs: Any, clusters: Any, *shared: Any) -> Any:
        return (
            single(costs[0], clusters[0], *shared),
            single(costs[1], clusters[1], *shared),
            single(costs[2], clusters[2], *shared),
            single(costs[3], clusters[3], *shared),
        )

    return inner(on_four)


@for_each
def add_square(cost: Any, cluster: int, values: Any, means: Array, column: int, holes: bool) -> Any:
    gap = splat(means[cluster, column]) - values
    if holes:
        gap = where(gap <= gap, gap, splat(np.float32(0)))  # false for NaN alone
    return multiply_add(gap, gap, cost)


@inner
def number_costs(numbers: Array, holes: bool, means: Array, clusters: Any) -> Any:
    zero = splat(np.float32(0))
    costs = zero, zero, zero, zero
    if holes:
        for column in range(len(numbers)):
            costs = add_square(costs, clusters, load(numbers, column), means, column, True)
    else:
        for column in range(len(numbers)):
            costs = add_square(costs, clusters, load(numbers, column), means, column, False)
    return costs


@for_each
def add_mismatch(cost: Any, cluster: int, codes: Any, modes: Array, column: int, weight: Any) -> Any:
    return where(splat(modes[cluster, column]) == codes, cost, cost + weight)


@for_each
def count_mismatch(misses: Any, cluster: int, codes: Any, modes: Array, column: int, multiple: Any) -> Any:
    return where(splat(modes[cluster, column]) == codes, misses, misses + multiple)


@for_each
def add_misses(cost: Any, misses: Any, unit: Any) -> Any:
    return multiply_add(to_float(misses), unit, cost)


@inner
def add_mismatches(costs: Any, clusters: Any, codes: Array, modes: Array, metric: Metric) -> Any:
    """Count each run of columns in 16-bit lanes, at half the width of the costs."""
    for run in range(len(metric.runs) - 1):
        first, stop = metric.runs[run], metric.runs[run + 1]
        unit = splat(metric.weights[first] / np.float32(metric.multiples[first]))
        if stop - first == 1:
            costs = add_mismatch(costs, clusters, load(codes, first), modes, first, unit)
            continue
        none = splat(np.uint16(0))
        misses = none, none, none, none
        for column in range(first, stop):
            multiple = splat(metric.multiples[column])
            misses = count_mismatch(misses, clusters, load(codes, column), modes, column, multiple)
        costs = add_misses(costs, misses, unit)
    return costs


@for_each
def add_permuted(cost: Any, cluster: int, codes: Any, table: Array, start: int, stop: int, held: Any) -> Any:
    return where(held, cost + permuted(table[cluster], start, stop, codes), cost)


@for_each
def add_fetched(cost: Any, cluster: int, codes: Array, table: Array, first: int, scratch: Array) -> Any:
    own, fetched = table[cluster, first:], scratch[cluster]
    for lane in range(TILE):
        fetched[lane] = own[codes[lane]]
    return cost + load(fetched, 0)


@inner
def add_level_costs(costs: Any, clusters: Any, codes: Array, table: Array, metric: Metric, out: Array) -> Any:
    for column in range(len(codes)):
        first, stop = metric.offsets[column], metric.offsets[column + 1]
        if is_short(stop - first):
            own, start = load(codes, column), first
            while start < stop:
                costs = add_permuted(
                    costs, clusters, own, table, start, stop, in_register(own, start - first)
                )
                start += register_width()
        else:
            costs = add_fetched(costs, clusters, codes[column], table, first, out)
    return costs


@inner
def fetch_ahead(numbers: Array, place: int, n_places: int) -> None:
    """Fetch the next tile a few lines at each place of a loop, so that memory and arithmetic overlap."""
    size = 4 * TILE * len(numbers)
    line = LINE * place
    while line < size:
        prefetch(numbers, size + line)
        line += LINE * n_places


@inner
def four_from(candidates: Array, place: int) -> Any:
    """Past the end, the last one stands in."""
    last = len(candidates) - 1
    return (
        candidates[place],
        candidates[min(place + 1, last)],
        candidates[min(place + 2, last)],
        candidates[min(place + 3, last)],
    )


@kernel
def tile_costs(
    block: Block, tile: Any, prototypes: Prototypes, metric: Metric, candidates: Array, out: Array
) -> None:
    """Fill `out`, (clusters, TILE), for the candidates."""
    numbers, codes, fours = block.numbers[tile], block.codes[tile], (len(candidates) + 3) // 4
    for four in range(fours):
        fetch_ahead(numbers, four, fours)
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


@inner
def number_cost(numbers: Array, holes: bool, means: Array, cluster: int) -> Any:
    """The compiler drops the three costs that go unused."""
    return number_costs(numbers, holes, means, (cluster, cluster, cluster, cluster))[0]


@inner
def matching_cost(block: Block, tile: int, prototypes: Prototypes, cluster: int, metric: Metric) -> Any:
    clusters = cluster, cluster, cluster, cluster
    costs = number_costs(block.numbers[tile], block.holes[tile], prototypes.means, clusters)
    return add_mismatches(costs, clusters, block.codes[tile], prototypes.modes, metric)[0]


@kernel
def every_cost(block: Block, prototypes: Prototypes, metric: Metric, clusters: Array, out: Array) -> None:
    """Fill `out`, (tiles, clusters, TILE). `clusters` counts from 0, in uint32."""
    for tile in range(len(block.fill)):
        tile_costs(block, tile, prototypes, metric, clusters, out[tile])
