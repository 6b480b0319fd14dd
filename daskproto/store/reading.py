"""Opening a store."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from html import escape
from pathlib import Path
from typing import Any

import google_crc32c
import numpy as np
import pandas as pd
import pyarrow as pa

from ..files.paths import digest, filesystem, info_of, is_local, stamp_files, stamp_folders, without_cache
from ..files.staging import recover
from ..table.chunk import Columns
from ..table.column import Usage
from ..table.scheduling import stage_name, task
from ..table.source import FileSource
from ..table.table import Table
from ..table.values import decoded, printable
from .manifest import Manifest, read_attributes

SAMPLE = "_sample"  # a group; no column's array starts so
RESIZED = "If rows were appended, open the store again; if not, ingest the table again."
NULLABLE = {pa.bool_(): pd.BooleanDtype()} | {
    pa.type_for_alias(name.lower()): pd.api.types.pandas_dtype(name)
    for bits in (8, 16, 32, 64)
    for name in (f"Int{bits}", f"UInt{bits}")
}


def stamp_store(fs: Any, path: str, arrays: Sequence[str]) -> str:
    # On a disk, zarr replaces a chunk by renaming, which shows in its folder's time.
    stamp = stamp_files if is_local(fs) else stamp_folders
    identity = (read_attributes(fs, path) or {}).get("id")
    return digest(identity, stamp(fs, [f"{path}/{array}/c" for array in arrays]))


@dataclass(frozen=True, kw_only=True)
class StoreSource(FileSource):
    store: "StoredTable"

    def catalogue(self) -> "StoredTable":
        return self.store


class StoredTable:
    """A table in a zarr group, as `ingest` wrote it.

    Attributes
    ----------
    path : str
    n_rows, n_chunks, chunk_rows : int
    roles : dict
        Each column's default role: "numeric", "categorical" or "ignored".
    key : list of str
    index : dict or None
        The index's cell size and columns, if there is one.
    """

    def __init__(self, path: str | os.PathLike[str], storage_options: dict[str, Any] | None = None) -> None:
        from .arrays import Arrays

        # A cache would go on giving the chunks of a store that has been replaced.
        path, storage_options = without_cache(path, storage_options)
        self.fs, self.root = filesystem(path, storage_options)
        self.path = self.root if is_local(self.fs) else os.fspath(path)
        if is_local(self.fs) and not os.path.lexists(self.root):
            recover(Path(self.root))
        saved = read_attributes(self.fs, self.root)
        if saved is None and not info_of(self.fs, self.root):
            raise FileNotFoundError(f"{self.path} does not exist.")
        if saved is None:
            raise ValueError(f"{self.path} is not a daskproto store, or its ingest did not finish.")
        try:
            self.manifest = manifest = Manifest.from_json(saved)
        except (KeyError, TypeError, ValueError) as error:
            raise ValueError(f"The store {self.path} cannot be opened: {error}.") from None
        self.arrays = Arrays(self.fs, self.root, storage_options)
        self.n_rows, self.chunk_rows = manifest.n_rows, manifest.chunk_rows
        self.n_chunks = -(-self.n_rows // self.chunk_rows)
        self.roles, self.key = manifest.schema.roles, manifest.schema.key

    @property
    def index(self) -> dict[str, Any] | None:
        return read_attributes(self.fs, f"{self.root}/index")

    def table(self) -> Table:
        manifest = self.manifest
        if (read_attributes(self.fs, self.root) or {}).get("id") != manifest.id:
            raise OSError(f"{self.path} has changed since it was opened. Open it again.")
        watch = partial(
            stamp_store, self.fs, self.root, [stored.array for stored in manifest.layout.values()]
        )
        location = self.root if is_local(self.fs) else None
        source = StoreSource(
            [self], [self.n_rows], watch=watch, path=location, files=manifest.files, store=self
        )
        return Table(manifest.schema, source)

    def append(self, source: Any, progress: bool = False, **read_options: Any) -> "StoredTable":
        """Add rows with the same columns, and extend the index. Gives this store, which then has them.

        They are all added or none is. Whatever opened the store before has to open it again.
        """
        from .appending import append

        append(self, source, progress, read_options)
        vars(self).update(vars(StoredTable(self.root)))
        return self

    def read(self, names: Sequence[str], start: int, stop: int) -> Iterator[Columns]:
        for number in range(start // self.chunk_rows, -(-stop // self.chunk_rows)):
            first = number * self.chunk_rows
            yield {
                name: self.read_column(name, number)[max(start - first, 0) : stop - first] for name in names
            }

    def read_column(self, name: str, number: int) -> pa.Array:
        stored, start = self.manifest.layout[name], number * self.chunk_rows
        rows = start, min(start + self.chunk_rows, self.n_rows), number
        values = self.arrays.read(stored.array, *rows)
        if self.arrays.open(stored.array).shape != (self.n_rows,):
            raise OSError(f"The array {stored.array!r} in {self.path} was resized. {RESIZED}")
        try:
            return stored.decode(values, self.arrays.read(stored.mask, *rows) if stored.mask else None)
        except ValueError as error:
            raise OSError(f"Chunk {number} of {stored.array!r} in {self.path} is damaged: {error}") from None

    def count_blank_rows(self, names: Sequence[str]) -> float | None:
        blank = self.manifest.blank
        return blank.rows if blank and blank.columns == list(names) else None

    def read_sample(self) -> Columns:
        """Give the columns of the sample that the store keeps; none, in format 1."""
        if (file := self.manifest.sample) is None:
            return {}
        path = f"{self.root}/{SAMPLE}/{file.name}"
        data = self.fs.cat_file(path) if info_of(self.fs, path) else b""
        if google_crc32c.value(data) != file.checksum:
            raise OSError(f"{path} is missing or damaged. Rebuild it with `daskproto index`.")
        batch = pa.ipc.open_file(data).get_batch(0)
        return dict(zip(batch.schema.names, batch.columns, strict=True))

    def series(self, name: str, number: int) -> pd.Series:
        values, column = self.read_column(name, number), self.manifest.schema.columns[name]
        if pa.types.is_dictionary(values.type) and column.dictionary:  # pandas takes only signed codes
            values = values.cast(pa.dictionary(pa.int32(), column.type, column.ordered))
        else:
            values = decoded(values)
        return pa.table({"": values}).to_pandas(types_mapper=NULLABLE.get if column.n_missing else None)[""]

    def partition(self, number: int) -> pd.DataFrame:
        schema, start = self.manifest.schema, number * self.chunk_rows
        frame = pd.DataFrame({schema.alias(name): self.series(name, number) for name in schema.columns})
        return frame.set_axis(pd.RangeIndex(start, start + len(frame)))

    def to_dask_dataframe(self) -> Any:
        """Give the rows as they went in, in source order, one partition to a chunk."""
        import dask.dataframe

        store = self.table().if_unchanged(self)
        divisions = (*range(0, self.n_rows, self.chunk_rows), self.n_rows - 1)
        with dask.config.set({"dataframe.convert-string": False}):
            parts = [task("read", StoredTable.partition, store, number) for number in range(self.n_chunks)]
            return dask.dataframe.from_delayed(
                parts, self.partition(0).iloc[:0], divisions, verify_meta=False
            )

    def to_dask_arrays(self) -> dict[Any, Any]:
        """Give each column as a Dask array of its values, with a block for each chunk.

        Text is objects, with None for missing. Integers with gaps are floats, and zoned times are in UTC.
        """
        import dask.array

        store, schema, arrays = self.table().if_unchanged(self), self.manifest.schema, {}
        chunks = dask.array.core.normalize_chunks(self.chunk_rows, (self.n_rows,))
        for name, column in schema.columns.items():
            dtype = pa.nulls(min(column.n_missing, 1), column.type).to_numpy(zero_copy_only=False).dtype
            options = {
                "name": stage_name("read"),
                "chunks": chunks,
                "dtype": dtype,
                "meta": np.empty(0, dtype),
            }
            arrays[schema.alias(name)] = dask.array.map_blocks(
                partial(read_block, name, dtype), store, **options
            )
        return arrays

    def describe(self) -> pd.DataFrame:
        """Say how each column is treated."""
        rows = [
            {
                "column": printable(column.name),
                "role": column.role,
                "why": column.reason or "",
                "holds": "ordered" if column.ordered else column.kind,
                "levels": f"{len(column.levels):,}"
                if column.levels and column.usage is Usage.CATEGORICAL
                else "",
                "missing": column.n_missing,
            }
            for column in self.manifest.schema.columns.values()
        ]
        return pd.DataFrame(rows)

    def summary(self) -> str:
        index = self.index
        about = f"grid and bitmap index, {index['cell_rows']} rows to a cell" if index else "no index"
        size = f"{self.n_rows:,} rows in {self.n_chunks:,} chunks of {self.chunk_rows:,}"
        return f"{printable(self.path)}: {size}; {about}"

    def __repr__(self) -> str:
        return f"<Store {self.summary()}>"

    def _repr_html_(self) -> str:
        return (
            f"<p><b>Store</b> {escape(self.summary())}</p>{self.describe().to_html(index=False, max_rows=60)}"
        )


def read_block(name: str, dtype: np.dtype, store: StoredTable, block_id: tuple[int]) -> np.ndarray:
    values = decoded(store.read_column(name, block_id[0]))
    return values.to_numpy(zero_copy_only=False).astype(dtype, copy=False)


def open_store(path: str | os.PathLike[str], storage_options: dict[str, Any] | None = None) -> StoredTable:
    """Open a store that `ingest` wrote.

    Parameters
    ----------
    path : str or path
        A folder, or an address such as ``s3://bucket/customers.zarr``.
    storage_options : dict, optional
        Passed to fsspec.

    Examples
    --------
    >>> import daskproto as dp
    >>> _ = dp.ingest("data/penguins.csv", "birds.zarr")
    >>> dp.open_store("birds.zarr").roles["island"]
    'categorical'
    """
    return StoredTable(path, storage_options)
