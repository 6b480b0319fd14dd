"""Giving each row its nearest prototype, out of those that pruning leaves."""

from typing import NamedTuple

import numpy as np

from ...arrays import Array, allocate
from .arrays import Block, Cells, Metric, Prototypes
from .candidates import TINY, rounding, within_box, within_numbers, within_reach
from .costs import tile_costs
from .jit import inner, kernel
from .lanes import TILE, count_down, largest, lesser, load, splat, store, where


class Bounds(NamedTuple):
    """The pruning of one assignment. An empty array turns its method off."""

    cells: Cells
    across: Array  # (number columns, clusters) float64: the means, for the box test
    between: Array  # (clusters, clusters) float32: costs among prototypes, NaN if not considered
    anchors: Array  # (tiles,) int32: a prototype near each tile
    partial: bool


class Scratch(NamedTuple):
    costs: Array  # (clusters, TILE) float32
    margins: Array  # (clusters,) float64
    lists: Array  # (2, clusters) uint32: the candidates of a cell, and of a tile

    @classmethod
    def of(cls, k: int) -> "Scratch":
        return cls(allocate((k, TILE), np.float32), np.empty(k), np.empty((2, k), np.uint32))


class Assignment(NamedTuple):
    labels: Array  # (tiles, TILE) int32
    costs: Array  # (tiles, TILE) float32; stale in a cell that was skipped
    ties: Array  # (tiles, TILE) int32: not 0 where two prototypes are nearest; no tiles if not wanted
    settled: Array  # (cells,) int32: the label of a cell that had one candidate, else -1


@inner
def choose(costs: Array, candidates: Array, tile: int, out: Assignment) -> None:
    best = splat(np.float32(np.inf))
    for cluster in candidates:
        best = lesser(best, load(costs, cluster))
    store(out.costs, tile, best)
    labels = splat(np.int32(0))
    for place in range(len(candidates) - 1, -1, -1):  # descending, so that ties go to the lowest
        labels = where(load(costs, candidates[place]) <= best, splat(np.int32(candidates[place])), labels)
    store(out.labels, tile, labels)
    if len(out.ties):
        ties = splat(np.int32(1))
        for cluster in candidates:
            ties = count_down(ties, load(costs, cluster) <= best)
        store(out.ties, tile, ties)


@kernel
def assign(
    block: Block, prototypes: Prototypes, metric: Metric, bounds: Bounds, scratch: Scratch, out: Assignment
) -> int:
    """Label a block, and return how many whole costs of a row to a prototype that took."""
    means, span = prototypes.means, bounds.cells.span
    boxed, triangle = len(bounds.cells.boxes) > 0, len(bounds.between) > 0
    of_cell, of_tile = scratch.lists[0], scratch.lists[1]
    listed, evaluated, margin = len(means), 0, 4 * (1 + rounding(prototypes))
    for cluster in range(listed):
        of_cell[cluster] = cluster
    for cell in range((len(block.fill) + span - 1) // span):
        first = cell * span
        if boxed:
            near = bounds.anchors[first]
            listed = within_box(
                bounds.cells, cell, near, prototypes, bounds.across, metric, scratch.margins, of_cell
            )
            if listed == 1 and out.settled[cell] == near:
                continue
            out.settled[cell] = near if listed == 1 else -1
        for tile in range(first, min(first + span, len(block.fill))):
            candidates = of_cell[:listed]
            if triangle or bounds.partial:
                anchor = bounds.anchors[first if boxed else tile]
                of_tile[0] = anchor
                tile_costs(block, tile, prototypes, metric, of_tile[:1], scratch.costs)
                own = load(scratch.costs, anchor)
                if triangle:
                    reach = np.inf if block.holes[tile] else margin * largest(own) + TINY
                    kept = within_reach(bounds.between[anchor], reach, candidates, of_tile)
                    candidates = of_tile[:kept]
                if bounds.partial:
                    kept = within_numbers(block, tile, means, scratch.costs[anchor], candidates, of_tile)
                    candidates = of_tile[:kept]
            tile_costs(block, tile, prototypes, metric, candidates, scratch.costs)
            choose(scratch.costs, candidates, tile, out)
            evaluated += len(candidates) * block.fill[tile]
        if boxed:
            bounds.anchors[first] = out.labels[first, 0]
    return evaluated
