"""A store's rows as Dask collections. Dask's own modules are slow to load, so they are imported on use."""

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ..arrays import Array
from ..store.reading import StoredTable
from ..table.column import Column
from ..table.narrow_array import widened
from ..table.scheduling import stage_name, task
from ..table.values import decoded

if TYPE_CHECKING:
    import dask.array
    import dask.dataframe

# The dtypes in which pandas can have gaps. It would otherwise make floats or objects of these columns.
NULLABLE_DTYPES = {
    pa.bool_(): pd.BooleanDtype(),
    pa.int8(): pd.Int8Dtype(),
    pa.int16(): pd.Int16Dtype(),
    pa.int32(): pd.Int32Dtype(),
    pa.int64(): pd.Int64Dtype(),
    pa.uint8(): pd.UInt8Dtype(),
    pa.uint16(): pd.UInt16Dtype(),
    pa.uint32(): pd.UInt32Dtype(),
    pa.uint64(): pd.UInt64Dtype(),
}


def as_dask_dataframe(store: StoredTable) -> "dask.dataframe.DataFrame":
    import dask.dataframe

    checked_store = store.table().if_unchanged(store)
    # Dask's divisions are the first row of each partition, and then the very last row.
    divisions = (*range(0, store.n_rows, store.chunk_rows), store.n_rows - 1)
    # Dask would turn every column of objects into text, dates and decimals included.
    with dask.config.set({"dataframe.convert-string": False}):
        partitions = [task("read", read_partition, checked_store, number) for number in range(store.n_chunks)]
        no_rows = read_partition(store, 0).iloc[:0]
        return dask.dataframe.from_delayed(partitions, no_rows, divisions, verify_meta=False)


def read_partition(store: StoredTable, number: int) -> pd.DataFrame:
    """Give a chunk as a DataFrame, whose index has the rows' numbers in the store."""
    schema = store.manifest.schema
    columns = {}
    for name, values in store.read_chunk(list(schema.columns), number).items():
        columns[schema.alias(name)] = as_series(widened(values), schema.columns[name])
    frame = pd.DataFrame(columns)
    start = number * store.chunk_rows
    return frame.set_axis(pd.RangeIndex(start, start + len(frame)))


def as_series(values: pa.Array, column: Column) -> pd.Series:
    """Give a column the dtype that it came with, which is the same in every chunk."""
    if column.dictionary and pa.types.is_dictionary(values.type):
        # pandas takes only signed codes.
        values = values.cast(pa.dictionary(pa.int32(), column.type, column.ordered))
    else:
        values = decoded(values)
    types_mapper = NULLABLE_DTYPES.get if column.n_missing else None
    return pa.table({"values": values}).to_pandas(types_mapper=types_mapper)["values"]


def as_dask_arrays(store: StoredTable) -> dict[Any, "dask.array.Array"]:
    import dask.array

    checked_store = store.table().if_unchanged(store)
    schema = store.manifest.schema
    chunks = dask.array.core.normalize_chunks(store.chunk_rows, (store.n_rows,))
    arrays = {}
    for name, column in schema.columns.items():
        dtype = block_dtype(column)
        arrays[schema.alias(name)] = dask.array.map_blocks(
            partial(read_block, name, dtype),
            checked_store,
            name=stage_name("read"),
            chunks=chunks,
            dtype=dtype,
            meta=np.empty(0, dtype),
        )
    return arrays


def block_dtype(column: Column) -> np.dtype:
    """Give the dtype that Arrow converts a column to, which depends on whether it has a gap anywhere."""
    n_gaps = min(column.n_missing, 1)
    return pa.nulls(n_gaps, column.type).to_numpy(zero_copy_only=False).dtype


def read_block(name: str, dtype: np.dtype, store: StoredTable, block_id: tuple[int]) -> Array:
    """Give a column's values in one chunk. Dask passes `block_id` because of its name."""
    (number,) = block_id
    values = decoded(store.read_column(name, number))
    return values.to_numpy(zero_copy_only=False).astype(dtype, copy=False)
