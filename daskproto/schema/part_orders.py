"""One order for a column whose files, row groups or partitions each list its levels.

The order is settled before any chunk is cut, since a chunk that spans two parts forgets their orders.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa

from ..table.casting import conform
from ..table.chunk import Chunk
from ..table.column import Column
from ..table.runner import Runner
from ..table.table import Table
from ..table.values import value_type
from .choices import Choices
from .levels import common_order
from .orders import in_order

PackedOrders = dict[str, list[bytes]]  # by column, each distinct order


def pack_order(values: pa.Array) -> pa.Array:
    """Give an array that holds in every row the order of `values`, packed as bytes."""
    has_order = pa.types.is_dictionary(values.type) and values.type.ordered
    batch = pa.record_batch({"levels": values.dictionary.drop_null() if has_order else pa.nulls(0)})
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, batch.schema) as writer:
        writer.write_batch(batch)
    indices = np.zeros(len(values), np.int32)
    return pa.DictionaryArray.from_arrays(indices, pa.array([sink.getvalue().to_pybytes()]))


def unpack_order(packed: bytes) -> pa.Array:
    levels = pa.ipc.open_stream(packed).read_next_batch()["levels"]
    return levels.cast(value_type(levels.type))


def packed_in(names: Sequence[str], chunk: Chunk) -> PackedOrders:
    return {name: chunk.columns[name].dictionary_encode().dictionary.to_pylist() for name in names}


def join_packed(parts: list[PackedOrders]) -> PackedOrders:
    return {name: list(dict.fromkeys(each for part in parts for each in part[name])) for name in parts[0]}


def orders_in_parts(table: Table, names: Sequence[str]) -> dict[str, list[pa.Array]]:
    """Give the orders that the parts of a table have for these columns. A part with none has an empty one."""
    if not names or not table.n_rows:
        return {}
    schema = table.schema.updated(Column(name, pa.binary()) for name in names)
    packed = table.converted(dict.fromkeys(names, pack_order), schema)
    found = Runner(packed).run("scan", names, partial(packed_in, names), join_packed)
    return {name: [unpack_order(order) for order in found[name]] for name in names}


def merged_levels(orders: Sequence[pa.Array], name: str) -> pa.Array:
    """Give the one order that agrees with all of these. It is text if any of them is."""
    orders = [order for order in orders if len(order)]
    if any(order.type == pa.string() for order in orders):
        orders = [conform(order, pa.string()) for order in orders]
    levels = pa.array(common_order([order.to_pylist() for order in orders], name))
    types = {order.type for order in orders}
    return levels.cast(types.pop()) if len(types) == 1 else levels


def with_common_orders(table: Table, choices: Choices) -> Table:
    """Give every part the one order that agrees with them all. `choices` are resolved."""
    columns = table.schema.columns
    names = [name for name in columns if columns[name].ordered and name not in choices.ordered]
    orders = {}
    unordered = []
    for name, parts in orders_in_parts(table, names).items():
        if len(parts) < 2:
            continue
        try:
            orders[name] = conform(merged_levels(parts, name), columns[name].type)
        except ValueError:
            if not (name in choices.categorical or name in choices.key or choices.leaves_out(name)):
                raise
            unordered.append(replace(columns[name], ordered=False))  # whose order the fit does not need
    return in_order(replace(table, schema=table.schema.updated(unordered)), orders)
