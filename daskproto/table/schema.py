"""A table's columns, and how its source names and spells them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import pyarrow as pa

from .column import Column, Reason

DateOrders = dict[str, bool]  # whether the day comes first, by the spelling of a date, such as "n/n/yy"


class Convention(NamedTuple):
    """How a column of text spelt its numbers or dates; None where no value depended on it."""

    decimal: str | None = None
    dayfirst: bool | None = None  # also None where the column's spellings differ in their order


@dataclass(frozen=True)
class Schema:
    """What is known of a table apart from its rows. Stores and models save it."""

    columns: dict[str, Column]
    aliases: dict[str, Any] = field(default_factory=dict)  # the user's name for a column, if it is not text
    positional: bool = False  # an array, whose columns have positions and no roles
    from_text: bool = False  # the rows came from text files
    conventions: dict[str, Convention] = field(default_factory=dict)
    key: list[str] = field(default_factory=list)
    missing: dict[str, list[str]] = field(default_factory=dict)  # the user's markers, which are read as null
    # By the name of each kind of column that has to be declared: its columns, perhaps with a setting each.
    declared: dict[str, Any] = field(default_factory=dict)
    date_orders: dict[str, DateOrders] = field(default_factory=dict)  # by column

    @classmethod
    def of(cls, types: Mapping[str, pa.DataType], **facts: Any) -> "Schema":
        return cls({name: Column.of(name, dtype) for name, dtype in types.items()}, **facts)

    @property
    def features(self) -> list[Column]:
        """The columns that are clustered."""
        return [column for column in self.columns.values() if not column.reason]

    @property
    def declared_columns(self) -> set[str]:
        """The columns that the user gave a kind of their own, such as a circle."""
        return {name for columns in self.declared.values() for name in columns}

    @property
    def weight_column(self) -> str | None:
        """The column that a fit took its row weights from."""
        return next((name for name, column in self.columns.items() if column.reason is Reason.WEIGHT), None)

    @property
    def roles(self) -> dict[Any, str]:
        return {self.alias(name): column.role for name, column in self.columns.items()}

    def alias(self, name: str) -> Any:
        return self.aliases.get(name, name)

    def known_orders(self, name: str, spellings: Iterable[str]) -> DateOrders:
        """Give the orders in which a column's dates were read.

        An older file has one order for the column, and no spelling. That order is given for `spellings`.
        """
        if name in self.date_orders:
            return self.date_orders[name]
        dayfirst = self.conventions.get(name, Convention()).dayfirst
        return {} if dayfirst is None else dict.fromkeys(spellings, dayfirst)

    def updated(self, columns: Iterable[Column]) -> "Schema":
        changed = {column.name: column for column in columns}
        return replace(self, columns=self.columns | changed) if changed else self

    def only(self, names: Iterable[str]) -> "Schema":
        return replace(self, columns={name: self.columns[name] for name in names})

    def to_json(self) -> dict[str, Any]:
        return {
            "columns": [column.to_json() for column in self.columns.values()],
            "labels": {name: alias for name, alias in self.aliases.items() if isinstance(alias, int | float)},
            "plain": self.positional,
            "text": self.from_text,
            "formats": {name: convention._asdict() for name, convention in self.conventions.items()},
            "key": self.key,
            "missing": self.missing,
            **self.declared,
            "date_orders": self.date_orders,
        }

    @classmethod
    def from_json(cls, saved: dict[str, Any], kinds: Iterable[str]) -> "Schema":
        """Read what `to_json` gave. `kinds` names the entries that declare a kind of column."""
        return cls(
            columns={each["name"]: Column.from_json(each) for each in saved["columns"]},
            aliases=dict(saved["labels"]),
            positional=bool(saved["plain"]),
            from_text=bool(saved.get("text")),
            conventions={name: Convention(**each) for name, each in saved["formats"].items()},
            key=list(saved["key"]),
            missing={name: list(map(str, markers)) for name, markers in saved.get("missing", {}).items()},
            declared={kind: saved[kind] for kind in kinds if kind in saved},
            date_orders={name: dict(orders) for name, orders in saved.get("date_orders", {}).items()},
        )
