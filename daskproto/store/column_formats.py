"""Choosing how narrow each column's array is, and whether it is compressed."""

import numpy as np

from ..arrays import Array
from ..table.chunk import Chunk
from ..table.narrowing import Narrowing, decimals_of, narrowest
from ..table.values import Kind
from .array_format import ArrayFormat, compress
from .layout import ROW_AXIS, StoredColumn
from .manifest import Manifest

# Floats that do not narrow are compressed if that leaves less than this share of them. Measurements keep
# about nine tenths, and decompressing them would take longer than reading what it saves.
MOST_LEFT_BY_COMPRESSION = 0.7


def row_format(
    manifest: Manifest, dtype: np.dtype, *, compressed: bool = True, narrowing: Narrowing | None = None
) -> ArrayFormat:
    """Give the format of an array that has a value for each row."""
    return ArrayFormat(
        shape=(manifest.n_rows,),
        axes=[ROW_AXIS],
        dtype=dtype,
        chunk_length=manifest.chunk_rows,
        shard_chunks=manifest.shard_chunks,
        compressed=compressed,
        narrowing=narrowing,
    )


def narrowing_for(stored: StoredColumn, decimals: int) -> Narrowing | None:
    """Give the narrowing that holds a column's whole range, if its values have so many decimals."""
    column = stored.column
    # Keys have no moments. Those of dates are in seconds, and those of an ordered column are of its ranks.
    if stored.coded or not column.moments or column.kind is not Kind.NUMBER or column.ordered:
        return None
    if stored.dtype.kind not in "iuf":  # decimals are text
        return None
    low = column.moments.low
    high = column.moments.high
    if stored.mask:  # a gap is filled with 0
        low = min(low, 0)
        high = max(high, 0)
    return narrowest(stored.dtype, low, high, decimals)


def compresses_well(values: Array) -> bool:
    return len(compress(values)) < MOST_LEFT_BY_COMPRESSION * values.nbytes


def first_format(stored: StoredColumn, manifest: Manifest, sample: Chunk | None) -> ArrayFormat:
    """Choose by the sample. Each chunk is checked as it is written, since others may have more decimals."""
    if stored.dtype.kind != "f" or sample is None or stored.column.name not in sample.columns:
        return row_format(manifest, stored.dtype, narrowing=narrowing_for(stored, decimals=0))
    values = np.ascontiguousarray(stored.encode(sample)[stored.array])
    decimals = decimals_of(values)
    if stored.column.moments and not stored.column.moments.whole:
        decimals = max(decimals, 1)
    narrowing = narrowing_for(stored, decimals)
    compressed = narrowing is not None or compresses_well(values)
    return row_format(manifest, stored.dtype, compressed=compressed, narrowing=narrowing)


def wider_format(
    stored: StoredColumn, manifest: Manifest, outgrown: ArrayFormat, decimals: int
) -> ArrayFormat:
    """Choose again, for a column that has values which its array could not hold."""
    if outgrown.narrowing:
        decimals = max(decimals, outgrown.narrowing.decimals)
    narrowing = narrowing_for(stored, decimals)
    if narrowing == outgrown.narrowing:  # the statistics miss a value, as after an edit through zarr
        narrowing = None
    return row_format(manifest, stored.dtype, narrowing=narrowing)
