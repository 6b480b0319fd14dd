"""Writing a table as a store."""

import uuid
from dataclasses import replace

import numpy as np

from ..schema.blanks import weigh_blank_rows
from ..schema.levels import CountMissing
from ..schema.scan import scan
from ..table.runner import Runner
from ..table.schema import Schema
from ..table.table import Table
from .arrays import Arrays
from .chunk_writer import ChunkWriter
from .column_formats import first_format, row_format
from .index import StoredIndex
from .layout import INDEX_GROUP, lay_out
from .manifest import BlankRows, IngestSettings, Manifest, SampleFile, write_attributes
from .reading import StoredTable
from .sample import sampled_names, write_sample
from .shards import default_shard_chunks

# A task that writes a shard holds all the pieces that other tasks fetched or computed for it.
MOST_HELD_CHUNKS = 4


def write_store(
    runner: Runner,
    schema: Schema,
    arrays: Arrays,
    *,
    indexed: bool,
    always_ordered: bool = False,
    settings: IngestSettings,
    batches: list[int],
) -> None:
    """Write the runner's table into an empty folder. `schema` has the roles and statistics of its columns."""
    table = runner.table
    # A key has no statistics, but it needs a mask if it has gaps.
    keys = scan(runner, [CountMissing(schema.columns[name]) for name in schema.key])
    schema = schema.updated(keys)
    files = table.source.rows_by_file()
    writing_runner = for_long_shards(runner)
    blank = count_blank_rows(runner, schema)
    sample_file = draw_sample(runner, schema, arrays)
    manifest = Manifest(
        id=new_id(),
        n_rows=table.n_rows,
        chunk_rows=min(table.chunk_rows, table.n_rows),
        shard_chunks=shard_chunks_for(writing_runner.table),
        schema=schema,
        layout=lay_out(schema),
        files=dict(files) if len(files) > 1 else {},
        blank=blank,
        sample=sample_file,
        settings=settings,
        batches=batches,
    )

    sample = runner.sample(sampled_names(schema)) if sample_file else None
    columns = list(manifest.layout.values())
    for stored in columns:
        arrays.create(stored.array, first_format(stored, manifest, sample))
        if stored.mask:
            arrays.create(stored.mask, row_format(manifest, np.dtype(bool)))
    index = StoredIndex.plan(arrays.under(INDEX_GROUP), manifest) if indexed else None
    if index and sample and not always_ordered:
        index = index.ordered_if_it_prunes(sample)
    if index:
        index.create()

    writer = ChunkWriter(arrays=arrays, manifest=manifest, columns=columns, index=index)
    misfits = writer.write_table(writing_runner)
    writer.widen(misfits, writing_runner)
    write_attributes(arrays.fs, arrays.path, manifest.to_json())


def for_long_shards(runner: Runner) -> Runner:
    """Give a runner whose tasks can take a whole shard of a long table, where the source allows."""
    table = runner.table
    if shard_chunks_for(table) == default_shard_chunks(table.n_chunks):
        return runner
    return Runner(replace(table, source=table.source.for_long_tasks()), progress=runner.progress)


def shard_chunks_for(table: Table) -> int:
    shard_chunks = default_shard_chunks(table.n_chunks)
    if shard_chunks > MOST_HELD_CHUNKS and table.source.piece_tasks(()) is not None:
        return MOST_HELD_CHUNKS
    return shard_chunks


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
