"""The curves that a column's values go through, in arithmetic that vectorises.

NumPy's sine, and its inverse hyperbolic sine without AVX-512, take longer than all the rest of a fit.
Every curve lets NaN through, and infinity too, so that it can be refused later.
"""

import math

import numpy as np

from ...arrays import Floats
from .jit import inner, kernel

FULL_TURN = 360.0  # degrees
ANGLE_ERROR = 1e-9  # bounds the error of a sine or cosine here, generously
ANGLE_TERMS = 9  # of each Taylor series; within a quarter turn, the next is under 1e-12
# The series' coefficients, highest power first.
SINE = tuple((-1) ** term / math.factorial(2 * term + 1) for term in reversed(range(ANGLE_TERMS)))
COSINE = tuple((-1) ** term / math.factorial(2 * term) for term in reversed(range(ANGLE_TERMS)))

MANTISSA_BITS = 52  # of a float64
EXPONENT_BIAS = 1023  # likewise
HIGHEST_POWER = 19  # in the series for atanh; the next term is lost in float64
LARGEST_DOUBLED = 1e307  # a size that can be doubled, and split, without overflow
LARGEST_SQUARED = 1e100  # a size that can be squared; beyond it, adding 1 changes nothing


@inner
def bounded(value: float, middle: float, spread: float, edge: float) -> float:
    """Standardise, and squeeze all that lies beyond `edge` into one more deviation."""
    z = (value - middle) * (1 / spread)
    # This hyperbola leaves the edge with slope 1, and tends to edge + 1.
    squeezed = math.copysign(edge + 1 - 1 / (abs(z) - (edge - 1)), z)
    return squeezed if abs(z) > edge and abs(value) < math.inf else z


@kernel
def bound(values: Floats, middle: float, spread: float, edge: float, out: Floats) -> None:
    for row in range(len(values)):
        out[row] = bounded(values[row], middle, spread, edge)


@inner
def log1p(excess: float) -> float:
    """Give log(1 + excess). The nearest power of two is split off, and the rest has a short series."""
    # The factor makes the exponent that of the nearest power, rather than the one below.
    exponent = np.float64((1 + excess) * math.sqrt(2)).view(np.int64) >> MANTISSA_BITS
    power = np.int64(exponent << MANTISSA_BITS).view(np.float64)
    # log(x / power) = 2 atanh(ratio) = 2 (ratio + ratio³ / 3 + ratio⁵ / 5 + ...)
    ratio = (excess + (1 - power)) / (excess + (1 + power))
    square = ratio * ratio
    # Alternate terms go in two sums, so that each step waits for half as many.
    even_terms = 0.0
    odd_terms = 0.0
    for degree in range(HIGHEST_POWER - 2, 0, -4):
        even_terms = even_terms * (square * square) + 2 / degree
        odd_terms = odd_terms * (square * square) + 2 / (degree + 2)
    return (exponent - EXPONENT_BIAS) * math.log(2) + ratio * (even_terms + odd_terms * square)


@kernel
def compress(values: Floats, pivot: float, out: Floats) -> None:
    """Fill `out` with asinh(values / pivot), which is straight below the pivot and a logarithm above it."""
    for row in range(len(values)):
        value = values[row]
        size = min(abs(value) * (1 / pivot), LARGEST_DOUBLED)
        # asinh(x) = log(x + √(1 + x²)). The root less one is put so that a small x loses no digits.
        root_less_one = size * size / (1 + math.sqrt(1 + size * size)) if size < LARGEST_SQUARED else size
        out[row] = math.copysign(log1p(size + root_less_one), value) if math.isfinite(value) else value


@inner
def cos_sin(value: float, period: float) -> tuple[float, float]:
    """Give the cosine and sine of the share of a turn that `value` is of `period`, without a branch."""
    remainder = value - period * np.floor(value / period + 0.5)
    # Half the angle is within a quarter turn, where the series end quickly.
    half = remainder * (math.pi / period)
    cos = 0.0
    sin = 0.0
    for term in range(ANGLE_TERMS):
        cos = cos * (half * half) + COSINE[term]
        sin = sin * (half * half) + SINE[term]
    sin *= half
    return cos * cos - sin * sin, 2 * sin * cos  # of twice the angle


@kernel
def on_circle(values: Floats, origin: float, period: float, across: Floats, up: Floats) -> None:
    """Fill in the points on the unit circle, with `origin` at (1, 0)."""
    for row in range(len(values)):
        cos, sin = cos_sin(values[row] - origin, period)
        up[row] = sin
        across[row] = math.inf if abs(values[row]) == math.inf else cos


@kernel
def on_sphere(
    latitudes: Floats,
    longitudes: Floats,
    latitude: float,
    longitude: float,
    east: Floats,
    north: Floats,
    up: Floats,
) -> None:
    """Fill in unit vectors, on the axes of someone who stands at `latitude` and `longitude`."""
    cos_tilt, sin_tilt = cos_sin(latitude, FULL_TURN)
    for row in range(len(latitudes)):
        radius, height = cos_sin(latitudes[row], FULL_TURN)  # of the row's parallel
        cos, sin = cos_sin(longitudes[row] - longitude, FULL_TURN)
        infinite = abs(latitudes[row]) + abs(longitudes[row]) == math.inf
        east[row] = math.inf if infinite else radius * sin
        # Turn about the east axis, from the equator to the observer's latitude.
        north[row] = height * cos_tilt - radius * cos * sin_tilt
        up[row] = height * sin_tilt + radius * cos * cos_tilt
