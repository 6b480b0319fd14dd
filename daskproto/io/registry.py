"""Every reader, with what it recognises.

A reader's function takes what was recognised and a `Request`, and gives a `Table`. An entry names that
function and does not import it, so a reader and its libraries are loaded only for a table that needs them.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any

import numpy as np
import pandas as pd
from fsspec import AbstractFileSystem

from ..store.manifest import read_attributes
from ..store.reading import StoredTable
from ..table.table import Table
from .request import Folder, Request


@dataclass(frozen=True, kw_only=True)
class Reader:
    function: str  # as "module:name", within this package
    options: tuple[str, ...] = ()  # those of `DIALECT_OPTIONS` that it uses; any other draws a notice
    types_text: bool = False  # whether it tells numbers and dates from words by itself, as it reads

    def load(self) -> Callable[[Any, Request], Table]:
        return resolve_name(f"{__package__}.{self.function}")


@dataclass(frozen=True, kw_only=True)
class FileReader(Reader):
    """Its function takes `Files`."""

    name: str  # of the format, as in "Parquet files"
    suffixes: tuple[str, ...]  # in lower case
    magic: bytes = b""  # how its files begin, if they may come without a suffix


@dataclass(frozen=True, kw_only=True)
class FolderReader(Reader):
    """Its function takes a `Folder`."""

    recognises: Callable[[Folder], bool]


@dataclass(frozen=True, kw_only=True)
class ObjectReader(Reader):
    """Its function takes the user's object."""

    recognises: Callable[[Any], bool]


# Also reads a file that is given by its own path, and that no reader recognises.
TEXT = FileReader(
    function="text.spool:read_text",
    name="text",
    suffixes=tuple(
        suffix + compression
        for suffix in (".csv", ".tsv", ".txt", ".tab", ".data", ".dat")
        for compression in ("", ".gz", ".bz2", ".xz", ".zst", ".zstd", ".zip")
    ),
    options=("sep", "header", "skiprows", "encoding"),
    types_text=True,
)
FILE_READERS = (
    TEXT,
    FileReader(
        function="parquet:read_parquet",
        name="Parquet",
        suffixes=(".parquet", ".parq", ".pq"),
        magic=b"PAR1",  # Hive and Athena write no suffix
    ),
    FileReader(function="feather:read_feather", name="Feather", suffixes=(".feather", ".arrow", ".ipc")),
    FileReader(
        function="workbooks.reading:read_workbooks",
        name="workbook",
        suffixes=(".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"),
        options=("sheet", "header", "skiprows"),
        types_text=True,
    ),
    FileReader(
        function="statistical:read_statistical",
        name="SPSS, Stata or SAS",
        suffixes=(".sav", ".zsav", ".por", ".dta", ".sas7bdat", ".xpt"),
        options=("encoding",),
    ),
)


def is_store(folder: Folder) -> bool:
    fs, _ = folder.uncached()
    return bool(read_attributes(fs, folder.path))


def has_marker(*names: str) -> Callable[[Folder], bool]:
    """Recognise a folder that holds a file or folder with one of these names."""
    return lambda folder: any(folder.holds(name) for name in names)


# The first that recognises a folder reads it. A folder that none recognises is listed for its files.
FOLDER_READERS = (
    FolderReader(function="stores:read_store_folder", recognises=is_store),
    FolderReader(function="named_arrays:read_zarr_folder", recognises=has_marker("zarr.json", ".zgroup")),
    FolderReader(function="delta:read_delta", recognises=has_marker("_delta_log")),
)


def comes_from(library: str, having: str | None = None) -> Callable[[Any], bool]:
    """Recognise a library's objects without importing it; if `having` is given, those with that attribute."""

    def recognises(data: Any) -> bool:
        package = type(data).__module__.partition(".")[0]
        return package == library and (having is None or hasattr(data, having))

    return recognises


def is_records(data: Any) -> bool:
    """Recognise a plain dict of columns, or a NumPy array with named fields."""
    return type(data) is dict or (isinstance(data, np.ndarray) and bool(data.dtype.names))


def is_lazy_polars(data: Any) -> bool:
    return hasattr(data, "collect_schema") and not hasattr(data, "to_arrow")


def exports_arrow(data: Any) -> bool:
    """A pandas Series exports a stream too, but of values and not of rows."""
    return hasattr(data, "__arrow_c_stream__") and not isinstance(data, pd.Series)


# The first that recognises an object reads it, so the more particular come first.
OBJECT_READERS = (
    ObjectReader(function="frames:read_pandas", recognises=lambda data: isinstance(data, pd.DataFrame)),
    ObjectReader(function="frames:read_records", recognises=is_records),
    ObjectReader(function="stores:read_store", recognises=lambda data: isinstance(data, StoredTable)),
    ObjectReader(function="named_arrays:read_xarray", recognises=comes_from("xarray", having="data_vars")),
    ObjectReader(function="named_arrays:read_zarr", recognises=comes_from("zarr")),
    ObjectReader(function="dask_frames:read_dask_frame", recognises=comes_from("dask", having="columns")),
    ObjectReader(function="matrices:read_dask_array", recognises=comes_from("dask")),
    ObjectReader(function="frames:refuse_lazy_polars", recognises=is_lazy_polars),
    ObjectReader(function="frames:read_arrow", recognises=exports_arrow),
    # NumPy takes whatever is left, and scikit-learn says why if that is no table.
    ObjectReader(function="matrices:read_numpy", recognises=lambda data: True),
)


def reader_by_suffix(path: str) -> FileReader | None:
    name = path.lower()
    return next((reader for reader in FILE_READERS if name.endswith(reader.suffixes)), None)


def reader_by_magic(fs: AbstractFileSystem, path: str) -> FileReader | None:
    """Recognise a file by its first bytes, which takes a request on an object store."""
    readers = [reader for reader in FILE_READERS if reader.magic]
    head = fs.cat_file(path, start=0, end=max(len(reader.magic) for reader in readers))
    return next((reader for reader in readers if head.startswith(reader.magic)), None)


def reader_of_folder(folder: Folder) -> FolderReader | None:
    return next((reader for reader in FOLDER_READERS if reader.recognises(folder)), None)


def reader_of_object(data: Any) -> ObjectReader:
    return next(reader for reader in OBJECT_READERS if reader.recognises(data))
