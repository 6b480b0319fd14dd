"""What the user said about columns, matched to a table's names."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from itertools import combinations
from typing import Any

import numpy as np

from ..table.schema import Schema
from ..table.source import Weights, checked_weights
from ..table.table import Table

MOST_COLUMNS = 10_000
OPTIONS = ("key", "columns", "categorical", "numeric", "ignore", "sample_weight")
COMPATIBLE = [
    {"columns", "categorical"},
    {"columns", "numeric"},
    {"columns", "ignore"},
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


@dataclass(frozen=True)
class Choices:
    """Lists of names or positions; once resolved, of names."""

    key: list[Any] = field(default_factory=list)
    columns: list[Any] = field(default_factory=list)
    categorical: list[Any] = field(default_factory=list)
    numeric: list[Any] = field(default_factory=list)
    ignore: list[Any] = field(default_factory=list)
    sample_weight: list[Any] = field(default_factory=list)
    only_columns: bool = False  # `columns` was given, and leaves the others out
    fitted: Schema | None = None  # the columns that a model needs, to read new rows by

    @classmethod
    def of(cls, fitted: Schema | None = None, **given: Any) -> "Choices":
        if not isinstance(given.get("sample_weight"), str):
            given["sample_weight"] = None
        lists: dict[str, Any] = {option: listed(given.get(option)) for option in OPTIONS}
        return cls(**lists, only_columns=given.get("columns") is not None, fitted=fitted)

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
        found: dict[str, Any] = {
            option: [find(item, names, aliases) for item in getattr(self, option)] for option in OPTIONS
        }
        known = replace(self, **found)
        if len(names) > MOST_COLUMNS:
            count = sum(not known.leaves_out(name) and name not in known.key for name in names)
            if count > MOST_COLUMNS:
                raise ValueError(
                    f"The table has {count:,} columns to cluster, and the limit is {MOST_COLUMNS:,}."
                )
        return known

    def resolved(self, schema: Schema) -> "Choices":
        """Turn every choice into names, and refuse those that contradict each other."""
        found: dict[str, Any] = {
            option: list(dict.fromkeys(resolve(item, schema, option) for item in getattr(self, option)))
            for option in OPTIONS
        }
        for first, second in combinations(OPTIONS, 2):
            if {first, second} not in COMPATIBLE and (both := set(found[first]) & set(found[second])):
                raise ValueError(f"Column {min(both)!r} is named in both {first} and {second}. Choose one.")
        return replace(self, **found)


def row_weights(given: Any, table: Table) -> Weights:
    """Check `sample_weight`: nothing, a column's name, or a number for each row."""
    if given is None:
        return None
    if isinstance(given, str):
        return resolve(given, table.schema, "sample_weight")
    if table.source.frame is not None:
        raise ValueError(
            "A Dask DataFrame's rows have no fixed order, so give sample_weight as a column's name."
        )
    weights = np.asarray(given, float)
    if weights.shape not in ((), (table.n_rows,)):
        raise ValueError(f"sample_weight has shape {weights.shape}, but the table has {table.n_rows:,} rows.")
    return checked_weights(np.broadcast_to(weights, table.n_rows), 0)
