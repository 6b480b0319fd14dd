"""Statistics of a table's own columns, before they are put in working units."""

import math

import numpy as np

from ...arrays import Floats, Integers, Labels
from .jit import inner, kernel
from .lanes import Lanes, bits, where
from .octets import OCTET, add_octet, for_eight_rows, load_octet, splat_octet, store_octet, with_lane
from .widths import Indices, entry_at

WIDTH = 64  # running values of each statistic in `add_powers`, enough to fill several registers
BANKS = 4  # sets of sums that rows take in turn, so that in a run of like rows they need not wait
MODE_ITERATIONS = 10  # k-means on one sorted column has nearly settled by then
FNV_START = np.uint64(0xCBF29CE484222325)  # as the 64-bit FNV-1a hash defines it
FNV_PRIME = np.uint64(0x100000001B3)  # likewise


@kernel
def add_powers(values: Floats, weights: Floats, origin: float, out: Floats) -> None:
    """Add up the weight, three powers about `origin`, the lowest, the highest and the fractions.

    `out` has those seven in that order, as WIDTH running values each. That vectorises, and yet adds in one
    order on every machine. NaN and rows of weight 0 are left out. `origin` is one of the other values.
    Without weights, `weights` is WIDTH ones.
    """
    for start in range(0, len(values), WIDTH):
        some_values = values[start : start + WIDTH]
        some_weights = weights[start if len(weights) == len(values) else 0 :]
        for lane in range(len(some_values)):
            value = some_values[lane]
            weight = some_weights[lane]
            known = (value == value) & (weight > 0)
            weight = weight if known else 0.0
            gap = value - origin if known else 0.0
            out[lane] += weight
            out[lane + WIDTH] += weight * gap
            out[lane + 2 * WIDTH] += weight * gap * gap
            out[lane + 3 * WIDTH] += weight * gap * gap * gap
            value = value if known else origin
            out[lane + 4 * WIDTH] = np.fmin(out[lane + 4 * WIDTH], value)
            out[lane + 5 * WIDTH] = np.fmax(out[lane + 5 * WIDTH], value)
            out[lane + 6 * WIDTH] += value - np.floor(value)


@inner
def add_gaps(values: Lanes, row: int, labels: Labels, weights: Floats, origins: Floats, out: Floats) -> None:
    """Add one row, for `add_by_cluster`."""
    label = labels[np.uint64(row)]
    weight = weights[np.uint64(row)]
    if label < 0 or weight <= 0:
        return
    origin = load_octet(origins, label)
    has_origin = origin <= origin
    if bits(has_origin) != 2**OCTET - 1:
        origin = where(has_origin, origin, values)
        store_octet(origins, label, origin)
    zero = splat_octet(0.0)
    known = values <= values
    known_weights = where(known, splat_octet(weight), zero)
    gaps = where(known, values - origin, zero)
    bank = row & (BANKS - 1)
    place = 3 * (BANKS * label + bank)
    add_octet(out, place, known_weights)
    add_octet(out, place + 1, known_weights * gaps)
    add_octet(out, place + 2, known_weights * gaps * gaps)


add_gaps_of_eight = for_eight_rows(add_gaps)


@kernel
def add_by_cluster(
    columns: tuple[Floats, ...], labels: Labels, weights: Floats, origins: Floats, out: Floats
) -> None:
    """Add up each cluster's weight and two powers, for eight columns at once, leaving out NaN and label -1.

    `out` is (clusters, BANKS, those 3 sums, 8 columns). Powers are about a cluster's first value, so that
    they do not cancel. It goes in `origins`, (clusters, 8 columns), which start as NaN.
    """
    n_rows = len(columns[0])
    for part in range(n_rows // OCTET):
        by_column = (
            load_octet(columns[0], part),
            load_octet(columns[1], part),
            load_octet(columns[2], part),
            load_octet(columns[3], part),
            load_octet(columns[4], part),
            load_octet(columns[5], part),
            load_octet(columns[6], part),
            load_octet(columns[7], part),
        )
        add_gaps_of_eight(by_column, OCTET * part, labels, weights, origins, out)
    for row in range(n_rows - n_rows % OCTET, n_rows):
        values = splat_octet(0.0)
        for column in range(OCTET):
            values = with_lane(values, column, columns[column][row])
        add_gaps(values, row, labels, weights, origins, out)


@kernel
def count_codes(indices: Integers, weights: Floats, counts: Floats) -> None:
    """Add up the weight of each index. One out of range, such as -1, counts as the last."""
    last = np.uint32(len(counts) - 1)
    for row in range(len(indices)):
        counts[min(np.uint32(indices[row]), last)] += weights[row]


@kernel
def count_rows(indices: Indices, counts: Integers) -> None:
    """Do the same without weights, in `counts` that is (indices, BANKS)."""
    for row in range(len(indices.data) // indices.width):
        counts[entry_at(indices, row, len(counts) - 1), row & (BANKS - 1)] += 1


@kernel
def joint_entropies(bins: Integers, n_bins: Integers, shares: Floats, joint: Floats, out: Floats) -> None:
    """Fill `out`, (columns, columns), with the entropy of each pair of columns.

    `bins` is (columns, rows), and the rows have `shares`. `joint` is scratch, with room for any pair's bins.
    """
    for column in range(len(bins)):
        for other in range(column + 1):
            column_bins = bins[column]
            other_bins = bins[other]
            width = n_bins[other]
            n_pairs = n_bins[column] * width
            for pair in range(n_pairs):
                joint[pair] = 0.0
            for row in range(len(shares)):
                joint[column_bins[row] * width + other_bins[row]] += shares[row]
            entropy = 0.0
            for pair in range(n_pairs):
                if joint[pair] > 0:
                    entropy -= joint[pair] * math.log(joint[pair])
            out[column, other] = entropy
            out[other, column] = entropy


@kernel
def within_modes(ordered: Floats, centres: Floats) -> float:
    """Run k-means on sorted values from these centres, and give the mean square that is left."""
    squares = 0.0
    for _ in range(MODE_ITERATIONS):
        row = 0
        squares = 0.0
        for mode in range(len(centres)):
            # A centre takes the values up to halfway to the next.
            limit = math.inf
            if mode < len(centres) - 1:
                limit = (centres[mode] + centres[mode + 1]) / 2
            first = row
            total = 0.0
            while row < len(ordered) and ordered[row] <= limit:
                total += ordered[row]
                squares += (ordered[row] - centres[mode]) ** 2
                row += 1
            if row > first:
                centres[mode] = total / (row - first)
    return squares / len(ordered)


@kernel
def hash_texts(offsets: Integers, data: Integers, hashes: Integers) -> None:
    """Hash text where it lies in Arrow's buffers. Through Python strings it would take longer than a fit.

    Row r's bytes are `data[offsets[r] : offsets[r + 1]]`.
    """
    for row in range(len(hashes)):
        hashed = FNV_START
        for byte in data[offsets[row] : offsets[row + 1]]:
            hashed = (hashed ^ np.uint64(byte)) * FNV_PRIME
        hashes[row] = hashed
