"""What the reader is asked for, and what it returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import pyarrow as pa


@dataclass(frozen=True)
class TextOptions:
    """How a file was saved. Named as in `pandas.read_csv`; `missing` adds markers for every column."""

    sep: str | None = None
    decimal: str | None = None
    thousands: str | None = None
    header: int | None | Literal["infer"] = "infer"
    skiprows: int | None = None
    encoding: str | None = None
    dayfirst: bool | None = None
    missing: Sequence[str] = ()

    def __post_init__(self) -> None:
        if self.sep is not None and (len(self.sep) != 1 or not self.sep.isascii() or self.sep in '"\r\n'):
            raise ValueError(f"sep must be one ASCII character, such as ';' or a tab, not {self.sep!r}.")
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"decimal must be '.' or ',', not {self.decimal!r}.")
        if self.thousands not in (None, *".,'’ \xa0\u202f"):
            raise ValueError(f"thousands must be ',', '.', a space or an apostrophe, not {self.thousands!r}.")
        if self.decimal and self.decimal == self.thousands:
            raise ValueError(f"decimal and thousands must differ, but both are {self.decimal!r}.")
        for name, value in ("header", self.header), ("skiprows", self.skiprows):
            if (name, value) != ("header", "infer") and value is not None and not str(value).isdecimal():
                raise ValueError(f"{name} must be None or a whole number from 0 up, not {value!r}.")
        if isinstance(self.missing, str):
            object.__setattr__(self, "missing", (self.missing,))

    @property
    def decimal_mark(self) -> str | None:
        """The decimal mark that `decimal` states or `thousands` implies."""
        return self.decimal or {",": ".", ".": ","}.get(self.thousands or "")


@dataclass(frozen=True)
class Wanted:
    """What is known about the columns, by name or position. Unknown entries are skipped."""

    numeric: Sequence[str | int] = ()  # any stray word is an error
    lenient: Sequence[str | int] = ()  # typed if clean, else text; never an error
    only: Sequence[str | int] | None = None  # every other column is lenient
    key: Sequence[str | int] = ()  # int64 if that prints back the same, else text
    types: Mapping[str, pa.DataType] | None = None  # a model's types; every other column is lenient
    formats: Mapping[str, Any] | None = None  # a model's `Parsed.formats`, to settle what is ambiguous

    @property
    def names(self) -> set[Any]:
        """Every column that the caller spoke of."""
        return {*self.numeric, *self.lenient, *(self.only or ()), *self.key, *(self.types or ())}

    def among(self, names: Sequence[str]) -> "Wanted":
        """Take digits that name no column as a position, as the command line gives them."""
        chosen: dict[str, Any] = {
            field: [int(item) if str(item).isdecimal() and item not in names else item for item in items]
            for field in ("numeric", "lenient", "only", "key")
            if (items := getattr(self, field))
        }
        return replace(self, **chosen)


class Parsed(NamedTuple):
    """A table spooled to disk. A piece's column is of the schema's type, its dictionary, or casts to it."""

    schema: pa.Schema
    pieces: list[tuple[str, int]]  # (Arrow IPC file, rows), in row order
    files: list[int]  # the text file that each piece is from
    formats: dict[str, Any]  # column name -> {"decimal": "." or ","} or {"dayfirst": bool}
    notes: list[str]
