"""pandas, Polars and Arrow tables, and Dask DataFrames."""

from collections.abc import Callable, Collection, Iterator, Sequence, Sized
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from ..arrays import Array
from ..schema.choices import Choices
from ..table.chunk import Columns
from ..table.scheduling import compute, task
from ..table.schema import Schema
from ..table.source import DaskSource, MemorySource, Source
from ..table.table import Table
from ..table.values import as_indices
from .types import Types, common_types, pandas_types, unique_names


@dataclass
class ArrowPiece:
    columns: dict[str, pa.Array | pa.ChunkedArray]

    def read(self, names: Sequence[str], start: int, stop: int) -> Iterator[Columns]:
        sliced = {name: self.columns[name].slice(start, stop - start) for name in names}
        if all(isinstance(array, pa.Array) for array in sliced.values()):
            yield sliced
        else:
            for batch in pa.table(sliced).to_batches():
                yield dict(zip(sliced, batch.columns, strict=True))

    @property
    def types(self) -> Types:
        return {name: array.type for name, array in self.columns.items()}


def to_arrow(values: Any) -> pa.Array | pa.ChunkedArray:
    """Convert a 1-D NumPy or pandas array, without a copy where Arrow allows."""
    dtype = values.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        levels, codes = dtype.categories, values.codes
        levels = to_arrow(levels.astype(str).array if isinstance(levels, pd.IntervalIndex) else levels.array)
        levels = levels.combine_chunks() if isinstance(levels, pa.ChunkedArray) else levels
        indices = as_indices(codes, codes >= 0) if codes.min(initial=0) < 0 else pa.array(codes)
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
    """Convert a frame; or `only` some columns, if it has them all under those names."""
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


def aliases_of(frame: Any) -> dict[str, Any]:
    return {str(name): name for name in frame.columns.tolist() if not isinstance(name, str)}


def from_pandas(frame: pd.DataFrame, choices: Choices) -> Table:
    frame = with_keys(frame, choices.key)
    piece = frame_piece(frame, choices.named if choices.fitted and not choices.keep_all else None)
    return Table(Schema.of(piece.types, aliases=aliases_of(frame)), MemorySource([piece], [len(frame)]))


def is_stream(data: Any) -> bool:
    """Tell a source that hands out its rows once from a table or a frame, which keeps them."""
    return not isinstance(data, Sized) and not hasattr(data, "columns")


def from_arrow(data: Any, choices: Choices) -> Table:
    table = data.to_arrow() if hasattr(data, "to_arrow") else pa.table(data)
    if not len(table) and is_stream(data):
        raise ValueError(
            f"The {type(data).__name__} gave no rows. A stream can be read only once, and this one is "
            "empty or was already read. Open it again, or keep its rows with pyarrow.table(stream)."
        )
    types = pandas_types(table.schema, choices.named)
    piece = ArrowPiece({name: table[name] for name in types})
    return Table(Schema.of(types), MemorySource([piece], [len(table)]))


def inspect_partition(partition: pd.DataFrame) -> tuple[int, Types]:
    """Give a partition's length and types. A column that it has no value in has no type."""
    empty = [str(name) for name, count in partition.count().items() if not count]
    return len(partition), frame_piece(partition).types | dict.fromkeys(empty, pa.null())


def results_of_partition(
    work: Callable[[Source], Array], partition: pd.DataFrame
) -> pd.Series | pd.DataFrame:
    values = work(MemorySource([frame_piece(partition)], [len(partition)]))
    if values.ndim == 1:
        return pd.Series(values, partition.index, name="cluster")
    return pd.DataFrame(values, partition.index)


@dataclass(frozen=True)
class DaskFrameSource(DaskSource):
    """A shuffled frame has another order at each compute, so results by row go with its index."""

    frame: Any

    def keeps_order(self) -> bool:
        return False

    def for_workers(self) -> Self:
        return replace(self, pieces=(), frame=None)

    def map_own_parts(self, work: Callable[[Source], Array]) -> Any:
        import dask.dataframe

        of_partition = partial(results_of_partition, work)
        no_rows = dask.dataframe.utils.make_meta(self.frame)
        return self.frame.map_partitions(of_partition, meta=of_partition(no_rows))


def from_dask_frame(frame: Any, choices: Choices) -> Table:
    partitions = (frame := with_keys(frame, choices.key)).to_delayed()
    found = compute(task("scan", list, [task("scan", inspect_partition, each) for each in partitions]))
    types = common_types({f"partition {number}": types for number, (_, types) in enumerate(found)})
    pieces = [task("read", frame_piece, each) for each in partitions]
    source = DaskFrameSource(pieces, [length for length, _ in found], frame)
    return Table(Schema.of(types, aliases=aliases_of(frame)), source)
