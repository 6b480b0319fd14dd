"""Each clustered column's weight: as given, by entropy, by vote, or for a location by all the others."""

import numpy as np

from ..features.curves import Curve
from ..fit.settings import Settings, clustered
from ..table.column import Column, Usage
from ..table.schema import Schema
from .sampled import Sampled, Values
from .votes import Vote, votes

# Each new region saves less than the last. So for a location to win over splitting a region by some other
# column, its weight must be about k times theirs.
PLACE = 1.5


def known_shares(column: Column) -> np.ndarray:
    counts = np.array(column.counts)
    return counts[counts > 0] / counts.sum()


def entropy_weights(categories: list[Column]) -> dict[str, float]:
    redundancy = {
        column.name: 1 + (held := known_shares(column)) @ np.log2(held) / len(held) for column in categories
    }
    return {
        name: float(value * len(redundancy) / sum(redundancy.values())) for name, value in redundancy.items()
    }


def given_weights(schema: Schema, settings: Settings) -> dict[str, float]:
    """A location's weight goes by either of its columns, or by the word location."""
    given = dict(settings.column_weights)
    if schema.location and "location" in given and "location" not in schema.columns:
        given[schema.location[0]] = given.pop("location")
    fixed = dict(zip(clustered(list(given), "column_weights", schema), given.values(), strict=True))
    of_place = {fixed[name] for name in schema.location if name in fixed}
    if len(of_place) > 1:
        raise ValueError(f"The columns {schema.location} are one location, so give them one weight.")
    return fixed | {name: weight for name in schema.location for weight in of_place}


def fix_weights(
    schema: Schema,
    coordinates: list[str],
    sample: Sampled | None,
    numbers: dict[str, tuple[Values, Curve]],
    settings: Settings,
) -> dict[str, Vote]:
    names, fixed = [column.name for column in schema.features], given_weights(schema, settings)
    found = {name: Vote(1.0, []) for name in names}
    if settings.entropy:
        categories = [column for column in schema.features if column.usage is Usage.CATEGORICAL]
        found |= {name: Vote(weight, []) for name, weight in entropy_weights(categories).items()}
    if settings.voting and sample:
        voters = [name for name in names if fixed.get(name) != 0 and name not in schema.location[1:]]
        voted = votes(voters, sample, numbers)
        found |= {name: voted[name] for name in voted if name not in coordinates + schema.location}
    found |= {name: Vote(weight, ["weighted as given"]) for name, weight in fixed.items()}
    others = sum(vote.weight for name, vote in found.items() if name not in schema.location)
    if settings.voting and others:
        unweighted = [name for name in schema.location if name not in fixed]
        weight = PLACE * settings.ks[-1] * others
        found |= {name: Vote(weight, ["raised, so that clusters are regions"]) for name in unweighted}
    return found
