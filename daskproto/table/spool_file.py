"""One batch of a spool: an Arrow file whose columns are as narrow as its own rows allow."""

import json
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
import pyarrow as pa

from ..files.spool import map_batch
from .chunk import Columns
from .narrow_array import NarrowArray, ReadArray, widened
from .narrowing import Narrowing, decimals_of, narrowest
from .values import as_nullable, as_numbers, raw_values, valid_rows

PROBED_ROWS = 1024  # that tell a column's decimals, or whether its text repeats
NARROWING_KEY = b"narrowing"  # in a field's metadata


def try_narrowing(array: pa.Array) -> NarrowArray | None:
    """Give integers or floats as narrow integers, unless none would give every value back."""
    wide = np.dtype(array.type.to_pandas_dtype())
    if wide.kind != "f" and not array.null_count:
        values = raw_values(array)
        narrowing = narrowest(wide, float(values.min()), float(values.max()), decimals=0)
        return NarrowArray(narrowing.encode_held(values), narrowing, nullable=False) if narrowing else None

    numbers = as_numbers(array, "")
    low = np.fmin.reduce(numbers)
    high = np.fmax.reduce(numbers)
    if not np.isfinite([low, high]).all():
        return None
    # A few rows nearly always have all the decimals, and finding those of every row is slow.
    for judged in numbers[:: len(numbers) // PROBED_ROWS + 1], numbers:
        decimals = decimals_of(judged.astype(wide)) if wide.kind == "f" else 0
        narrowing = narrowest(wide, float(low), float(high), decimals)
        if narrowing is None:
            return None
        integers = narrowing.encode_numbers(numbers)
        if integers is None:
            continue
        nullable = array.null_count > 0
        if nullable and np.count_nonzero(integers == narrowing.highest) > array.null_count:
            return None  # NaN and null would become one
        return NarrowArray(integers, narrowing, nullable)
    return None


def narrow_indices(array: pa.DictionaryArray) -> pa.DictionaryArray:
    dtype = np.min_scalar_type(-len(array.dictionary) - 1)
    indices = raw_values(array.indices).astype(dtype)
    narrowed = as_nullable(indices, valid_rows(array.indices)) if array.null_count else pa.array(indices)
    return pa.DictionaryArray.from_arrays(narrowed, array.dictionary, ordered=array.type.ordered, safe=False)


def compact(array: pa.Array) -> ReadArray:
    """Give the same values in fewer bytes, where that is quick."""
    if pa.types.is_integer(array.type) or pa.types.is_floating(array.type):
        narrow = try_narrowing(array)
        return array if narrow is None else narrow
    if pa.types.is_string(array.type) or pa.types.is_large_string(array.type):
        probe = array[:PROBED_ROWS]
        if 2 * len(probe.unique()) < len(probe):
            array = array.dictionary_encode()
    if pa.types.is_dictionary(array.type):
        return narrow_indices(array)
    return array


def write_batch(path: Path, columns: Columns) -> None:
    """Write at least one row. Nothing is compressed, so that the file can be mapped."""
    fields = []
    arrays = []
    for name, given in columns.items():
        array = compact(widened(given))
        metadata = None
        if isinstance(array, NarrowArray):
            narrowing = array.narrowing
            saved = [narrowing.wide.str, narrowing.narrow.str, narrowing.offset, narrowing.decimals]
            metadata = {NARROWING_KEY: json.dumps([*saved, array.nullable])}
            array = pa.array(array.integers)
        fields.append(pa.field(name, array.type, metadata=metadata))
        arrays.append(array)
    batch = pa.record_batch(arrays, pa.schema(fields))
    with pa.OSFile(str(path), "wb") as file, pa.ipc.new_file(file, batch.schema) as writer:
        writer.write_batch(batch)


@lru_cache(1024)  # most batches have the same few
def parse_narrowing(saved: bytes) -> tuple[Narrowing, bool]:
    wide, narrow, offset, decimals, nullable = json.loads(saved)
    return Narrowing(wide=np.dtype(wide), narrow=np.dtype(narrow), offset=offset, decimals=decimals), nullable


def read_batch(path: Path, names: Sequence[str]) -> Columns:
    batch = map_batch(path)
    columns = {}
    for name in names:
        metadata = batch.schema.field(name).metadata
        if metadata:
            columns[name] = NarrowArray(batch[name].to_numpy(), *parse_narrowing(metadata[NARROWING_KEY]))
        else:
            columns[name] = batch[name]
    return columns
