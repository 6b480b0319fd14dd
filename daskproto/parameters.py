"""Checking the values that users give for parameters."""

from collections.abc import Iterable, Mapping
from enum import Enum
from numbers import Integral, Real
from typing import Any, TypeVar

import numpy as np

from .errors import Message, Option

Choice = TypeVar("Choice")
Member = TypeVar("Member", bound=Enum)
LARGEST_NUMBER = 1e300  # where a parameter has no limit of its own, this still refuses infinity


def listed(given: Any) -> list[Any]:
    """Take one column, several, a boolean mask of them, or None."""
    if given is None:
        return []
    if isinstance(given, str) or not isinstance(given, Iterable):
        given = [given]
    items = [item.item() if isinstance(item, np.generic) else item for item in given]
    if items and all(isinstance(item, bool) for item in items):
        return [place for place, chosen in enumerate(items) if chosen]
    return items


def is_word(value: Any, *words: str | None) -> bool:
    """Compare a parameter with some words. It may be an array, for which `==` would give another."""
    return (value is None or isinstance(value, str)) and value in words


def one_of(name: str, value: Any, choices: Mapping[Any, Choice], besides: str = "") -> Choice:
    """Give what a word stands for. `besides` names the other values that the parameter takes."""
    if not is_word(value, *choices):
        words = ", ".join(map(repr, choices))
        raise ValueError(Message(Option(name), f" must be one of {words}{besides}, not {value!r}."))
    return choices[value]


def member_of(name: str, value: Any, members: type[Member], besides: str = "") -> Member:
    return one_of(name, value, {member.value: member for member in members}, besides)


def check_range(
    subject: str | Option, value: Any, kind: type, low: float, high: float | None, or_auto: bool
) -> None:
    is_number = isinstance(value, kind) and not isinstance(value, bool)
    number: Any = value
    if is_number and low <= number <= (high or LARGEST_NUMBER):
        return
    auto = "auto or " if or_auto else ""
    what = "a whole number" if kind is Integral else "a number"
    span = f"from {low:g} to {high:,g}" if high else f"of at least {low:g}"
    raise ValueError(Message(subject, f" must be {auto}{what} {span}, not {value!r}."))


def whole_number(name: str, value: Any, low: int, high: int | None = None, or_auto: bool = False) -> int:
    """Check a count. `or_auto` only words the error: the caller has dealt with "auto" itself."""
    check_range(Option(name), value, Integral, low, high, or_auto)
    return int(value)


def real_number(name: str, value: Any, low: float, high: float | None = None, or_auto: bool = False) -> float:
    check_range(Option(name), value, Real, low, high, or_auto)
    return float(value)
