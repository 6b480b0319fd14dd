"""A filter as the user gave it: comparisons of columns with values, joined by "and" and "or"."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, NoReturn, TypeAlias

from ..errors import Message, Option


class Operator(StrEnum):
    EQUAL = "=="
    UNEQUAL = "!="
    LESS = "<"
    AT_MOST = "<="
    GREATER = ">"
    AT_LEAST = ">="
    IN = "in"
    NOT_IN = "not in"

    @property
    def takes_list(self) -> bool:
        return self in (Operator.IN, Operator.NOT_IN)

    @property
    def orders(self) -> bool:
        """Whether it asks which of two values comes first."""
        return self in (Operator.LESS, Operator.AT_MOST, Operator.GREATER, Operator.AT_LEAST)


@dataclass(frozen=True)
class Comparison:
    column: Any  # a name or a position
    operator: Operator
    values: tuple[Any, ...]  # just one, unless the operator takes a list; None stands for missing


@dataclass(frozen=True)
class Junction:
    parts: tuple["Condition", ...]
    needs_all: bool  # or else any one of the parts will do


Condition: TypeAlias = Comparison | Junction


def comparisons_in(condition: Condition) -> Iterator[Comparison]:
    if isinstance(condition, Comparison):
        yield condition
        return
    for part in condition.parts:
        yield from comparisons_in(part)


def refuse(problem: str) -> NoReturn:
    """Raise an error about the filter. `problem` completes a sentence that starts with the option's name."""
    raise ValueError(Message(Option("filters"), f" {problem}"))


def is_triple(item: Any) -> bool:
    """Tell a comparison from a list of three conditions. It may itself be a list, as after a trip in JSON."""
    has_three = isinstance(item, list | tuple) and len(item) == 3
    return has_three and isinstance(item[1], str) and not isinstance(item[0], list | tuple)


def is_list_of_lists(item: Any) -> bool:
    is_list = isinstance(item, list | tuple) and len(item) > 0
    return is_list and all(isinstance(part, list | tuple) for part in item)


def comparison_of(item: Any) -> Comparison:
    if not is_triple(item):
        refuse(f"takes comparisons such as ('month', '<=', 3), and not {item!r}.")
    column, spelling, value = item
    try:
        operator = Operator("==" if spelling == "=" else spelling.lower())
    except ValueError:
        refuse(f"has the operator {spelling!r}, which is none of {', '.join(Operator)}.")
    is_list = isinstance(value, Iterable) and not isinstance(value, str | bytes)
    if is_list != operator.takes_list:
        wanted = "a list of values" if operator.takes_list else "one value"
        refuse(f"needs {wanted} after {spelling!r}, and not {value!r}.")
    return Comparison(column, operator, tuple(value) if is_list else (value,))


def all_of(items: Iterable[Any]) -> Junction:
    return Junction(tuple(map(comparison_of, items)), needs_all=True)


def condition_of(filters: Any) -> Condition | None:
    """Read the option: a list of comparisons that must all hold, a list of such lists, or a SQL condition."""
    if isinstance(filters, str):
        from .where import parse_where  # here, since sqlglot is slow to load

        return parse_where(filters)
    if filters is None:
        return None
    if is_triple(filters):
        return comparison_of(filters)
    if not isinstance(filters, list | tuple):
        refuse(
            f"takes a list such as [('month', '<=', 3)], or text such as 'month <= 3', and not {filters!r}."
        )
    if not filters:
        return None
    if all(is_list_of_lists(item) for item in filters):
        return Junction(tuple(map(all_of, filters)), needs_all=False)
    return all_of(filters)
