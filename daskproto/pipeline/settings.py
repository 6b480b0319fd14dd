"""A fit's parameters, checked before any work."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from ..solver.costs import DISSIMILARITIES
from ..solver.rows import Method
from ..table.table import check_chunk_rows

MOST_CLUSTERS = 10_000
AUTO_CLUSTERS = range(2, 21)
WORDS = {
    "scale": ("standard", "minmax", None),
    "dissimilarity": tuple(DISSIMILARITIES),
    "strategy": ("auto", "one-pass", "lloyd"),
    "pruning": tuple(method.value for method in Method),
}
INITS = ("k-means++", "random", "density", "threshold")
# name: the type, the least and greatest value, and whether "auto" is allowed
RANGES = {
    "n_init": (Integral, 1, None, True),
    "oversample": (Integral, 1, None, False),
    "refine": (Integral, 0, None, False),
    "prune_from": (Integral, 1, None, False),
    "max_iter": (Integral, 1, None, False),
    "tol": (Real, 0, None, False),
    "gamma": (Real, 0, 1e30, True),
    "alpha": (Real, 1e-9, 1, True),
}


def is_word(value: Any, *words: str | None) -> bool:
    return (value is None or isinstance(value, str)) and value in words


def check_word(name: str, value: Any) -> None:
    if not is_word(value, *WORDS[name]):
        raise ValueError(f"{name} must be one of {', '.join(map(repr, WORDS[name]))}, not {value!r}.")


def check_number(name: str, value: Any, kind: type, low: float, high: float | None, auto: bool) -> None:
    number: Any = value if isinstance(value, kind) and not isinstance(value, bool) else np.nan
    if not (auto and is_word(value, "auto")) and not (low <= number <= (high or 1e300)):
        what = "a whole number" if kind is Integral else "a number"
        span = f"from {low:g} to {high:,g}" if high else f"of at least {low:g}"
        raise ValueError(f"{name} must be {'auto or ' * auto}{what} {span}, not {value!r}.")


@dataclass(frozen=True)
class Settings:
    """The parameters of `KPrototypes` that say what to minimise, and how."""

    n_clusters: Any
    scale: Any
    gamma: Any
    column_weights: Any
    coordinates: Any
    log: Any
    fold_levels: bool
    dissimilarity: str
    init: Any
    n_init: Any
    strategy: str
    oversample: int
    refine: int
    pruning: Any
    alpha: Any
    prune_from: int
    max_iter: int
    tol: float
    chunk_rows: int | None

    def __post_init__(self) -> None:
        for name in WORDS:
            check_word(name, getattr(self, name))
        for name, limits in RANGES.items():
            check_number(name, getattr(self, name), *limits)
        several = isinstance(self.n_clusters, range | list | tuple | np.ndarray) and len(self.n_clusters)
        for k in self.n_clusters if several else [self.n_clusters]:
            check_number("n_clusters", k, Integral, 1, MOST_CLUSTERS, not several)
        check_chunk_rows(self.chunk_rows)
        if isinstance(self.init, str | None) and self.init not in INITS:
            raise ValueError(
                f"init must be {', '.join(map(repr, INITS))}, a model or a DataFrame, not {self.init!r}."
            )
        if not is_word(self.column_weights, "entropy", None):
            if not isinstance(self.column_weights, Mapping):
                raise ValueError(f"column_weights must be a dict or 'entropy', not {self.column_weights!r}.")
            for name, weight in self.column_weights.items():
                check_number(f"The weight of {name!r}", weight, Real, 0, 1e12, False)

    @property
    def candidates(self) -> list[int]:
        """The values of k to choose among."""
        given = AUTO_CLUSTERS if is_word(self.n_clusters, "auto") else np.ravel(self.n_clusters)
        return sorted({int(k) for k in given})
