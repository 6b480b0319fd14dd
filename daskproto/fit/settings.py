"""A fit's parameters, checked before any work."""

from collections.abc import Mapping
from dataclasses import replace
from enum import Enum
from numbers import Integral, Real
from typing import Any

import numpy as np

from ..objective.objective import Objective
from ..schema.choices import Choices, listed, resolve
from ..solver.costs import DISSIMILARITIES
from ..solver.lloyd import Rules
from ..solver.pruning import Pruning
from ..solver.rows import Method
from ..table.column import Usage
from ..table.schema import Schema
from ..table.table import Table, check_chunk_rows
from .checkpoint import Checkpoint

ROLE_PARAMETERS = ("key", "columns", "categorical", "numeric", "ignore", "ordered", "cyclic", "location")
MOST_CLUSTERS = 10_000
AUTO_CLUSTERS = range(2, 21)
OBJECTIVES = {  # what "auto" stands for
    "balanced": {"scale": "robust", "dissimilarity": "frequency"},
    "classic": {"scale": "standard", "dissimilarity": "matching"},
}


class Scale(Enum):
    ROBUST = "robust"
    STANDARD = "standard"
    MINMAX = "minmax"
    NONE = None


class Strategy(Enum):
    AUTO = "auto"
    ONE_PASS = "one-pass"
    LLOYD = "lloyd"


class Seeding(Enum):
    PLUS_PLUS = "k-means++"
    RANDOM = "random"
    DENSITY = "density"
    THRESHOLD = "threshold"


def is_word(value: Any, *words: str | None) -> bool:
    return (value is None or isinstance(value, str)) and value in words


def one_of(name: str, value: Any, options: Any, besides: str = "") -> Any:
    """Give the member of an Enum, or the entry of a dict, that a word stands for."""
    by_word = options if isinstance(options, dict) else {option.value: option for option in options}
    if not is_word(value, *by_word):
        raise ValueError(f"{name} must be one of {', '.join(map(repr, by_word))}{besides}, not {value!r}.")
    return by_word[value]


def number(
    name: str, value: Any, kind: type, low: float, high: float | None = None, auto: bool = False
) -> Any:
    """Check a number. Where "auto" is allowed, that gives None."""
    if auto and is_word(value, "auto"):
        return None
    valid: Any = value if isinstance(value, kind) and not isinstance(value, bool) else np.nan
    if not low <= valid <= (high or 1e300):
        what = "a whole number" if kind is Integral else "a number"
        span = f"from {low:g} to {high:,g}" if high else f"of at least {low:g}"
        raise ValueError(f"{name} must be {'auto or ' if auto else ''}{what} {span}, not {value!r}.")
    return int(value) if kind is Integral else float(value)


def draw_seed(random_state: Any) -> int:
    if isinstance(random_state, Integral) and int(random_state) >= 0:
        return int(random_state)
    if isinstance(random_state, np.random.Generator | np.random.RandomState | None):
        return int((random_state or np.random).random() * 2**53)
    raise ValueError(
        f"random_state must be None, a generator or a whole number of at least 0, not {random_state!r}."
    )


class Settings:
    """The parameters of `KPrototypes`, typed. None stands for "auto"."""

    def __init__(self, given: Mapping[str, Any], sample_weight: Any) -> None:
        implied = one_of("objective", given["objective"], OBJECTIVES)
        given = {**given, **{name: word for name, word in implied.items() if is_word(given[name], "auto")}}
        self.balanced = given["objective"] == "balanced"
        self.choices = Choices.of(
            sample_weight=sample_weight, **{name: given[name] for name in ROLE_PARAMETERS}
        )
        self.folding = bool(given["fold_levels"])
        self.scale: Scale = one_of("scale", given["scale"], Scale, " or 'auto'")
        self.gamma: float | None = number("gamma", given["gamma"], Real, 0, 1e30, auto=True)
        self.coordinates = listed(given["coordinates"])
        self.log = None if is_word(given["log"], "auto") else listed(given["log"])
        self.entropy = is_word(given["column_weights"], "entropy")
        self.voting = self.balanced and not is_word(given["column_weights"], "entropy", None)
        self.column_weights = checked_column_weights(given["column_weights"])

        self.auto_k = is_word(given["n_clusters"], "auto")
        self.fixed_k = isinstance(given["n_clusters"], Integral)
        self.ks = checked_ks(given["n_clusters"])
        init = given["init"]
        self.start = None if isinstance(init, str | None) else init  # a Model, a DataFrame or an array
        self.seeding: Seeding | None = None
        if self.start is None:
            self.seeding = one_of("init", init, Seeding, ", a model or a DataFrame")
        self.n_init: int | None = number("n_init", given["n_init"], Integral, 1, auto=True)
        self.strategy: Strategy = one_of("strategy", given["strategy"], Strategy)
        self.oversample: int = number("oversample", given["oversample"], Integral, 1)
        self.refine: int = number("refine", given["refine"], Integral, 0)
        self.rules = Rules(
            number("max_iter", given["max_iter"], Integral, 1),
            number("tol", given["tol"], Real, 0),
            one_of("dissimilarity", given["dissimilarity"], DISSIMILARITIES, " or 'auto'"),
        )
        self.alpha: float | None = number("alpha", given["alpha"], Real, 1e-9, 1, auto=True)
        prune_from = number("prune_from", given["prune_from"], Integral, 1)
        self.exact_pruning = Pruning(one_of("pruning", given["pruning"], Method), 1.0, prune_from)
        check_chunk_rows(given["chunk_rows"])
        self.seed = draw_seed(given["random_state"])
        self.checkpoint = Checkpoint()
        self.inherited: Objective | None = None  # of a refit, whose scales and weights stay

    def match(self, table: Table) -> None:
        """Resolve what depends on the table."""
        self.choices = self.choices.resolved(table.schema)
        if self.auto_k:
            self.ks = [k for k in self.ks if k < table.n_rows] or [1]
        if 0 < table.n_rows < self.ks[-1]:
            raise ValueError(
                f"The table has too few rows: n_samples={table.n_rows} should be >= n_clusters={self.ks[-1]}."
            )

    def pruning(self, alpha: float = 1.0) -> Pruning:
        """Give the pruning for a search, where "auto" means this `alpha`. Only the triangle test has one."""
        exact = self.exact_pruning
        if self.alpha is not None and self.alpha < 1 and exact.method is Method.AUTO:
            exact = replace(exact, method=Method.TRIANGLE)
        return replace(exact, alpha=self.alpha or alpha)

    def one_pass(self, table: Table) -> bool:
        return self.strategy is Strategy.ONE_PASS or (self.strategy is Strategy.AUTO and table.n_chunks > 1)

    @property
    def swaps(self) -> bool:
        """Whether the search goes on from its best start by swapping clusters."""
        return (
            self.seeding is Seeding.PLUS_PLUS and self.n_init is None and self.strategy is not Strategy.LLOYD
        )


def clustered(given: list[Any], option: str, schema: Schema, usage: Usage | None = None) -> list[str]:
    """Resolve the columns that an option names, which have to be clustered, and perhaps as `usage`."""
    names = [resolve(item, schema, option) for item in given]
    for column in map(schema.columns.__getitem__, names):
        angle = usage and column.name in (*schema.cyclic, *schema.location)
        if column.reason or usage not in (None, column.usage) or angle:
            how = f" as a {'plain ' if angle else ''}number" if usage else ""
            raise ValueError(f"{option} names {column.name!r}, which is not clustered{how}.")
    return names


def checked_ks(given: Any) -> list[int]:
    if isinstance(given, range | list | tuple | np.ndarray) and len(given):
        return sorted({number("n_clusters", k, Integral, 1, MOST_CLUSTERS) for k in given})
    k = number("n_clusters", given, Integral, 1, MOST_CLUSTERS, auto=True)
    return [k] if k else list(AUTO_CLUSTERS)


def checked_column_weights(given: Any) -> dict[Any, float]:
    if is_word(given, "auto", "entropy", None):
        return {}
    if not isinstance(given, Mapping):
        raise ValueError(f"column_weights must be a dict, 'auto', 'entropy' or None, not {given!r}.")
    return {name: number(f"The weight of {name!r}", weight, Real, 0, 1e12) for name, weight in given.items()}
