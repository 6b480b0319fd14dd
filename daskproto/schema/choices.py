"""What the user said about columns, matched to a table's names."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from itertools import combinations
from numbers import Real
from typing import Any

import numpy as np

from ..table.reader import Weights
from ..table.schema import Schema
from ..table.table import Table
from ..table.weights import checked_weights

MOST_COLUMNS = 10_000
ROLE_OPTIONS = ("key", "columns", "categorical", "numeric", "ignore", "sample_weight", "cyclic", "location")
OPTIONS = (*ROLE_OPTIONS, "ordered", "missing")
COMPATIBLE = [
    *({"columns", other} for other in ("categorical", "numeric", "ignore", "cyclic", "location")),
    {"numeric", "cyclic"},
    {"numeric", "location"},
    {"key", "ignore"},
    {"ignore", "sample_weight"},
]


def listed(given: Any) -> list[Any]:
    """Take one name, several, a boolean mask, or None."""
    if given is None:
        return []
    if isinstance(given, str) or not isinstance(given, Iterable):
        given = [given]
    items = [item.item() if isinstance(item, np.generic) else item for item in given]
    if items and all(isinstance(item, bool) for item in items):
        return [place for place, chosen in enumerate(items) if chosen]
    return items


def find(item: Any, names: Collection[str], aliases: Mapping[str, Any]) -> str | None:
    """Give the column that a name or a position stands for."""
    if (isinstance(item, str) or str(item) in aliases) and str(item) in names:
        return str(item)
    if str(item).removeprefix("-").isdecimal() and -len(names) <= int(item) < len(names):
        return list(names)[int(item)]
    return None


def resolve(item: Any, schema: Schema, option: str) -> str:
    if (name := find(item, schema.columns, schema.aliases)) is not None:
        return name
    names = list(schema.columns)
    lowered = {name.lower(): name for name in names}
    if near := get_close_matches(str(item).lower(), lowered, 1):
        hint = f"Did you mean {lowered[near[0]]!r}?"
    else:
        hint = f"The columns are {', '.join(names[:12])}{', ...' if len(names) > 12 else ''}."
    raise ValueError(f"{option} names {item!r}, but the table has no such column. {hint}")


def spelt(values: Any) -> list[str]:
    """Take one value or several as text, in which 999, 999.0 and "999" are alike."""
    values = [values] if isinstance(values, str) or not isinstance(values, Iterable) else values
    return [str(value).strip().removesuffix("" if isinstance(value, str) else ".0") for value in values]


def by_column(option: str, given: Any, example: str) -> dict[Any, Any]:
    if given is not None and not isinstance(given, Mapping):
        raise ValueError(f"{option} must be a dict such as {example}, not {given!r}.")
    return dict(given or {})


def orders_and_periods(ordered: Any, cyclic: Any) -> tuple[dict[Any, list[str]], dict[Any, float]]:
    """A circle may be given by its levels, which are then its order too."""
    orders, periods = by_column("ordered", ordered, "{'size': ['S', 'M', 'L']}"), {}
    for name, period in by_column("cyclic", cyclic, "{'hour': 24}").items():
        if isinstance(period, Iterable) and not isinstance(period, str):
            orders[name] = list(period)
            period = len(orders[name])
        if not isinstance(period, Real) or not 0 < float(period) < np.inf:
            raise ValueError(f"The period of {name!r} must be a positive number, not {period!r}.")
        periods[name] = float(period)
    return {name: spelt(levels) for name, levels in orders.items()}, periods


@dataclass(frozen=True)
class Choices:
    """Columns by name or position; once resolved, by name."""

    key: list[Any] = field(default_factory=list)
    columns: list[Any] = field(default_factory=list)
    categorical: list[Any] = field(default_factory=list)
    numeric: list[Any] = field(default_factory=list)
    ignore: list[Any] = field(default_factory=list)
    sample_weight: list[Any] = field(default_factory=list)
    location: list[Any] = field(default_factory=list)
    cyclic: dict[Any, float] = field(default_factory=dict)
    ordered: dict[Any, list[str]] = field(default_factory=dict)
    missing: dict[Any, list[str]] = field(default_factory=dict)
    missing_anywhere: list[str] = field(default_factory=list)
    only_columns: bool = False  # `columns` was given, and leaves the others out
    keep_all: bool = False  # whether a model's reader needs the other columns too
    fitted: Schema | None = None  # the columns that a model needs, to read new rows by

    @classmethod
    def of(
        cls, fitted: Schema | None = None, ordered: Any = None, cyclic: Any = None, **given: Any
    ) -> "Choices":
        if not isinstance(given.get("sample_weight"), str):
            given["sample_weight"] = None
        found: dict[str, Any] = {option: listed(value) for option, value in given.items()}
        if len(found.get("location", ())) not in (0, 2) or len(set(found.get("location", ()))) == 1:
            raise ValueError(f"location must name a latitude and a longitude, not {given['location']!r}.")
        found["ordered"], found["cyclic"] = orders_and_periods(ordered, cyclic)
        return cls(**found, only_columns=given.get("columns") is not None, fitted=fitted)

    def with_kinds_of(self, schema: Schema) -> "Choices":
        """Declare the kinds of column that a store or a model remembers."""
        return replace(self, cyclic=schema.cyclic, location=schema.location)

    def with_missing(self, given: Any) -> "Choices":
        """Add the read option: markers for every column, or by column."""
        if isinstance(given, Mapping):
            return replace(self, missing={name: spelt(markers) for name, markers in given.items()})
        return self if given is None else replace(self, missing_anywhere=spelt(given))

    def markers(self, name: str) -> list[str]:
        """Give what stands for missing in a column, by the user's word now or at the fit."""
        anywhere = [] if name in self.key else self.missing_anywhere
        remembered = self.fitted.missing.get(name, []) if self.fitted else []
        return [*anywhere, *self.missing.get(name, []), *remembered]

    def is_number(self, name: str) -> bool:
        """Tell whether the user says that a column is clustered as a number."""
        return name in self.numeric or name in self.cyclic or name in self.location

    def needs_numbers(self, name: str) -> bool:
        """Tell whether a column's text has to be numbers, and not durations or levels."""
        return name in (*self.numeric, *self.location, *self.sample_weight)

    def matched(self, match: Callable[[Any, str], str | None]) -> "Choices":
        """Replace each column by the name that `match` finds for it and its option."""
        found: dict[str, Any] = {}
        for option in OPTIONS:
            given = getattr(self, option)
            names = [match(item, option) for item in given]
            if isinstance(given, dict):
                found[option] = dict(zip(names, given.values(), strict=True))
            else:
                found[option] = list(dict.fromkeys(names))
        return replace(self, **found)

    @property
    def named(self) -> set[Any]:
        """Every column that was spoken of."""
        given = {item for option in OPTIONS for item in getattr(self, option)}
        return given | set(self.fitted.columns if self.fitted else ())

    def leaves_out(self, name: str) -> bool:
        if self.fitted:
            return name not in self.fitted.columns and name not in self.sample_weight
        return name in self.ignore or (self.only_columns and name not in self.columns)

    def among(self, names: Collection[str], aliases: Mapping[str, Any]) -> "Choices":
        """Resolve what can be, while a table is being opened, and refuse too many columns before any work."""
        known = self.matched(lambda item, _: find(item, names, aliases))
        if len(names) > MOST_COLUMNS:
            count = sum(not known.leaves_out(name) and name not in known.key for name in names)
            if count > MOST_COLUMNS:
                raise ValueError(
                    f"The table has {count:,} columns to cluster, and the limit is {MOST_COLUMNS:,}."
                )
        return known

    def resolved(self, schema: Schema) -> "Choices":
        """Turn every choice into names, and refuse those that contradict each other."""
        found = self.matched(lambda item, option: resolve(item, schema, option))
        for first, second in combinations(ROLE_OPTIONS, 2):
            both = set(getattr(found, first)) & set(getattr(found, second))
            if both and {first, second} not in COMPATIBLE:
                raise ValueError(f"Column {min(both)!r} is named in both {first} and {second}. Choose one.")
        return found


def row_weights(given: Any, table: Table) -> Weights:
    """Check `sample_weight`: nothing, a column's name, or a number for each row."""
    if given is None:
        return None
    if isinstance(given, str):
        return resolve(given, table.schema, "sample_weight")
    if not table.source.keeps_order():
        raise ValueError(
            "A Dask DataFrame's rows have no fixed order, so give sample_weight as a column's name."
        )
    weights = np.asarray(given, float)
    if weights.shape not in ((), (table.n_rows,)):
        raise ValueError(f"sample_weight has shape {weights.shape}, but the table has {table.n_rows:,} rows.")
    return checked_weights(np.broadcast_to(weights, table.n_rows), 0)
