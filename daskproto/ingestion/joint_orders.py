"""Choosing, for each ordered column, an order of levels that agrees with both a store and its new rows."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from ..schema.levels import CountLevels
from ..schema.part_orders import merged_levels, orders_in_parts
from ..schema.scan import scan
from ..table.column import Column, Reason
from ..table.runner import Runner
from ..table.schema import Schema
from ..table.table import Table
from ..table.values import Kind, shown


def joint_orders(stored: Schema, new: Table) -> dict[str, pa.Array]:
    """Give the store's orders, with any levels that the orders of the new rows add."""
    # A column that is still empty has no order, but may take one from the new rows.
    stored_orders: dict[str, list[pa.Array]] = {}
    for name, column in stored.columns.items():
        if column.ordered and column.levels:
            stored_orders[name] = [levels_of(column)]
        elif is_empty(column):
            stored_orders[name] = []
    ordered_in_new = [name for name in stored_orders if new.schema.columns[name].ordered]
    orders_by_part = orders_in_parts(new, ordered_in_new)

    orders = {}
    for name, old_orders in stored_orders.items():
        new_orders = [order for order in orders_by_part.get(name, ()) if len(order)]
        if name in orders_by_part and not new_orders:
            new_orders = natural_order(new, name, old_orders)
        if not old_orders and not new_orders:
            continue
        orders[name] = merged_levels(old_orders + new_orders, name)
        if old_orders and name in stored.declared_columns and len(orders[name]) != len(old_orders[0]):
            raise ValueError(
                f"The new rows add levels to the circle {name!r}, which changes its period. "
                "Ingest all the rows again."
            )
    return orders


def is_empty(column: Column) -> bool:
    """Tell whether a stored column has no value yet, and so takes what the new rows say of it."""
    return column.reason is Reason.EMPTY and not column.levels


def levels_of(column: Column) -> pa.Array:
    """Give a column's levels in its own type."""
    if column.kind in (Kind.DATE, Kind.DURATION):  # whose levels are kept as seconds
        levels = pa.array(shown(np.array(column.levels), column.type))
    else:
        levels = pa.array(column.levels)
    return levels.cast(column.type, safe=False)


def natural_order(new: Table, name: str, old_orders: list[pa.Array]) -> list[pa.Array]:
    """Give the sorted levels of an ordered column of numbers, for which Parquet keeps no other order.

    The list is empty unless the stored levels are sorted too.
    """
    column = new.schema.columns[name]
    if column.kind is not Kind.NUMBER:
        return []
    if not all(levels.equals(levels.sort()) for levels in old_orders):
        return []
    (counted,) = scan(Runner(new), [CountLevels(replace(column, ordered=False))])
    return [levels_of(counted)] if counted.levels else []
