"""Writing a table as a store."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ..files.paths import is_local
from ..schema.blanks import weigh_blank_rows
from ..schema.levels import CountMissing
from ..schema.scan import scan
from ..table.chunk import Chunk
from ..table.runner import Runner
from ..table.scheduling import require_visible
from ..table.schema import Schema
from ..table.table import Table
from ..table.tree import discard
from .arrays import Arrays
from .index import StoredIndex
from .layout import INDEX_GROUP, ROW_AXIS, StoredColumn, lay_out
from .manifest import BlankRows, IngestSettings, Manifest, SampleFile, write_attributes
from .reading import StoredTable
from .sample import sampled_names, write_sample


def write_store(
    runner: Runner,
    schema: Schema,
    arrays: Arrays,
    *,
    indexed: bool,
    settings: IngestSettings,
    batches: list[int],
) -> None:
    """Write the runner's table into an empty folder. `schema` has the roles and statistics of its columns."""
    table = runner.table
    # A key has no statistics, but it needs a mask if it has gaps.
    keys = scan(runner, [CountMissing(schema.columns[name]) for name in schema.key])
    schema = schema.updated(keys)
    files = table.source.rows_by_file()
    blank = count_blank_rows(runner, schema)
    sample = draw_sample(runner, schema, arrays)
    manifest = Manifest(
        id=new_id(),
        n_rows=table.n_rows,
        chunk_rows=min(table.chunk_rows, table.n_rows),
        schema=schema,
        layout=lay_out(schema),
        files=dict(files) if len(files) > 1 else {},
        blank=blank,
        sample=sample,
        settings=settings,
        batches=batches,
    )

    columns = list(manifest.layout.values())
    for stored in columns:
        create_values(arrays, stored, manifest)
        if stored.mask:
            create_mask(arrays, stored.mask, manifest)
    index = StoredIndex.plan(arrays.under(INDEX_GROUP), manifest) if indexed else None
    if index:
        index.create()
    ChunkWriter(arrays=arrays, columns=columns, index=index).write_table(runner)
    write_attributes(arrays.fs, arrays.path, manifest.to_json())


def new_id() -> str:
    return uuid.uuid4().hex


def batches_of(table: Table) -> list[int]:
    """Give the rows of each file that a table is made of, by which an append knows a file again."""
    if isinstance(table.store, StoredTable):
        return table.store.manifest.batch_lengths
    files = table.source.rows_by_file()
    return list(files.values()) if files else [table.n_rows]


def count_blank_rows(runner: Runner, schema: Schema) -> BlankRows:
    """Count the rows that have no value under the default roles, which spares their fits a pass."""
    features = [column.tidied(folding=False) for column in schema.features]
    return BlankRows(columns=[column.name for column in features], rows=weigh_blank_rows(runner, features))


def draw_sample(runner: Runner, schema: Schema, arrays: Arrays) -> SampleFile | None:
    """Write the table's sample beside `arrays`, unless it has only keys and identifiers."""
    names = sampled_names(schema)
    if not names:
        return None
    return write_sample(arrays.fs, arrays.path, runner.sample(names), schema)


def create_values(arrays: Arrays, stored: StoredColumn, manifest: Manifest) -> None:
    arrays.create(
        stored.array,
        shape=(manifest.n_rows,),
        chunk_length=manifest.chunk_rows,
        dtype=stored.dtype,
        axes=[ROW_AXIS],
        compressed=stored.compressed,
    )


def create_mask(arrays: Arrays, name: str, manifest: Manifest) -> None:
    arrays.create(
        name,
        shape=(manifest.n_rows,),
        chunk_length=manifest.chunk_rows,
        dtype=bool,
        axes=[ROW_AXIS],
        compressed=True,
    )


@dataclass(frozen=True, kw_only=True)
class ChunkWriter:
    """Fills the arrays of some columns and of an index, which have been created, in one pass."""

    arrays: Arrays
    columns: Sequence[StoredColumn]
    index: StoredIndex | None
    # Where the table begins in the store. An append writes only the end.
    first_chunk: int = 0
    first_row: int = 0

    def write_table(self, runner: Runner) -> None:
        names = [stored.column.name for stored in self.columns]
        if self.index:
            names += self.index.names
        stage = "write" if self.columns else "index"
        runner.run(stage, names, self.write_chunk, discard)
        runner.table.check_unchanged()
        if self.index:
            write_attributes(self.arrays.fs, self.index.arrays.path, self.index.to_json())

    def write_chunk(self, chunk: Chunk) -> None:
        if is_local(self.arrays.fs):  # or zarr would make the folder anew, on the worker's own disk
            require_visible(self.arrays.path)
        chunk = replace(chunk, number=self.first_chunk + chunk.number, start=self.first_row + chunk.start)
        codes = {}  # which the index would otherwise work out again
        for stored in self.columns:
            encoded = stored.encode(chunk)
            for name, values in encoded.items():
                self.arrays.write(name, chunk.start, values)
            if stored.coded:
                codes[stored.column.name] = encoded[stored.array]
        if self.index:
            self.index.write(chunk, codes)
