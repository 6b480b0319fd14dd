"""The encoder in SQL: a function for each kind of column, to working values or to a code."""

import math

from ...features.angles import Circle, Sphere
from ...features.curves import Bounded, Curve
from ...features.encoder import Number
from ...objective.objective import Objective
from ...solver.kernels.tiles import FARTHEST
from ...table.column import Column
from .cells import Cell
from .expressions import Sql, fill, first_true
from .levels import level_code
from .numbers import finite
from .steps import Steps
from .values import read_value

# PostgreSQL raises an error where a product underflows or overflows, so products are kept within these sizes.
NEGLIGIBLE = 1e-30  # far below what float32 costs resolve, and safe to square
LARGEST = 1e300
BOUND = "CASE WHEN ABS(:z) > :edge THEN SIGN(:z) * (:edge + 1 - 1 / (ABS(:z) - :edge + 1)) ELSE :z END"


def scaled(value: Sql, offset: float, factor: float, largest: float = LARGEST) -> Sql:
    """Give `(value - offset) * factor`, as 0 where it is negligible, and no larger than `largest`."""
    if not factor:
        return fill(":x * 0", x=value)
    gap = fill(":x - :offset", x=value, offset=float(offset)) if offset else value
    factor = float(factor)
    branches = [(fill("ABS(:x) < :least", x=gap, least=max(NEGLIGIBLE / factor, 1 / LARGEST)), 0)]
    if math.isfinite(largest / factor):
        is_far = fill("ABS(:x) > :most", x=gap, most=largest / factor)
        branches.append((is_far, fill("SIGN(:x) * :largest", x=gap, largest=largest)))
    return first_true(branches, fill(":x * :factor", x=gap, factor=factor))


def category_code(column: Column, objective: Objective, steps: Steps) -> Sql:
    return level_code(Cell(column, objective.schema, steps), objective.encoder.folding)


def ordered_rank(column: Column, objective: Objective, steps: Steps) -> Sql:
    """An unseen level has no rank, and counts as missing."""
    code = category_code(column, objective, steps)
    rank = "CASE WHEN :code < :missing THEN CAST(:code AS DOUBLE) END"
    return steps.named(fill(rank, code=code, missing=column.codes[None]))


def number_value(column: Column, objective: Objective, steps: Steps) -> Sql:
    cell = Cell(column, objective.schema, steps)
    return steps.named(finite(cell, read_value(cell)))


def number_outputs(curve: Curve, value: Sql, steps: Steps) -> list[Sql]:
    """Compress a long tail and bound the extremes, if the curve does."""
    pivot = getattr(curve, "pivot", 0)
    if pivot:
        value = steps.named(fill("ASINH(:x)", x=scaled(value, 0, 1 / pivot)))
    if isinstance(curve, Bounded):
        deviations = steps.named(scaled(value, curve.middle, 1 / curve.spread))
        value = steps.named(fill(BOUND, z=deviations, edge=float(curve.edge)))
    return [value]


def cyclic_outputs(circle: Circle, value: Sql, steps: Steps) -> list[Sql]:
    angle = steps.named(scaled(value, circle.origin, 1 / circle.radian))
    return [steps.named(fill(template, angle=angle)) for template in ("COS(:angle)", "SIN(:angle)")]


def location_outputs(sphere: Sphere, latitude: Sql, longitude: Sql, steps: Steps) -> list[Sql]:
    """Give east, north and up. Each is NULL if either column is."""
    degree = math.radians(1)
    lat = steps.named(scaled(latitude, 0, degree))
    lon = steps.named(scaled(longitude, sphere.longitude, degree))
    cos, sin = sphere.tilt
    axes = (
        "COS(:lat) * SIN(:lon)",
        "SIN(:lat) * :cos - COS(:lat) * COS(:lon) * :sin",
        "SIN(:lat) * :sin + COS(:lat) * COS(:lon) * :cos",
    )
    return [steps.named(fill(axis, lat=lat, lon=lon, cos=cos, sin=sin)) for axis in axes]


def working_values(number: Number, objective: Objective, steps: Steps) -> list[Sql]:
    """Follow `Number.encode`."""
    values = []
    for column in number.columns:
        read = ordered_rank if column.ordered else number_value
        values.append(read(column, objective, steps))
    curve = number.curve
    if isinstance(curve, Sphere):
        outputs = location_outputs(curve, values[0], values[1], steps)
    elif isinstance(curve, Circle):
        outputs = cyclic_outputs(curve, values[0], steps)
    else:
        outputs = number_outputs(curve, values[0], steps)
    return [
        steps.named(scaled(output, dimension.offset, dimension.factor, FARTHEST))
        for output, dimension in zip(outputs, number.dimensions, strict=True)
    ]
