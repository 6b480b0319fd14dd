"""Measuring a column again in a refit, where the old scale would flatten its new values."""

import logging
from dataclasses import replace

import numpy as np

from ..features.curves import Bounded
from ..fit.settings import Settings
from ..table.runner import Runner
from .objective import COMPRESSED, Objective
from .sampled import Sampled, Values
from .scales import choose_curves, make_robust, plain_number, sampled_extent

log = logging.getLogger("daskproto")
MEASURED_AGAIN = "measured again in the refit, as it had moved past its old bounds"
# The share of the values that the old scale may bound, beyond those that a new scale would bound too.
# Fresh draws of the same rows differ by far less, even in a table of a few dozen.
MOST_FLATTENED = 0.1


def bounded_share(values: Values, curve: Bounded) -> float:
    (deviations,) = curve.forward(values.ordered)
    return float(values.shares[np.abs(deviations) > curve.edge].sum())


def with_moved_columns_measured(objective: Objective, runner: Runner, settings: Settings) -> Objective:
    """Give new scales to the bounded numbers that have outgrown their old ones. Their weights stay."""
    encoder, schema = objective.encoder, objective.schema
    if not any(isinstance(number.curve, Bounded) for number in encoder.numbers):
        return objective
    sample = Sampled.of(runner, encoder.columns, encoder.folding)
    given_curves = choose_curves(schema, encoder.number_columns, objective.coordinates, settings)
    numbers = list(encoder.numbers)
    reasons = {
        name: [each for each in why if each != MEASURED_AGAIN] for name, why in objective.reasons.items()
    }

    for place, number in enumerate(encoder.numbers):
        if not isinstance(number.curve, Bounded):
            continue
        (column,) = number.columns
        values = Values.of(sample.columns[column.name], sample.weights)
        curve = make_robust(column, given_curves[column.name], values)
        if not isinstance(curve, Bounded):  # it has no values now, or only one
            continue
        if bounded_share(values, number.curve) - bounded_share(values, curve) <= MOST_FLATTENED:
            continue
        log.warning(
            "Column %r has moved past the bounds of its old scale, so it is measured again.", column.name
        )
        weight = objective.weights[column.name]
        numbers[place] = plain_number(column, curve, sampled_extent(values, curve), weight)
        others = [each for each in reasons.get(column.name, []) if each != COMPRESSED]
        compressed = [COMPRESSED] if curve.compresses else []
        reasons[column.name] = [MEASURED_AGAIN, *compressed, *others]

    reasons = {name: why for name, why in reasons.items() if why}
    return replace(objective, encoder=replace(encoder, numbers=tuple(numbers)), reasons=reasons)
