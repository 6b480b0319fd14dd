"""Writing a store that has the rows of an old one, and more.

The longer store shares the old one's whole shards. A column that the new rows outgrow is written again
alone. Where they change a column's type or role, every column is.
"""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from ..schema.choices import Choices
from ..schema.orders import in_order
from ..schema.roles import assign_roles, still_holds
from ..schema.scan import measures_kept, scan_appended
from ..table.chunk import Chunk, Columns
from ..table.column import Reason, Usage
from ..table.runner import Runner
from ..table.sample import sample_rows
from ..table.schema import Schema
from ..table.source import FileSource
from ..table.table import Table, default_chunk_rows
from ..table.values import Kind
from .arrays import Arrays
from .chunk_writer import ChunkWriter, Misfits
from .column_formats import row_format
from .index import StoredIndex, has_order
from .layout import INDEX_GROUP, extended_layout
from .manifest import IngestSettings, Manifest, write_attributes
from .reading import StoredTable
from .sample import write_sample
from .shards import default_shard_chunks
from .writing import batches_of, count_blank_rows, new_id, write_store

log = logging.getLogger("daskproto")


@dataclass(frozen=True)
class Additions:
    """Rows that have been found fit to append to a store."""

    table: Table  # whose schema has the types of all rows, old and new, and no statistics
    orders: dict[str, pa.Array]  # the levels of each ordered column, over all rows


@dataclass(frozen=True)
class Tail:
    """A store's rows from `first_row` on, as a piece."""

    store: StoredTable
    first_row: int

    def read(self, names: Sequence[str], start: int, stop: int) -> Iterator[Columns]:
        return self.store.read(names, self.first_row + start, self.first_row + stop)


def write_extended(store: StoredTable, added: Additions, arrays: Arrays, progress: bool) -> None:
    """Write a store's rows and then the added ones into the empty folder that will take its place."""
    manifest = plan_extension(store, added, arrays, progress)
    if manifest is None:
        rewrite(store, added, arrays, progress)
    else:
        extend(store, added, manifest, arrays, progress)


def settings_of(manifest: Manifest) -> IngestSettings:
    """Give what a store's ingest was told. Format 1 does not say, so there all roles count as asked for."""
    if manifest.settings:
        return manifest.settings
    numeric = []
    categorical = []
    for column in manifest.schema.features:
        if column.kind is Kind.TEXT or column.dictionary:  # its type decides its role
            continue
        if column.usage is Usage.NUMERIC:
            numeric.append(column.name)
        elif column.usage is Usage.CATEGORICAL and not column.moments:  # an inferred flag has moments
            categorical.append(column.name)
    default = min(default_chunk_rows(manifest.n_rows, len(manifest.layout)), manifest.n_rows)
    chunk_rows = None if manifest.chunk_rows == default else manifest.chunk_rows
    return IngestSettings(categorical=categorical, numeric=numeric, chunk_rows=chunk_rows, folding=True)


def joint_chunk_rows(old: Manifest, added: Additions) -> int:
    """Give the size of chunk that one ingest of all the rows would have."""
    n_rows = old.n_rows + added.table.n_rows
    chunk_rows = settings_of(old).chunk_rows
    if chunk_rows is None:
        chunk_rows = default_chunk_rows(n_rows, len(old.layout))
    return min(chunk_rows, n_rows)


def joint_files(old: Manifest, added: Additions) -> dict[str, int]:
    """Give the rows of each file, if every row is known to come from a file with a path of its own."""
    new_files = dict(added.table.source.rows_by_file())
    if not old.files or not new_files or old.files.keys() & new_files.keys():
        return {}
    return old.files | new_files


def joint_batches(old: Manifest, added: Additions) -> list[int]:
    return old.batch_lengths + batches_of(added.table)


def joint_table(store: StoredTable, added: Additions, schema: Schema, first_row: int = 0) -> Table:
    """Give a store's rows from `first_row` on, and then the new ones."""
    new_source = added.table.source
    source = FileSource(
        pieces=[Tail(store, first_row), *new_source.pieces],
        lengths=[store.n_rows - first_row, *new_source.lengths],
        files=joint_files(store.manifest, added),
    )
    table = Table(schema, source, joint_chunk_rows(store.manifest, added))
    return in_order(table, added.orders)


def rewrite(store: StoredTable, added: Additions, arrays: Arrays, progress: bool) -> None:
    """Ingest the old rows and the new ones together, as the first ingest was told to."""
    log.info("Writing all of %s again, since the new rows change how it is kept.", store.path)
    old = store.manifest
    settings = settings_of(old)
    left_out = [name for name, column in old.schema.columns.items() if column.reason is Reason.LEFT_OUT]
    choices = Choices(
        key=old.schema.key, categorical=settings.categorical, numeric=settings.numeric, ignore=left_out
    )
    runner = Runner(joint_table(store, added, added.table.schema), progress=progress)
    schema = assign_roles(runner, choices.with_kinds_of(old.schema), settings.folding)
    old_index = store.index
    write_store(
        runner,
        schema,
        arrays,
        indexed=old_index is not None,
        always_ordered=old_index is not None and has_order(old_index),
        settings=settings,
        batches=joint_batches(old, added),
    )


def plan_extension(store: StoredTable, added: Additions, arrays: Arrays, progress: bool) -> Manifest | None:
    """Give the longer store's manifest and write its sample, or give None if the old chunks cannot stay."""
    old = store.manifest
    new = added.table
    if old.sample is None or old.blank is None:  # there is nothing to bring up to date
        return None
    same_types = all(
        column.type == old.schema.columns[name].type for name, column in new.schema.columns.items()
    )
    if not same_types or joint_chunk_rows(old, added) != old.chunk_rows:
        return None

    n_rows = old.n_rows + new.n_rows
    n_chunks = -(-n_rows // old.chunk_rows)
    # The old length is compared, and not the old shards, since those may be smaller than their default.
    if default_shard_chunks(n_chunks) != default_shard_chunks(old.n_chunks):
        return None

    settings = settings_of(old)
    schema, sample = measure_additions(store, new, progress)
    for column in schema.columns.values():
        if not still_holds(column, n_rows, settings.categorical, settings.folding):
            return None
    layout = extended_layout(old.layout, schema)
    if layout is None:
        return None

    new_blank = count_blank_rows(Runner(new), schema)
    return Manifest(
        id=new_id(),
        n_rows=n_rows,
        chunk_rows=old.chunk_rows,
        shard_chunks=old.shard_chunks,
        schema=schema,
        layout=layout,
        files=joint_files(old, added),
        blank=replace(old.blank, rows=old.blank.rows + new_blank.rows),
        sample=write_sample(arrays.fs, arrays.path, sample, schema),
        settings=settings,
        batches=joint_batches(old, added),
    )


def measure_additions(store: StoredTable, new: Table, progress: bool) -> tuple[Schema, Chunk]:
    """Give the statistics and the sample of all rows, by reading only the new ones."""
    old = store.manifest
    sampled = sample_rows(old.n_rows + new.n_rows)
    sampled_old = sampled[sampled < old.n_rows]
    sampled_new = sampled[sampled >= old.n_rows] - old.n_rows

    # Of the old rows, the longer table samples only some that the stored sample has.
    stored_rows = sample_rows(old.n_rows)
    stored_sample = Chunk(store.read_sample(), len(stored_rows))
    kept_sample = stored_sample.take(stored_rows.searchsorted(sampled_old), stored_sample.columns)

    measures = [measure for column in old.schema.columns.values() for measure in measures_kept(column)]
    runner = Runner(new, progress=progress)
    columns, sample = scan_appended(runner, measures, kept_sample, sampled_new, old.n_rows)
    schema = replace(
        old.schema.updated(columns),
        missing=new.schema.missing,
        conventions=new.schema.conventions,
        date_orders=new.schema.date_orders,
    )
    return schema, sample


def extend(store: StoredTable, added: Additions, manifest: Manifest, arrays: Arrays, progress: bool) -> None:
    """Keep the old store's whole shards, and write only the shards that have new rows."""
    n_whole_shards = store.n_rows // (manifest.shard_chunks * manifest.chunk_rows)
    link_columns(store, manifest, arrays, n_whole_shards)
    index = StoredIndex.open(store)
    if index:
        index = index.extended(arrays.under(INDEX_GROUP), manifest, n_whole_shards)

    # Codes that need more bits are known beforehand. Numbers that do are found as they are written.
    old_layout = store.manifest.layout
    recoded = [name for name, stored in manifest.layout.items() if stored.dtype != old_layout[name].dtype]
    outgrown: Misfits = dict.fromkeys(recoded, 0)  # codes have no decimals
    writer = ChunkWriter(
        arrays=arrays,
        manifest=manifest,
        columns=[stored for name, stored in manifest.layout.items() if name not in outgrown],
        index=index,
        first_chunk=n_whole_shards * manifest.shard_chunks,
    )
    tail = joint_table(store, added, manifest.schema, writer.first_chunk * manifest.chunk_rows)
    outgrown |= writer.write_table(Runner(tail, progress=progress))
    if outgrown:
        log.info("Writing %s again, since the new rows need more room.", ", ".join(map(repr, outgrown)))
        writer.widen(outgrown, Runner(joint_table(store, added, manifest.schema), progress=progress))
    write_attributes(arrays.fs, arrays.path, manifest.to_json())


def link_columns(store: StoredTable, manifest: Manifest, arrays: Arrays, n_shards: int) -> None:
    """Create the longer store's arrays, with the first `n_shards` shards of the old store in them."""
    for name, stored in manifest.layout.items():
        arrays.link(store.arrays, stored.array, length=manifest.n_rows, n_shards=n_shards)
        if stored.mask is None:
            continue
        if store.manifest.layout[name].mask:
            arrays.link(store.arrays, stored.mask, length=manifest.n_rows, n_shards=n_shards)
            continue
        # The new rows have the column's first gap.
        arrays.create(stored.mask, row_format(manifest, np.dtype(bool)))
        none_missing = np.zeros(manifest.chunk_rows, bool)
        with arrays.writing() as shards:
            for number in range(n_shards * manifest.shard_chunks):
                shards.write(stored.mask, number, none_missing)
