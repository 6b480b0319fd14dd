"""Choosing how to prune each assignment. Choices rest on counts, never on clocks, so they repeat.

Work is counted in distances for each row, so an unpruned assignment is about k. Three rules make up "auto":

1. Try each method on a sample: the bitmaps once, on the rows as they lie and then in cell order, and the
   triangle test at iterations 2, 4, 8 and so on.
   Switch if it promises clearly less work over the iterations ahead, reordering included.
2. Give up on a method that turns out to leave more work than no pruning.
3. Group the rows again for the triangle test once stale groups have cost as much as grouping does.
"""

from dataclasses import dataclass

import numpy as np

from ..arrays import Array
from .kernels.arrays import Block, Metric, Prototypes, Totals
from .kernels.index import CELL_ROWS
from .kernels.lanes import TILE
from .layouts import index_block
from .points import Points, cost_matrix, costs_between
from .rows import Indexed, Method, Rows, considered, costliest

LOADING = 3  # the work of fetching a row, which a cell of one candidate is spared
REORDERING = 80  # the work of putting rows in cell or cluster order
DESCRIBING = 25  # the work of finding the boxes and bitmaps of rows as they lie
INDEXING = 200  # the work of building an index, where none is stored
TESTING = 0.1  # the work of testing one prototype against a tile or cell
HORIZON = 30  # iterations to expect of a run that has no nearer end
CLEARLY_LESS = 0.8
FEWEST_ROWS = 2**13  # below this, a trial costs more than pruning saves
TRIED_RUNS = 12
DRIFT = 0.01  # under alpha, the share of rows that may leave their group before the groups are renewed


@dataclass(frozen=True)
class Pruning:
    method: Method = Method.AUTO
    alpha: float = 1.0
    prune_from: int = 2
    cell_rows: int = CELL_ROWS


def work_of(candidates: float) -> float:
    return candidates + LOADING * min(candidates, 1)


class PrunedRows:
    """Rows as Lloyd's algorithm takes them. `iterations` is the most that a run will take."""

    def __init__(
        self, block: Block, metric: Metric, pruning: Pruning, iterations: int, stored: Indexed = None
    ) -> None:
        self.block, self.metric, self.pruning, self.iterations = block, metric, pruning, iterations
        self.rows = Rows(block, metric, stored, pruning.cell_rows)

    @property
    def n_distances(self) -> int:
        return self.rows.n_distances

    @property
    def labels(self) -> Array:
        return self.rows.in_source_order(self.rows.state.labels)

    def begin(self, k: int, ties: bool = False) -> None:
        self.rows.begin(k, ties)
        automatic = self.pruning.method is Method.AUTO
        self.method = Method.NONE if automatic else self.pruning.method
        self.options = (
            [Method.BITMAP, Method.TRIANGLE] if automatic and self.rows.n_rows >= FEWEST_ROWS else []
        )
        self.iteration, self.in_place = 0, False
        self.work = work_of(k)  # of the last assignment
        self.least = self.excess = 0.0  # the least work since grouping, and the sum of all work above it

    def step(self, prototypes: Prototypes) -> Totals:
        self.assign(prototypes)
        return self.rows.count()

    def costliest(self, prototypes: Prototypes, count: int) -> Points:
        return costliest(self.block, prototypes, self.metric, count)

    def assign(self, prototypes: Prototypes) -> None:
        self.iteration += 1
        if self.options and self.iteration.bit_count() == 1:
            self.choose(prototypes)
        method = self.arrange()
        alpha = self.pruning.alpha if self.rows.grouped else 1.0
        self.work = work_of(self.rows.assign(prototypes, method, alpha, self.iteration) / self.rows.n_rows)
        if method is Method.NONE:
            return
        self.work += TESTING * prototypes.k
        self.least = min(self.least, self.work)
        self.excess += self.work - self.least
        if self.pruning.method is Method.AUTO and self.work > work_of(prototypes.k):
            self.options = [each for each in self.options if each is not method]
            self.method = Method.NONE

    def arrange(self) -> Method:
        """Put like rows in like tiles, and give the method that then applies."""
        rows = self.rows
        if self.method is Method.NONE or self.in_place:
            return self.method
        if self.method in (Method.GRID, Method.BITMAP) or self.iterations == 1:  # no labels to group by
            rows.order_by_cell()
            return self.method
        if self.iteration < max(self.pruning.prune_from, 2):
            return Method.NONE
        drifted = self.pruning.alpha < 1 and rows.moved > DRIFT * rows.n_rows
        if not rows.grouped or drifted or self.excess > REORDERING:
            rows.order_by_cluster()
            self.least, self.excess = np.inf, 0.0
        return self.method

    def choose(self, prototypes: Prototypes) -> None:
        ahead = min(self.iterations - self.iteration + 1, HORIZON)
        least = CLEARLY_LESS * ahead * self.work
        fixed = DESCRIBING + ahead * TESTING * prototypes.k
        may_stay = self.iteration == 1 and self.rows.layout is None and fixed + ahead * work_of(1) < least
        if may_stay and (expected := fixed + ahead * work_of(self.try_runs(prototypes))) < least:
            self.method, self.in_place, least = Method.BITMAP, True, expected
        for method in [each for each in self.options if each is not self.method or self.in_place]:
            fixed = self.setup(method) + ahead * TESTING * prototypes.k
            if method is Method.TRIANGLE:  # the distances among tabled prototypes run over every level
                fixed += ahead * prototypes.k * prototypes.table.size / self.rows.n_rows
            if fixed < least:
                trial = self.try_boxes if method is Method.BITMAP else self.try_triangle
                expected = fixed + ahead * work_of(trial(prototypes))
                if expected < least:
                    self.method, self.in_place, least = method, False, expected
        self.options = [each for each in self.options if each is not Method.BITMAP]

    def setup(self, method: Method) -> float:
        """Give the work of putting the rows in a method's order."""
        if method is Method.TRIANGLE:  # it needs labels, and a run groups about twice
            return 2 * REORDERING if self.iteration > 1 else np.inf
        if self.rows.indexed:  # by an earlier start
            return 0
        return REORDERING if self.rows.stored else REORDERING + INDEXING

    def sample(self, size: int) -> Block:
        return Points.pick(self.block, np.linspace(0, self.rows.n_rows - 1, size).astype(int)).block()

    def try_runs(self, prototypes: Prototypes) -> float:
        """Estimate the candidates that boxes leave a row, from some runs of the rows as they lie."""
        span, n_tiles = self.pruning.cell_rows // TILE, len(self.block.fill)
        firsts = np.linspace(0, n_tiles // span - 1, min(TRIED_RUNS, n_tiles // span // 32 + 1)).astype(int)
        tiles = (span * firsts[:, None] + np.arange(span)).reshape(-1)
        trial = Rows(
            Block(*(field[tiles] for field in self.block)), self.metric, cell_rows=self.pruning.cell_rows
        )
        trial.begin(prototypes.k)
        return trial.assign(prototypes, Method.BITMAP) / trial.n_rows

    def try_boxes(self, prototypes: Prototypes) -> float:
        """Estimate the candidates that boxes leave a row, from the coarser index of a sample."""
        sample = self.sample(min(self.rows.n_rows // 16, 2**14))
        layout = index_block(sample, self.metric, TILE).every(8)
        trial = Rows(layout.arrange(sample), self.metric)
        trial.begin(prototypes.k)
        trial.arrange(layout, trial.source)
        trial.assign(prototypes, Method.BITMAP)  # from now on, cells of one candidate are skipped
        return trial.assign(prototypes, Method.BITMAP) / trial.n_rows

    def try_triangle(self, prototypes: Prototypes) -> float:
        """Estimate the candidates that the triangle test leaves a row, allowing for its tile's farthest."""
        sample, k = self.sample(256), prototypes.k
        costs = cost_matrix(sample, prototypes, self.metric)
        reach = np.where(np.isnan(sample.numbers).any(axis=1).reshape(-1), np.inf, 5 * costs.min(axis=1))
        within = (
            costs_between(prototypes.take(costs.argmin(axis=1)), prototypes, self.metric) <= reach[:, None]
        )
        candidates = min(within.sum(axis=1).mean(), considered(self.pruning.alpha, k))
        # Each cluster leaves half a tile empty, and has its cost to every other worked out.
        return float(candidates + (candidates + k) * k * TILE / 2 / self.rows.n_rows)
