"""A table's columns, and how its source names and spells them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import pyarrow as pa

from .column import Column


class Convention(NamedTuple):
    """How a column of text spelt its numbers or dates; None where no value depended on it."""

    decimal: str | None = None
    dayfirst: bool | None = None


@dataclass(frozen=True)
class Schema:
    columns: dict[str, Column]
    aliases: dict[str, Any] = field(default_factory=dict)  # the user's name for a column, if it is not text
    positional: bool = False  # an array, whose columns have positions and no roles
    from_text: bool = False  # the rows came from text files
    conventions: dict[str, Convention] = field(default_factory=dict)
    key: list[str] = field(default_factory=list)
    missing: dict[str, list[str]] = field(default_factory=dict)  # the user's markers, which are read as null
    cyclic: dict[str, float] = field(default_factory=dict)  # periods
    location: list[str] = field(default_factory=list)  # latitude and longitude

    @classmethod
    def of(cls, types: Mapping[str, pa.DataType], **facts: Any) -> "Schema":
        return cls({name: Column.of(name, dtype) for name, dtype in types.items()}, **facts)

    @property
    def features(self) -> list[Column]:
        """The columns that are clustered."""
        return [column for column in self.columns.values() if not column.reason]

    @property
    def roles(self) -> dict[Any, str]:
        return {self.alias(name): column.role for name, column in self.columns.items()}

    def alias(self, name: str) -> Any:
        return self.aliases.get(name, name)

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
            "cyclic": self.cyclic,
            "location": self.location,
        }

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Schema":
        return cls(
            {each["name"]: Column.from_json(each) for each in saved["columns"]},
            dict(saved["labels"]),
            bool(saved["plain"]),
            bool(saved.get("text")),
            {name: Convention(**each) for name, each in saved["formats"].items()},
            list(saved["key"]),
            {name: list(map(str, markers)) for name, markers in saved.get("missing", {}).items()},
            {name: float(period) for name, period in saved.get("cyclic", {}).items()},
            list(saved.get("location", ())),
        )
