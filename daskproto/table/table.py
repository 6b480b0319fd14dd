"""A table: a schema, a source of rows, and the size of the chunks that those are cut into."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from ..errors import Message, Option
from .reader import Conversions, Converter, Reader, Weights
from .scheduling import shared, task
from .schema import Schema
from .source import SOURCE_ROW, Catalogue, Source, Watch

MOST_CHUNK_ROWS = 2**26  # one column of such a chunk already takes half a gigabyte
# The default chunk size balances these aims, in this order of precedence.
MOST_DEFAULT_VALUES = 2**23  # 64 MB of float64, which each thread holds a few times over
FEWEST_WIDE_ROWS = 2**10  # even so, a very wide table's chunk has enough rows to summarise
MOST_DEFAULT_ROWS = 2**19  # a task's fixed cost is negligible by here
FEWEST_DEFAULT_ROWS = 2**16  # below this, that cost would show
WANTED_CHUNKS = 8  # to keep a laptop's cores busy


def default_chunk_rows(n_rows: int, n_columns: int) -> int:
    """Choose a power of two from the table's shape. It never depends on the machine, so results repeat."""
    by_length = min(max(n_rows // WANTED_CHUNKS, FEWEST_DEFAULT_ROWS), MOST_DEFAULT_ROWS)
    by_width = max(MOST_DEFAULT_VALUES // max(n_columns, 1), FEWEST_WIDE_ROWS)
    rows = min(by_length, by_width)
    return 2 ** (rows.bit_length() - 1)


def check_chunk_rows(chunk_rows: Any) -> None:
    if chunk_rows is None:
        return
    if not isinstance(chunk_rows, int | np.integer) or not 0 < chunk_rows <= MOST_CHUNK_ROWS:
        expected = f"a whole number from 1 to {MOST_CHUNK_ROWS:,}"
        raise ValueError(Message(Option("chunk_rows"), f" must be {expected}, not {chunk_rows!r}."))


def check_stamp(watch: Watch, stamp: str | None, value: Any = None) -> Any:
    """Give `value`, unless the rows have changed since `stamp` was taken."""
    if watch() != stamp:
        raise OSError("The store or files have changed since they were opened. Fit or predict again.")
    return value


@dataclass(frozen=True, eq=False)
class Table:
    """Results depend on the rows and the chunk size alone: not on pieces, threads or workers.

    A table only says what there is to read. A `Runner` reads it.
    """

    schema: Schema
    source: Source
    chunk_rows: int = 0  # 0 for the store's, or else the default
    weights: Weights = None
    conversions: Conversions = field(default_factory=Conversions)
    stamp: str | None = None  # of the source when it was opened; None to take it now
    opening_passes: int = 0  # that typing its text took

    def __post_init__(self) -> None:
        """Fill in the defaults, so that a changed copy of the table keeps them."""
        chunk_rows = self.chunk_rows
        if not chunk_rows and self.store:
            chunk_rows = self.store.chunk_rows
        if not chunk_rows:
            chunk_rows = default_chunk_rows(self.n_rows, len(self.schema.columns))
        object.__setattr__(self, "chunk_rows", int(chunk_rows))
        if self.stamp is None:
            object.__setattr__(self, "stamp", self.source.watcher()())

    @cached_property
    def n_rows(self) -> int:
        return sum(self.source.lengths)

    @property
    def n_chunks(self) -> int:
        return -(-self.n_rows // self.chunk_rows)

    @property
    def store(self) -> Catalogue | None:
        """The store that the table is, if its columns go by their stored names."""
        return None if self.conversions.piece_names else self.source.catalogue()

    @property
    def unconverted_store(self) -> Catalogue | None:
        """The same, if no column is converted either. Only then do its sample, counts and index hold."""
        return None if self.conversions.converters else self.store

    def is_converted(self, name: str) -> bool:
        return self.conversions.piece_name(name) in self.conversions.converters

    def converted(self, converters: Mapping[str, Converter], schema: Schema) -> "Table":
        """Give a table that converts these columns as it reads them, after any earlier conversion."""
        return replace(self, schema=schema, conversions=self.conversions.followed_by(converters))

    def renamed(self, old_names: Mapping[str, str]) -> "Table":
        """Give a table of the columns that the keys name, each read from the column that its value names."""
        if all(new == old for new, old in old_names.items()):
            return self
        columns = {new: replace(self.schema.columns[old], name=new) for new, old in old_names.items()}
        return replace(
            self,
            schema=replace(self.schema, columns=columns),
            conversions=replace(self.conversions, piece_names=old_names),
        )

    def unspooled(self) -> "Table":
        """Give a table that keeps no scratch copy of its rows alive, for results that are computed later."""
        return replace(self, source=self.source.unspooled())

    def reader(self, names: Sequence[str]) -> Reader:
        """Give a reader of these columns, and of the row weights."""
        if isinstance(self.weights, str):
            names = [*names, self.weights]
        return Reader(
            source=self.source.for_workers(),
            types={name: self._type_of(name) for name in names},
            conversions=self.conversions,
            chunk_rows=self.chunk_rows,
            weights=self.weights,
        )

    def _type_of(self, name: str) -> pa.DataType:
        return pa.int64() if name == SOURCE_ROW else self.schema.columns[name].type

    def check_unchanged(self) -> None:
        check_stamp(self.source.watcher(), self.stamp)

    def if_unchanged(self, value: Any) -> Any:
        """Give a Dask task for `value`, which raises if the source has changed by the time that it runs."""
        return task("check", check_stamp, self.source.watcher(), self.stamp, shared(value))
