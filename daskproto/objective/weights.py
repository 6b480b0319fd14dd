"""Each feature's weight, and gamma, which weighs all the categories against the numbers."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..arrays import Floats
from ..features.measurements import Measurements
from ..features.protocol import Feature
from ..table.column import Column
from ..table.schema import Schema
from .association import Weight, automatic_weights
from .constants import Constants
from .options import ObjectiveOptions, clustered_column


def held_shares(column: Column) -> Floats:
    """Give the shares of the levels that occur, with missing as one."""
    counts = np.array(column.counts)
    return counts[counts > 0] / counts.sum()


def coded_columns(features: Sequence[Feature]) -> list[Column]:
    return [coded.column for feature in features for coded in feature.coded]


def automatic_gamma(features: Sequence[Feature], measurements: Measurements) -> float:
    """Make an average category vary as much as an average number: its variance is its Gini impurity."""
    variances = [feature.variance(measurements) for feature in features]
    variances = [variance for variance in variances if variance > 0]
    all_shares = [held_shares(column) for column in coded_columns(features)]
    impurities = [1 - (shares**2).sum() for shares in all_shares if len(shares) > 1]
    if not variances or not impurities:
        return 1.0
    return float(np.mean(variances) / np.mean(impurities))


def entropy_weights(categories: list[Column]) -> dict[str, Weight]:
    """Give WKPCA's weights: one less a column's entropy for each of its levels, scaled to average 1."""
    redundancies = {}
    for column in categories:
        shares = held_shares(column)
        entropy = -(shares @ np.log2(shares))
        redundancies[column.name] = 1 - entropy / len(shares)
    total = sum(redundancies.values())
    return {name: Weight(float(value * len(redundancies) / total)) for name, value in redundancies.items()}


def given_weights(features: Sequence[Feature], schema: Schema, given: dict[Any, float]) -> dict[str, float]:
    """Give the user's weights, by each feature's first column.

    A feature of several columns goes by any of them, or by the name of its kind.
    """
    by_column = {}
    aliases = {feature.kind: feature.names[0] for feature in features if len(feature.columns) > 1}
    for item, weight in given.items():
        if isinstance(item, str) and item in aliases and item not in schema.columns:
            item = aliases[item]
        by_column[clustered_column(item, "column_weights", schema)] = weight

    weights = {}
    for feature in features:
        values = {by_column[name] for name in feature.names if name in by_column}
        if len(values) > 1:
            raise ValueError(f"The columns {feature.names} are one {feature.kind}, so give them one weight.")
        if values:
            weights[feature.names[0]] = values.pop()
    return weights


def weigh_features(
    features: Sequence[Feature],
    coordinates: list[str],
    k: int,
    measurements: Measurements,
    options: ObjectiveOptions,
    constants: Constants,
) -> dict[str, Weight]:
    """Give each clustered column its feature's weight, in the table's order."""
    schema = measurements.schema
    by_first_column = {feature.names[0]: feature for feature in features}
    in_order = {name: by_first_column[name] for name in schema.columns if name in by_first_column}
    leading = [name for name, feature in in_order.items() if feature.leads]
    given = given_weights(features, schema, options.given_weights)

    weights = dict.fromkeys(in_order, Weight(1.0))
    if options.entropy_weights:
        weights |= entropy_weights(coded_columns(features))
    if options.automatic_weights:
        binned = {name: each.binned(measurements) for name, each in in_order.items() if given.get(name) != 0}
        automatic = automatic_weights(binned, measurements.sample, constants)
        # The axes of a map bear on the others' weights, but must keep one weight among themselves.
        weights |= {name: weight for name, weight in automatic.items() if name not in coordinates + leading}
    weights |= {name: Weight(value, ("weighted as given",)) for name, value in given.items()}

    others = sum(weight.value for name, weight in weights.items() if name not in leading)
    if options.automatic_weights and others:
        raised = Weight(constants.leading_margin * k * others, ("raised, so that clusters are regions",))
        weights |= {name: raised for name in leading if name not in given}

    by_column = {name: weights[feature.names[0]] for feature in features for name in feature.names}
    return {column.name: by_column[column.name] for column in schema.features}
