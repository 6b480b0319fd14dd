"""Bringing a store's statistics, sample and index up to date with its arrays, which zarr may have edited."""

import os
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from pathlib import Path

from ..files.paths import info_of, is_local
from ..files.staging import prepare_to_replace, staging
from ..schema.scan import measures_kept, scan
from ..table.runner import Runner
from .arrays import Arrays
from .chunk_writer import ChunkWriter
from .index import StoredIndex
from .layout import INDEX_GROUP
from .manifest import Manifest, write_attributes
from .reading import StoredTable
from .sample import sample_path
from .target import building, check_index_target
from .writing import count_blank_rows, draw_sample


def reindex(store: StoredTable, progress: bool) -> None:
    """Measure a store again, and write its index anew. `store` is reopened, so that it can be used on."""
    check_index_target(store.fs, store.root)
    with keeping_writers_out(store), building(store.fs, f"{store.root}/{INDEX_GROUP}") as workspace:
        replace_manifest(store, measure_again(store, progress))
        store.reopen()

        arrays = Arrays(store.fs, workspace.folder, store.arrays.storage_options)
        index = StoredIndex.plan(arrays, store.manifest)
        if index is None:
            raise ValueError(f"No column of {store.path} has a role, so there is nothing to index.")
        index.create()
        runner = Runner(store.table(), progress=progress)
        ChunkWriter(arrays=arrays, manifest=store.manifest, columns=[], index=index).write_table(runner)


def keeping_writers_out(store: StoredTable) -> AbstractContextManager[object]:
    """Hold the lock that an append or an overwrite would take. An object store allows neither."""
    if is_local(store.fs):
        return staging(Path(store.root).resolve())
    return nullcontext()


def measure_again(store: StoredTable, progress: bool) -> Manifest:
    """Give a manifest with new statistics. Its sample is written beside the old one."""
    old = store.manifest
    # A runner would take the stored count and sample on trust.
    unmeasured = store.described_by(replace(old, blank=None, sample=None))
    runner = Runner(unmeasured.table(), progress=progress)
    columns = [column for column in old.schema.columns.values() if not column.personal]
    measures = [measure for column in columns for measure in measures_kept(column)]
    measured = old.schema.updated(scan(runner, measures))

    layout = {name: stored.with_statistics(measured.columns[name]) for name, stored in old.layout.items()}
    schema = measured.updated(stored.column for stored in layout.values())
    blank = count_blank_rows(runner, schema)
    sample = draw_sample(runner, schema, store.arrays)
    return replace(old, schema=schema, layout=layout, blank=blank, sample=sample)


def replace_manifest(store: StoredTable, new: Manifest) -> None:
    """Write a store's manifest, and only then delete the sample that the old one named."""
    old = store.manifest
    outdated = None
    if old.sample and old.sample != new.sample:
        outdated = sample_path(store.root, old.sample)
        if new.sample and is_local(store.fs) and os.path.exists(outdated):
            prepare_to_replace(Path(outdated), Path(sample_path(store.root, new.sample)))
    write_attributes(store.fs, store.root, new.to_json())
    if outdated and info_of(store.fs, outdated):
        store.fs.rm_file(outdated)
