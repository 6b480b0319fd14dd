"""Opening a store."""

import json
import os
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import pandas as pd
import pyarrow as pa

from ..chunk import Chunk, Columns
from ..files import digest, filesystem, info_of, is_local, stamp_files, stamp_folders
from ..schema import Column, roles_of
from ..sources.source import Source
from ..table import Table
from ..values import printable
from .layout import FORMAT, Stored

NULLABLE = {pa.bool_(): pd.BooleanDtype()} | {
    pa.type_for_alias(name.lower()): pd.api.types.pandas_dtype(name)
    for bits in (8, 16, 32, 64)
    for name in (f"Int{bits}", f"UInt{bits}")
}


def read_attributes(fs: Any, path: str) -> Any:
    """Give what daskproto keeps in a group's metadata, or None."""
    try:
        return json.loads(fs.cat_file(f"{path}/zarr.json"))["attributes"]["daskproto"]
    except (FileNotFoundError, NotADirectoryError, KeyError, TypeError):
        return None
    except ValueError:
        raise OSError(f"{path}/zarr.json is damaged.") from None


def is_store(fs: Any, path: str) -> bool:
    return read_attributes(fs, path) is not None


def stamp_store(fs: Any, path: str, arrays: Sequence[str]) -> str:
    # On a disk, zarr replaces a chunk by renaming, which shows in its folder's time.
    stamp = stamp_files if is_local(fs) else stamp_folders
    return digest(
        (read_attributes(fs, path) or {}).get("id"), stamp(fs, [f"{path}/{array}/c" for array in arrays])
    )


def column_table(columns: Sequence[Column]) -> pd.DataFrame:
    """Say how each column is treated."""
    rows = [
        (
            printable(column.name),
            column.role,
            column.reason,
            "ordered" if column.ordered else column.kind,
            f"{len(column.levels):,}" if column.levels is not None and column.usage == "categorical" else "",
            column.n_missing,
        )
        for column in columns
    ]
    return pd.DataFrame(rows, columns=["column", "role", "why", "holds", "levels", "missing"])


class Store:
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

        self.fs, self.root = filesystem(path, storage_options)
        self.path = self.root if is_local(self.fs) else os.fspath(path)
        saved = read_attributes(self.fs, self.root)
        if saved is None and not info_of(self.fs, self.root):
            raise FileNotFoundError(f"{self.path} does not exist.")
        if saved is None:
            raise ValueError(f"{self.path} is not a daskproto store, or its ingest did not finish.")
        try:
            if saved["format_version"] > FORMAT:
                raise ValueError(
                    f"it has format version {saved['format_version']}, which needs a newer daskproto"
                )
            self.id, self.n_rows, self.chunk_rows = (
                saved["id"],
                int(saved["n_rows"]),
                int(saved["chunk_rows"]),
            )
            self.labels, self.plain, self.formats = saved["labels"], saved["plain"], saved["formats"]
            self.stored = {
                each["name"]: Stored(Column.from_json(each), *arrays)
                for each, arrays in zip(saved["columns"], saved["arrays"], strict=True)
            }
            self.key = list(saved["key"])
            self.files, self.blank = dict(saved.get("files", {})), saved.get("blank")
        except (KeyError, TypeError, ValueError) as error:
            raise ValueError(f"The store {self.path} cannot be opened: {error}.") from None
        self.arrays = Arrays(self.fs, self.root, storage_options)
        self.n_chunks = -(-self.n_rows // self.chunk_rows)

    @property
    def columns(self) -> list[Column]:
        return [stored.column for stored in self.stored.values()]

    @property
    def roles(self) -> dict[Any, str]:
        return roles_of(self.columns, self.labels)

    @property
    def index(self) -> dict[str, Any] | None:
        return read_attributes(self.fs, f"{self.root}/index")

    def read(self, names: Sequence[str], start: int, stop: int) -> Iterator[Columns]:
        for number in range(start // self.chunk_rows, -(-stop // self.chunk_rows)):
            rows = max(start, number * self.chunk_rows), min(stop, (number + 1) * self.chunk_rows), number
            yield {name: self.read_column(self.stored[name], *rows) for name in names}

    def read_column(self, stored: Stored, start: int, stop: int, number: int) -> pa.Array:
        values = self.arrays.read(stored.array, start, stop, number)
        if self.arrays.open(stored.array).shape != (self.n_rows,):
            raise OSError(f"The array {stored.array!r} in {self.path} was resized. Ingest the table again.")
        try:
            return stored.decode(
                values, self.arrays.read(stored.mask, start, stop, number) if stored.mask else None
            )
        except ValueError as error:
            raise OSError(f"Chunk {number} of {stored.array!r} in {self.path} is damaged: {error}") from None

    def source(self) -> Source:
        if (read_attributes(self.fs, self.root) or {}).get("id") != self.id:
            raise OSError(f"{self.path} has changed since it was opened. Open it again.")
        return Source(
            {column.name: column.type for column in self.columns},
            [self],
            [self.n_rows],
            plain=self.plain,
            labels=self.labels,
            stamp=partial(stamp_store, self.fs, self.root, [stored.array for stored in self.stored.values()]),
            location=self.root if is_local(self.fs) else None,
            formats=self.formats,
            files=self.files,
            store=self,
        )

    def decoded(self, chunk: Chunk) -> pd.DataFrame:
        frame = {}
        for name, stored in self.stored.items():
            values, column = chunk.columns[name], stored.column
            if stored.coded and not column.dictionary:
                values = values.dictionary_decode()
            elif stored.coded:  # pandas takes only signed codes
                values = values.cast(pa.dictionary(pa.int32(), column.type, column.ordered))
            nullable = NULLABLE.get if column.n_missing else None
            frame[self.labels.get(name, name)] = pa.table({name: values}).to_pandas(types_mapper=nullable)[
                name
            ]
        return pd.DataFrame(frame).set_axis(pd.RangeIndex(chunk.start, chunk.start + chunk.n_rows))

    def to_dask_dataframe(self) -> Any:
        """Give the rows as they went in, in source order, one partition to a chunk."""
        import dask.dataframe
        from dask.delayed import Delayed

        table = Table(self.source())
        graph, name, lengths = table.lazy("read", list(self.stored), self.decoded, pd.concat)
        empty = Chunk(0, 0, 1, next(self.read(list(self.stored), 0, 1)), None)
        keys = [(name, number) for number in range(len(lengths))]
        divisions = (*range(0, self.n_rows, self.chunk_rows), self.n_rows - 1)
        with dask.config.set({"dataframe.convert-string": False}):
            parts = [Delayed(key, graph) for key in keys]
            return dask.dataframe.from_delayed(
                parts, self.decoded(empty).iloc[:0], divisions, verify_meta=False
            )

    def summary(self) -> str:
        index = self.index
        about = f"grid and bitmap index, {index['cell_rows']} rows to a cell" if index else "no index"
        size = f"{self.n_rows:,} rows in {self.n_chunks:,} chunks of {self.chunk_rows:,}"
        return f"{printable(self.path)}: {size}; {about}"

    def __repr__(self) -> str:
        return f"<Store {self.summary()}>"

    def _repr_html_(self) -> str:
        from html import escape

        table = column_table(self.columns)
        return f"<p><b>Store</b> {escape(self.summary())}</p>{table.to_html(index=False, max_rows=60)}"


def open_store(path: str | os.PathLike[str], storage_options: dict[str, Any] | None = None) -> Store:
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
    return Store(path, storage_options)
