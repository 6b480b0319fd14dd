"""One order for a column whose files, row groups or partitions each list its levels.

The order is settled before any chunk is cut, since a chunk that spans two parts forgets their orders. To see
them in an ordinary pass, each part's values are replaced by its order, packed as one value of bytes. The
distinct values of that column are then the distinct orders.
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
from .order_merging import common_order
from .orders import in_order

PackedOrders = dict[str, list[bytes]]  # by column, each distinct order


def pack_order(values: pa.Array) -> pa.Array:
    """Give an array that holds in every row the order of `values`, packed as bytes."""
    has_order = pa.types.is_dictionary(values.type) and values.type.ordered
    levels = values.dictionary.drop_null() if has_order else pa.nulls(0)
    batch = pa.record_batch({"levels": levels})
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, batch.schema) as writer:
        writer.write_batch(batch)
    packed = sink.getvalue().to_pybytes()
    # As a dictionary, the bytes are held once and not for each row.
    return pa.DictionaryArray.from_arrays(np.zeros(len(values), np.int32), pa.array([packed]))


def unpack_order(packed: bytes) -> pa.Array:
    levels = pa.ipc.open_stream(packed).read_next_batch()["levels"]
    return levels.cast(value_type(levels.type))


def distinct_in_chunk(names: Sequence[str], chunk: Chunk) -> PackedOrders:
    return {name: chunk.columns[name].dictionary_encode().dictionary.to_pylist() for name in names}


def join_distinct(of_chunks: list[PackedOrders]) -> PackedOrders:
    joined = {}
    for name in of_chunks[0]:
        orders = [order for found in of_chunks for order in found[name]]
        joined[name] = list(dict.fromkeys(orders))
    return joined


def orders_in_parts(table: Table, names: Sequence[str]) -> dict[str, list[pa.Array]]:
    """Give the orders that the parts of a table have for these columns. A part with none has an empty one."""
    if not names or not table.n_rows:
        return {}
    schema = table.schema.updated(Column(name, pa.binary()) for name in names)
    packed_table = table.converted(dict.fromkeys(names, pack_order), schema)
    found = Runner(packed_table).run("scan", names, partial(distinct_in_chunk, names), join_distinct)
    return {name: [unpack_order(order) for order in found[name]] for name in names}


def merged_levels(orders: Sequence[pa.Array], name: str) -> pa.Array:
    """Give the one order that agrees with all of these. It is text if any of them is."""
    orders = [order for order in orders if len(order)]
    if any(order.type == pa.string() for order in orders):
        orders = [conform(order, pa.string()) for order in orders]
    levels = pa.array(common_order([order.to_pylist() for order in orders], name))
    types = {order.type for order in orders}
    if len(types) == 1:  # the trip through Python has widened it
        return levels.cast(types.pop())
    return levels


def needs_order(name: str, choices: Choices) -> bool:
    """Tell whether a fit would cluster an ordered column by its ranks."""
    return name not in choices.categorical and name not in choices.key and not choices.leaves_out(name)


def with_common_orders(table: Table, choices: Choices) -> Table:
    """Give every part the one order that agrees with them all. `choices` are resolved.

    A column that has no such order loses its own, if the fit does not need one. Otherwise it is an error.
    """
    columns = table.schema.columns
    names = [name for name, column in columns.items() if column.ordered and name not in choices.ordered]
    merged = {}
    unordered = []
    for name, orders in orders_in_parts(table, names).items():
        if len(orders) < 2:  # all parts agree
            continue
        try:
            merged[name] = conform(merged_levels(orders, name), columns[name].type)
        except ValueError:
            if needs_order(name, choices):
                raise
            unordered.append(replace(columns[name], ordered=False))
    return in_order(replace(table, schema=table.schema.updated(unordered)), merged)
