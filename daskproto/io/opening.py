"""From any source to a table: choose its reader, then type its text."""

import logging
import os
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from ..files.paths import filesystem, info_of, is_local, local_name, without_cache
from ..files.staging import recover
from ..schema.choices import Choices, resolve
from ..schema.markers import with_markers
from ..schema.orders import with_orders
from ..schema.part_orders import with_common_orders
from ..store.manifest import read_attributes
from ..store.reading import StoredTable
from ..table.source import FileSource
from ..table.table import Table
from . import arrays, frames
from .delta import from_delta
from .feather import from_feather
from .formats import Format
from .headers import FileDialect
from .listing import File, list_table, partition_values, shown_path
from .parquet import from_parquet
from .statistical import from_statistical
from .text.column_types import Spelling, type_text
from .text.spool import from_text
from .workbooks import from_workbooks

log = logging.getLogger("daskproto")
DIALECT, SPELLING = ([field.name for field in fields(group)] for group in (FileDialect, Spelling))
READ_OPTIONS = (*DIALECT, *SPELLING, "missing", "storage_options")
DIALECT_USED = {
    Format.TEXT: {"sep", "header", "skiprows", "encoding"},
    Format.WORKBOOK: {"sheet", "header", "skiprows"},
    Format.STATISTICAL: {"encoding"},
}


class ReadOptions(NamedTuple):
    dialect: FileDialect
    spelling: Spelling
    storage: dict[str, Any] | None

    @classmethod
    def of(cls, given: dict[str, Any]) -> "ReadOptions":
        if unknown := given.keys() - READ_OPTIONS:
            raise TypeError(
                f"{min(unknown)!r} is not an option. The options for files are {', '.join(READ_OPTIONS)}."
            )
        dialect, spelling = (
            {name: given[name] for name in names if name in given} for names in (DIALECT, SPELLING)
        )
        return cls(FileDialect(**dialect), Spelling(**spelling), given.get("storage_options"))


def paths_in(data: Any) -> list[Any]:
    """Give the paths that a table is given by, if it is."""
    paths = list(data) if isinstance(data, list | tuple) else [data]
    return paths if all(isinstance(path, str | os.PathLike) for path in paths) else []


def local_inputs(data: Any) -> list[str]:
    """Give a table's local files, folders and patterns, as absolute paths."""
    paths = [data.path] if isinstance(data, StoredTable) else paths_in(data)
    return [filesystem(path)[1] for path in paths if local_name(path) is not None]


def read_files(
    fs: Any, form: Format, files: list[File], choices: Choices, options: ReadOptions, scratch: Path | None
) -> Table:
    dialect, spelling, _ = options
    if form is Format.TEXT:
        return from_text(fs, files, dialect, spelling, choices, scratch)
    if form is Format.WORKBOOK:
        return from_workbooks(fs, files, dialect, spelling, choices)
    if form is Format.STATISTICAL:
        return from_statistical(fs, files, dialect.encoding, choices)
    partitions = dict(zip((file.path for file in files), partition_values(files), strict=True))
    return (from_parquet if form is Format.PARQUET else from_feather)(fs, partitions, choices.named)


def read_paths(
    given: list[Any], choices: Choices, options: ReadOptions, scratch: Path | None
) -> tuple[Table, Format | None]:
    systems, paths = zip(*(filesystem(path, options.storage) for path in given), strict=True)
    fs, first = systems[0], paths[0]
    if is_local(fs) and not os.path.lexists(first):
        recover(Path(first))
    one_folder = len(given) == 1 and info_of(fs, first).get("type") == "directory"
    # zarr and deltalake open their own connections, which go through no cache.
    address, direct_options = without_cache(given[0], options.storage)
    direct_fs = filesystem(address, direct_options)[0]
    if one_folder and read_attributes(direct_fs, first):
        return StoredTable(given[0], options.storage).table(), None
    if one_folder and any(info_of(fs, f"{first}/{name}") for name in ("zarr.json", ".zgroup")):
        import zarr

        from ..store.arrays import zarr_store

        group = zarr.open_group(zarr_store(direct_fs, first, direct_options), mode="r")
        return arrays.from_zarr_group(group, choices), None
    if one_folder and info_of(fs, f"{first}/_delta_log"):
        form, table = Format.PARQUET, from_delta(direct_fs, first, direct_options or {}, choices.named)
    else:
        form, files = list_table(fs, paths)
        table = read_files(fs, form, files, choices, options, scratch)
    shown = {shown_path(fs, path, given[0]): n_rows for path, n_rows in table.source.rows_by_file().items()}
    assert isinstance(table.source, FileSource)
    return replace(table, source=replace(table.source, files=shown)), form


def read_object(data: Any, choices: Choices) -> Table:
    library = type(data).__module__.partition(".")[0]
    if type(data) is dict or (isinstance(data, np.ndarray) and data.dtype.names):
        data = pd.DataFrame(data)
    if isinstance(data, pd.DataFrame):
        return frames.from_pandas(data, choices)
    if isinstance(data, StoredTable):
        return data.table()
    if library == "xarray" and hasattr(data, "data_vars"):
        return arrays.from_xarray(data, choices)
    if library == "zarr" and "daskproto" in data.attrs:
        raise ValueError("This zarr group is a daskproto store. Pass its path, or open_store(path).")
    if library == "zarr" and hasattr(data, "arrays"):
        return arrays.from_zarr_group(data, choices)
    if library == "zarr":
        return arrays.from_dask_array(arrays.cf_decoded(data).data)
    if library == "dask" and hasattr(data, "columns"):
        return frames.from_dask_frame(data, choices)
    if library == "dask":
        return arrays.from_dask_array(data if hasattr(data, "chunks") else data.to_dask_array())
    if hasattr(data, "collect_schema") and not hasattr(data, "to_arrow"):
        raise ValueError("Collect the Polars LazyFrame first, or write it out with sink_parquet.")
    if hasattr(data, "__arrow_c_stream__") and not isinstance(data, pd.Series):
        return frames.from_arrow(data, choices)
    return arrays.from_numpy(data)


def has_parts(table: Table) -> bool:
    """Tell whether a table's rows may come under several lists of levels."""
    pieces = table.source.pieces
    if len(pieces) != 1:
        return True
    if isinstance(pieces[0], frames.ArrowPiece):
        columns = pieces[0].columns.values()
        return any(isinstance(column, pa.ChunkedArray) and column.num_chunks > 1 for column in columns)
    return False


def open_table(
    data: Any, choices: Choices, read_options: dict[str, Any], scratch: Path | None = None
) -> Table:
    """Open any table. `scratch` is a folder for the parsed form of text files."""
    options, paths = ReadOptions.of(read_options), paths_in(data)
    choices = choices.with_missing(read_options.get("missing"))
    table, form = (
        read_paths(paths, choices, options, scratch) if paths else (read_object(data, choices), None)
    )
    if unused := read_options.keys() & set(DIALECT) - DIALECT_USED.get(form or Format.PARQUET, set()):
        log.warning("Not used for this kind of table: %s.", ", ".join(sorted(unused)))
    schema = table.schema
    for option in "missing", "ordered":
        for item in getattr(choices, option):
            resolve(item, schema, option)
    choices = choices.among(schema.columns, schema.aliases)
    if (
        form not in (Format.TEXT, Format.WORKBOOK) and not schema.positional
    ):  # those are typed as they are read
        table = type_text(table, choices, options.spelling)
    if choices.missing or choices.missing_anywhere:
        table = with_markers(table, {name: choices.markers(name) for name in schema.columns})
    # New rows take their orders from the model or the store that they are read for.
    if not choices.fitted and has_parts(table):
        table = with_common_orders(table, choices)
    return with_orders(table, choices.ordered)
