"""Fitting the objective to a table, afresh or from that of an earlier model."""

import logging
from dataclasses import replace
from functools import cache, partial

import numpy as np

from ..arrays import Array
from ..features.encoder import Encoder
from ..features.kinds import claims_of
from ..features.measurements import Clipping, Measurements, SampledColumns
from ..schema.sampling import sample_for_fit
from ..table.column import Column, Usage
from ..table.runner import Runner
from ..table.schema import Schema
from .constants import Constants
from .objective import Objective
from .options import ObjectiveOptions, Scaling, scaled_column
from .scales import check_spans, measure_scales
from .weights import automatic_gamma, weigh_features

log = logging.getLogger("daskproto")
MEASURED_AGAIN = "measured again in the refit, as it had moved past its old bounds"
# The share of the values that an old scale may bound, beyond those that a new scale would bound too.
# Fresh draws of the same rows differ by far less, even in a table of a few dozen.
MOST_FLATTENED = 0.1


def read_sample(runner: Runner, clustered: list[Column], folding: bool) -> SampledColumns:
    """Give the sampled rows that have a value and a weight."""
    chunk = sample_for_fit(runner, clustered)
    columns: dict[str, Array] = {}
    has_value = np.zeros(chunk.n_rows, bool)
    for column in clustered:
        if column.usage is Usage.NUMERIC:
            columns[column.name] = chunk.numbers(column, folding)
            has_value |= ~np.isnan(columns[column.name])
        else:
            indices, lookup = chunk.codes(column, folding)
            columns[column.name] = lookup[indices]
            has_value |= columns[column.name] != column.missing_code
    weights = np.where(has_value, 1.0 if chunk.weights is None else chunk.weights, 0.0)
    taking_part = weights > 0
    return SampledColumns(
        {name: values[taking_part] for name, values in columns.items()}, weights[taking_part]
    )


def measure(
    runner: Runner, schema: Schema, coordinates: list[str], options: ObjectiveOptions, constants: Constants
) -> Measurements:
    """Gather what features are fitted from."""
    sample = cache(partial(read_sample, runner, schema.features, options.folding))
    scaled = [
        column for claim in claims_of(schema) if claim.feature_type.takes_scale for column in claim.columns
    ]
    robust = options.scaling is Scaling.ROBUST
    return Measurements(
        schema=schema,
        read_sample=sample,
        scales=measure_scales(runner, schema, scaled, coordinates, sample, options, constants),
        clipping=Clipping(constants.wild_share, constants.core_deviations) if robust else None,
    )


def fit_objective(
    runner: Runner,
    schema: Schema,
    described: list[str],
    k: int,
    options: ObjectiveOptions,
    constants: Constants,
) -> Objective:
    """Fit a feature to each clustered column, and weigh them."""
    coordinates = [scaled_column(item, "coordinates", schema) for item in options.coordinates]
    measurements = measure(runner, schema, coordinates, options, constants)
    features = [claim.feature_type.fit(claim.columns, measurements) for claim in claims_of(schema)]

    gamma = automatic_gamma(features, measurements) if options.gamma is None else options.gamma
    weights = weigh_features(features, coordinates, k, measurements, options, constants)
    values = {name: weight.value for name, weight in weights.items()}
    check_spans(measurements.scales, values)
    features = [feature.weighted(values[feature.names[0]], gamma, measurements) for feature in features]

    remarks = {name: feature.remarks() for feature in features for name in feature.names}
    reasons = {name: [*remarks[name], *weight.reasons] for name, weight in weights.items()}
    return Objective(
        schema=schema,
        encoder=Encoder(tuple(features), options.folding),
        dissimilarity=options.dissimilarity,
        gamma=gamma,
        coordinates=coordinates,
        described=described,
        weights=values,
        reasons={name: why for name, why in reasons.items() if why},
        true_means=options.balanced or options.scaling is Scaling.ROBUST,
        constants=constants,
    )


def refit_objective(
    runner: Runner, schema: Schema, described: list[str], old: Objective, options: ObjectiveOptions
) -> Objective:
    """Keep an earlier objective's scales and weights, with the levels and statistics of new rows."""
    whole = replace(
        old.schema.updated(schema.columns.values()),  # the new rows may lack columns that were left out
        conventions=old.schema.conventions | schema.conventions,
        date_orders=old.schema.date_orders | schema.date_orders,
        missing=old.schema.missing | schema.missing,
    )
    features = tuple(feature.with_columns_of(whole) for feature in old.encoder.features)
    reasons = {name: [each for each in why if each != MEASURED_AGAIN] for name, why in old.reasons.items()}
    objective = replace(
        old,
        schema=whole,
        encoder=Encoder(features, old.encoder.folding),
        described=described,
        reasons={name: why for name, why in reasons.items() if why},
    )
    if options.scaling is not Scaling.ROBUST:  # no other scale has bounds to outgrow
        return objective
    return with_moved_columns_measured(
        objective, measure(runner, whole, old.coordinates, options, old.constants)
    )


def with_moved_columns_measured(objective: Objective, measurements: Measurements) -> Objective:
    """Give new scales to the numbers that the old ones would flatten. Their weights stay."""
    features = list(objective.encoder.features)
    reasons = dict(objective.reasons)
    for place, old in enumerate(features):
        flattened = old.bounded_share(measurements)
        varies = all(column.moments and column.moments.deviation for column in old.columns)
        if flattened <= MOST_FLATTENED or not varies:
            continue
        fresh = type(old).fit(old.columns, measurements)
        if flattened - fresh.bounded_share(measurements) <= MOST_FLATTENED:
            continue
        name = old.names[0]
        log.warning("Column %r has moved past the bounds of its old scale, so it is measured again.", name)
        features[place] = fresh.weighted(objective.weights[name], objective.gamma, measurements)
        for_weight = [reason for reason in reasons.get(name, []) if reason not in old.remarks()]
        reasons[name] = [MEASURED_AGAIN, *fresh.remarks(), *for_weight]
    return replace(objective, encoder=replace(objective.encoder, features=tuple(features)), reasons=reasons)
