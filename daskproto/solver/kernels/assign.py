"""Giving each row its nearest prototype, out of those that pruning leaves."""

from typing import NamedTuple

import numpy as np

from ...arrays import Floats, Integers, Labels, allocate
from .arrays import NO_CELLS, Block, Cells, Metric, Prototypes
from .candidates import triangle_reach, within_box, within_numbers, within_reach
from .costs import tile_costs
from .jit import inner, kernel
from .lanes import TILE, count_down, lesser, load, splat, store, where

UNSETTLED = -1  # in place of a label, for a cell whose rows have to be assigned


class Bounds(NamedTuple):
    """The pruning of one assignment. An empty array turns its method off."""

    cells: Cells  # for the box test
    means_by_column: Floats  # (number columns, clusters) float64, likewise
    between: Floats  # (clusters, clusters) float32: costs for the triangle test, NaN if not considered
    anchors: Labels  # (tiles,): a prototype near each tile, which the others have to match
    partial: bool  # whether to rule prototypes out by their numbers alone


NO_BOUNDS = Bounds(
    cells=NO_CELLS,
    means_by_column=np.empty((0, 0)),
    between=np.empty((0, 0), np.float32),
    anchors=np.empty(0, np.int32),
    partial=False,
)


class Scratch(NamedTuple):
    costs: Floats  # (clusters, TILE) float32
    margins: Floats  # (clusters,) float64
    cell_candidates: Integers  # (clusters,) uint32
    tile_candidates: Integers  # (clusters,) uint32

    @classmethod
    def of(cls, k: int) -> "Scratch":
        return cls(
            costs=allocate((k, TILE), np.float32),
            margins=np.empty(k),
            cell_candidates=np.empty(k, np.uint32),
            tile_candidates=np.empty(k, np.uint32),
        )


class Assignment(NamedTuple):
    labels: Labels  # (tiles, TILE)
    costs: Floats  # (tiles, TILE) float32; stale in a cell that was skipped
    ties: Integers  # (tiles, TILE) int32: not 0 where two prototypes are nearest; no tiles if not wanted
    settled: Labels  # (at least cells,): the label of a cell that had one candidate, else UNSETTLED

    @classmethod
    def blank(cls, n_tiles: int, ties: bool = False) -> "Assignment":
        return cls(
            labels=allocate((n_tiles, TILE), np.int32),
            costs=allocate((n_tiles, TILE), np.float32),
            ties=allocate((n_tiles if ties else 0, TILE), np.int32),
            settled=np.full(n_tiles, UNSETTLED, np.int32),
        )


@inner
def choose_nearest(costs: Floats, candidates: Integers, tile: int, out: Assignment) -> None:
    """Fill a tile of `out` from the candidates' `costs`, which is (clusters, TILE)."""
    least = splat(np.float32(np.inf))
    for cluster in candidates:
        least = lesser(least, load(costs, cluster))
    store(out.costs, tile, least)

    labels = splat(np.int32(0))
    for place in range(len(candidates) - 1, -1, -1):  # descending, so that ties go to the lowest
        candidate = candidates[place]
        labels = where(load(costs, candidate) <= least, splat(np.int32(candidate)), labels)
    store(out.labels, tile, labels)

    if len(out.ties):
        ties = splat(np.int32(1))  # comes to 0 where just one candidate has the least cost
        for cluster in candidates:
            ties = count_down(ties, load(costs, cluster) <= least)
        store(out.ties, tile, ties)


@kernel
def assign(
    block: Block, prototypes: Prototypes, metric: Metric, bounds: Bounds, scratch: Scratch, out: Assignment
) -> int:
    """Label a block, and return how many whole costs of a row to a prototype that took."""
    use_boxes = len(bounds.cells.boxes) > 0
    use_triangle = len(bounds.between) > 0
    n_tiles = len(block.fill)
    span = bounds.cells.span
    of_cell = scratch.cell_candidates
    of_tile = scratch.tile_candidates

    n_listed = len(prototypes.means)
    for cluster in range(n_listed):
        of_cell[cluster] = cluster

    n_distances = 0
    for cell in range((n_tiles + span - 1) // span):
        first = cell * span
        if use_boxes:
            anchor = bounds.anchors[first]
            n_listed = within_box(
                bounds.cells,
                cell,
                anchor,
                prototypes,
                bounds.means_by_column,
                metric,
                scratch.margins,
                of_cell,
            )
            # The anchor is always listed. If it is alone again, the cell's labels already stand.
            if n_listed == 1 and out.settled[cell] == anchor:
                continue
            out.settled[cell] = anchor if n_listed == 1 else UNSETTLED

        for tile in range(first, min(first + span, n_tiles)):
            candidates = of_cell[:n_listed]
            if use_triangle or bounds.partial:
                # Both tests start from the rows' costs to the anchor.
                anchor = bounds.anchors[first if use_boxes else tile]
                of_tile[0] = anchor
                tile_costs(block, tile, prototypes, metric, of_tile[:1], scratch.costs)
                to_anchor = load(scratch.costs, anchor)
                if use_triangle:
                    reach = triangle_reach(to_anchor, block.holes[tile], prototypes)
                    n_kept = within_reach(bounds.between[anchor], reach, candidates, of_tile)
                    candidates = of_tile[:n_kept]
                if bounds.partial:
                    ceiling = scratch.costs[anchor]
                    n_kept = within_numbers(block, tile, prototypes.means, ceiling, candidates, of_tile)
                    candidates = of_tile[:n_kept]
            tile_costs(block, tile, prototypes, metric, candidates, scratch.costs)
            choose_nearest(scratch.costs, candidates, tile, out)
            n_distances += len(candidates) * block.fill[tile]

        if use_boxes:
            bounds.anchors[first] = out.labels[first, 0]  # for the next assignment
    return n_distances
