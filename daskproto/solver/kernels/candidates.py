"""Shortening the list of prototypes that a cell or a tile has to try."""

import numpy as np

from ...arrays import NO_LEVEL, Array
from .arrays import Block, Cells, Metric, Prototypes
from .costs import number_cost
from .jit import inner
from .lanes import bits, load

MOST_TRIED = 66  # levels of a column; trying more costs more than it prunes
TINY = 1e-30  # below this, float32 squares lose their relative accuracy


@inner
def rounding(prototypes: Prototypes) -> float:
    """Bound, generously, the relative error of a float32 cost."""
    return (prototypes.means.shape[1] + prototypes.modes.shape[1] + 8) * 2.0**-21


@inner
def least_excess(cells: Cells, cell: int, column: int, costs: Array, anchors: Array, metric: Metric) -> float:
    """Give the least that a cluster's cost exceeds the anchor's, over the levels that a cell may hold."""
    first, stop, least = metric.offsets[column], metric.offsets[column + 1], np.inf
    mapped = len(cells.level_bits) > 0
    if mapped and cells.only[cell, column] != NO_LEVEL:
        level = first + cells.only[cell, column]
        return np.float64(costs[level]) - anchors[level]
    if stop - first > MOST_TRIED:
        return -2.0 * metric.weights[column]
    for level in range(first, stop):
        if not mapped or cells.bitmaps[cell, column] & cells.level_bits[level]:
            least = min(least, np.float64(costs[level]) - anchors[level])
    return least


@inner
def within_box(
    cells: Cells,
    cell: int,
    anchor: int,
    prototypes: Prototypes,
    across: Array,
    metric: Metric,
    margins: Array,
    out: Array,
) -> int:
    """List the prototypes that could match `anchor` somewhere in a cell, and return their count.

    `margins` becomes the least that each one's cost can exceed the anchor's. That difference is linear
    in each number, so it is least at a corner. `across` is the means by column, in float64.
    """
    k, pad, weight = len(margins), rounding(prototypes), 0.0
    for column in range(len(metric.weights)):
        weight += metric.weights[column] * (2.0 if prototypes.tabled else 1.0)  # the most that a level costs
    highest = weight  # of the anchor's cost
    for cluster in range(k):
        margins[cluster] = 0.0
    for column in range(len(across)):
        low, high = np.float64(cells.boxes[cell, column, 0]), np.float64(cells.boxes[cell, column, 1])
        if low != low:
            continue
        means = across[column]
        at_low, at_high = (low - means[anchor]) ** 2, (high - means[anchor]) ** 2
        highest += max(at_low, at_high)
        cap = 0.0 if cells.gaps[cell, column] else np.inf
        for cluster in range(k):
            a, b = (low - means[cluster]) ** 2 - at_low, (high - means[cluster]) ** 2 - at_high
            least = a if a < b else b
            margins[cluster] += least if least < cap else cap
    slack, listed = pad * highest + TINY, 0
    for cluster in range(k):
        out[listed] = cluster
        listed += margins[cluster] - weight <= slack
    count = 0
    for place in range(listed):
        cluster = out[place]
        margin = margins[cluster]
        for column in range(len(metric.weights) if cluster != anchor else 0):
            if prototypes.tabled:
                margin += least_excess(
                    cells, cell, column, prototypes.table[cluster], prototypes.table[anchor], metric
                )
                continue
            mode, rival = prototypes.modes[cluster, column], prototypes.modes[anchor, column]
            gain = -1
            if len(cells.level_bits) and mode != NO_LEVEL:
                present = (cells.bitmaps[cell, column] & cells.level_bits[metric.offsets[column] + mode]) != 0
                gain = 1 if cells.only[cell, column] == rival and rival != NO_LEVEL else -int(present)
            margin += metric.weights[column] * gain * (mode != rival)
        out[count] = cluster
        count += margin <= slack
    return count


@inner
def within_reach(between: Array, reach: float, listed: Array, out: Array) -> int:
    """Keep the listed prototypes whose cost to the anchor is at most `reach`, and return their count."""
    count = 0
    for cluster in listed:
        out[count] = cluster
        count += between[cluster] <= reach
    return count


@inner
def within_numbers(block: Block, tile: int, means: Array, ceiling: Array, listed: Array, out: Array) -> int:
    """Keep the listed prototypes whose numbers alone cost some row no more than `ceiling`."""
    count = 0
    for cluster in listed:
        out[count] = cluster
        cost = number_cost(block.numbers[tile], block.holes[tile], means, cluster)
        count += bits(cost <= load(ceiling, 0)) != 0
    return count
