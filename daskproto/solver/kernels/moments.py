"""One column's statistics."""

import numpy as np

from ...arrays import Array
from .jit import kernel
from .lanes import add_quad, bits, load_quad, quad, store_quad, where

WIDTH = 64
BANKS = 4  # sets of sums that rows take in turn, so that in a run of one cluster they need not wait


@kernel
def add_powers(values: Array, weights: Array, origin: float, out: Array) -> None:
    """Add up the weight, three powers about `origin`, the lowest, the highest and the fractions.

    `out` is 7 runs of WIDTH: a running value for each lane, which vectorises and yet adds in one order on
    every machine. NaN and rows of weight 0 are left out. `origin` is one of the other values.
    Without weights, `weights` is WIDTH ones.
    """
    for start in range(0, len(values), WIDTH):
        run, loads = values[start : start + WIDTH], weights[start if len(weights) == len(values) else 0 :]
        for lane in range(len(run)):
            value, weight = run[lane], loads[lane]
            known = (value == value) & (weight > 0)
            weight, gap = weight if known else 0.0, value - origin if known else 0.0
            out[lane] += weight
            out[lane + WIDTH] += weight * gap
            out[lane + 2 * WIDTH] += weight * gap * gap
            out[lane + 3 * WIDTH] += weight * gap * gap * gap
            value = value if known else origin
            out[lane + 4 * WIDTH] = np.fmin(out[lane + 4 * WIDTH], value)
            out[lane + 5 * WIDTH] = np.fmax(out[lane + 5 * WIDTH], value)
            out[lane + 6 * WIDTH] += value - np.floor(value)


@kernel
def count_codes(indices: Array, weights: Array, counts: Array) -> None:
    """Add up the weight of each index. One out of range, such as -1, counts as the last."""
    last = np.uint32(len(counts) - 1)
    for row in range(len(indices)):
        counts[min(np.uint32(indices[row]), last)] += weights[row]


@kernel
def count_rows(indices: Array, counts: Array) -> None:
    """Do the same without weights. In a run of one level, each sum waits less for the last in integers."""
    last = np.uint32(len(counts) - 1)
    for index in indices:
        counts[min(np.uint32(index), last)] += 1


@kernel
def add_by_cluster(
    columns: tuple[Array, ...], labels: Array, weights: Array, origins: Array, out: Array
) -> None:
    """Add up each cluster's weight and two powers, for four columns at once, leaving out NaN and label -1.

    `out` is (clusters, BANKS, 3, 4). Powers are about a cluster's first value, which goes in `origins`,
    (clusters, 4); those start as NaN.
    """
    first, second, third, fourth = columns
    zero = quad(0.0, 0.0, 0.0, 0.0)
    for row in range(len(first)):
        weight = weights[row]
        if labels[row] >= 0 and weight > 0:
            cluster, values = np.uint32(labels[row]), quad(first[row], second[row], third[row], fourth[row])
            origin = load_quad(origins, cluster)
            if bits(origin <= origin) != 0b1111:  # false for NaN alone
                origin = where(origin <= origin, origin, values)
                store_quad(origins, cluster, origin)
            loads = where(values <= values, quad(weight, weight, weight, weight), zero)
            gaps = where(values <= values, values - origin, zero)
            place = 3 * (BANKS * cluster + (row & (BANKS - 1)))
            add_quad(out, place, loads)
            add_quad(out, place + 1, loads * gaps)
            add_quad(out, place + 2, loads * gaps * gaps)
