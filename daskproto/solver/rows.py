"""A block of rows, assigned again and again under one way of pruning."""

from collections.abc import Callable
from enum import Enum
from math import ceil

import numpy as np

from ..arrays import Array, allocate
from .kernels.arrays import Block, Cells, Metric, Prototypes, Totals
from .kernels.assign import Assignment, Bounds, Scratch, assign
from .kernels.index import CELL_ROWS
from .kernels.lanes import TILE
from .kernels.totals import add_rows, move_rows
from .layouts import NO_CELLS, Layout, by_cluster, index_block, runs_of
from .points import Points, cost_matrix, costs_between

FEWEST_CONSIDERED = 5
TURNS = 3
NO_BOUNDS = Bounds(NO_CELLS, np.empty((0, 0)), np.empty((0, 0), np.float32), np.empty(0, np.int32), False)
Indexed = Callable[[], tuple[Layout, Block]] | None  # reads a stored index, and puts the rows in its order


class Method(Enum):
    """A way to shorten the lists of candidates, by its name in the `pruning` parameter."""

    AUTO = "auto"
    NONE = None
    PARTIAL = "partial"
    TRIANGLE = "triangle"
    GRID = "grid"
    BITMAP = "bitmap"


def considered(alpha: float, k: int) -> int:
    return min(k, max(FEWEST_CONSIDERED, ceil(alpha * k)))


def narrowed(between: Array, count: int, turn: int) -> Array:
    """Leave each prototype `count` to consider: the nearest always, and the next nearest in turns."""
    if count == len(between):
        return between
    np.fill_diagonal(between, -1)
    always, others = 2 * count // 5, count - 2 * count // 5
    pool = np.arange(always, min(always + TURNS * others, len(between)))
    ranks = np.r_[:always, pool[(np.arange(others) * len(pool) // others + turn % TURNS) % len(pool)]]
    kept, narrow = between.argsort(axis=1, kind="stable")[:, ranks], np.full_like(between, np.nan)
    np.put_along_axis(narrow, kept, np.take_along_axis(between, kept, axis=1), axis=1)
    return narrow


class Rows:
    """Keeps labels and totals from one assignment to the next, so that only rows that move cost more."""

    def __init__(
        self, source: Block, metric: Metric, stored: Indexed = None, cell_rows: int = CELL_ROWS
    ) -> None:
        self.source, self.metric, self.stored, self.cell_rows = source, metric, stored, cell_rows
        self.block, self.n_rows = source, source.n_rows
        self.layout: Layout | None = None
        self.indexed: tuple[Layout, Block] | None = None  # the rows in cell order, once they are needed
        self.runs: Cells | None = None  # the cells of the rows in their own order, likewise
        self.n_distances = self.moved = 0
        self.k, self.counted = 0, np.empty((0, TILE), np.int32)

    @property
    def in_cells(self) -> bool:
        return self.layout is not None and self.layout.cells is not NO_CELLS

    @property
    def grouped(self) -> bool:
        return self.layout is not None and not self.in_cells

    def begin(self, k: int, ties: bool = False) -> None:
        """Forget all labels and totals."""
        if self.grouped:
            self.layout, self.block = None, self.source
        self.k = k
        self.scratch = Scratch.of(k)
        self.totals: Totals | None = None
        self.reset(ties)

    def reset(self, ties: bool = False) -> None:
        tiles = len(self.block.fill)
        self.state = Assignment(
            allocate((tiles, TILE), np.int32),
            allocate((tiles, TILE), np.float32),
            allocate((tiles if ties else 0, TILE), np.int32),
            np.full(tiles, -1, np.int32),
        )
        self.anchors: Array | None = None

    def arrange(self, layout: Layout, block: Block) -> None:
        if self.totals is not None:
            self.counted = self.in_source_order(self.counted).reshape(-1)[layout.order]
        self.layout, self.block, self.moved = layout, block, 0
        self.reset(len(self.state.ties) > 0)

    def order_by_cell(self) -> None:
        if self.indexed is None and self.stored:
            self.indexed = self.stored()
        elif self.indexed is None:
            layout = index_block(self.source, self.metric, self.cell_rows)
            self.indexed = layout, layout.arrange(self.source)
        if not self.in_cells:
            self.arrange(*self.indexed)

    def own_runs(self) -> Cells:
        self.runs = self.runs or runs_of(self.source, self.metric, self.cell_rows)
        return self.runs

    def order_by_cluster(self) -> None:
        """Group the rows by their last labels, which become the tiles' anchors."""
        labels = self.in_source_order(self.state.labels)
        layout = by_cluster(self.source, labels, self.in_source_order(self.state.costs), self.k)
        self.arrange(layout, layout.arrange(self.source))
        self.anchors = labels.reshape(-1)[layout.order[:, 0]]

    def in_source_order(self, values: Array) -> Array:
        if self.layout is None:
            return values
        restored = allocate(self.source.weights.shape, values.dtype)
        restored[-1] = 0  # its spare lanes
        restored.reshape(-1)[self.layout.order] = values
        return restored

    def per_row(self, values: Array) -> Array:
        return self.in_source_order(values).reshape(-1)[: self.n_rows]

    def bounds(self, prototypes: Prototypes, method: Method, alpha: float, turn: int) -> Bounds:
        if method is Method.NONE:
            return NO_BOUNDS
        if method is Method.PARTIAL:
            bounds = NO_BOUNDS._replace(partial=True)
        elif method is Method.TRIANGLE:
            between = costs_between(prototypes, prototypes, self.metric)
            bounds = NO_BOUNDS._replace(between=narrowed(between, considered(alpha, self.k), turn))
        else:
            cells = self.layout.cells if self.layout else self.own_runs()
            if method is Method.GRID:
                cells = cells._replace(level_bits=NO_CELLS.level_bits)
            bounds = NO_BOUNDS._replace(cells=cells, across=np.array(prototypes.means.T, float, order="C"))
        if self.anchors is None:
            # Any prototype is a safe anchor, and the nearest to a tile's or cell's first row prunes well.
            tiles, span = len(self.block.fill), bounds.cells.span
            firsts = Points.pick(self.block, np.arange(0, tiles, span) * TILE).block()
            self.anchors = nearest(firsts, prototypes, self.metric).labels.repeat(span)[:tiles]
        return bounds._replace(anchors=self.anchors)

    def assign(
        self, prototypes: Prototypes, method: Method = Method.NONE, alpha: float = 1.0, turn: int = 0
    ) -> int:
        """Label the rows, which are in the method's order, and return the costs evaluated."""
        if method not in (Method.GRID, Method.BITMAP):
            self.state.settled[:] = -1
        bounds = self.bounds(prototypes, method, alpha, turn)
        evaluated = assign(self.block, prototypes, self.metric, bounds, self.scratch, self.state)
        self.n_distances += evaluated
        return evaluated

    def count(self) -> Totals:
        """Bring the totals up to the labels."""
        labels = self.state.labels
        if self.totals is None:
            self.totals, self.counted = totals_of(self.block, labels, self.k, self.metric), labels.copy()
        else:
            self.moved += move_rows(self.block, labels, self.counted, self.metric.offsets, self.totals)
        return self.totals


def nearest(block: Block, prototypes: Prototypes, metric: Metric) -> Assignment:
    """Assign a block once, unpruned."""
    rows = Rows(block, metric)
    rows.begin(prototypes.k)
    rows.assign(prototypes)
    return rows.state


def totals_of(block: Block, labels: Array, k: int, metric: Metric) -> Totals:
    """Sum rows by their labels, (tiles, TILE), leaving out those labelled -1."""
    totals = Totals.zeros(k, metric)
    add_rows(block, labels, metric.offsets, totals)
    return totals


def costliest(block: Block, prototypes: Prototypes, metric: Metric, count: int) -> Points:
    """Pick up to `count` rows, each the costliest given the prototypes and the picks before it."""
    plain = Prototypes.matching(prototypes.means, prototypes.modes)
    costs = (nearest(block, plain, metric).costs * (block.weights > 0)).reshape(-1)[: block.n_rows]
    picks: list[np.intp] = []
    while len(picks) < count and costs.any():
        picks.append(costs.argmax())
        pick = Points.pick(block, np.array(picks[-1:])).prototypes(metric)
        np.minimum(costs, cost_matrix(block, pick, metric)[:, 0], out=costs)
    return Points.pick(block, np.array(picks, int))
