"""Dask DataFrames, a piece to each partition."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, Self

import dask.dataframe as dd
import pandas as pd
import pyarrow as pa

from ..arrays import Array
from ..table.scheduling import compute, task
from ..table.schema import Schema
from ..table.source import DaskSource, MemorySource, Source
from ..table.table import Table
from .frames import aliases_of, frame_piece, with_keys
from .request import Request
from .types import Types, common_types


class PartitionShape(NamedTuple):
    n_rows: int
    types: Types


def inspect_partition(partition: pd.DataFrame) -> PartitionShape:
    """A column in which the partition has no value has no type there, whatever pandas says."""
    types = frame_piece(partition).types
    for name, n_values in partition.count().items():
        if not n_values:
            types[str(name)] = pa.null()
    return PartitionShape(len(partition), types)


def results_of_partition(
    work: Callable[[Source], Array], partition: pd.DataFrame
) -> pd.Series | pd.DataFrame:
    """Give a result for each row of a partition, under the partition's index."""
    results = work(MemorySource([frame_piece(partition)], [len(partition)]))
    if results.ndim == 1:
        return pd.Series(results, partition.index, name="cluster")
    return pd.DataFrame(results, partition.index)


@dataclass(frozen=True)
class DaskFrameSource(DaskSource):
    """A shuffled frame has another order at each compute, so results by row go with its index."""

    frame: dd.DataFrame | None  # None on a worker

    def keeps_order(self) -> bool:
        return False

    def for_workers(self) -> Self:
        return replace(self, pieces=(), frame=None)

    def map_own_parts(self, work: Callable[[Source], Array]) -> dd.Series | dd.DataFrame:
        assert self.frame is not None
        of_partition = partial(results_of_partition, work)
        no_rows = dd.utils.make_meta(self.frame)
        return self.frame.map_partitions(of_partition, meta=of_partition(no_rows))


def read_dask_frame(frame: dd.DataFrame, request: Request) -> Table:
    frame = with_keys(frame, request.choices.key)
    partitions = frame.to_delayed()
    inspections = [task("scan", inspect_partition, partition) for partition in partitions]
    shapes = compute(task("scan", list, inspections))
    types = common_types({f"partition {number}": shape.types for number, shape in enumerate(shapes)})
    pieces = [task("read", frame_piece, partition) for partition in partitions]
    source = DaskFrameSource(pieces, [shape.n_rows for shape in shapes], frame)
    return Table(Schema.of(types, aliases=aliases_of(frame.columns)), source)
