"""Bringing a store's statistics, sample and index up to date with its arrays, which zarr may have edited."""

import os
from dataclasses import replace
from pathlib import Path

from ..files.outputs import RemoteOutput
from ..files.paths import info_of, is_local
from ..files.staging import prepare_to_replace, staging
from ..schema.scan import measures_kept, scan
from ..table.runner import Runner
from .arrays import Arrays
from .chunk_writer import ChunkWriter
from .index import StoredIndex
from .layout import INDEX_GROUP, SAMPLE_GROUP
from .manifest import Manifest, write_attributes
from .moving import holding
from .reading import StoredTable
from .sample import sample_path
from .target import building_aside, building_draft, check_index_target
from .writing import count_blank_rows, draw_sample


def reindex(store: StoredTable, progress: bool) -> None:
    """Measure a store again, and write its index anew. `store` is reopened, so that it can be used on."""
    if is_local(store.fs):
        reindex_on_disk(store, progress)
    else:
        reindex_remotely(store, progress)
    store.reopen()


def reindex_on_disk(store: StoredTable, progress: bool) -> None:
    """Replace the manifest and then the index. Either is valid without the other."""
    check_index_target(store.fs, store.root)
    # The outer lock is the one that an append or an overwrite would take.
    with staging(Path(store.root).resolve()), building_aside(store.fs, f"{store.root}/{INDEX_GROUP}") as new:
        store.catch_up()
        replace_manifest(store, measure_again(store, store.arrays, progress))
        store.reopen()
        write_index(store, new.arrays, progress)


def reindex_remotely(store: StoredTable, progress: bool) -> None:
    storage_options = store.arrays.storage_options
    output = RemoteOutput.at(store.path, storage_options)
    with holding(output) as claim:
        store.catch_up()
        check_index_target(store.fs, store.root)
        with building_draft(output, storage_options, claim, [INDEX_GROUP, SAMPLE_GROUP]) as draft:
            manifest = measure_again(store, draft.arrays, progress)
            write_index(store.described_by(manifest), draft.arrays.under(INDEX_GROUP), progress)
            write_attributes(store.fs, draft.arrays.path, manifest.to_json())


def write_index(store: StoredTable, arrays: Arrays, progress: bool) -> None:
    """Write an index of a store, with its order, into an empty folder."""
    index = StoredIndex.plan(arrays, store.manifest)
    if index is None:
        raise ValueError(f"No column of {store.path} has a role, so there is nothing to index.")
    index.create()
    runner = Runner(store.table(), progress=progress)
    ChunkWriter(arrays=arrays, manifest=store.manifest, columns=[], index=index).write_table(runner)


def measure_again(store: StoredTable, arrays: Arrays, progress: bool) -> Manifest:
    """Give a manifest with new statistics. Its sample is written beside `arrays`."""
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
    sample = draw_sample(runner, schema, arrays)
    return replace(old, schema=schema, layout=layout, blank=blank, sample=sample)


def replace_manifest(store: StoredTable, new: Manifest) -> None:
    """Write a local store's manifest, and only then delete the sample that the old one named."""
    old = store.manifest
    outdated = None
    if old.sample and old.sample != new.sample:
        outdated = sample_path(store.root, old.sample)
        if new.sample and os.path.exists(outdated):
            prepare_to_replace(Path(outdated), Path(sample_path(store.root, new.sample)))
    write_attributes(store.fs, store.root, new.to_json())
    if outdated and info_of(store.fs, outdated):
        store.fs.rm_file(outdated)
