"""How `pruning="auto"` chooses a method. It goes by counts, never by clocks, so that fits repeat.

Work is counted in distances for each row, so an unpruned assignment is about k. A method is tried on a
sample, and taken if it promises clearly less work over the iterations ahead, its set-up included.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .distances import cost_matrix, triangle_costs
from .kernels.arrays import Block, Cells, Metric, Prototypes
from .kernels.assign import Assignment, Scratch, assign
from .kernels.lanes import TILE
from .layouts import cells_in_place, index_block
from .points import Points
from .pruning import Method, Pruning, box_bounds, first_anchors, n_considered

# What each job takes, in distances for each row.
LOADING = 3  # fetching a row, which a cell of one candidate is spared
DESCRIBING = 25  # finding the boxes and bitmaps of rows as they lie
REORDERING = 80  # putting rows in cell or cluster order
INDEXING = 200  # building an index, where none is stored
TESTING = 0.1  # testing one prototype against a tile or cell

HORIZON = 30  # iterations to expect of a run that has no nearer end
CLEARLY_LESS = 0.8  # of the present work; the estimates are too rough to act on a smaller gain
GROUPINGS = 2  # times that a run under the triangle test usually groups its rows
FEWEST_ROWS = 2**13  # below this, a trial costs more than pruning saves

# The trials are small, so that each adds little to a fit that it does not help.
CELLS_TO_ONE_TRIED = 32  # of the rows as they lie
MOST_CELLS_TRIED = 12  # of those
ROWS_TO_ONE_INDEXED = 16  # in the trial of cell order
MOST_ROWS_INDEXED = 2**14  # likewise
INDEXED_TO_ONE_TRIED = 8  # cells of that small index
TRIANGLE_ROWS = 256  # in the trial of the triangle test
TILE_REACH = 5  # times a row's cost: the triangle test's 4, and a quarter more for its tile's farthest row


class Plan(NamedTuple):
    """How to prune the assignments from now on."""

    method: Method
    in_place: bool = False  # the boxes are of the rows as they lie, which need no reordering


def row_work(n_candidates: float) -> float:
    """Give the work of assigning a row that tries so many prototypes, on average."""
    return n_candidates + LOADING * min(n_candidates, 1)


@dataclass(frozen=True)
class Trials:
    """The trials of one assignment's prototypes, on samples of a block."""

    block: Block
    metric: Metric
    pruning: Pruning
    prototypes: Prototypes
    iterations_left: int  # this one included
    present_work: float  # of an assignment under the present plan

    @property
    def ahead(self) -> int:
        return min(self.iterations_left, HORIZON)

    @property
    def work_to_beat(self) -> float:
        return CLEARLY_LESS * self.ahead * self.present_work

    def expected_work(self, setup: float, n_candidates: float) -> float:
        """Give a method's work over the iterations ahead, if it leaves each row so many candidates."""
        return setup + self.ahead * TESTING * self.prototypes.k + self.ahead * row_work(n_candidates)

    def choose_boxes(self, may_stay: bool, ordering: float) -> Plan:
        """Choose among boxes of the rows as they lie, if they `may_stay`, boxes in cell order, and none.

        `ordering` is the work of getting the rows in cell order. A method that could not win is not tried.
        """
        plan = Plan(Method.NONE)
        least = self.work_to_beat
        if may_stay and self.expected_work(DESCRIBING, n_candidates=1) < least:
            expected = self.expected_work(DESCRIBING, self.candidates_in_place())
            if expected < least:
                plan = Plan(Method.BITMAP, in_place=True)
                least = expected
        could_win = self.expected_work(ordering, n_candidates=0) < least
        if could_win and self.expected_work(ordering, self.candidates_in_cell_order()) < least:
            plan = Plan(Method.BITMAP)
        return plan

    def triangle_pays(self) -> bool:
        # In every iteration, the distances among tabled prototypes run over all levels.
        among_prototypes = self.ahead * self.prototypes.k * self.prototypes.table.size / self.block.n_rows
        setup = GROUPINGS * REORDERING + among_prototypes
        if self.expected_work(setup, n_candidates=0) >= self.work_to_beat:
            return False
        return self.expected_work(setup, self.candidates_by_triangle()) < self.work_to_beat

    def sample(self, size: int) -> Block:
        rows = np.linspace(0, self.block.n_rows - 1, size).astype(int)
        return Points.pick(self.block, rows).block()

    def candidates_in_boxes(self, block: Block, cells: Cells, n_assignments: int) -> float:
        """Assign some rows by their boxes, and give the candidates of each in the last assignment."""
        anchors = first_anchors(block, self.prototypes, self.metric, cells.span)
        bounds = box_bounds(cells, self.prototypes)._replace(anchors=anchors)
        scratch = Scratch.of(self.prototypes.k)
        assignment = Assignment.blank(block.n_tiles)
        for _ in range(n_assignments):
            n_distances = assign(block, self.prototypes, self.metric, bounds, scratch, assignment)
        return n_distances / block.n_rows

    def candidates_in_place(self) -> float:
        """Estimate the candidates that boxes leave a row, from some cells of the rows as they lie."""
        span = self.pruning.cell_rows // TILE
        n_cells = self.block.n_tiles // span
        n_tried = min(MOST_CELLS_TRIED, n_cells // CELLS_TO_ONE_TRIED + 1)
        tried = np.linspace(0, n_cells - 1, n_tried).astype(int)
        tiles = span * tried[:, None] + np.arange(span)
        rows = self.block.take_tiles(tiles.reshape(-1))
        cells = cells_in_place(rows, self.metric, self.pruning.cell_rows)
        return self.candidates_in_boxes(rows, cells, n_assignments=1)

    def candidates_in_cell_order(self) -> float:
        """Estimate the candidates that boxes leave a row, from the coarser index of a sample."""
        sample = self.sample(min(self.block.n_rows // ROWS_TO_ONE_INDEXED, MOST_ROWS_INDEXED))
        layout = index_block(sample, self.metric, TILE).every(INDEXED_TO_ONE_TRIED)
        # From the second assignment on, cells of one candidate are skipped.
        return self.candidates_in_boxes(layout.arrange(sample), layout.cells, n_assignments=2)

    def candidates_by_triangle(self) -> float:
        """Estimate the candidates that the triangle test leaves a row, with the test's overheads."""
        k = self.prototypes.k
        sample = self.sample(TRIANGLE_ROWS)
        costs = cost_matrix(sample, self.prototypes, self.metric)
        has_holes = np.isnan(sample.numbers).any(axis=1).reshape(-1)
        reach = np.where(has_holes, np.inf, TILE_REACH * costs.min(axis=1))
        anchors, anchor_of_row = np.unique(costs.argmin(axis=1), return_inverse=True)
        from_anchor = triangle_costs(anchors, self.prototypes, self.metric)[anchor_of_row]
        n_within = (from_anchor <= reach[:, None]).sum(axis=1).mean()
        n_candidates = min(n_within, n_considered(self.pruning.alpha, k))
        # Each cluster leaves half a tile empty, and has its cost to every other worked out.
        overhead = (n_candidates + k) * k * TILE / 2 / self.block.n_rows
        return float(n_candidates + overhead)
