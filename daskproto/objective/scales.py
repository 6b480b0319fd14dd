"""How much each clustered column counts: its curve and its scale, with its weight built in."""

from typing import NamedTuple

import numpy as np

from ..features.curves import LINEAR, Bounded, Curve, Log
from ..features.encoder import Dimension, Encoder, Number
from ..fit.settings import Scale, Settings, clustered
from ..schema.moments import MeasureNumbers
from ..schema.scan import scan
from ..solver.kernels.tiles import FARTHEST
from ..table.column import Column, Moments, Usage
from ..table.runner import Runner
from ..table.schema import Schema
from ..table.values import Kind
from .angles import fix_angles
from .objective import COMPRESSED
from .robust import robust_curve, tail_pivot
from .sampled import Sampled, Values
from .votes import Vote
from .weights import fix_weights, known_shares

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


def auto_gamma(variances: list[float], categories: list[Column]) -> float:
    variances = [variance for variance in variances if variance > 0]
    impurities = [1 - (held**2).sum() for held in map(known_shares, categories) if len(held) > 1]
    return float(np.mean(variances) / np.mean(impurities)) if variances and impurities else 1.0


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


def plain_number(column: Column, curve: Curve, extent: Extent, weight: float) -> Number:
    """Give a number its working unit. The root of its weight goes in, since the cost squares it."""
    factor = (weight**0.5 or SILENT) / extent.scale
    dimension = Dimension(extent.typical, factor, (extent.mean - extent.typical) * factor)
    return Number((column,), curve, (dimension,))


def check_range(spans: dict[str, float]) -> None:
    """Refuse numbers whose squares float32 cannot hold."""
    widest = max(spans, key=spans.__getitem__, default=None)
    if widest is not None and spans[widest] and not 1e-12 < spans[widest] < FARTHEST / 100:
        raise ValueError(
            f"Column {widest!r} spans {spans[widest]:.3g}, too {'much' if spans[widest] > 1 else 'little'} "
            "to cluster unscaled. Change its unit, or pass scale='standard'."
        )


def fix_curves(
    runner: Runner,
    schema: Schema,
    numbers: list[Column],
    coordinates: list[str],
    known: dict[str, Values],
    settings: Settings,
) -> tuple[dict[str, Curve], dict[str, Extent]]:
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
        for column in (*numbers, *scan(runner, logged, True))
    }
    if coordinates:
        common = float(np.sqrt(np.mean([extents[name].scale ** 2 for name in coordinates])))
        extents |= {name: extents[name]._replace(scale=common) for name in coordinates}
    return curves, extents


def fix_encoder(runner: Runner, schema: Schema, settings: Settings) -> Scaled:
    numbers, categories = ([column for column in schema.features if column.usage is usage] for usage in Usage)
    plain = [column for column in numbers if column.name not in (*schema.cyclic, *schema.location)]
    coordinates = clustered(settings.coordinates, "coordinates", schema, Usage.NUMERIC)
    robust, sample, known, angles = settings.scale is Scale.ROBUST, None, {}, list[Number]()
    if settings.voting or robust or plain != numbers:
        sample = Sampled.of(runner, schema.features, settings.folding)
        angles, stand_ins = fix_angles(schema, sample, robust)
        sample.columns.update(stand_ins)
        ranked = [column.name for column in numbers if column.name not in schema.location]
        known = {name: Values.of(sample.columns[name], sample.weights) for name in ranked}
    curves, extents = fix_curves(runner, schema, plain, coordinates, known, settings)
    variances = [(of.deviation / of.scale) ** 2 for of in extents.values()] + [1.0] * len(angles)
    gamma = auto_gamma(variances, categories) if settings.gamma is None else settings.gamma
    voters = {name: (values, curves.get(name, LINEAR)) for name, values in known.items()}
    voted = fix_weights(schema, coordinates, sample, voters, settings)

    roots = {name: vote.weight**0.5 or SILENT for name, vote in voted.items()}
    check_range(
        {name: of.span * roots[name] / of.scale for name, of in extents.items() if voted[name].weight}
    )
    encoded = []
    for column in plain:
        weight = voted[column.name].weight
        encoded.append(plain_number(column, curves[column.name], extents[column.name], weight))
        if curves[column.name].compresses:
            voted[column.name].reasons.insert(0, COMPRESSED)
    encoded += [number.weighted(roots[number.names[0]]) for number in angles]
    level_weights = tuple(min(gamma * voted[column.name].weight, FARTHEST**2) for column in categories)
    encoder = Encoder(tuple(encoded), tuple(categories), level_weights, settings.folding)
    return Scaled(encoder, gamma, coordinates, voted)
