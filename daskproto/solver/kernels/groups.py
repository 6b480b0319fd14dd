"""Assigning in two levels.

Rows queue by their nearest coarse centre, and a full tile of them tries only that centre's candidates.
A group is the rows of one coarse centre.
"""

from typing import NamedTuple

import numpy as np

from ...arrays import Floats, Integers, Labels
from .arrays import Block, Metric, Prototypes
from .assign import Assignment, Scratch, choose_nearest
from .candidates import triangle_reach, within_reach
from .costs import matching_cost, tile_costs
from .jit import inner, kernel
from .lanes import TILE, Lanes, bits, count_bits, first_lanes, load, lowest_bit, splat, store, where
from .tiles import gather_column, has_holes

FEWEST_IN_PLACE = 24  # rows of one group in a tile, from which labelling them there is quicker than queueing
BY_GROUP = 0  # the tile of `Queues.nearest` that holds each row's coarse centre
BY_PROTOTYPE = 1  # the one that holds its prototype


class Groups(NamedTuple):
    """The prototypes, and which of them each group has to try."""

    prototypes: Prototypes
    coarse_centres: Prototypes
    every_group: Integers  # (groups,) uint32, counting from 0
    starts: Integers  # (groups + 1,) int64: where each group's candidates start
    candidates: Integers  # uint32, ascending within each group
    excess: Floats  # (groups, clusters) float32: the square of how much farther each is than the nearest


class Queues(NamedTuple):
    """The rows that wait in each group. They were read lately, so they are still in the cache."""

    rows: Integers  # (groups, TILE) uint64
    fill: Integers  # (groups,) uint64
    gathered: Block  # one tile, to gather a queue in
    nearest: Assignment  # of two tiles: BY_GROUP and BY_PROTOTYPE

    @classmethod
    def empty(cls, n_groups: int, metric: Metric) -> "Queues":
        return cls(
            rows=np.zeros((n_groups, TILE), np.uint64),
            fill=np.zeros(n_groups, np.uint64),
            gathered=Block.blank(TILE, metric.n_numbers, metric.n_categories),
            nearest=Assignment.blank(n_tiles=2),
        )


@inner
def choose_in_group(
    block: Block,
    tile: int,
    in_group: Lanes,
    group: np.uint64,
    groups: Groups,
    metric: Metric,
    scratch: Scratch,
    out: Assignment,
) -> int:
    """Label a tile's rows that are `in_group`, and return how many candidates they tried."""
    to_centre = matching_cost(block, tile, groups.coarse_centres, group, metric)
    to_centre = where(in_group, to_centre, splat(np.float32(0)))
    reach = triangle_reach(to_centre, block.holes[tile], groups.prototypes)
    considered = groups.candidates[groups.starts[group] : groups.starts[group + np.uint64(1)]]
    n_kept = within_reach(groups.excess[group], reach, considered, scratch.tile_candidates)
    candidates = scratch.tile_candidates[:n_kept]
    tile_costs(block, tile, groups.prototypes, metric, candidates, scratch.costs)
    choose_nearest(scratch.costs, candidates, BY_PROTOTYPE, out)
    return n_kept


@inner
def flush(
    block: Block,
    group: np.uint64,
    queues: Queues,
    groups: Groups,
    metric: Metric,
    scratch: Scratch,
    labels: Labels,
) -> int:
    """Label a queue's rows and empty it. Returns the costs that this took."""
    gathered = queues.gathered
    rows = queues.rows[group]
    n_rows = np.int64(queues.fill[group])
    for column in range(block.numbers.shape[1]):
        gather_column(block.numbers, column, rows, gathered.numbers[0, column])
    for column in range(block.codes.shape[1]):
        gather_column(block.codes, column, rows, gathered.codes[0, column])
    gathered.holes[0] = has_holes(gathered.numbers[0])

    only_tile = np.int64(0)  # for a plain 0, numba would compile the callees again
    filled = first_lanes(n_rows)
    n_tried = choose_in_group(gathered, only_tile, filled, group, groups, metric, scratch, queues.nearest)
    for lane in range(n_rows):
        labels[rows[lane]] = queues.nearest.labels[BY_PROTOTYPE, lane]
    queues.fill[group] = 0
    return n_tried * n_rows


@kernel
def assign_in_groups(
    block: Block, groups: Groups, metric: Metric, queues: Queues, scratch: Scratch, labels: Labels
) -> int:
    """Fill `labels`, a flat array, and return how many costs of a row to a prototype that took."""
    nearest = queues.nearest
    n_distances = 0
    for tile in range(len(block.fill)):
        tile_costs(block, tile, groups.coarse_centres, metric, groups.every_group, scratch.costs)
        choose_nearest(scratch.costs, groups.every_group, BY_GROUP, nearest)
        n_distances += len(groups.every_group) * block.fill[tile]
        waiting = bits(first_lanes(block.fill[tile]))

        # In a sorted table, much of a tile is in its first row's group.
        group = np.uint64(nearest.labels[BY_GROUP, 0])
        in_group = load(nearest.labels, BY_GROUP) == splat(np.int32(group))
        if count_bits(bits(in_group)) >= FEWEST_IN_PLACE:
            n_tried = choose_in_group(block, tile, in_group, group, groups, metric, scratch, nearest)
            store(labels, tile, load(nearest.labels, BY_PROTOTYPE))  # the other lanes' are replaced later
            n_distances += n_tried * block.fill[tile]
            waiting &= ~bits(in_group)

        while waiting:
            lane = lowest_bit(waiting)
            waiting &= waiting - np.uint64(1)
            group = np.uint64(nearest.labels[BY_GROUP, lane])
            place = queues.fill[group]
            queues.rows[group, place] = np.uint64(tile * TILE) + lane
            queues.fill[group] = place + np.uint64(1)
            if place == TILE - 1:
                n_distances += flush(block, group, queues, groups, metric, scratch, labels)

    for unfinished in range(np.uint64(len(groups.every_group))):
        if queues.fill[unfinished]:
            n_distances += flush(block, unfinished, queues, groups, metric, scratch, labels)
    return n_distances
