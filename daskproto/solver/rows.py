"""Rows in memory, as Lloyd's algorithm takes them."""

from functools import cached_property

import numpy as np

from ..arrays import Array, Labels, allocate
from .auto_pruning import FEWEST_ROWS, INDEXING, REORDERING, TESTING, Plan, Trials, row_work
from .distances import costliest
from .kernels.arrays import NO_CELLS, Block, Cells, Metric, Prototypes, Totals
from .kernels.assign import NO_BOUNDS, UNSETTLED, Assignment, Bounds, Scratch, assign
from .kernels.totals import move_rows
from .layouts import IndexReader, Layout, by_cluster, cells_in_place, index_block
from .points import Points
from .pruning import NO_PRUNING, Method, Pruning, box_bounds, first_anchors, triangle_bounds
from .totals import totals_of

MOST_DRIFT = 0.01  # under alpha, the share of rows that may leave their group before the groups are renewed


class Rows:
    """A block that is assigned again and again, in whatever order lets it be pruned.

    `source` has the rows as they were given, and `arranged` has them in the order of `layout`. `assignment`
    is of the arranged rows. The totals are kept between assignments, so that only rows that move cost more.

    `iterations` is the most that a run will take, and `stored` reads the rows' index if they have one.
    """

    def __init__(
        self,
        source: Block,
        metric: Metric,
        pruning: Pruning = NO_PRUNING,
        iterations: int = 1,
        stored: IndexReader | None = None,
    ) -> None:
        self.source = source
        self.metric = metric
        self.pruning = pruning
        self.iterations = iterations
        self.stored = stored
        self.n_rows = source.n_rows
        self.n_distances = 0
        self.arranged = source
        self.layout: Layout | None = None
        self.indexed: tuple[Layout, Block] | None = None  # the rows in cell order, once a run has needed that

    # A run.

    def begin(self, k: int, ties: bool = False) -> None:
        """Forget all labels and totals. With `ties`, assignments mark the rows that are as near to two."""
        if self.in_cluster_order:
            self.layout = None
            self.arranged = self.source
        self.k = k
        self.ties = ties
        self.scratch = Scratch.of(k)
        self.totals: Totals | None = None
        self.iteration = 0
        self.plan = Plan(Method.NONE if self.pruning.method is Method.AUTO else self.pruning.method)
        self.work = row_work(k)  # of the last assignment, in distances for each row
        self.forget_assignment()

    def forget_assignment(self) -> None:
        self.assignment = Assignment.blank(self.arranged.n_tiles, self.ties)
        self.anchors: Labels | None = None
        # Since the rows were put in this order:
        self.n_moved = 0
        self.least_work = np.inf
        self.wasted_work = 0.0  # the sum of all work above the least

    def step(self, prototypes: Prototypes) -> Totals:
        self.assign(prototypes)
        return self.count()

    def assign(self, prototypes: Prototypes) -> None:
        """Give each row its nearest prototype, in `assignment`."""
        self.iteration += 1
        if self.pruning.method is Method.AUTO and self.n_rows >= FEWEST_ROWS:
            self.plan = self.best_plan(prototypes)
        method = self.prepare()
        if not method.uses_boxes:
            self.assignment.settled[:] = UNSETTLED
        bounds = self.bounds(prototypes, method)
        n_distances = assign(self.arranged, prototypes, self.metric, bounds, self.scratch, self.assignment)
        self.n_distances += n_distances

        self.work = row_work(n_distances / self.n_rows)
        if method is not Method.NONE:
            self.work += TESTING * prototypes.k
        self.least_work = min(self.least_work, self.work)
        self.wasted_work += self.work - self.least_work

    def count(self) -> Totals:
        """Bring the totals up to the last assignment."""
        labels = self.assignment.labels
        if self.totals is None:
            self.totals = totals_of(self.arranged, labels, self.k, self.metric)
            self.counted: Labels = labels.copy()  # the labels that the totals are of
        else:
            self.n_moved += move_rows(self.arranged, labels, self.counted, self.metric.offsets, self.totals)
        return self.totals

    def costliest(self, prototypes: Prototypes, count: int) -> Points:
        return costliest(self.source, prototypes, self.metric, count)

    # Results, in the order that the rows were given in.

    @property
    def labels(self) -> Labels:
        """The last assignment's labels, as (tiles, TILE)."""
        return self.in_source_order(self.assignment.labels)

    def in_source_order(self, values: Array) -> Array:
        """Take values of the arranged rows, (tiles, TILE), to the source's order."""
        if self.layout is None:
            return values
        restored = allocate(self.source.weights.shape, values.dtype)
        restored[-1] = 0  # for the spare lanes
        restored.reshape(-1)[self.layout.order] = values
        return restored

    def per_row(self, values: Array) -> Array:
        """Do the same, and give one flat value for each row."""
        return self.in_source_order(values).reshape(-1)[: self.n_rows]

    # Pruning.

    def best_plan(self, prototypes: Prototypes) -> Plan:
        """Try boxes at the first iteration, and the triangle test, which needs labels, at the second."""
        if self.iteration > 2:
            return self.plan
        trials = Trials(
            block=self.source,
            metric=self.metric,
            pruning=self.pruning,
            prototypes=prototypes,
            iterations_left=self.iterations - self.iteration + 1,
            present_work=self.work,
        )
        if self.iteration == 1:
            return trials.choose_boxes(may_stay=self.layout is None, ordering=self.work_of_cell_order())
        return Plan(Method.TRIANGLE) if trials.triangle_pays() else self.plan

    def work_of_cell_order(self) -> float:
        if self.indexed:
            return 0
        return REORDERING if self.stored else REORDERING + INDEXING

    def prepare(self) -> Method:
        """Put like rows in like tiles, as the plan needs, and give the method that then applies."""
        method = self.plan.method
        if method is Method.NONE or self.plan.in_place:
            return method
        # A single assignment has no earlier labels to group by, so it takes cells for its groups.
        if method.uses_boxes or self.iterations == 1:
            self.order_by_cell()
            return method
        if self.iteration == 1 or self.iteration < self.pruning.prune_from:
            return Method.NONE
        if not self.in_cluster_order or self.groups_are_stale():
            self.order_by_cluster()
        return method

    def groups_are_stale(self) -> bool:
        # Under alpha, a row that has left its group is still held to that group's consideration set.
        if self.pruning.alpha < 1 and self.n_moved > MOST_DRIFT * self.n_rows:
            return True
        return self.wasted_work > REORDERING

    def bounds(self, prototypes: Prototypes, method: Method) -> Bounds:
        if method is Method.NONE:
            return NO_BOUNDS
        if method is Method.PARTIAL:
            bounds = NO_BOUNDS._replace(partial=True)
        elif method is Method.TRIANGLE:
            # A consideration set serves only the rows of its own cluster.
            alpha = self.pruning.alpha if self.in_cluster_order else 1.0
            bounds = triangle_bounds(prototypes, self.metric, alpha, self.iteration)
        else:
            cells = self.layout.cells if self.layout else self.source_cells
            if method is Method.GRID:
                cells = cells._replace(level_bits=NO_CELLS.level_bits)
            bounds = box_bounds(cells, prototypes)
        if self.anchors is None:
            self.anchors = first_anchors(self.arranged, prototypes, self.metric, bounds.cells.span)
        return bounds._replace(anchors=self.anchors)

    # Orders.

    @cached_property
    def source_cells(self) -> Cells:
        return cells_in_place(self.source, self.metric, self.pruning.cell_rows)

    @property
    def in_cell_order(self) -> bool:
        return self.layout is not None and self.layout.cells is not NO_CELLS

    @property
    def in_cluster_order(self) -> bool:
        return self.layout is not None and self.layout.cells is NO_CELLS

    def order_by_cell(self) -> None:
        if self.in_cell_order:
            return
        if self.indexed is None:
            self.indexed = self.stored() if self.stored else self.build_index()
        self.rearrange(*self.indexed)

    def build_index(self) -> tuple[Layout, Block]:
        layout = index_block(self.source, self.metric, self.pruning.cell_rows)
        return layout, layout.arrange(self.source)

    def order_by_cluster(self) -> None:
        """Group the rows by their last labels, which become the tiles' anchors."""
        labels = self.labels
        layout = by_cluster(self.source, labels, self.in_source_order(self.assignment.costs), self.k)
        self.rearrange(layout, layout.arrange(self.source))
        self.anchors = labels.reshape(-1)[layout.order[:, 0]]

    def rearrange(self, layout: Layout, arranged: Block) -> None:
        if self.totals is not None:
            self.counted = self.in_source_order(self.counted).reshape(-1)[layout.order]
        self.layout = layout
        self.arranged = arranged
        self.forget_assignment()
