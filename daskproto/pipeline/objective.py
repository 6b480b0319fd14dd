"""Fixing the objective for a table: scales, gamma and weights."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..kernels.tiles import FARTHEST
from ..table.blanks import weigh_blank_rows
from ..table.choices import listed, resolve
from ..table.scan import Request, scan
from ..table.schema import Column, Moments
from ..table.table import Table
from .encoding import Encoding, Number
from .settings import Settings, is_word

SKEWED = 2
DESCRIBED = ("left out", "constant")  # the reasons that leave a column in the profile
SILENT = 2.0**-90  # a factor for columns of weight 0: their means survive, and their squares underflow
NOTHING = Moments(0, 0, 0, 0, 0, 0, False, 0, 1)


class Objective(NamedTuple):
    columns: dict[str, Column]  # all of the table's, with their levels folded
    features: Encoding
    extras: Encoding  # for the profile: columns left out, and compressed ones in their own units
    gamma: float
    coordinates: list[str]

    @property
    def described_numbers(self) -> list[Column]:
        numbers = (*self.features.numbers, *self.extras.numbers)
        return list({number.column.name: number.column for number in numbers}.values())

    def to_json(self) -> dict[str, Any]:
        return self._asdict() | {
            "columns": [column.to_json() for column in self.columns.values()],
            "features": self.features.to_json(),
            "extras": self.extras.to_json(),
        }

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Objective":
        columns = {each["name"]: Column.from_json(each) for each in saved["columns"]}
        features, extras = (Encoding.from_json(saved[part], columns) for part in ("features", "extras"))
        return cls(
            columns,
            features,
            extras,
            float(saved["gamma"]),
            [columns[name].name for name in saved["coordinates"]],
        )


def shares(column: Column) -> np.ndarray:
    counts = np.array(column.counts)
    return counts[counts > 0] / counts.sum()


def auto_gamma(variances: list[float], categories: list[Column]) -> float:
    variances = [variance for variance in variances if variance > 0]
    impurities = [1 - (p**2).sum() for p in map(shares, categories) if len(p) > 1]
    return float(np.mean(variances) / np.mean(impurities)) if variances and impurities else 1.0


def entropy_weights(categories: list[Column]) -> dict[str, float]:
    redundancy = {column.name: 1 + (p := shares(column)) @ np.log2(p) / len(p) for column in categories}
    return {
        name: float(value * len(redundancy) / sum(redundancy.values())) for name, value in redundancy.items()
    }


def features_named(given: Any, option: str, table: Table, among: list[Column]) -> list[str]:
    names = [resolve(item, list(table.source.types), table.source.labels, option) for item in listed(given)]
    if strays := set(names) - {column.name for column in among}:
        kind = "" if option == "column_weights" else " as a number"
        raise ValueError(f"{option} names {min(strays)!r}, which is not clustered{kind}.")
    return names


def log_columns(numbers: list[Column], table: Table, settings: Settings, coordinates: list[str]) -> list[str]:
    if not is_word(settings.log, "auto"):
        return features_named(settings.log, "log", table, numbers)
    free = [
        column
        for column in numbers
        if column.name not in coordinates and column.kind != "date" and not column.ordered
    ]
    return [column.name for column in free if abs((column.moments or NOTHING).skew) > SKEWED]


def under_row_weights(table: Table, features: list[Column]) -> list[Column]:
    if table.weights is None:
        return features
    requests = [
        Request(column, column.usage == "numeric", column.usage == "categorical") for column in features
    ]
    weighed = scan(table, requests, weighted=True)
    if not any(column.moments or sum(column.counts[:-1]) for column in weighed):
        raise ValueError("The row weights are all zero. At least one must be positive.")
    # Levels that only rows of weight 0 hold are as good as unseen.
    return [replace(new, n_missing=old.n_missing) for new, old in zip(weighed, features, strict=True)]


def scaled(column: Column, moments: Moments, factor: float, pivot: float = 0.0) -> Number:
    return Number(column, moments.typical, factor, (moments.mean - moments.typical) * factor, pivot)


def tidy(column: Column, folding: bool) -> Column:
    if column.usage == "numeric" and not column.ordered:
        return replace(column, levels=None, counts=())
    return column.tidied(folding)


def without_rare_levels(column: Column, n_rows: int) -> Column:
    """Keep of a left-out column only what speaks of many rows, since models and reports are shared."""
    if column.reason not in DESCRIBED:
        return replace(column, levels=None, counts=(), moments=None, ordered=False)
    counts = dict(zip(column.levels or (), column.counts, strict=False))
    common = {level: count for level, count in counts.items() if is_common(count, n_rows)}
    if len(common) < len(counts):
        counted = (*common.values(), column.counts[-1])
        return replace(
            column, levels=tuple(common), counts=counted, moments=None, ordered=False, usage="categorical"
        )
    if of := column.moments:  # the extremes and the median are single rows' values
        low, high = of.mean - of.deviation, of.mean + of.deviation
        return replace(column, moments=of._replace(low=low, high=high, typical=of.mean, magnitude=1.0))
    return column


def is_common(count: Any, n_rows: float) -> Any:
    return count >= max(10, n_rows / 100)


def without_blank_rows(table: Table, features: list[Column]) -> list[Column]:
    """Take the blank rows out of the counts of missing categories."""
    if all(column.n_missing == table.n_rows for column in features):
        raise ValueError("No row has a value in any of the clustered columns.")
    if not any(column.usage == "categorical" for column in features):
        return features
    blank = weigh_blank_rows(table, features, weighted=True)
    return [
        replace(column, counts=(*column.counts[:-1], max(column.counts[-1] - blank, 0)))
        if column.counts
        else column
        for column in features
    ]


def for_profile(columns: dict[str, Column], logged: list[str], folding: bool) -> Encoding:
    shown = [column for name, column in columns.items() if column.reason in DESCRIBED or name in logged]
    numbers = [
        scaled(column, column.moments, 1 / (column.moments.deviation or 1))
        for column in shown
        if column.usage == "numeric" and column.moments
    ]
    categories = [column for column in shown if column.usage == "categorical" and column.levels is not None]
    return Encoding(tuple(numbers), tuple(categories), (1.0,) * len(categories), folding)


def fix_objective(table: Table, described: list[Column], settings: Settings) -> Objective:
    folding = settings.fold_levels
    if not (features := [column for column in described if not column.reason]):
        why = ", ".join(f"{column.name} ({column.reason})" for column in described[:12]) or "it has none"
        raise ValueError(f"The table has no usable column: {why}. Name some in numeric= or categorical=.")
    features = [tidy(column, folding) for column in under_row_weights(table, features)]
    features = without_blank_rows(table, features)
    columns = {
        column.name: without_rare_levels(tidy(column, folding), table.n_rows) if column.reason else column
        for column in described
    }
    columns |= {column.name: column for column in features}
    numbers, categories = (
        [column for column in features if column.usage == usage] for usage in ("numeric", "categorical")
    )

    coordinates = features_named(settings.coordinates, "coordinates", table, numbers)
    logged = log_columns(numbers, table, settings, coordinates)
    moments = {column.name: column.moments or NOTHING for column in numbers}
    pivots = {name: moments[name].magnitude for name in logged}
    compressed = scan(
        table, [Request(columns[name], True, pivot=pivot) for name, pivot in pivots.items()], True
    )
    moments |= {column.name: column.moments or NOTHING for column in compressed}

    spans = {"standard": lambda of: of.deviation, "minmax": lambda of: of.high - of.low, None: lambda of: 1.0}
    scales = {name: spans[settings.scale](of) or 1.0 for name, of in moments.items()}
    if coordinates:
        scales |= dict.fromkeys(
            coordinates, float(np.sqrt(np.mean([scales[name] ** 2 for name in coordinates])))
        )
    variances = [(of.deviation / scales[name]) ** 2 for name, of in moments.items()]
    gamma = auto_gamma(variances, categories) if is_word(settings.gamma, "auto") else float(settings.gamma)

    if is_word(settings.column_weights, "entropy"):
        weights = entropy_weights(categories)
    else:
        given = settings.column_weights or {}
        weights = dict(
            zip(features_named(list(given), "column_weights", table, features), given.values(), strict=True)
        )
    factors = {name: float(weights.get(name, 1) ** 0.5 or SILENT) / scale for name, scale in scales.items()}
    check_range(
        {name: (of.high - of.low) * factors[name] for name, of in moments.items() if weights.get(name, 1)}
    )
    encoding = Encoding(
        tuple(
            scaled(columns[name], of, factors[name], pivots.get(name, 0.0)) for name, of in moments.items()
        ),
        tuple(categories),
        tuple(min(gamma * float(weights.get(column.name, 1)), FARTHEST**2) for column in categories),
        folding,
    )
    return Objective(columns, encoding, for_profile(columns, logged, folding), gamma, coordinates)


def check_range(spans: dict[str, float]) -> None:
    """Refuse numbers whose squares float32 cannot hold."""
    widest = max(spans, key=spans.__getitem__, default=None)
    if widest is not None and spans[widest] and not 1e-12 < spans[widest] < FARTHEST / 100:
        raise ValueError(
            f"Column {widest!r} spans {spans[widest]:.3g}, too {'much' if spans[widest] > 1 else 'little'} "
            "to cluster unscaled. Change its unit, or pass scale='standard'."
        )
