"""Typing the columns that a filter tests, which has to be done before any row is left out."""

from dataclasses import replace

from ..filters.conditions import Condition, comparisons_in
from ..schema.choices import Choices, resolve
from ..schema.markers import with_markers
from ..schema.orders import with_orders
from ..schema.part_orders import with_common_orders
from ..table.table import Table
from .request import Request
from .text.column_types import type_text


def typed_for_filter(table: Table, condition: Condition, request: Request) -> Table:
    """Give a table in which a condition's columns have their text typed, their markers and their orders."""
    schema = table.schema
    choices = request.choices.among(schema.columns, schema.aliases)
    names = []
    as_text = []
    ranked = []
    for comparison in comparisons_in(condition):
        name = resolve(comparison.column, schema, "filters")
        names.append(name)
        # Digits that the user calls codes stay text, unless the condition itself compares them with numbers.
        is_code = name in choices.categorical or name in choices.key
        if is_code and any(isinstance(value, str) for value in comparison.values):
            as_text.append(name)
        if comparison.operator.orders:
            ranked.append(name)

    orders = {name: levels for name, levels in choices.ordered.items() if name in ranked}
    markers = {name: choices.markers(name) for name in names}
    own = Choices(categorical=as_text, ordered=orders, missing=markers)
    typed = type_text(replace(table, schema=schema.only(names)), own, request.options.spelling)
    typed = with_markers(typed, markers)
    if ranked and table.source.has_parts():
        typed = with_common_orders(typed, own)
    typed = with_orders(typed, orders)
    # With the other columns again, among which one that is given by its position is found.
    return replace(typed, schema=schema.updated(typed.schema.columns.values()))
