"""The cost of a tile against a prototype. Every path uses these, so all add the columns in one order."""

from typing import Any

import numpy as np

from .arrays import Array, Block, Metric, Prototypes
from .jit import inner, kernel
from .lanes import TILE, count_down, load, multiply_add, prefetch, splat, store, to_float, where
from .lookup import is_short, looked_up

LINE = 64  # bytes, in the cache


@inner
def number_cost(numbers: Array, holes: bool, mean: Array) -> Any:
    cost = zero = splat(np.float32(0))
    if holes:
        for column in range(len(mean)):
            gap = splat(mean[column]) - load(numbers, column)
            gap = where(gap <= gap, gap, zero)  # false for NaN alone
            cost = multiply_add(gap, gap, cost)
    else:
        for column in range(len(mean)):
            gap = splat(mean[column]) - load(numbers, column)
            cost = multiply_add(gap, gap, cost)
    return cost


@inner
def add_mismatches(cost: Any, codes: Array, mode: Array, metric: Metric) -> Any:
    """Count each run of equally weighted columns in 16-bit lanes, at half the width of the costs."""
    for run in range(len(metric.runs) - 1):
        first, stop = metric.runs[run], metric.runs[run + 1]
        if stop - first == 1:
            cost = where(splat(mode[first]) == load(codes, first), cost, cost + splat(metric.weights[first]))
            continue
        misses = splat(np.uint16(stop - first))
        for column in range(first, stop):
            misses = count_down(misses, splat(mode[column]) == load(codes, column))
        cost = multiply_add(to_float(misses), splat(metric.weights[first]), cost)
    return cost


@inner
def add_level_costs(cost: Any, codes: Array, table: Array, metric: Metric, scratch: Array) -> Any:
    for column in range(len(codes)):
        first, stop = metric.offsets[column], metric.offsets[column + 1]
        if is_short(stop - first):
            cost = cost + looked_up(table, first, stop, load(codes, column))
        else:
            own, levels = table[first:], codes[column]
            for lane in range(TILE):
                scratch[lane] = own[levels[lane]]
            cost = cost + load(scratch, 0)
    return cost


@inner
def matching_cost(block: Block, tile: int, mean: Array, mode: Array, metric: Metric) -> Any:
    numbers = number_cost(block.numbers[tile], block.holes[tile], mean)
    return add_mismatches(numbers, block.codes[tile], mode, metric)


@inner
def fetch_ahead(numbers: Array, place: int, n_places: int) -> None:
    """Fetch the next tile a few lines at each place of a loop, so that memory and arithmetic overlap."""
    size = 4 * TILE * len(numbers)
    line = LINE * place
    while line < size:
        prefetch(numbers, size + line)
        line += LINE * n_places


@inner
def number_costs(numbers: Array, holes: bool, means: Array, candidates: Array, out: Array) -> None:
    """Take the candidates in pairs. One alone has too few sums to keep the multipliers busy."""
    paired = 0 if holes else len(candidates) // 2 * 2
    for place in range(0, paired, 2):
        fetch_ahead(numbers, place // 2, paired // 2)
        first, second = candidates[place], candidates[place + 1]
        one = other = splat(np.float32(0))
        for column in range(len(numbers)):
            values = load(numbers, column)
            gap, other_gap = splat(means[first, column]) - values, splat(means[second, column]) - values
            one, other = multiply_add(gap, gap, one), multiply_add(other_gap, other_gap, other)
        store(out, first, one)
        store(out, second, other)
    for cluster in candidates[paired:]:
        store(out, cluster, number_cost(numbers, holes, means[cluster]))


@kernel
def tile_costs(
    block: Block, tile: Any, prototypes: Prototypes, metric: Metric, candidates: Array, out: Array
) -> None:
    """Fill `out`, (clusters, TILE), for the candidates."""
    number_costs(block.numbers[tile], block.holes[tile], prototypes.means, candidates, out)
    codes = block.codes[tile]
    if prototypes.tabled:
        for cluster in candidates:
            cost = add_level_costs(load(out, cluster), codes, prototypes.table[cluster], metric, out[cluster])
            store(out, cluster, cost)
    elif len(codes):
        for cluster in candidates:
            store(out, cluster, add_mismatches(load(out, cluster), codes, prototypes.modes[cluster], metric))


@kernel
def every_cost(block: Block, prototypes: Prototypes, metric: Metric, clusters: Array, out: Array) -> None:
    """Fill `out`, (tiles, clusters, TILE). `clusters` counts from 0, in uint32."""
    for tile in range(len(block.fill)):
        tile_costs(block, tile, prototypes, metric, clusters, out[tile])
