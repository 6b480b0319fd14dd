"""The pass that fills a store's arrays, and any further one for the columns that proved too narrow."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from ..files.paths import is_local
from ..table.chunk import Chunk
from ..table.narrowing import decimals_of
from ..table.runner import Runner
from ..table.scheduling import require_visible
from .arrays import Arrays
from .column_formats import wider_format
from .index import StoredIndex
from .layout import StoredColumn
from .manifest import Manifest, write_attributes

# The columns whose arrays could not hold some chunk, each with the decimals that such chunks have.
Misfits = dict[str, int]


def join_misfits(parts: Iterable[Misfits]) -> Misfits:
    joined: Misfits = {}
    for part in parts:
        for name, decimals in part.items():
            joined[name] = max(decimals, joined.get(name, 0))
    return joined


@dataclass(frozen=True, kw_only=True)
class ChunkWriter:
    """Fills the arrays of some columns and of an index, which have been created, in one pass."""

    arrays: Arrays
    manifest: Manifest
    columns: Sequence[StoredColumn]
    index: StoredIndex | None
    first_chunk: int = 0  # where the table begins in the store, which is at the start of a shard

    def write_table(self, runner: Runner) -> Misfits:
        names = [stored.column.name for stored in self.columns]
        if self.index:
            names += self.index.names
        if not names:
            return {}
        stage = "write" if self.columns else "index"
        misfits = runner.run_spans(stage, names, self.write_span, self.manifest.shard_chunks)
        runner.table.check_unchanged()
        if self.index:
            write_attributes(self.arrays.fs, self.index.arrays.path, self.index.to_json())
        return join_misfits(misfits)

    def widen(self, misfits: Misfits, runner: Runner) -> None:
        """Give some columns wider arrays, and write them again. The runner has all of the store's rows."""
        while misfits:
            columns = [self.manifest.layout[name] for name in misfits]
            for stored in columns:
                outgrown = self.arrays.format(stored.array)
                decimals = misfits[stored.column.name]
                self.arrays.create(stored.array, wider_format(stored, self.manifest, outgrown, decimals))
            writer = replace(self, columns=columns, index=None, first_chunk=0)
            if not runner.table.source.keeps_order():  # the other columns would no longer line up with these
                writer = self
            misfits = writer.write_table(runner)

    def write_span(self, chunks: Iterator[Chunk]) -> Misfits:
        if is_local(self.arrays.fs):  # or the folder would be made anew, on the worker's own disk
            require_visible(self.arrays.path)
        shards = groupby(chunks, lambda chunk: chunk.number // self.manifest.shard_chunks)
        return join_misfits(self.write_shard(in_shard) for _, in_shard in shards)

    def write_shard(self, chunks: Iterator[Chunk]) -> Misfits:
        misfits = []
        index_arrays = self.index.arrays if self.index else self.arrays
        with self.arrays.writing() as of_columns, index_arrays.writing() as of_index:
            for chunk in chunks:
                number = self.first_chunk + chunk.number
                codes = {}  # which the index would otherwise work out again
                for stored in self.columns:
                    encoded = stored.encode_narrow(chunk, self.arrays.format(stored.array).narrowing)
                    if encoded is None:
                        values = stored.encode(chunk)[stored.array]
                        misfits.append({stored.column.name: decimals_of(values)})
                        continue
                    for name, values in encoded.items():
                        of_columns.write(name, number, values)
                    if stored.coded:
                        codes[stored.column.name] = encoded[stored.array]
                if self.index:
                    for name, values in self.index.encode(chunk, codes).items():
                        of_index.write(name, number, values)
        return join_misfits(misfits)
