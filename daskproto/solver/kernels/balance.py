"""What the balanced objective measures and applies."""

import math

from ...arrays import Array
from .jit import inner, kernel


@inner
def bounded(value: float, middle: float, spread: float, edge: float) -> float:
    """Standardise, and squeeze all that lies beyond `edge` into one more deviation.

    Infinity stays, to be refused later."""
    z = (value - middle) * (1 / spread)
    squeezed = math.copysign(edge + 1 - 1 / (abs(z) - (edge - 1)), z)
    return squeezed if abs(z) > edge and abs(value) < math.inf else z


@kernel
def bound(values: Array, middle: float, spread: float, edge: float, out: Array) -> None:
    for row in range(len(values)):
        out[row] = bounded(values[row], middle, spread, edge)


@kernel
def joint_entropies(bins: Array, sizes: Array, shares: Array, cells: Array, out: Array) -> None:
    """Fill `out` with the entropy of each pair of columns. `bins` is (columns, rows); rows have `shares`."""
    for a in range(len(bins)):
        for b in range(a + 1):
            first, second, width, entropy = bins[a], bins[b], sizes[b], 0.0
            for cell in range(sizes[a] * width):
                cells[cell] = 0.0
            for row in range(len(shares)):
                cells[first[row] * width + second[row]] += shares[row]
            for cell in range(sizes[a] * width):
                if cells[cell] > 0:
                    entropy -= cells[cell] * math.log(cells[cell])
            out[a, b] = out[b, a] = entropy


@kernel
def within_modes(ordered: Array, centres: Array) -> float:
    """Run k-means on sorted values from these centres, and give the mean square that is left."""
    squares = 0.0
    for _ in range(10):
        row, squares = 0, 0.0
        for mode in range(len(centres)):
            last = mode == len(centres) - 1
            limit = math.inf if last else (centres[mode] + centres[mode + 1]) / 2
            first, total = row, 0.0
            while row < len(ordered) and ordered[row] <= limit:
                total += ordered[row]
                squares += (ordered[row] - centres[mode]) ** 2
                row += 1
            if row > first:
                centres[mode] = total / (row - first)
    return squares / len(ordered)
