"""The parameters of `KPrototypes` that shape its objective, checked and typed."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum
from numbers import Real
from typing import Any, NamedTuple, Self

from ..errors import Message, Option
from ..parameters import check_range, is_word, listed, member_of, one_of, real_number
from ..schema.choices import resolve
from ..solver.costs import DISSIMILARITIES, Dissimilarity
from ..table.column import Usage
from ..table.schema import Schema

# Past these, costs would overflow float32.
MOST_GAMMA = 1e30
MOST_WEIGHT = 1e12


class Scaling(Enum):
    ROBUST = "robust"
    STANDARD = "standard"
    MINMAX = "minmax"
    NONE = None


class Defaults(NamedTuple):
    """What "auto" stands for under one objective."""

    scale: str
    dissimilarity: str


OBJECTIVES = {"balanced": Defaults("robust", "frequency"), "classic": Defaults("standard", "matching")}


@dataclass(frozen=True)
class ObjectiveOptions:
    balanced: bool
    scaling: Scaling
    dissimilarity: Dissimilarity
    gamma: float | None  # None for automatic
    coordinates: list[Any]
    log: list[Any] | None  # None for the skewed columns
    given_weights: dict[Any, float]
    automatic_weights: bool
    entropy_weights: bool
    folding: bool

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        defaults = one_of("objective", given["objective"], OBJECTIVES)
        balanced = given["objective"] == "balanced"
        scale = defaults.scale if is_word(given["scale"], "auto") else given["scale"]
        cost = defaults.dissimilarity if is_word(given["dissimilarity"], "auto") else given["dissimilarity"]
        gamma = None
        if not is_word(given["gamma"], "auto"):
            gamma = real_number("gamma", given["gamma"], 0, MOST_GAMMA, or_auto=True)
        weights = given["column_weights"]
        return cls(
            balanced=balanced,
            scaling=member_of("scale", scale, Scaling, besides=" or 'auto'"),
            dissimilarity=one_of("dissimilarity", cost, DISSIMILARITIES, besides=" or 'auto'"),
            gamma=gamma,
            coordinates=listed(given["coordinates"]),
            log=None if is_word(given["log"], "auto") else listed(given["log"]),
            given_weights=checked_column_weights(weights),
            automatic_weights=balanced and not is_word(weights, "entropy", None),
            entropy_weights=is_word(weights, "entropy"),
            folding=bool(given["fold_levels"]),
        )


def checked_column_weights(given: Any) -> dict[Any, float]:
    if is_word(given, "auto", "entropy", None):
        return {}
    if not isinstance(given, Mapping):
        expected = "a dict, 'auto', 'entropy' or None"
        raise ValueError(Message(Option("column_weights"), f" must be {expected}, not {given!r}."))
    for name, weight in given.items():
        check_range(f"The weight of {name!r}", weight, Real, 0, MOST_WEIGHT, or_auto=False)
    return {name: float(weight) for name, weight in given.items()}


def clustered_column(item: Any, option: str, schema: Schema) -> str:
    """Resolve a column that an option names, which has to be clustered."""
    name = resolve(item, schema, option)
    if schema.columns[name].reason:
        raise ValueError(Message(Option(option), f" names {name!r}, which is not clustered."))
    return name


def scaled_column(item: Any, option: str, schema: Schema) -> str:
    """Resolve a column that an option names, which has to be clustered as a plain number."""
    name = resolve(item, schema, option)
    if name in schema.declared_columns:
        raise ValueError(
            Message(Option(option), f" names {name!r}, which is not clustered as a plain number.")
        )
    if not schema.columns[name].clustered_as(Usage.NUMERIC):
        raise ValueError(Message(Option(option), f" names {name!r}, which is not clustered as a number."))
    return name
