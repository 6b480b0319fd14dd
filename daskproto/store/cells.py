"""Cutting a chunk's rows into the cells of the index: as they lie, or in the order of a k-d tree."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Integers, allocate
from ..solver.kernels.cell_order import cell_order
from ..table.column import Column

# Whether a chunk's rows are already in a good order is judged by this many runs of a cell's length.
PROBED_RUNS = 32
# A run is tight if it has less than this share of each column's variance. Sorting would gain little then.
TIGHT_VARIANCE = 0.005
# Whether an order prunes is judged by cutting the sample into this many cells. They keep 0.8% of the
# variance of rows that fill two dimensions evenly, 4% of three, and 9% of four. Past three, a cell's box
# reaches too many prototypes to repay the bytes of the order.
SAMPLE_CELLS = 128
MOST_VARIANCE_LEFT = 0.05


class Axis(NamedTuple):
    """A column of numbers along which a chunk is cut into cells."""

    column: Column
    values: Floats  # (rows,)

    def standardised(self, rows: Integers | slice = slice(None)) -> Floats:
        """Give values in standard deviations from the median, so that no column's unit counts."""
        moments = self.column.moments
        assert moments
        values = self.values[rows]
        scale = 1 / moments.deviation if moments.deviation else 1.0
        centred = np.subtract(values, moments.typical, out=allocate(values.shape, float))
        return np.multiply(centred, scale, out=centred)


def variances_within(axes: Sequence[Axis], cells: Integers) -> Floats:
    """Give (axes, cells), as shares of each column's variance. `cells` has the rows of each."""
    return np.nan_to_num([axis.standardised(cells) for axis in axes]).var(axis=2)


def lies_in_cells(axes: Sequence[Axis], n_rows: int, cell_rows: int) -> bool:
    """Tell whether most runs of consecutive rows are already as tight as a tree would cut them."""
    if not axes or n_rows < PROBED_RUNS * cell_rows:
        return False
    starts = np.linspace(0, n_rows - cell_rows, PROBED_RUNS).astype(int)
    runs = starts[:, np.newaxis] + np.arange(cell_rows)
    widest_variances = variances_within(axes, runs).max(axis=0)
    return bool(np.median(widest_variances) < TIGHT_VARIANCE)


def order_prunes(sampled: Sequence[Axis], n_rows: int) -> bool:
    """Tell from a sample whether a k-d tree cuts the rows into cells small enough to prune by."""
    cell_rows = n_rows // SAMPLE_CELLS
    if not sampled or cell_rows < 2:  # a cell of one row would show no variance
        return False
    order = cell_order([axis.standardised() for axis in sampled], [], n_rows, cell_rows)
    cells = order[: SAMPLE_CELLS * cell_rows].reshape(SAMPLE_CELLS, cell_rows)
    return bool(variances_within(sampled, cells).mean() < MOST_VARIANCE_LEFT)
