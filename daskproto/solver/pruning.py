"""The ways to prune an assignment, and the bounds that each one hands to the kernel."""

from dataclasses import dataclass
from enum import Enum
from math import ceil

import numpy as np

from ..arrays import Floats, Labels
from .distances import nearest, triangle_costs
from .kernels.arrays import Block, Cells, Metric, Prototypes
from .kernels.assign import NO_BOUNDS, Bounds
from .kernels.index import CELL_ROWS
from .kernels.lanes import TILE
from .points import Points

FEWEST_CONSIDERED = (
    5  # prototypes, whatever alpha is; with fewer, a row could not reach the clusters around it
)
STEADY_SHARE = (
    0.4  # of a consideration set is the nearest prototypes; rotating the rest halves the loss in cost
)
TURNS = 3  # iterations that the rotation takes, and so how many times as far it reaches


class Method(Enum):
    """A way to shorten the lists of candidates, by its name in the `pruning` parameter."""

    AUTO = "auto"
    NONE = None
    PARTIAL = "partial"
    TRIANGLE = "triangle"
    GRID = "grid"
    BITMAP = "bitmap"

    @property
    def uses_boxes(self) -> bool:
        return self in (Method.GRID, Method.BITMAP)


@dataclass(frozen=True)
class Pruning:
    method: Method = Method.AUTO
    alpha: float = 1.0  # the share of the prototypes that the triangle test considers; below 1 it is inexact
    prune_from: int = 2  # the iteration from which rows are grouped by their last labels
    cell_rows: int = CELL_ROWS


NO_PRUNING = Pruning(Method.NONE)


def n_considered(alpha: float, k: int) -> int:
    """Give the size of a consideration set."""
    return min(k, max(FEWEST_CONSIDERED, ceil(alpha * k)))


def narrowed(between: Floats, count: int, iteration: int) -> Floats:
    """Leave each prototype `count` to consider, and NaN for the rest.

    It keeps the nearest always, and the next nearest in turns.
    """
    k = len(between)
    if count == k:
        return between
    np.fill_diagonal(between, -1)  # so that each prototype is its own nearest, even beside a twin
    n_steady = int(STEADY_SHARE * count)
    n_rotating = count - n_steady
    pool = np.arange(n_steady, min(n_steady + TURNS * n_rotating, k))
    # Evenly spaced through the pool, and one further along at each turn.
    places = np.arange(n_rotating) * len(pool) // n_rotating + iteration % TURNS
    ranks = np.concatenate([np.arange(n_steady), pool[places % len(pool)]])

    kept = between.argsort(axis=1, kind="stable")[:, ranks]
    narrow = np.full_like(between, np.nan)
    np.put_along_axis(narrow, kept, np.take_along_axis(between, kept, axis=1), axis=1)
    return narrow


def triangle_bounds(prototypes: Prototypes, metric: Metric, alpha: float, iteration: int) -> Bounds:
    between = triangle_costs(np.arange(prototypes.k), prototypes, metric)
    return NO_BOUNDS._replace(between=narrowed(between, n_considered(alpha, prototypes.k), iteration))


def box_bounds(cells: Cells, prototypes: Prototypes) -> Bounds:
    return NO_BOUNDS._replace(cells=cells, means_by_column=np.array(prototypes.means.T, float, order="C"))


def first_anchors(block: Block, prototypes: Prototypes, metric: Metric, span: int) -> Labels:
    """Give each tile an anchor, the same for every `span` tiles.

    Any prototype is a safe anchor, and the nearest to the first row prunes well.
    """
    first_rows = Points.pick(block, np.arange(0, block.n_tiles, span) * TILE)
    labels = nearest(first_rows.block(), prototypes, metric).labels
    return labels.repeat(span)[: block.n_tiles]
