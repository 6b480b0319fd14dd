"""Opening a store, and reading it as a table."""

import copy
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Self

import pyarrow as pa
from fsspec import AbstractFileSystem

from ..arrays import Array
from ..files.concurrency import concurrently, with_enough_connections
from ..files.paths import (
    AnyPath,
    StorageOptions,
    digest,
    filesystem,
    info_of,
    is_local,
    stamp_files,
    stamp_folders,
    without_cache,
)
from ..files.staging import recover
from ..table.chunk import Columns
from ..table.narrow_array import ReadArray, widened
from ..table.source import FileSource
from ..table.table import Table
from .layout import INDEX_GROUP, StoredColumn
from .manifest import Json, Manifest, parse_attributes, read_attributes, read_metadata_text
from .sample import read_sample, sample_path
from .versions import Version


def present_id(fs: AbstractFileSystem, root: str) -> str | None:
    """Give the id of the store that is at `root` now, if there is one."""
    saved = read_attributes(fs, root)
    return saved.get("id") if saved else None


def stamp_store(fs: AbstractFileSystem, root: str, arrays: Sequence[str]) -> str:
    """Give a stamp that changes if the store is replaced, or if a chunk of these arrays is."""
    chunk_folders = [f"{root}/{array}/c" for array in arrays]
    # On a disk, zarr replaces a chunk by renaming, which shows in its folder's time.
    stamp = stamp_files if is_local(fs) else stamp_folders
    return digest(present_id(fs, root), stamp(fs, chunk_folders))


@dataclass(frozen=True, kw_only=True)
class StoreSource(FileSource):
    store: "StoredTable"

    def catalogue(self) -> "StoredTable":
        return self.store

    def keeps_tasks_waiting(self) -> bool:
        return not is_local(self.store.fs)


class StoredTable:
    """A store as it was when it was opened. It is both the one piece of its table, and its catalogue."""

    def __init__(self, path: AnyPath, storage_options: StorageOptions = None) -> None:
        # A cache would go on giving the chunks of a store that has been replaced.
        address, self._storage_options = without_cache(path, storage_options)
        fs, self.root = filesystem(address, self._storage_options)
        self.fs = with_enough_connections(fs)
        self.path = self.root if is_local(self.fs) else address  # unlike `root`, with any protocol
        if is_local(self.fs) and not os.path.lexists(self.root):
            recover(Path(self.root))
        self.reopen()

    def reopen(self) -> None:
        """Take the store as it is now, as after a write that was made through this object."""
        from .arrays import Arrays  # here, so that work on other sources does not wait for its codecs

        text = read_metadata_text(self.fs, self.root)
        saved = parse_attributes(text, self.root)
        if saved is None and not info_of(self.fs, self.root):
            raise FileNotFoundError(f"{self.path} does not exist.")
        if text is None or saved is None:
            raise ValueError(f"{self.path} is not a daskproto store, or its ingest did not finish.")
        try:
            self.manifest = Manifest.from_json(saved)
        except (KeyError, TypeError, ValueError) as error:
            raise ValueError(f"The store {self.path} cannot be opened: {error}.") from None
        self.version = Version(self.fs, self.root, self.path, text, saved)
        if self.version.move and is_local(self.fs):
            raise ValueError(
                f"{self.path} is a copy of a store that was being replaced. Copy it again once that has "
                "ended. If the writer was killed, first run `daskproto index` on the original."
            )
        self.arrays = Arrays(self.fs, self.root, self._storage_options, self.version)

    def catch_up(self) -> None:
        """Take the store as it is now, unless its rows have changed. Its index may have, or its files."""
        if present_id(self.fs, self.root) != self.manifest.id:
            raise self.version.changed()
        self.reopen()

    def described_by(self, manifest: Manifest) -> Self:
        """Give a view of the same arrays under another manifest."""
        view = copy.copy(self)
        view.manifest = manifest
        return view

    @property
    def n_rows(self) -> int:
        return self.manifest.n_rows

    @property
    def chunk_rows(self) -> int:
        return self.manifest.chunk_rows

    @property
    def n_chunks(self) -> int:
        return self.manifest.n_chunks

    @property
    def index(self) -> Json | None:
        """The index's cell size and columns, if there is one."""
        with self.version.reading():
            return read_attributes(self.fs, self.version.locate(f"{self.root}/{INDEX_GROUP}"))

    def table(self) -> Table:
        """Give the rows as a table, unless the store has been replaced or appended to since it was opened."""
        manifest = self.manifest
        arrays = [stored.array for stored in manifest.layout.values()]
        source = StoreSource(
            pieces=[self],
            lengths=[self.n_rows],
            files=manifest.files,
            watch=partial(stamp_store, self.fs, self.root, arrays),
            path=self.root if is_local(self.fs) else None,
            store=self,
        )
        # The table takes its stamp of the files as it is made.
        with self.version.reading():
            return Table(manifest.schema, source)

    def read(self, names: Sequence[str], start: int, stop: int) -> Iterator[Columns]:
        """Yield the columns of rows `start` to `stop`, a stored chunk at a time."""
        first_chunk = start // self.chunk_rows
        stop_chunk = -(-stop // self.chunk_rows)
        for number in range(first_chunk, stop_chunk):
            chunk_start = number * self.chunk_rows
            wanted = slice(max(start - chunk_start, 0), stop - chunk_start)
            yield {name: values[wanted] for name, values in self.read_chunk(names, number).items()}

    def read_column(self, name: str, number: int) -> pa.Array:
        """Give a column's values in the chunk of this `number`."""
        return widened(self.read_chunk([name], number)[name])

    def read_chunk(self, names: Sequence[str], number: int) -> dict[str, ReadArray]:
        """Give some columns of a chunk, and leave narrow numbers so."""
        columns = [self.manifest.layout[name] for name in names]
        array_names = [name for stored in columns for name in (stored.array, stored.mask) if name]
        # All is fetched first, so that one look at the store's version serves for the whole chunk.
        with self.version.reading():
            data = concurrently(self.fs, partial(self._fetch, number=number), array_names)
        fetched = dict(zip(array_names, data, strict=True))
        return {stored.column.name: self._decode(stored, number, fetched) for stored in columns}

    def _fetch(self, array: str, number: int) -> Array:
        if self.arrays.format(array).shape != (self.n_rows,):
            raise OSError(f"The array {array!r} in {self.path} was resized. Ingest the table again.")
        return self.arrays.fetch(array, number)

    def _decode(self, stored: StoredColumn, number: int, fetched: Mapping[str, Array]) -> ReadArray:
        kept = self.arrays.decode(stored.array, number, fetched[stored.array])
        mask = self.arrays.decode(stored.mask, number, fetched[stored.mask]) if stored.mask else None
        try:
            return stored.decode_narrow(kept, mask, self.arrays.format(stored.array).narrowing)
        except ValueError as error:
            raise OSError(f"Chunk {number} of {stored.array!r} in {self.path} is damaged: {error}") from None

    def read_sample(self) -> Columns:
        """Give the columns of the sample that the store keeps; none, in format 1."""
        file = self.manifest.sample
        if file is None:
            return {}
        with self.version.reading():
            return read_sample(self.fs, self.version.locate(sample_path(self.root, file)), file)

    def count_blank_rows(self, names: Sequence[str]) -> float | None:
        """Give the number of rows with no value in these columns, if they are the ones that were counted."""
        blank = self.manifest.blank
        if blank is None or blank.columns != list(names):
            return None
        return blank.rows
