"""What the user said about columns, matched to a table's names."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from itertools import combinations
from typing import Any, Self

import numpy as np

from ..errors import Message, Option
from ..features.kinds import DECLARED_KINDS, DECLARING_OPTIONS
from ..features.protocol import Declared
from ..parameters import listed
from ..table.reader import Weights
from ..table.schema import Schema
from ..table.table import Table
from ..table.weights import checked_weights

MOST_COLUMNS = 10_000  # to cluster; the work on pairs of columns and the report grow past use beyond it
MOST_NAMES_SHOWN = 12  # in a message that lists a table's columns

# The options that each list some columns, and those that give each of some columns a value.
LISTING_OPTIONS = ("key", "columns", "categorical", "numeric", "ignore", "sample_weight")
MAPPING_OPTIONS = ("ordered", "missing")
ROLE_OPTIONS = (*LISTING_OPTIONS, *DECLARING_OPTIONS)
# The pairs of role options that may name the same column.
COMPATIBLE = [
    *({"columns", other} for other in ("categorical", "numeric", "ignore", *DECLARING_OPTIONS)),
    *({"numeric", other} for other in DECLARING_OPTIONS),
    {"key", "ignore"},
    {"ignore", "sample_weight"},
]


def find(item: Any, names: Collection[str], aliases: Mapping[str, Any]) -> str | None:
    """Give the column that a name or a position stands for. A column's own name wins over a position."""
    text = str(item)
    if text in names and (isinstance(item, str) or text in aliases):
        return text
    if text.removeprefix("-").isdecimal() and -len(names) <= int(item) < len(names):
        return list(names)[int(item)]
    return None


def resolve(item: Any, schema: Schema, option: str) -> str:
    """Give the column that an option names, or say which it may have meant."""
    name = find(item, schema.columns, schema.aliases)
    if name is not None:
        return name
    names = list(schema.columns)
    by_lower_case = {name.lower(): name for name in names}
    near = get_close_matches(str(item).lower(), by_lower_case, 1)
    if near:
        hint = f"Did you mean {by_lower_case[near[0]]!r}?"
    else:
        more = ", ..." if len(names) > MOST_NAMES_SHOWN else ""
        hint = f"The columns are {', '.join(names[:MOST_NAMES_SHOWN])}{more}."
    raise ValueError(Message(Option(option), f" names {item!r}, but the table has no such column. {hint}"))


def spelt(values: Any) -> list[str]:
    """Take one value or several as text, in which 999, 999.0 and "999" are alike."""
    if isinstance(values, str) or not isinstance(values, Iterable):
        values = [values]
    return [
        value.strip() if isinstance(value, str) else str(value).strip().removesuffix(".0") for value in values
    ]


def with_names(given: Any, match: Callable[[Any], str | None]) -> Any:
    """Replace the columns of a list, or the keys of a dict, by the names that `match` finds."""
    if isinstance(given, dict):
        return {match(item): value for item, value in given.items()}
    return list(dict.fromkeys(map(match, given)))


@dataclass(frozen=True, kw_only=True)
class Choices:
    """Columns by name or position; once resolved, by name."""

    key: list[Any] = field(default_factory=list)
    columns: list[Any] = field(default_factory=list)
    categorical: list[Any] = field(default_factory=list)
    numeric: list[Any] = field(default_factory=list)
    ignore: list[Any] = field(default_factory=list)
    sample_weight: list[Any] = field(default_factory=list)
    declared: dict[str, Declared] = field(default_factory=dict)  # by the kind of column
    ordered: dict[Any, list[str]] = field(default_factory=dict)
    missing: dict[Any, list[str]] = field(default_factory=dict)
    missing_anywhere: list[str] = field(default_factory=list)
    filtered: list[Any] = field(default_factory=list)  # the columns that a filter tests
    only_columns: bool = False  # `columns` was given, and leaves the others out
    keep_all: bool = False  # whether a model's reader needs the other columns too
    fitted: Schema | None = None  # the columns that a model needs, to read new rows by

    @classmethod
    def of(cls, fitted: Schema | None = None, ordered: Any = None, **given: Any) -> Self:
        """Check the values of the parameters that name columns."""
        if ordered is not None and not isinstance(ordered, Mapping):
            expected = "a dict such as {'size': ['S', 'M', 'L']}"
            raise ValueError(Message(Option("ordered"), f" must be {expected}, not {ordered!r}."))
        orders = dict(ordered or {})
        declared = {}
        for kind in DECLARED_KINDS:
            value = given.pop(kind.kind, None)
            if value is not None:
                declaration = kind.declare(value)
                declared[kind.kind] = declaration.columns
                orders |= declaration.orders
        if not isinstance(given.get("sample_weight"), str):  # an array of weights names no column
            given["sample_weight"] = None
        lists: dict[str, Any] = {option: listed(value) for option, value in given.items()}
        return cls(
            **lists,
            declared=declared,
            ordered={name: spelt(levels) for name, levels in orders.items()},
            only_columns=given.get("columns") is not None,
            fitted=fitted,
        )

    def with_kinds_of(self, schema: Schema) -> Self:
        """Declare the kinds of column that a store or a model remembers."""
        return replace(self, declared=schema.declared)

    def with_missing(self, given: Any) -> Self:
        """Add the read option: markers for every column, or by column."""
        if given is None:
            return self
        if isinstance(given, Mapping):
            return replace(self, missing={name: spelt(markers) for name, markers in given.items()})
        return replace(self, missing_anywhere=spelt(given))

    def named_in(self, option: str) -> Collection[Any]:
        return self.declared.get(option, ()) if option in DECLARING_OPTIONS else getattr(self, option)

    @property
    def named(self) -> set[Any]:
        """Every column that was spoken of."""
        given = {item for option in (*ROLE_OPTIONS, *MAPPING_OPTIONS) for item in self.named_in(option)}
        return given | set(self.fitted.columns if self.fitted else ())

    @property
    def read(self) -> set[Any]:
        """Every column that has to be read, where a model does without the rest."""
        return self.named | set(self.filtered)

    def markers(self, name: str) -> list[str]:
        """Give what stands for missing in a column, by the user's word now or at the fit."""
        anywhere = [] if name in self.key else self.missing_anywhere
        remembered = self.fitted.missing.get(name, []) if self.fitted else []
        return [*anywhere, *self.missing.get(name, []), *remembered]

    def is_number(self, name: str) -> bool:
        """Tell whether the user says that a column is clustered as a number."""
        return name in self.numeric or self.is_declared(name)

    def is_declared(self, name: str) -> bool:
        """Tell whether the user gives a column a kind of its own, such as a circle."""
        return any(name in columns for columns in self.declared.values())

    def needs_numbers(self, name: str) -> bool:
        """Tell whether a column's text has to be numbers, and not durations or levels."""
        options = ["numeric", "sample_weight", *(kind.kind for kind in DECLARED_KINDS if kind.needs_numbers)]
        return any(name in self.named_in(option) for option in options)

    def leaves_out(self, name: str) -> bool:
        if self.fitted:
            return name not in self.fitted.columns and name not in self.sample_weight
        return name in self.ignore or (self.only_columns and name not in self.columns)

    def matched(self, match: Callable[[Any, str], str | None]) -> Self:
        """Replace each column by the name that `match` finds for it and its option."""

        def renamed(option: str) -> Any:
            return with_names(self.named_in(option), lambda item: match(item, option))

        fields = {option: renamed(option) for option in (*LISTING_OPTIONS, *MAPPING_OPTIONS)}
        return replace(self, **fields, declared={option: renamed(option) for option in self.declared})

    def among(self, names: Collection[str], aliases: Mapping[str, Any]) -> Self:
        """Resolve what can be, while a table is being opened, and refuse too many columns before any work."""
        known = self.matched(lambda item, _: find(item, names, aliases))
        if len(names) > MOST_COLUMNS:
            count = sum(not known.leaves_out(name) and name not in known.key for name in names)
            if count > MOST_COLUMNS:
                raise ValueError(
                    f"The table has {count:,} columns to cluster, and the limit is {MOST_COLUMNS:,}."
                )
        return known

    def resolved(self, schema: Schema) -> Self:
        """Turn every choice into names, and refuse those that contradict each other."""
        found = self.matched(lambda item, option: resolve(item, schema, option))
        for first, second in combinations(ROLE_OPTIONS, 2):
            both = set(found.named_in(first)) & set(found.named_in(second))
            if both and {first, second} not in COMPATIBLE:
                start = f"Column {min(both)!r} is named in both "
                raise ValueError(Message(start, Option(first), " and ", Option(second), ". Choose one."))
        return found


def row_weights(given: Any, table: Table) -> Weights:
    """Check `sample_weight`: nothing, a column's name, one number, or a number for each row."""
    if given is None:
        return None
    if isinstance(given, str):
        return resolve(given, table.schema, "sample_weight")
    option = Option("sample_weight")
    weights = np.asarray(given, float)
    if weights.ndim and not table.source.unspooled().keeps_order():
        start = "A Dask DataFrame's rows have no fixed order, so give "
        raise ValueError(Message(start, option, " as a column's name."))
    if weights.shape not in ((), (table.n_rows,)):
        raise ValueError(
            Message(option, f" has shape {weights.shape}, but the table has {table.n_rows:,} rows.")
        )
    return checked_weights(np.broadcast_to(weights, table.n_rows), 0)
