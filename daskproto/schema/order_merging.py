"""Merging the orders in which several parts of a table list a column's levels."""

from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from typing import Any

from ..errors import Message, Option

Order = Sequence[Any]  # levels, from the lowest


def unsettled_order(problem: str) -> ValueError:
    return ValueError(
        Message(
            f"{problem} Give every part the whole order, or name it with the option ",
            Option("ordered"),
            " when the table is first read.",
        )
    )


def neighbours(orders: Sequence[Order]) -> dict[tuple[Any, Any], None]:
    """Give each pair of levels that follow one another. They are a dict's keys, since a set has no order."""
    return dict.fromkeys(pair for order in orders for pair in pairwise(order))


def agreeing_order(orders: Sequence[Order], name: str) -> list[Any]:
    """Give an order that agrees with all of these. There may be others."""
    sorter: TopologicalSorter[Any] = TopologicalSorter()
    for order in orders:
        for level in order:
            sorter.add(level)
    for lower, higher in neighbours(orders):
        sorter.add(higher, lower)
    try:
        return list(sorter.static_order())
    except CycleError as error:
        _, cycle = error.args
        raise unsettled_order(
            f"The parts of the table put the levels of {name!r} in different orders, "
            f"such as {cycle[0]!r} and {cycle[1]!r}."
        ) from None


def common_order(orders: Sequence[Order], name: str) -> list[Any]:
    """Give the one order that agrees with all of these, or raise if there is none or several."""
    merged = agreeing_order(orders, name)
    stated = neighbours(orders)
    # Numbers and dates have an order of their own, which fills any gaps unless a part goes against it.
    have_own_order = not any(isinstance(level, str) for level in merged)
    if have_own_order and all(lower < higher for lower, higher in stated):
        return sorted(merged)
    # Two neighbours that no part has side by side could change places.
    for lower, higher in pairwise(merged):
        if (lower, higher) not in stated:
            raise unsettled_order(
                f"No part of the table says whether {lower!r} comes before or after {higher!r} in {name!r}."
            )
    return merged
