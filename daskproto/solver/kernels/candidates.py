"""Shortening the list of prototypes that a cell or a tile has to try.

Each test starts from an anchor, a prototype near the rows, and drops those that cannot be nearer.
"""

import numpy as np

from ...arrays import NO_LEVEL, Floats, Integers
from .arrays import Block, Cells, Metric, Prototypes
from .costs import number_cost
from .jit import inner
from .lanes import Lanes, bits, largest, load

MOST_TRIED = 66  # levels of a column: a bitmap's 64, missing and unseen; more would cost more than they prune
TINY = 1e-30  # below this, float32 squares lose their relative accuracy
DEAREST_TABLED = 2.0  # column weights that a level can cost: the squared distance between two one-hot rows
COLUMN_ERROR = 2.0**-21  # eight float32 roundings, which is more than a column adds to a cost
FIXED_ERRORS = 8  # as many again for the steps that do not depend on the number of columns


@inner
def rounding(prototypes: Prototypes) -> float:
    """Bound, generously, the relative error of a float32 cost."""
    n_columns = prototypes.means.shape[1] + prototypes.modes.shape[1]
    return (n_columns + FIXED_ERRORS) * COLUMN_ERROR


@inner
def triangle_reach(to_anchor: Lanes, holes: bool, prototypes: Prototypes) -> float:
    """Give the cost from the anchor beyond which a prototype is nearest to none of a tile's rows."""
    if holes:  # the triangle inequality fails where a number is missing
        return np.inf
    # Such a prototype is over twice as far from the anchor as any row is, and costs are squared.
    return 4 * (1 + rounding(prototypes)) * largest(to_anchor) + TINY


@inner
def within_reach(between: Floats, reach: float, listed: Integers, out: Integers) -> int:
    """Keep the listed prototypes whose cost to the anchor is at most `reach`, and return their count."""
    count = 0
    for cluster in listed:
        out[count] = cluster
        count += between[cluster] <= reach
    return count


@inner
def within_numbers(
    block: Block, tile: int, means: Floats, ceiling: Floats, listed: Integers, out: Integers
) -> int:
    """Keep the listed prototypes whose numbers alone cost some row no more than its `ceiling`."""
    count = 0
    for cluster in listed:
        out[count] = cluster
        cost = number_cost(block.numbers[tile], block.holes[tile], means, cluster)
        count += bits(cost <= load(ceiling, 0)) != 0
    return count


@inner
def number_margins(
    cells: Cells, cell: int, anchor: int, means_by_column: Floats, anchor_cost: float, margins: Floats
) -> float:
    """Fill `margins` with the least that each cluster's numbers cost above the anchor's, within a box.

    Returns `anchor_cost` plus the most that the anchor's numbers can cost there.
    """
    for cluster in range(len(margins)):
        margins[cluster] = 0.0
    for column in range(len(means_by_column)):
        low = np.float64(cells.boxes[cell, column, 0])
        high = np.float64(cells.boxes[cell, column, 1])
        if low != low:  # no row has a value
            continue
        means = means_by_column[column]
        anchor_at_low = (low - means[anchor]) ** 2
        anchor_at_high = (high - means[anchor]) ** 2
        anchor_cost += max(anchor_at_low, anchor_at_high)
        # A missing value costs every cluster the same, so with one the margin is at most 0.
        cap = 0.0 if cells.gaps[cell, column] else np.inf
        for cluster in range(len(margins)):
            # A difference of two squared gaps is linear in the value, so it is least at an end.
            at_low = (low - means[cluster]) ** 2 - anchor_at_low
            at_high = (high - means[cluster]) ** 2 - anchor_at_high
            least = at_low if at_low < at_high else at_high  # unlike min(), this vectorises
            margins[cluster] += least if least < cap else cap
    return anchor_cost


@inner
def tabled_margin(
    cells: Cells, cell: int, column: int, costs: Floats, anchor_costs: Floats, metric: Metric
) -> float:
    """Give the least that a cluster's cost exceeds the anchor's, over the levels that a cell may hold."""
    first = metric.offsets[column]
    stop = metric.offsets[column + 1]
    use_bitmaps = len(cells.level_bits) > 0
    if use_bitmaps and cells.only[cell, column] != NO_LEVEL:
        level = first + cells.only[cell, column]
        return np.float64(costs[level]) - anchor_costs[level]
    if stop - first > MOST_TRIED:
        return -DEAREST_TABLED * metric.weights[column]
    least = np.inf
    for level in range(first, stop):
        if not use_bitmaps or cells.bitmaps[cell, column] & cells.level_bits[level]:
            least = min(least, np.float64(costs[level]) - anchor_costs[level])
    return least


@inner
def mismatch_margin(cells: Cells, cell: int, column: int, mode: int, anchor_mode: int, metric: Metric) -> int:
    """Give the least, over a cell's rows, of a mismatch with `mode` less one with another `anchor_mode`."""
    if len(cells.level_bits) == 0 or mode == NO_LEVEL:
        return -1
    may_match = (cells.bitmaps[cell, column] & cells.level_bits[metric.offsets[column] + mode]) != 0
    all_match_anchor = cells.only[cell, column] == anchor_mode and anchor_mode != NO_LEVEL
    return 1 if all_match_anchor else -int(may_match)


@inner
def within_box(
    cells: Cells,
    cell: int,
    anchor: int,
    prototypes: Prototypes,
    means_by_column: Floats,
    metric: Metric,
    margins: Floats,
    out: Integers,
) -> int:
    """List the prototypes that could match `anchor` somewhere in a cell, and return their count.

    A prototype's margin is the least that its cost can exceed the anchor's. It goes if that is positive.
    """
    dearest_level = DEAREST_TABLED if prototypes.tabled else 1.0
    most_for_categories = 0.0
    for column in range(len(metric.weights)):
        most_for_categories += metric.weights[column] * dearest_level
    most_for_anchor = number_margins(cells, cell, anchor, means_by_column, most_for_categories, margins)
    slack = rounding(prototypes) * most_for_anchor + TINY

    # Most prototypes are too far for any categories to make up, which is quick to see.
    n_near = 0
    for cluster in range(len(margins)):
        out[n_near] = cluster
        n_near += margins[cluster] - most_for_categories <= slack

    count = 0
    for place in range(n_near):
        cluster = out[place]
        margin = margins[cluster]
        if cluster != anchor:
            for column in range(len(metric.weights)):
                if prototypes.tabled:
                    costs = prototypes.table[cluster]
                    margin += tabled_margin(cells, cell, column, costs, prototypes.table[anchor], metric)
                else:
                    mode = prototypes.modes[cluster, column]
                    anchor_mode = prototypes.modes[anchor, column]
                    mismatches = mismatch_margin(cells, cell, column, mode, anchor_mode, metric)
                    margin += metric.weights[column] * mismatches * (mode != anchor_mode)
        out[count] = cluster
        count += margin <= slack
    return count
