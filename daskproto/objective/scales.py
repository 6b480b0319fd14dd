"""Choosing the curve and the unit of each plain number."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from ..arrays import Floats
from ..errors import Message, Option
from ..features.curves import LINEAR, Bounded, Curve, Log
from ..features.measurements import QUARTILES, SampledColumns, Scale
from ..features.numeric import root_of
from ..schema.moments import MeasureNumbers
from ..schema.scan import scan
from ..solver.kernels.tiles import FARTHEST
from ..table.column import Column, Moments
from ..table.distribution import Distribution
from ..table.runner import Runner
from ..table.schema import Schema
from ..table.values import Kind
from .constants import Constants
from .options import ObjectiveOptions, Scaling, scaled_column

# Working values are float32. Their squares have to neither underflow nor, once summed, overflow.
NARROWEST_SPAN = 1e-12
WIDEST_SPAN = FARTHEST / 100


def is_amount(column: Column) -> bool:
    """Tell whether 0 means none in a column, so that compressing about 0 makes sense."""
    return column.kind is not Kind.DATE and not column.ordered


def skewness(distribution: Distribution, outputs: Floats) -> float:
    mean, deviation = distribution.mean_and_deviation(outputs)
    z = (outputs - mean) / (deviation or 1)
    return float(abs((distribution.shares * z * z * z).sum()))


def tail_knee(distribution: Distribution, constants: Constants) -> float:
    """Give the typical size of a value if compressing beyond it shortens a long tail, and else 0."""
    values = distribution.values
    low, high = distribution.quantiles(np.array([constants.wild_share, 1 - constants.wild_share]))
    body = values.clip(low, high) if low < high else values
    skew = skewness(distribution, body)
    if skew <= constants.long_tail_skew:
        return 0.0
    nonzero = values != 0
    knee = Distribution.of(np.abs(values[nonzero]), distribution.shares[nonzero]).quantile(0.5)
    return knee if skewness(distribution, Log(knee).forward(body)) < skew else 0.0


def core_of(distribution: Distribution, values: Floats, constants: Constants) -> tuple[float, float]:
    """Give the mean and deviation of some values, once those far from the mean are clipped."""
    middle, spread = distribution.mean_and_deviation(values)
    least_spread = spread / constants.most_shrinking
    for _ in range(constants.clipping_rounds):
        reach = constants.core_deviations * spread
        middle, spread = distribution.mean_and_deviation(values.clip(middle - reach, middle + reach))
    return middle, max(spread, least_spread)


def robust_curve(column: Column, chosen: Curve, distribution: Distribution, constants: Constants) -> Curve:
    """Measure a column by its core, so that a few wild values do not shrink all the others."""
    moments = column.moments
    if not moments or not moments.deviation:
        return chosen
    if distribution.is_empty or distribution.values[0] == distribution.values[-1]:
        # The sample missed the rows that vary.
        return Bounded(knee=0.0, middle=moments.mean, spread=moments.deviation, edge=constants.edge)

    knee = chosen.compression
    if not knee and is_amount(column):
        knee = tail_knee(distribution, constants)
    values = Log(knee).forward(distribution.values)
    middle, spread = core_of(distribution, values, constants)

    # A value a million deviations out outlasts a few rounds of clipping, and would flatten all the others.
    levels = np.array([constants.wild_share, *QUARTILES, 1 - constants.wild_share])
    low, first_quartile, _, third_quartile, high = Log(knee).forward(distribution.quantiles(levels))
    if first_quartile < third_quartile and spread > high - low:
        middle, spread = core_of(distribution, values.clip(low, high), constants)
    return Bounded(knee=knee, middle=middle, spread=spread or 1.0, edge=constants.edge)


def chosen_curves(
    schema: Schema, columns: list[Column], coordinates: list[str], options: ObjectiveOptions
) -> dict[str, Curve]:
    """Give each column the curve that the `log` parameter asks for."""
    if options.log is None:
        skewed = [column for column in columns if column.moments and column.moments.skewed]
        logged = [column.name for column in skewed if is_amount(column) and column.name not in coordinates]
    else:
        logged = [scaled_column(item, "log", schema) for item in options.log]
    curves = dict.fromkeys((column.name for column in columns), LINEAR)
    for name in logged:
        moments = schema.columns[name].moments
        curves[name] = Log(moments.magnitude if moments else 1.0)
    return curves


def scale_from_moments(curve: Curve, moments: Moments | None, scaling: Scaling) -> Scale:
    if moments is None:  # the column has no value
        return Scale(curve=curve, origin=0, mean=0, deviation=0, span=0, unit=1.0)
    span = moments.high - moments.low
    units = {Scaling.MINMAX: span, Scaling.NONE: 1.0}
    return Scale(
        curve=curve,
        origin=moments.typical,
        mean=moments.mean,
        deviation=moments.deviation,
        span=span,
        unit=units.get(scaling, moments.deviation) or 1.0,
    )


def scale_from_sample(curve: Curve, distribution: Distribution, constants: Constants) -> Scale:
    """Standardise a bounded column again, since bounding has narrowed it. Its outputs lie about 0."""
    mean = 0.0
    deviation = 1.0
    if not distribution.is_empty:
        mean, deviation = distribution.mean_and_deviation(curve.forward(distribution.values))
    unit = max(deviation, constants.least_unit)
    return Scale(curve=curve, origin=0.0, mean=mean, deviation=unit, span=2 * unit, unit=unit)


def measure_scales(
    runner: Runner,
    schema: Schema,
    columns: list[Column],
    coordinates: list[str],
    read_sample: Callable[[], SampledColumns],
    options: ObjectiveOptions,
    constants: Constants,
) -> dict[str, Scale]:
    """Give the scale of each of these columns."""
    curves = chosen_curves(schema, columns, coordinates, options)
    if options.scaling is Scaling.ROBUST:
        for column in columns:
            if column.name not in coordinates:  # bounding one axis of a map would bend it
                distribution = read_sample().distribution(column.name)
                curves[column.name] = robust_curve(column, curves[column.name], distribution, constants)

    # The moments of a compressed column take a pass, unless the sample stands in for them.
    logged = [
        MeasureNumbers(column, curves[column.name]) for column in columns if type(curves[column.name]) is Log
    ]
    moments = {column.name: column.moments for column in (*columns, *scan(runner, logged, weighted=True))}
    scales = {}
    for name, curve in curves.items():
        if isinstance(curve, Bounded):
            scales[name] = scale_from_sample(curve, read_sample().distribution(name), constants)
        else:
            scales[name] = scale_from_moments(curve, moments[name], options.scaling)

    if coordinates:
        # One unit for all, so that distances on the map stay true, and the total variance stays the same.
        common_unit = float(np.sqrt(np.mean([scales[name].unit ** 2 for name in coordinates])))
        scales |= {name: replace(scales[name], unit=common_unit) for name in coordinates}
    return scales


def check_spans(scales: Mapping[str, Scale], weights: Mapping[str, float]) -> None:
    """Refuse numbers whose squares float32 cannot hold. Only the widest matters, as it swamps the others."""
    spans = {
        name: scale.span * root_of(weights[name]) / scale.unit
        for name, scale in scales.items()
        if weights[name]
    }
    widest = max(spans, key=spans.__getitem__, default=None)
    if widest is None or not spans[widest] or NARROWEST_SPAN < spans[widest] < WIDEST_SPAN:
        return
    amount = "much" if spans[widest] > 1 else "little"
    problem = f"Column {widest!r} spans {spans[widest]:.3g}, too {amount} to cluster unscaled."
    raise ValueError(Message(problem, " Change its unit, or pass ", Option("scale", "standard"), "."))
