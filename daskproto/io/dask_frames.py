"""Dask DataFrames, a piece to each partition."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, Self

import dask.dataframe as dd
import pandas as pd
import pyarrow as pa

from ..arrays import Array, Mask
from ..schema.choices import Choices
from ..table.chunk import Columns
from ..table.scheduling import compute, task
from ..table.schema import Schema
from ..table.source import DaskSource, MemorySource, Source
from ..table.spooling import Spool, SpooledColumns, SpoolWriter
from ..table.table import Table
from .frames import aliases_of, frame_piece, with_keys
from .pieces import in_one_array
from .request import Request
from .types import Types, common_types


class Inspected(NamedTuple):
    """What one computing of a partition has found."""

    n_rows: int
    types: Types
    spooled: SpooledColumns | None  # if its rows were kept


def inspect_partition(writer: SpoolWriter | None, partition: pd.DataFrame) -> Inspected:
    """A column in which the partition has no value has no type there, whatever pandas says."""
    piece = frame_piece(partition)
    types = piece.types
    for name, n_values in partition.count().items():
        if not n_values:
            types[str(name)] = pa.null()
    spooled = writer.write(piece.read(list(types), 0, len(partition))) if writer and types else None
    return Inspected(len(partition), types, spooled)


def results_of_partition(
    work: Callable[[Source], Array], partition: pd.DataFrame
) -> pd.Series | pd.DataFrame:
    """Give a result for each row of a partition, under the partition's index."""
    results = work(MemorySource([frame_piece(partition)], [len(partition)]))
    if results.ndim == 1:
        return pd.Series(results, partition.index, name="cluster")
    return pd.DataFrame(results, partition.index)


def matching_rows(matches: Callable[[Columns], Mask], partition: pd.DataFrame) -> pd.DataFrame:
    if not len(partition):
        return partition
    columns = frame_piece(partition).columns
    return partition[matches({name: in_one_array(column) for name, column in columns.items()})]


@dataclass(frozen=True)
class DaskFrameSource(DaskSource):
    """A shuffled frame has another order at each compute, so results by row go with its index."""

    frame: dd.DataFrame | None  # None on a worker

    def keeps_order(self) -> bool:
        return False

    def for_workers(self) -> Self:
        return replace(self, pieces=(), frame=None)

    def own_parts_where(self, matches: Callable[[Columns], Mask]) -> Source:
        assert self.frame is not None
        no_rows = dd.utils.make_meta(self.frame)
        return replace(self, frame=self.frame.map_partitions(partial(matching_rows, matches), meta=no_rows))

    def map_own_parts(self, work: Callable[[Source], Array]) -> dd.Series | dd.DataFrame:
        assert self.frame is not None
        of_partition = partial(results_of_partition, work)
        no_rows = dd.utils.make_meta(self.frame)
        return self.frame.map_partitions(of_partition, meta=of_partition(no_rows))


def needed_columns(frame: dd.DataFrame, choices: Choices) -> dd.DataFrame:
    """Keep only what a model reads, if all of that is there by name. Dask then reads no more of its files."""
    if not choices.fitted or choices.keep_all or not frame.columns.is_unique:
        return frame
    if not choices.read.issubset(name for name in frame.columns if isinstance(name, str)):
        return frame
    return frame[[name for name in frame.columns if name in choices.read]]


def read_dask_frame(frame: dd.DataFrame, request: Request) -> Table:
    """Compute the frame once, to count its rows, and keep them for the passes where there is room."""
    frame = needed_columns(with_keys(frame, request.choices.key), request.choices)
    partitions = frame.to_delayed()
    spool = Spool.begin(request.scratch) if request.spools else None
    inspect = partial(inspect_partition, spool.writer if spool else None)
    found = compute(task("read", list, [task("read", inspect, partition) for partition in partitions]))

    types = common_types({f"partition {number}": each.types for number, each in enumerate(found)})
    pieces = [task("read", frame_piece, partition) for partition in partitions]
    source: Source = DaskFrameSource(pieces, [each.n_rows for each in found], frame)
    if spool:
        source = spool.source(source, [[each.spooled] for each in found])
    return Table(Schema.of(types, aliases=aliases_of(frame.columns)), source)
