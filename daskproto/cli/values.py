"""How the text that follows an option becomes the value of a parameter."""

import argparse
import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ..flags import split

# The first equals sign outside double quotes ends the columns.
COLUMNS_AND_VALUES = re.compile(r'(?P<columns>(?:"[^"]*"|[^=])+)=(?P<values>.+)')


@dataclass(frozen=True)
class Value:
    """What an option takes: text in one of some `forms`, which `read` converts, or one of some `words`."""

    forms: tuple[str, ...] = ()  # as --help shows them
    read: Callable[[str], Any] = str
    words: tuple[str, ...] = ()  # in any case; "none" stands for None

    @property
    def metavar(self) -> str:
        return "|".join(self.forms + self.words)

    def parse(self, text: str) -> Any:
        word = text.lower()
        if word in self.words:
            return None if word == "none" else word
        if not self.forms:
            raise argparse.ArgumentTypeError(f"choose from {', '.join(self.words)}, not {text!r}")
        try:
            return self.read(text)
        except ValueError:
            expected = " or ".join(self.forms + self.words)
            raise argparse.ArgumentTypeError(f"expected {expected}, not {text!r}") from None


def text_as(form: str) -> Value:
    """Take any text, which --help calls `form`."""
    return Value((form,))


def one_of(*words: str) -> Value:
    return Value(words=words)


def count_or_range(text: str) -> int | range:
    """Read `8`, or `2..20`, which includes both its ends."""
    first, dots, last = text.partition("..")
    if dots:
        return range(int(first), int(last) + 1)
    return int(text)


def number_by_column(text: str) -> dict[str, float]:
    """Read `a=2,b=0.5`."""
    numbers = {}
    for pair in split(text):
        column, number = pair.rsplit("=", 1)  # a name may hold an equals sign, and a number cannot
        numbers[column] = float(number)
    return numbers


def values_by_column(text: str) -> dict[str, list[str]]:
    """Read `a,b=x,y`: the columns a and b each have the values x and y."""
    parts = COLUMNS_AND_VALUES.fullmatch(text)
    if parts is None:
        raise argparse.ArgumentTypeError(f"give a column and its values, as in size=S,M,L, not {text!r}")
    return dict.fromkeys(split(parts["columns"]), split(parts["values"]))


def cycles(text: str) -> dict[str, float | list[str]]:
    """Read periods, as in `hour=24,month=12`, or the levels round a circle, as in `wind=N,E,S,W`."""
    if text.count("=") > 1:
        return dict(number_by_column(text))
    by_column: dict[str, float | list[str]] = {}
    for column, values in values_by_column(text).items():
        if len(values) > 1:
            by_column[column] = values
        else:
            (period,) = values
            by_column[column] = float(period)
    return by_column


def missing_values(text: str) -> list[str] | dict[str, list[str]]:
    """Read values for all columns, as in `?,999`, or for some, as in `age=999`."""
    if "=" in text.strip("="):  # one at either end is part of a value
        return values_by_column(text)
    return split(text)


def rows_to_skip(text: str) -> int | list[int]:
    """Read a count of rows, as in `3`, or a list of them, as in `1,2` or `[1]`."""
    if text.isdecimal():
        return int(text)
    return [int(row) for row in split(text.strip("[]"))]


def column_or_level(text: str) -> str | dict[str, str]:
    """Read a column, as in `spend`, or one of its levels, as in `churned=yes`."""
    column, _, level = text.partition("=")
    if level:
        return {column: level}
    return text


def cluster_and_name(text: str) -> tuple[int, str]:
    """Read `0=Regulars`."""
    cluster, name = text.split("=", 1)
    return int(cluster), name


def separator(text: str) -> str:
    """Read a separator. A tab is hard to type in a shell, so it may be spelt out."""
    return "\t" if text in (r"\t", "tab") else text


def private_settings(text: str) -> dict[str, Any]:
    """Read a JSON object. It may hold credentials, so an error does not repeat it."""
    try:
        settings = json.loads(text)
    except json.JSONDecodeError as error:
        raise argparse.ArgumentTypeError(f"expected JSON ({error})") from None
    if not isinstance(settings, dict):
        raise argparse.ArgumentTypeError("expected a JSON object, in braces")
    return settings


# The values that several options take.
NAMES = Value(("A,B",), split)
COUNT = Value(("N",), int)
NUMBER_OR_AUTO = Value(("X",), float, words=("auto",))
JSON = Value(("JSON",), private_settings)
