"""pandas, Polars and Arrow tables, and Dask DataFrames."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ..scheduling import compute
from .source import ArrowPiece, Source, common_types, pandas_types, unique_names


def to_arrow(values: Any) -> pa.Array | pa.ChunkedArray:
    """Convert a 1-D NumPy or pandas array, without a copy where Arrow allows."""
    dtype = values.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        levels, codes = dtype.categories, values.codes
        levels = to_arrow(levels.astype(str).array if isinstance(levels, pd.IntervalIndex) else levels.array)
        levels = levels.combine_chunks() if isinstance(levels, pa.ChunkedArray) else levels
        indices = pa.array(codes, mask=codes < 0 if codes.min(initial=0) < 0 else None)
        return pa.DictionaryArray.from_arrays(indices, levels, ordered=bool(dtype.ordered), safe=False)
    if isinstance(dtype, pd.PeriodDtype):
        values = values.to_timestamp()
    elif isinstance(values, pd.arrays.NumpyExtensionArray | pd.arrays.SparseArray):
        values = np.asarray(values)
    if isinstance(values, np.ndarray):
        if values.dtype.kind in "biuf":  # NaN stays NaN, which spares a pass
            return pa.array(values if values.dtype.isnative else values.astype(values.dtype.newbyteorder()))
        if values.dtype.kind in "SUT":
            values = (np.char.decode(values) if values.dtype.kind == "S" else values).astype(object)
    try:
        return pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError):  # a mix of types is text
        return pa.array([str(value) for value in values], pa.string(), mask=np.asarray(pd.isna(values)))


def frame_piece(frame: pd.DataFrame, only: Collection[Any] | None = None) -> ArrowPiece:
    names = unique_names(frame.columns.tolist())
    kept = set(only) if only and set(only) <= set(names) else set(names)
    columns = zip(names, frame.items(), strict=True)
    return ArrowPiece({name: to_arrow(column.array) for name, (_, column) in columns if name in kept})


def with_keys(frame: Any, key: Collection[Any]) -> Any:
    """Add, as the last columns, any levels of the index that the key names."""
    for name in key:
        if isinstance(name, str) and name not in frame.columns:
            if name == frame.index.name:
                frame = frame.assign(**{name: frame.index})
            elif name in getattr(frame.index, "names", ()):
                frame = frame.assign(**{name: frame.index.get_level_values(name)})
    return frame


def odd_labels(frame: Any) -> dict[str, Any]:
    return {str(label): label for label in frame.columns.tolist() if not isinstance(label, str)}


def from_pandas(frame: pd.DataFrame, only: Collection[Any] | None = None) -> Source:
    piece = frame_piece(frame, only)
    return Source(piece.types, [piece], [len(frame)], in_memory=True, labels=odd_labels(frame))


def from_arrow(table: Any, named: Collection[Any]) -> Source:
    table = table.to_arrow() if hasattr(table, "to_arrow") else pa.table(table)
    types = pandas_types(table.schema, named)
    return Source(types, [ArrowPiece({name: table[name] for name in types})], [len(table)], in_memory=True)


def survey(partition: pd.DataFrame) -> tuple[int, dict[str, pa.DataType], set[str]]:
    """Give a partition's length, its types, and the columns that it has no value in."""
    piece = frame_piece(partition)
    return len(partition), piece.types, {str(name) for name, count in partition.count().items() if not count}


def from_dask_frame(frame: Any) -> Source:
    from dask import delayed

    partitions = frame.to_delayed()
    surveys = compute(
        delayed([delayed(survey, name="daskproto-survey")(partition) for partition in partitions])
    )
    parts = [
        (f"partition {number}", types | dict.fromkeys(empty, pa.null()))
        for number, (_, types, empty) in enumerate(surveys)
    ]
    pieces = [delayed(frame_piece, name="daskproto-read")(partition) for partition in partitions]
    lengths = [length for length, _, _ in surveys]
    return Source(common_types(parts), pieces, lengths, labels=odd_labels(frame), frame=frame)
