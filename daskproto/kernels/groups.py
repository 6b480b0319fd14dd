"""Assigning in two levels: rows queue by their nearest pivot, and a full tile tries that pivot's own list."""

from typing import Any, NamedTuple

import numpy as np

from .arrays import Array, Block, Metric, Prototypes
from .assign import Assignment, Scratch, choose
from .candidates import TINY, rounding, within_reach
from .costs import tile_costs
from .jit import inner, kernel
from .lanes import TILE


class Groups(NamedTuple):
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
    farthest: Array  # (groups,) float32: the most that one costs to the pivot
    tile: Block  # to gather a queue in
    nearest: Assignment  # of two tiles: by pivot, and by prototype


@inner
def gather_rows(source: Array, rows: Array, out: Array) -> None:
    """Copy rows of (tiles, columns, TILE) to the lanes of (columns, TILE)."""
    values, lanes, size = source.flat, out.flat, np.uint64(TILE)
    for lane in range(np.uint64(TILE)):
        start = rows[lane] // size * size * np.uint64(len(out)) + rows[lane] % size
        for column in range(np.uint64(len(out))):
            lanes[column * size + lane] = values[start + column * size]


@inner
def flush(
    block: Block,
    group: Any,
    queues: Queues,
    groups: Groups,
    prototypes: Prototypes,
    metric: Metric,
    scratch: Scratch,
    labels: Array,
) -> int:
    """Label a queue's rows, by the prototypes that the triangle test leaves, and empty it."""
    tile, rows, listed = queues.tile, queues.rows[group], scratch.lists[0]
    gather_rows(block.numbers, rows, tile.numbers[0])
    gather_rows(block.codes, rows, tile.codes[0])
    tile.holes[0] = queues.farthest[group] == np.inf
    reach = 4 * (1 + rounding(prototypes)) * queues.farthest[group] + TINY
    candidates = groups.candidates[groups.starts[group] : groups.starts[group + np.uint64(1)]]
    kept = within_reach(groups.excess[group], reach, candidates, listed)
    tile_costs(tile, np.int64(0), prototypes, metric, listed[:kept], scratch.costs)
    choose(scratch.costs, listed[:kept], 1, queues.nearest)
    count = np.int64(queues.fill[group])
    for lane in range(count):
        labels[rows[lane]] = queues.nearest.labels[1, lane]
    queues.fill[group], queues.farthest[group] = 0, 0
    return kept * count


@kernel
def assign_in_groups(
    block: Block,
    prototypes: Prototypes,
    metric: Metric,
    groups: Groups,
    queues: Queues,
    scratch: Scratch,
    labels: Array,
) -> int:
    """Fill `labels`, a flat array, and return how many costs of a row to a prototype that took."""
    evaluated = 0
    for tile in range(len(block.fill)):
        tile_costs(block, tile, groups.pivots, metric, groups.numbers, scratch.costs)
        choose(scratch.costs, groups.numbers, 0, queues.nearest)
        evaluated += len(groups.numbers) * block.fill[tile]
        for lane in range(block.fill[tile]):
            group = np.uint64(queues.nearest.labels[0, lane])
            cost = (
                np.float32(np.inf) if block.holes[tile] else queues.nearest.costs[0, lane]
            )  # no bound holds
            queues.farthest[group] = max(queues.farthest[group], cost)
            queues.rows[group, queues.fill[group]] = tile * TILE + lane
            queues.fill[group] += np.uint64(1)
            if queues.fill[group] == TILE:
                evaluated += flush(block, group, queues, groups, prototypes, metric, scratch, labels)
    for last in range(np.uint64(len(groups.numbers))):
        if queues.fill[last]:
            evaluated += flush(block, last, queues, groups, prototypes, metric, scratch, labels)
    return evaluated
