"""How much each clustered column counts: its curve, its scale and its weight."""

from typing import Any

import numpy as np

from ..kernels.tiles import FARTHEST
from ..schema.choices import resolve
from ..schema.curves import LINEAR, Curve, Log
from ..schema.encoder import Dimension, Encoder, Number
from ..schema.moments import MeasureNumbers
from ..schema.scan import scan
from ..table.column import Column, Moments, Usage
from ..table.schema import Schema
from ..table.table import Table
from ..table.values import Kind
from .settings import Scale, Settings

SILENT = 2.0**-90  # a factor for columns of weight 0: their means survive, and their squares underflow
NO_VALUES = Moments(0, 0, 0, 0, 0, 0, False, 0, 1)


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


def choose_curves(
    schema: Schema, numbers: list[Column], coordinates: list[str], settings: Settings
) -> dict[str, Curve]:
    if settings.log is None:
        amounts = [each for each in numbers if each.kind is not Kind.DATE and not each.ordered]
        logged = [
            each.name
            for each in amounts
            if each.name not in coordinates and (each.moments or NO_VALUES).skewed
        ]
    else:
        logged = clustered(settings.log, "log", schema, Usage.NUMERIC)
    return {
        each.name: Log((each.moments or NO_VALUES).magnitude) if each.name in logged else LINEAR
        for each in numbers
    }


def scale_of(moments: Moments, scale: Scale) -> float:
    spans = {Scale.STANDARD: moments.deviation, Scale.MINMAX: moments.high - moments.low, Scale.NONE: 1.0}
    return spans[scale] or 1.0


def check_range(spans: dict[str, float]) -> None:
    """Refuse numbers whose squares float32 cannot hold."""
    widest = max(spans, key=spans.__getitem__, default=None)
    if widest is not None and spans[widest] and not 1e-12 < spans[widest] < FARTHEST / 100:
        raise ValueError(
            f"Column {widest!r} spans {spans[widest]:.3g}, too {'much' if spans[widest] > 1 else 'little'} "
            "to cluster unscaled. Change its unit, or pass scale='standard'."
        )


def fix_encoder(table: Table, schema: Schema, settings: Settings) -> tuple[Encoder, float, list[str]]:
    """Give the encoder of the clustered columns, with its gamma and its coordinates."""
    numbers, categories = ([column for column in schema.features if column.usage is usage] for usage in Usage)
    coordinates = clustered(settings.coordinates, "coordinates", schema, Usage.NUMERIC)
    curves = choose_curves(schema, numbers, coordinates, settings)
    curved = scan(
        table,
        [MeasureNumbers(each, curves[each.name]) for each in numbers if curves[each.name] != LINEAR],
        True,
    )
    moments = {column.name: column.moments or NO_VALUES for column in (*numbers, *curved)}

    scales = {name: scale_of(of, settings.scale) for name, of in moments.items()}
    if coordinates:
        scales |= dict.fromkeys(
            coordinates, float(np.sqrt(np.mean([scales[name] ** 2 for name in coordinates])))
        )
    variances = [(of.deviation / scales[name]) ** 2 for name, of in moments.items()]
    gamma = auto_gamma(variances, categories) if settings.gamma is None else settings.gamma

    weights = {column.name: 1.0 for column in schema.features} | (
        entropy_weights(categories) if settings.entropy else {}
    )
    given = settings.column_weights
    weights.update(zip(clustered(list(given), "column_weights", schema), given.values(), strict=True))
    factors = {name: (weights[name] ** 0.5 or SILENT) / scale for name, scale in scales.items()}
    check_range({name: (of.high - of.low) * factors[name] for name, of in moments.items() if weights[name]})

    encoded = []
    for column in numbers:
        of, factor = moments[column.name], factors[column.name]
        encoded.append(
            Number(
                column, curves[column.name], (Dimension(of.typical, factor, (of.mean - of.typical) * factor),)
            )
        )
    level_weights = tuple(min(gamma * weights[column.name], FARTHEST**2) for column in categories)
    return Encoder(tuple(encoded), tuple(categories), level_weights, settings.folding), gamma, coordinates
