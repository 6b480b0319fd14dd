"""Assigning in two levels: rows queue by their nearest pivot, and a full tile tries that pivot's own list."""

from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from ...arrays import Array
from .arrays import Block, Metric, Prototypes
from .assign import Assignment, Scratch, choose
from .candidates import TINY, rounding, within_reach
from .costs import matching_cost, tile_costs
from .jit import inner, kernel
from .lanes import TILE, bits, count_bits, first_lanes, largest, load, splat, store, where
from .tiles import gather_column, has_holes

FEWEST_IN_PLACE = 24  # rows of one pivot in a tile, from which they are labelled there and need no queue


class Groups(NamedTuple):
    prototypes: Prototypes
    pivots: Prototypes
    numbers: Array  # (groups,) uint32, counting from 0
    starts: Array  # (groups + 1,) int64: where each pivot's candidates start
    candidates: Array  # uint32, ascending for each pivot
    excess: (
        Array  # (groups, clusters) float32: the square of how much farther each is than the pivot's nearest
    )


class Queues(NamedTuple):
    """The rows that wait for each pivot. They were read lately, so they are still in the cache."""

    rows: Array  # (groups, TILE) uint64
    fill: Array  # (groups,) uint64
    tile: Block  # to gather a queue in
    nearest: Assignment  # of two tiles: by pivot, and by prototype


@inner
def choose_in_group(
    block: Block,
    tile: int,
    members: Any,
    group: Any,
    groups: Groups,
    metric: Metric,
    scratch: Scratch,
    out: Assignment,
) -> int:
    """Label the `members` of a tile, in tile 1 of `out`. Returns how many candidates they tried."""
    costs = where(members, matching_cost(block, tile, groups.pivots, group, metric), splat(np.float32(0)))
    reach = np.inf if block.holes[tile] else 4 * (1 + rounding(groups.prototypes)) * largest(costs) + TINY
    candidates = groups.candidates[groups.starts[group] : groups.starts[group + np.uint64(1)]]
    listed = scratch.lists[0]
    kept = within_reach(groups.excess[group], reach, candidates, listed)
    tile_costs(block, tile, groups.prototypes, metric, listed[:kept], scratch.costs)
    choose(scratch.costs, listed[:kept], 1, out)
    return kept


@inner
def flush(
    block: Block, group: Any, queues: Queues, groups: Groups, metric: Metric, scratch: Scratch, labels: Array
) -> int:
    """Label a queue's rows, and empty it."""
    tile, rows, count = queues.tile, queues.rows[group], np.int64(queues.fill[group])
    for column in range(block.numbers.shape[1]):
        gather_column(block.numbers, column, rows, tile.numbers[0, column])
    for column in range(block.codes.shape[1]):
        gather_column(block.codes, column, rows, tile.codes[0, column])
    tile.holes[0] = has_holes(tile.numbers[0])
    kept = choose_in_group(
        tile, np.int64(0), first_lanes(count), group, groups, metric, scratch, queues.nearest
    )
    for lane in range(count):
        labels[rows[lane]] = queues.nearest.labels[1, lane]
    queues.fill[group] = 0
    return kept * count


@kernel
def assign_in_groups(
    block: Block, groups: Groups, metric: Metric, queues: Queues, scratch: Scratch, labels: Array
) -> int:
    """Fill `labels`, a flat array, and return how many costs of a row to a prototype that took."""
    evaluated, nearest = 0, queues.nearest
    for tile in range(len(block.fill)):
        tile_costs(block, tile, groups.pivots, metric, groups.numbers, scratch.costs)
        choose(scratch.costs, groups.numbers, 0, nearest)
        evaluated += len(groups.numbers) * block.fill[tile]
        left, group = bits(first_lanes(block.fill[tile])), np.uint64(nearest.labels[0, 0])
        alike = load(nearest.labels, 0) == splat(np.int32(group))
        if count_bits(bits(alike)) >= FEWEST_IN_PLACE:
            kept = choose_in_group(block, tile, alike, group, groups, metric, scratch, nearest)
            store(labels, tile, load(nearest.labels, 1))  # those of the other lanes are replaced later
            evaluated += kept * block.fill[tile]
            left &= ~bits(alike)
        while left:
            lane = np.uint64(trailing_zeros(left))
            left &= left - np.uint64(1)
            group = np.uint64(nearest.labels[0, lane])
            place = queues.fill[group]
            queues.rows[group, place] = np.uint64(tile * TILE) + lane
            queues.fill[group] = place + np.uint64(1)
            if place == TILE - 1:
                evaluated += flush(block, group, queues, groups, metric, scratch, labels)
    for last in range(np.uint64(len(groups.numbers))):
        if queues.fill[last]:
            evaluated += flush(block, last, queues, groups, metric, scratch, labels)
    return evaluated
