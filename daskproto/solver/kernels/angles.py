"""Points on the circle and the sphere. NumPy's sine would take longer than the rest of a pass."""

import math

import numpy as np

from ...arrays import Array
from .jit import inner, kernel

ERROR = 1e-9  # bounds that of a sine or cosine here, generously
SINE = tuple((-1) ** term / math.factorial(2 * term + 1) for term in reversed(range(9)))
COSINE = tuple((-1) ** term / math.factorial(2 * term) for term in reversed(range(9)))


@inner
def cos_sin(value: float, period: float) -> tuple[float, float]:
    """Sum the series for half the angle, which is within a quarter turn. It has no branch, and vectorises."""
    half = (value - period * np.floor(value / period + 0.5)) * (math.pi / period)
    cos = sin = 0.0
    for term in range(len(SINE)):
        cos, sin = cos * (half * half) + COSINE[term], sin * (half * half) + SINE[term]
    sin *= half
    return cos * cos - sin * sin, 2 * sin * cos


@kernel
def on_circle(values: Array, origin: float, period: float, across: Array, up: Array) -> None:
    """Infinity stays, to be refused later."""
    for row in range(len(values)):
        cos, up[row] = cos_sin(values[row] - origin, period)
        across[row] = math.inf if abs(values[row]) == math.inf else cos


@kernel
def on_sphere(
    latitudes: Array,
    longitudes: Array,
    latitude: float,
    longitude: float,
    east: Array,
    north: Array,
    up: Array,
) -> None:
    """Give unit vectors, on the axes of someone who stands at `latitude` and `longitude`."""
    cos_tilt, sin_tilt = cos_sin(latitude, 360.0)
    for row in range(len(latitudes)):
        ring, height = cos_sin(latitudes[row], 360.0)
        cos, sin = cos_sin(longitudes[row] - longitude, 360.0)
        east[row] = math.inf if abs(latitudes[row]) + abs(longitudes[row]) == math.inf else ring * sin
        north[row] = height * cos_tilt - ring * cos * sin_tilt
        up[row] = height * sin_tilt + ring * cos * cos_tilt
