"""How much each clustered column counts: its curve, its scale and its weight."""

from typing import Any, NamedTuple

import numpy as np

from ..kernels.tiles import FARTHEST
from ..model.objective import COMPRESSED
from ..schema.choices import resolve
from ..schema.curves import LINEAR, Bounded, Curve, Log
from ..schema.encoder import Dimension, Encoder, Number
from ..schema.moments import MeasureNumbers
from ..schema.scan import scan
from ..table.column import Column, Moments, Usage
from ..table.schema import Schema
from ..table.table import Table
from ..table.values import Kind
from .robust import robust_curve, tail_pivot
from .sampled import Sampled, Values
from .settings import Scale, Settings
from .votes import Vote, votes

SILENT = 2.0**-90  # a factor for columns of weight 0: their means survive, and their squares underflow
NO_VALUES = Moments(0, 0, 0, 0, 0, 0, False, 0, 1)
LEAST_SCALE = 0.5  # of a bounded column, so that one of nearly all zeros is not blown up again


class Extent(NamedTuple):
    """Where a column's values lie, after its curve."""

    typical: float
    mean: float
    deviation: float
    span: float
    scale: float


class Scaled(NamedTuple):
    encoder: Encoder
    gamma: float
    coordinates: list[str]
    votes: dict[str, Vote]


def shares(column: Column) -> np.ndarray:
    counts = np.array(column.counts)
    return counts[counts > 0] / counts.sum()


def auto_gamma(variances: list[float], categories: list[Column]) -> float:
    variances = [variance for variance in variances if variance > 0]
    impurities = [1 - (held**2).sum() for held in map(shares, categories) if len(held) > 1]
    return float(np.mean(variances) / np.mean(impurities)) if variances and impurities else 1.0


def entropy_weights(categories: list[Column]) -> dict[str, float]:
    redundancy = {
        column.name: 1 + (held := shares(column)) @ np.log2(held) / len(held) for column in categories
    }
    return {
        name: float(value * len(redundancy) / sum(redundancy.values())) for name, value in redundancy.items()
    }


def clustered(given: list[Any], option: str, schema: Schema, usage: Usage | None = None) -> list[str]:
    """Resolve the columns that an option names, which have to be clustered, and perhaps as `usage`."""
    names = [resolve(item, schema, option) for item in given]
    for column in map(schema.columns.__getitem__, names):
        if column.reason or usage not in (None, column.usage):
            raise ValueError(
                f"{option} names {column.name!r}, which is not clustered{' as a number' if usage else ''}."
            )
    return names


def is_amount(number: Column) -> bool:
    return number.kind is not Kind.DATE and not number.ordered


def choose_curves(
    schema: Schema, numbers: list[Column], coordinates: list[str], settings: Settings
) -> dict[str, Curve]:
    if settings.log is None:
        logged = [
            each.name
            for each in filter(is_amount, numbers)
            if each.name not in coordinates and (each.moments or NO_VALUES).skewed
        ]
    else:
        logged = clustered(settings.log, "log", schema, Usage.NUMERIC)
    return {
        each.name: Log((each.moments or NO_VALUES).magnitude) if each.name in logged else LINEAR
        for each in numbers
    }


def make_robust(column: Column, curve: Curve, known: Values) -> Curve:
    if not column.moments or not column.moments.deviation:
        return curve
    pivot = 0.0
    if isinstance(curve, Log):
        pivot = curve.pivot
    elif is_amount(column) and len(known.ordered):
        pivot = tail_pivot(known)
    return robust_curve(known, column.moments, pivot)


def measured_extent(moments: Moments, scale: Scale) -> Extent:
    span = moments.high - moments.low
    unit = {Scale.MINMAX: span, Scale.NONE: 1.0}.get(scale, moments.deviation)
    return Extent(moments.typical, moments.mean, moments.deviation, span, unit or 1.0)


def sampled_extent(known: Values, curve: Bounded) -> Extent:
    mean, deviation = (
        known.mean_and_deviation(curve.forward(known.ordered)[0]) if len(known.ordered) else (0, 1)
    )
    scale = max(deviation, LEAST_SCALE)
    return Extent(0.0, mean, scale, 2 * scale, scale)


def check_range(spans: dict[str, float]) -> None:
    """Refuse numbers whose squares float32 cannot hold."""
    widest = max(spans, key=spans.__getitem__, default=None)
    if widest is not None and spans[widest] and not 1e-12 < spans[widest] < FARTHEST / 100:
        raise ValueError(
            f"Column {widest!r} spans {spans[widest]:.3g}, too {'much' if spans[widest] > 1 else 'little'} "
            "to cluster unscaled. Change its unit, or pass scale='standard'."
        )


def fix_curves(
    table: Table, schema: Schema, coordinates: list[str], known: dict[str, Values], settings: Settings
) -> tuple[dict[str, Curve], dict[str, Extent]]:
    numbers = [column for column in schema.features if column.usage is Usage.NUMERIC]
    curves = choose_curves(schema, numbers, coordinates, settings)
    for column in numbers:
        if settings.scale is Scale.ROBUST and column.name not in coordinates:
            curves[column.name] = make_robust(column, curves[column.name], known[column.name])
    logged = [
        MeasureNumbers(each, curves[each.name]) for each in numbers if isinstance(curves[each.name], Log)
    ]
    extents = {
        column.name: sampled_extent(known[column.name], curve)
        if isinstance(curve := curves[column.name], Bounded)
        else measured_extent(column.moments or NO_VALUES, settings.scale)
        for column in (*numbers, *scan(table, logged, True))
    }
    if coordinates:
        common = float(np.sqrt(np.mean([extents[name].scale ** 2 for name in coordinates])))
        extents |= {name: extents[name]._replace(scale=common) for name in coordinates}
    return curves, extents


def fix_votes(
    schema: Schema,
    coordinates: list[str],
    sample: Sampled | None,
    numbers: dict[str, tuple[Values, Curve]],
    settings: Settings,
) -> dict[str, Vote]:
    names, given = [column.name for column in schema.features], settings.column_weights
    fixed = dict(zip(clustered(list(given), "column_weights", schema), given.values(), strict=True))
    found = {name: Vote(1.0, []) for name in names}
    if settings.entropy:
        categories = [column for column in schema.features if column.usage is Usage.CATEGORICAL]
        found |= {name: Vote(weight, []) for name, weight in entropy_weights(categories).items()}
    if settings.voting and sample:
        voted = votes([name for name in names if fixed.get(name) != 0], sample, numbers)
        found |= {name: vote for name, vote in voted.items() if name not in coordinates}
    return found | {name: Vote(weight, ["weighted as given"]) for name, weight in fixed.items()}


def fix_encoder(table: Table, schema: Schema, settings: Settings) -> Scaled:
    numbers, categories = ([column for column in schema.features if column.usage is usage] for usage in Usage)
    coordinates = clustered(settings.coordinates, "coordinates", schema, Usage.NUMERIC)
    sample, known = None, {}
    if settings.voting or settings.scale is Scale.ROBUST:
        sample = Sampled.of(table, schema.features, settings.folding)
        known = {each.name: Values.of(sample.columns[each.name], sample.weights) for each in numbers}
    curves, extents = fix_curves(table, schema, coordinates, known, settings)
    variances = [(of.deviation / of.scale) ** 2 for of in extents.values()]
    gamma = auto_gamma(variances, categories) if settings.gamma is None else settings.gamma
    voted = fix_votes(
        schema, coordinates, sample, {name: (known[name], curves[name]) for name in known}, settings
    )

    factors = {name: (voted[name].weight ** 0.5 or SILENT) / of.scale for name, of in extents.items()}
    check_range({name: of.span * factors[name] for name, of in extents.items() if voted[name].weight})
    encoded = []
    for column in numbers:
        of, factor = extents[column.name], factors[column.name]
        dimension = Dimension(of.typical, factor, (of.mean - of.typical) * factor)
        encoded.append(Number(column, curves[column.name], (dimension,)))
        if curves[column.name].compresses:
            voted[column.name].reasons.insert(0, COMPRESSED)
    level_weights = tuple(min(gamma * voted[column.name].weight, FARTHEST**2) for column in categories)
    encoder = Encoder(tuple(encoded), tuple(categories), level_weights, settings.folding)
    return Scaled(encoder, gamma, coordinates, voted)
