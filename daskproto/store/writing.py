"""Writing a store, or a new index for one."""

import logging
import os
import uuid
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import google_crc32c
import pyarrow as pa

from ..features.kinds import leading_columns
from ..files.paths import filesystem, info_of, is_local, without_cache
from ..files.staging import prepare_to_replace, recover, staging
from ..io.listing import protect
from ..io.opening import local_inputs, open_table
from ..schema.blanks import weigh_blank_rows
from ..schema.choices import Choices
from ..schema.levels import CountMissing
from ..schema.repeats import announce_repeated_key
from ..schema.roles import assign_roles
from ..schema.scan import measures_kept, scan
from ..table.chunk import Chunk
from ..table.runner import Runner
from ..table.scheduling import require_visible
from ..table.schema import Schema
from ..table.table import Table, check_chunk_rows
from ..table.tree import discard
from ..table.values import Kind, decoded
from .arrays import Arrays
from .index import StoredIndex
from .layout import Stored, lay_out
from .manifest import BlankRows, Given, Manifest, SampleFile, write_attributes, write_file
from .reading import SAMPLE, StoredTable
from .target import building, check_index_target, check_target

log = logging.getLogger("daskproto")


def storable(schema: Schema) -> Schema:
    unfit = {name: column.type for name, column in schema.columns.items() if column.kind is Kind.OTHER}
    if len(unfit) == len(schema.columns):
        raise ValueError("The table has no usable column: all are nested or binary.")
    for name, dtype in unfit.items():
        if name in schema.key:
            raise ValueError(
                f"The key {name!r} holds {dtype}, which a store cannot keep. Convert it to text."
            )
        log.warning("Column %r holds %s, and is not stored.", name, dtype)
    return schema.only(name for name in schema.columns if name not in unfit)


def count_blank_rows(runner: Runner, schema: Schema) -> BlankRows:
    """Count for the default roles, which spares their fits a pass."""
    features = [column.tidied(folding=False) for column in schema.features]
    return BlankRows([column.name for column in features], weigh_blank_rows(runner, features))


def sampled_names(schema: Schema) -> list[str]:
    return [name for name, column in schema.columns.items() if not column.personal]


def write_sample(runner: Runner, schema: Schema, arrays: Arrays) -> SampleFile | None:
    return save_sample(runner.sample(names), schema, arrays) if (names := sampled_names(schema)) else None


def save_sample(sample: Chunk, schema: Schema, arrays: Arrays) -> SampleFile:
    names, sink, fs, folder = sampled_names(schema), pa.BufferOutputStream(), arrays.fs, arrays.path
    batch = pa.record_batch({name: decoded(sample.columns[name]) for name in names})
    with pa.ipc.new_file(sink, batch.schema) as writer:
        writer.write_batch(batch)
    data = sink.getvalue().to_pybytes()
    checksum = google_crc32c.value(data)
    file = SampleFile(f"{checksum:08x}.arrow", checksum)  # a new sample never takes the old one's name
    write_file(fs, f"{folder}/{SAMPLE}/{file.name}", data)
    write_attributes(fs, f"{folder}/{SAMPLE}", {})
    return file


def write_chunk(
    arrays: Arrays, layout: list[Stored], index: StoredIndex | None, chunk_rows: int, chunk: Chunk
) -> None:
    if is_local(arrays.fs):  # or zarr would make the folder anew, on the worker's own disk
        require_visible(arrays.path)
    codes = {}
    for stored in layout:
        for name, values in stored.encode(chunk).items():
            arrays.write(name, chunk.start, values)
            if stored.coded:
                codes[stored.column.name] = values
    if index:
        index.write(chunk_rows, chunk, codes)


def write_chunks(runner: Runner, arrays: Arrays, layout: list[Stored], index: StoredIndex | None) -> None:
    table = runner.table
    chunk_rows = min(table.chunk_rows, table.n_rows)
    for stored in layout:
        arrays.create(
            stored.array, (table.n_rows,), chunk_rows, stored.dtype, ["row"], stored.dtype in (str, bool)
        )
        if stored.mask:
            arrays.create(stored.mask, (table.n_rows,), chunk_rows, bool, ["row"], packed=True)
    if index:
        index.create(table.n_rows, chunk_rows)
    names = [stored.column.name for stored in layout] + (index.names if index else [])
    runner.run(
        "write" if layout else "index",
        names,
        partial(write_chunk, arrays, layout, index, chunk_rows),
        discard,
    )
    table.check_unchanged()
    if index:
        write_attributes(arrays.fs, index.arrays.path, index.attributes())


def batches_of(table: Table) -> list[int]:
    """Give the rows of each file that a table is made of, by which an append knows a file again."""
    if isinstance(table.store, StoredTable):
        return table.store.manifest.batch_lengths
    return list(table.source.rows_by_file().values()) or [table.n_rows]


def write_store(
    runner: Runner, schema: Schema, arrays: Arrays, indexed: bool, given: Given, batches: list[int]
) -> None:
    table = runner.table
    schema = schema.updated(scan(runner, [CountMissing(schema.columns[name]) for name in schema.key]))
    layout, identity = lay_out(schema), uuid.uuid4().hex
    index = (
        StoredIndex.plan(arrays.under("index"), identity, layout.values(), leading_columns(schema))
        if indexed
        else None
    )
    blank, sample = count_blank_rows(runner, schema), write_sample(runner, schema, arrays)
    write_chunks(runner, arrays, list(layout.values()), index)
    manifest = Manifest(
        id=identity,
        n_rows=table.n_rows,
        chunk_rows=min(table.chunk_rows, table.n_rows),
        schema=schema,
        layout=layout,
        files=dict(table.source.rows_by_file()) if len(table.source.rows_by_file()) > 1 else {},
        blank=blank,
        sample=sample,
        given=given,
        batches=batches,
    )
    write_attributes(arrays.fs, arrays.path, manifest.to_json())


def ingest(
    source: Any,
    path: str | os.PathLike[str],
    *,
    key: Any = None,
    categorical: Any = None,
    numeric: Any = None,
    ignore: Any = None,
    ordered: Any = None,
    cyclic: Any = None,
    location: Any = None,
    chunk_rows: int | None = None,
    index: bool = True,
    overwrite: bool = False,
    fold_levels: bool = True,
    progress: bool = False,
    **read_options: Any,
) -> StoredTable:
    """Write a table as a zarr store, from which fits need no scan and no parsing.

    Parameters
    ----------
    source : path, pattern, DataFrame, array or Dataset
    path : str or path
        Where the store goes: a folder, or an address such as ``s3://bucket/customers.zarr``.
    key : name or list of names, optional
        Columns that identify a row. They travel to the labels, and are never features.
    categorical, numeric, ignore : list of names or positions, optional
        Roles that override the inferred ones. Ignored columns are stored too.
    ordered, cyclic, location : optional
        Kinds of column, as for `KPrototypes`. The store keeps them as its defaults.
    chunk_rows : int, optional
        By default, it follows from the table's shape.
    index : bool
        Whether to write the grid and bitmap index.
    overwrite : bool
        Whether to replace a store at `path`, once the new one is complete.
    fold_levels : bool
        Whether a column whose values differ only in spelling counts as constant.
    progress : bool
    **read_options
        `sep`, `decimal`, `thousands`, `header`, `skiprows`, `encoding`, `dayfirst`, `sheet` and
        `missing`; `storage_options` for the source and the store.

    Examples
    --------
    >>> import daskproto as dp
    >>> dp.ingest("data/penguins.csv", "penguins.zarr").n_rows
    344
    """
    check_chunk_rows(chunk_rows)
    path, storage = without_cache(path, read_options.get("storage_options"))
    fs, root = filesystem(path, storage)
    home = Path(root).resolve()
    if is_local(fs):
        recover(home)
        protect([given for given in local_inputs(source) if Path(given).resolve() != home], root)
    check_target(fs, root, overwrite)
    choices = Choices.of(
        key=key,
        categorical=categorical,
        numeric=numeric,
        ignore=ignore,
        ordered=ordered,
        cyclic=cyclic,
        location=location,
    )
    with building(fs, root) as folder:
        table = open_table(source, choices, read_options, Path(folder).parents[1] if is_local(fs) else None)
        source_path = table.source.local_path()
        if source_path and Path(source_path).resolve().is_relative_to(home):
            raise ValueError(
                f"The source lies in {root}, so overwriting would delete it. Choose another path."
            )
        table = replace(table, chunk_rows=chunk_rows or table.chunk_rows)
        runner = Runner(table, progress=progress, keep_chunks=True)
        choices = choices.resolved(table.schema)
        announce_repeated_key(runner, choices.key)
        schema = storable(assign_roles(runner, choices, fold_levels))
        given = Given(choices.categorical, choices.numeric, chunk_rows and int(chunk_rows), bool(fold_levels))
        write_store(runner, schema, Arrays(fs, folder, storage), index, given, batches_of(table))
        if is_local(fs):
            check_target(fs, root, overwrite)
    return StoredTable(path, storage)


def measure_again(store: StoredTable, progress: bool) -> None:
    """Bring a store's statistics and sample up to date with its arrays, which zarr may have edited."""
    old = store.manifest
    store.manifest = replace(old, blank=None, sample=None)
    runner = Runner(store.table(), progress=progress)
    columns = old.schema.columns.values()
    measures = [measure for column in columns if not column.personal for measure in measures_kept(column)]
    schema = old.schema.updated(scan(runner, measures))
    layout = {name: stored.with_statistics(schema.columns[name]) for name, stored in old.layout.items()}
    schema = schema.updated(stored.column for stored in layout.values())
    blank, sample = count_blank_rows(runner, schema), write_sample(runner, schema, store.arrays)
    store.manifest = replace(old, schema=schema, layout=layout, blank=blank, sample=sample)
    folder = f"{store.root}/{SAMPLE}"
    outdated = f"{folder}/{old.sample.name}" if old.sample and old.sample != sample else None
    if sample and outdated and is_local(store.fs) and os.path.exists(outdated):
        prepare_to_replace(Path(outdated), Path(folder, sample.name))
    write_attributes(store.fs, store.root, store.manifest.to_json())
    if outdated and info_of(store.fs, outdated):
        store.fs.rm_file(outdated)


def build_index(store: StoredTable, progress: bool = False) -> None:
    """Measure a store's columns again, and give it a new index in place of any that it has.

    Examples
    --------
    >>> import daskproto as dp
    >>> store = dp.ingest("data/penguins.csv", "bare.zarr", index=False)
    >>> dp.build_index(store)
    >>> store.index["cell_rows"]
    256
    """
    check_index_target(store.fs, store.root)
    alone = staging(Path(store.root).resolve()) if is_local(store.fs) else nullcontext()  # keeps appends out
    with alone, building(store.fs, f"{store.root}/index") as folder:
        measure_again(store, progress)
        arrays = Arrays(store.fs, folder, store.arrays.storage_options)
        manifest = store.manifest
        if not (
            index := StoredIndex.plan(
                arrays, manifest.id, manifest.layout.values(), leading_columns(manifest.schema)
            )
        ):
            raise ValueError(f"No column of {store.path} has a role, so there is nothing to index.")
        write_chunks(Runner(store.table(), progress=progress), arrays, [], index)
