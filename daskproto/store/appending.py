"""Adding rows to a store.

The longer store is built beside the old one, out of links to its whole chunks, and then takes its place.
Where the new rows change how a column has to be kept, every row is written again.
"""

import logging
import uuid
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..files.paths import is_local
from ..files.staging import recover
from ..schema.blanks import weigh_blank_rows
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
from ..table.tree import discard
from ..table.values import Kind
from .additions import Additions, open_additions
from .arrays import Arrays
from .index import StoredIndex
from .layout import Stored, lay_out
from .manifest import BlankRows, Given, Manifest, write_attributes
from .reading import StoredTable
from .repeats import refuse_repeats
from .target import building, check_target
from .writing import batches_of, save_sample, write_chunk, write_store

log = logging.getLogger("daskproto")


@dataclass
class Tail:
    """A store's rows from `first` on."""

    store: StoredTable
    first: int

    def read(self, names: Sequence[str], start: int, stop: int) -> Iterator[Columns]:
        return self.store.read(names, self.first + start, self.first + stop)


def joined(store: StoredTable, first: int, added: Additions, schema: Schema, chunk_rows: int) -> Table:
    """Give a store's rows from `first` on, and then the new ones."""
    new = added.table
    old_files = store.manifest.files
    new_files = dict(new.source.rows_by_file())
    files = old_files | new_files if old_files and new_files and not old_files.keys() & new_files else {}
    source = FileSource(
        pieces=[Tail(store, first), *new.source.pieces],
        lengths=[store.n_rows - first, *new.source.lengths],
        files=files,
    )
    return in_order(Table(schema, source, chunk_rows), added.orders)


def joined_batches(store: StoredTable, added: Additions) -> list[int]:
    return store.manifest.batch_lengths + batches_of(added.table)


def given_at_ingest(manifest: Manifest) -> Given:
    """Format 1 does not say which roles were asked for, so all of them stay."""
    if manifest.given:
        return manifest.given
    numbers = [
        each for each in manifest.schema.features if each.kind is not Kind.TEXT and not each.dictionary
    ]
    numeric = [each.name for each in numbers if each.usage is Usage.NUMERIC]
    categorical = [each.name for each in numbers if each.usage is Usage.CATEGORICAL and not each.moments]
    default = min(default_chunk_rows(manifest.n_rows, len(manifest.layout)), manifest.n_rows)
    return Given(categorical, numeric, None if manifest.chunk_rows == default else manifest.chunk_rows, True)


def rewrite(
    store: StoredTable, added: Additions, given: Given, chunk_rows: int, arrays: Arrays, progress: bool
) -> None:
    log.info("Writing all of %s again, since the new rows change how it is kept.", store.path)
    old = store.manifest.schema
    table = joined(store, 0, added, added.table.schema, chunk_rows)
    choices = Choices(
        key=old.key,
        categorical=given.categorical,
        numeric=given.numeric,
        ignore=[name for name, column in old.columns.items() if column.reason is Reason.LEFT_OUT],
    ).with_kinds_of(old)
    runner = Runner(table, progress=progress)
    schema = assign_roles(runner, choices, given.folding)
    write_store(runner, schema, arrays, store.index is not None, given, joined_batches(store, added))


def extended_layout(old: dict[str, Stored], schema: Schema) -> dict[str, Stored] | None:
    """Give new levels new codes. Gives None if an array's dtype or name would have to change."""
    layout = lay_out(schema)
    for name, stored in layout.items():
        before, column = old[name], stored.column
        codes = dict(zip(before.column.codes, before.codes, strict=True))
        for level in column.codes:
            codes.setdefault(level, len(codes))
        layout[name] = stored = replace(stored, codes=[codes[level] for level in column.codes])
        reordered = column.ordered and column.levels != before.column.levels
        renamed = stored.array != before.array or before.mask not in (None, stored.mask)
        if (stored.dtype, stored.coded) != (before.dtype, before.coded) or reordered or renamed:
            return None
    return layout


def write_after(n_chunks: int, write: Any, chunk_rows: int, chunk: Chunk) -> None:
    write(replace(chunk, number=chunk.number + n_chunks, start=chunk.start + n_chunks * chunk_rows))


def extend(store: StoredTable, added: Additions, given: Given, arrays: Arrays, progress: bool) -> bool:
    """Write only the chunks that have new rows, if the store can stay as it is laid out."""
    new = added.table
    old, n_rows, chunk_rows = store.manifest, store.n_rows + new.n_rows, store.chunk_rows
    rows = sample_rows(n_rows)
    kept = sample_rows(store.n_rows).searchsorted(rows[rows < store.n_rows])
    stored_sample = store.read_sample()
    sample = Chunk(stored_sample, len(sample_rows(store.n_rows))).take(kept, stored_sample)
    measures = [measure for column in old.schema.columns.values() for measure in measures_kept(column)]
    columns, sample = scan_appended(
        Runner(new, progress=progress),
        measures,
        sample,
        rows[rows >= store.n_rows] - store.n_rows,
        store.n_rows,
    )
    schema = replace(
        old.schema.updated(columns),
        missing=new.schema.missing,
        conventions=new.schema.conventions,
        date_orders=new.schema.date_orders,
    )
    roles_hold = all(still_holds(each, n_rows, given.categorical, given.folding) for each in columns)
    if not roles_hold or (layout := extended_layout(old.layout, schema)) is None:
        return False

    n_whole, identity = store.n_rows // chunk_rows, uuid.uuid4().hex
    for name, stored in layout.items():
        arrays.link(store.arrays, stored.array, n_rows, n_whole)
        if stored.mask and old.layout[name].mask:
            arrays.link(store.arrays, stored.mask, n_rows, n_whole)
        elif stored.mask:
            arrays.create(stored.mask, (n_rows,), chunk_rows, bool, ["row"], packed=True)
            for number in range(n_whole):
                arrays.write(stored.mask, number * chunk_rows, np.zeros(chunk_rows, bool))
    if index := StoredIndex.open(store):
        old_arrays, index = index.arrays, index.following(arrays.under("index"), identity, layout)
        for name, length in index.lengths(n_rows, chunk_rows).items():
            index.arrays.link(old_arrays, name, length, n_whole)
        write_attributes(arrays.fs, index.arrays.path, index.attributes())
    tail = joined(store, n_whole * chunk_rows, added, schema, chunk_rows)
    write = partial(write_chunk, arrays, list(layout.values()), index, chunk_rows)
    Runner(tail, progress=progress).run(
        "write", list(layout), partial(write_after, n_whole, write, chunk_rows), discard
    )

    assert old.blank
    n_blank = weigh_blank_rows(Runner(new), [column.tidied(folding=False) for column in schema.features])
    manifest = Manifest(
        id=identity,
        n_rows=n_rows,
        chunk_rows=chunk_rows,
        schema=schema,
        layout=layout,
        files=dict(tail.source.rows_by_file()),
        blank=BlankRows(old.blank.columns, old.blank.rows + n_blank),
        sample=save_sample(sample, schema, arrays),
        given=given,
        batches=joined_batches(store, added),
    )
    write_attributes(arrays.fs, arrays.path, manifest.to_json())
    return True


def append(store: StoredTable, source: Any, progress: bool, read_options: dict[str, Any]) -> None:
    if not is_local(store.fs):
        raise ValueError(
            f"{store.path} is on an object store, which cannot append safely. Append to a local copy."
        )
    old = store.manifest
    given = given_at_ingest(old)
    with building(store.fs, store.root) as folder:
        recover(Path(store.root, "index"))
        check_target(store.fs, store.root, overwrite=True)
        before = store.table()
        added = open_additions(before, given, source, read_options, Path(folder).parents[1], progress)
        new = added.table
        refuse_repeats(old, replace(before, schema=new.schema), new, added.files)

        n_rows = old.n_rows + new.n_rows
        chunk_rows = min(given.chunk_rows or default_chunk_rows(n_rows, len(old.layout)), n_rows)
        same_types = all(
            each.type == old.schema.columns[name].type for name, each in new.schema.columns.items()
        )
        extensible = old.sample and old.blank and same_types and chunk_rows == old.chunk_rows
        arrays = Arrays(store.fs, folder, None)
        if not extensible or not extend(store, added, given, arrays, progress):
            rewrite(store, added, given, chunk_rows, arrays, progress)
        before.check_unchanged()
