"""From any source to a table: choose its reader, then type its text."""

import logging
import os
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..schema.choices import Choices
from ..schema.text import Spelling, type_text
from ..table.table import Table
from . import arrays, frames
from .delta import from_delta
from .files import filesystem, info_of
from .listing import is_parquet, list_table, partition_values, shown_path
from .parquet import from_parquet
from .store.manifest import read_attributes
from .store.reading import Store
from .text.layout import Dialect
from .text.spool import from_text

log = logging.getLogger("daskproto")
DIALECT, SPELLING = ([field.name for field in fields(group)] for group in (Dialect, Spelling))
READ_OPTIONS = (*DIALECT, *SPELLING, "storage_options")


class ReadOptions(NamedTuple):
    dialect: Dialect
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
        return cls(Dialect(**dialect), Spelling(**spelling), given.get("storage_options"))


def paths_in(data: Any) -> list[Any]:
    """Give the paths that a table is given by, if it is."""
    paths = list(data) if isinstance(data, list | tuple) else [data]
    return paths if all(isinstance(path, str | os.PathLike) for path in paths) else []


def local_inputs(data: Any) -> list[str]:
    """Give a table's local files, folders and patterns, as absolute paths."""
    paths = [data.path] if isinstance(data, Store) else paths_in(data)
    names = [os.fspath(path).removeprefix("file://") for path in paths]
    return [filesystem(name)[1] for name in names if "://" not in name]


def read_paths(given: list[Any], choices: Choices, options: ReadOptions, scratch: Path | None) -> Table:
    systems, paths = zip(*(filesystem(path, options.storage) for path in given), strict=True)
    fs, first = systems[0], paths[0]
    one_folder = len(given) == 1 and info_of(fs, first).get("type") == "directory"
    if one_folder and read_attributes(fs, first):
        return Store(given[0], options.storage).table()
    if one_folder and any(info_of(fs, f"{first}/{name}") for name in ("zarr.json", ".zgroup")):
        import zarr

        from .store.arrays import zarr_store

        return arrays.from_zarr_group(
            zarr.open_group(zarr_store(fs, first, options.storage), mode="r"), choices.named
        )
    if one_folder and info_of(fs, f"{first}/_delta_log"):
        table = from_delta(fs, first, options.storage or {}, choices.named)
    elif is_parquet(fs, (files := list_table(fs, paths))[0].path):
        partitions = dict(zip((file.path for file in files), partition_values(files), strict=True))
        table = from_parquet(fs, partitions, choices.named)
    else:
        table = from_text(fs, files, options.dialect, options.spelling, choices, scratch)
    shown = {shown_path(fs, path, given[0]): n_rows for path, n_rows in table.source.files.items()}
    return replace(table, source=replace(table.source, files=shown))


def read_object(data: Any, choices: Choices) -> Table:
    library = type(data).__module__.partition(".")[0]
    if type(data) is dict or (isinstance(data, np.ndarray) and data.dtype.names):
        data = pd.DataFrame(data)
    if isinstance(data, pd.DataFrame):
        return frames.from_pandas(data, choices)
    if isinstance(data, Store):
        return data.table()
    if library == "xarray" and hasattr(data, "data_vars"):
        return arrays.from_xarray(data, choices.key)
    if library == "zarr" and "daskproto" in data.attrs:
        raise ValueError("This zarr group is a daskproto store. Pass its path, or open_store(path).")
    if library == "zarr" and hasattr(data, "arrays"):
        return arrays.from_zarr_group(data, choices.named)
    if library == "zarr":
        return arrays.from_dask_array(arrays.unpacked(data).data)
    if library == "dask" and hasattr(data, "columns"):
        return frames.from_dask_frame(data, choices)
    if library == "dask":
        return arrays.from_dask_array(data if hasattr(data, "chunks") else data.to_dask_array())
    if hasattr(data, "collect_schema") and not hasattr(data, "to_arrow"):
        raise ValueError("Collect the Polars LazyFrame first, or write it out with sink_parquet.")
    if hasattr(data, "__arrow_c_stream__") and not isinstance(data, pd.Series):
        return frames.from_arrow(data, choices)
    return arrays.from_numpy(data)


def open_table(
    data: Any, choices: Choices, read_options: dict[str, Any], scratch: Path | None = None
) -> Table:
    """Open any table. `scratch` is a folder for the parsed form of text files."""
    options, paths = ReadOptions.of(read_options), paths_in(data)
    table = read_paths(paths, choices, options, scratch) if paths else read_object(data, choices)
    schema = table.schema
    if schema.from_text and not table.source.store:  # typed as it was parsed
        return table
    if unused := read_options.keys() & set(DIALECT):
        log.warning("Not used, since the table is not a text file: %s.", ", ".join(sorted(unused)))
    if "missing" in read_options:
        log.warning("The table is not a text file, so missing= applies only to its columns of plain text.")
    choices = choices.among(schema.columns, schema.aliases)
    return table if schema.positional else type_text(table, choices, options.spelling)
