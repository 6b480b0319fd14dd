"""Rows in memory as Arrow columns, which most readers end in."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api.extensions import ExtensionArray

from ..arrays import Array
from ..table.chunk import Columns
from ..table.source import MemorySource
from ..table.values import as_nullable
from .types import Types

ArrowColumn: TypeAlias = pa.Array | pa.ChunkedArray


@dataclass(frozen=True)
class ArrowPiece:
    columns: dict[str, ArrowColumn]

    @property
    def types(self) -> Types:
        return {name: column.type for name, column in self.columns.items()}

    def read(self, names: Sequence[str], start: int, stop: int) -> Iterator[Columns]:
        sliced = {name: self.columns[name].slice(start, stop - start) for name in names}
        if all(isinstance(column, pa.Array) for column in sliced.values()):
            yield sliced
        else:
            for batch in pa.table(sliced).to_batches():
                yield dict(zip(sliced, batch.columns, strict=True))

    def as_source(self, n_rows: int) -> MemorySource:
        """Give a source of this piece alone."""
        chunked = [column for column in self.columns.values() if isinstance(column, pa.ChunkedArray)]
        if any(column.num_chunks > 1 for column in chunked):
            return BatchedSource([self], [n_rows])
        return MemorySource([self], [n_rows])


@dataclass(frozen=True)
class BatchedSource(MemorySource):
    """One piece that is made of several batches, each of which may list its own levels."""

    def has_parts(self) -> bool:
        return True


def with_constants(batch: pa.RecordBatch, constants: Mapping[str, object], names: Sequence[str]) -> Columns:
    """Give the named columns of a batch from a file. Those in `constants` have one value in every row."""
    columns = {}
    for name in names:
        if name in constants:
            columns[name] = pa.repeat(constants[name], len(batch))
        else:
            columns[name] = batch[name]
    return columns


def in_one_array(column: ArrowColumn) -> pa.Array:
    return column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column


def is_numeric(dtype: np.dtype) -> bool:
    """Tell whether a NumPy type holds booleans, integers or floats."""
    return dtype.kind in "biuf"


def categorical_to_arrow(values: pd.Categorical) -> pa.DictionaryArray:
    categories = values.categories
    if isinstance(categories, pd.IntervalIndex):  # as pd.cut gives; they are known by their text
        categories = categories.astype(str)
    levels = in_one_array(to_arrow(categories.array))
    codes = values.codes
    has_missing = codes.min(initial=0) < 0
    indices = as_nullable(codes, codes >= 0) if has_missing else pa.array(codes)
    return pa.DictionaryArray.from_arrays(indices, levels, ordered=bool(values.ordered), safe=False)


def to_arrow(values: Array | ExtensionArray) -> ArrowColumn:
    """Convert a 1-D NumPy or pandas array, without a copy where Arrow allows."""
    if isinstance(values, pd.Categorical):
        return categorical_to_arrow(values)
    if isinstance(values, pd.arrays.PeriodArray):
        values = values.to_timestamp()
    elif isinstance(values, pd.arrays.NumpyExtensionArray | pd.arrays.SparseArray):
        values = np.asarray(values)

    if isinstance(values, np.ndarray):
        if is_numeric(values.dtype):
            if not values.dtype.isnative:
                values = values.astype(values.dtype.newbyteorder())
            return pa.array(values)  # NaN stays NaN, which spares a pass
        if values.dtype.kind == "S":  # bytes
            values = np.char.decode(values)
        if values.dtype.kind in "UT":  # text, of fixed or of any width
            values = values.astype(object)
    try:
        return pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError):  # a mix of types is text
        return pa.array([str(value) for value in values], pa.string(), mask=np.asarray(pd.isna(values)))
