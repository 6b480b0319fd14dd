"""The inverse hyperbolic sine, in arithmetic that vectorises.

NumPy's does so only under AVX-512. Elsewhere it takes longer than all the rest of a fit.
"""

import math

import numpy as np

from ...arrays import Array
from .jit import inner, kernel

BIAS, MANTISSA_BITS = 1023, 52  # of a float64


@inner
def log1p(excess: float) -> float:
    """Split off the nearest power of two. The rest is 2 atanh(ratio), whose series ends quickly."""
    exponent = np.float64((1 + excess) * math.sqrt(2)).view(np.int64) >> MANTISSA_BITS
    power = np.int64(exponent << MANTISSA_BITS).view(np.float64)
    ratio = (excess + (1 - power)) / (excess + (1 + power))
    square, even, odd = ratio * ratio, 0.0, 0.0
    for term in range(17, 0, -4):  # two sums, so that each step waits for half as many
        even, odd = even * (square * square) + 2 / term, odd * (square * square) + 2 / (term + 2)
    return (exponent - BIAS) * math.log(2) + ratio * (even + odd * square)


@kernel
def compress(values: Array, pivot: float, out: Array) -> None:
    """Fill `out` with asinh(values / pivot). NaN and infinity stay."""
    for row in range(len(values)):
        value = values[row]
        size = min(abs(value) * (1 / pivot), 1e307)
        root_less_one = size * size / (1 + math.sqrt(1 + size * size)) if size < 1e100 else size
        out[row] = math.copysign(log1p(size + root_less_one), value) if math.isfinite(value) else value
