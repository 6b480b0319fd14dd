"""Telling which reader a source needs."""

import logging
import os
from dataclasses import fields
from typing import Any

import numpy as np
import pandas as pd

from .files import filesystem, info_of
from .listing import is_parquet, list_table, shown_path
from .sources import arrays, frames
from .sources.delta import from_delta
from .sources.parquet import from_parquet
from .sources.source import Source
from .sources.spool import from_text
from .store.reading import Store, is_store
from .text import TextOptions, Wanted

log = logging.getLogger("daskproto")
READ_OPTIONS = (*(field.name for field in fields(TextOptions)), "storage_options")


def paths_in(data: Any) -> list[Any]:
    """Give the paths that a table is given by, if it is."""
    paths = list(data) if isinstance(data, list | tuple) else [data]
    return paths if all(isinstance(path, str | os.PathLike) for path in paths) else []


def local_inputs(data: Any) -> list[str]:
    """Give a table's local files, folders and patterns, as absolute paths."""
    paths = [data.path] if isinstance(data, Store) else paths_in(data)
    names = [os.fspath(path).removeprefix("file://") for path in paths]
    return [filesystem(name)[1] for name in names if "://" not in name]


def from_paths(given: list[Any], wanted: Wanted, scratch: str | None, options: dict[str, Any]) -> Source:
    storage = options.pop("storage_options", None)
    systems, paths = zip(*(filesystem(path, storage) for path in given), strict=True)
    fs, first = systems[0], paths[0]
    alone = len(given) == 1 and info_of(fs, first).get("type") == "directory"
    if alone and any(info_of(fs, f"{first}/{name}") for name in ("zarr.json", ".zgroup")):
        import zarr

        from .store.arrays import zarr_store

        if is_store(fs, first):
            return Store(given[0], storage).source()
        return arrays.from_zarr(zarr.open_group(zarr_store(fs, first, storage), mode="r"), wanted.names)
    if alone and info_of(fs, f"{first}/_delta_log"):
        source = from_delta(fs, first, storage or {}, wanted.names)
    elif is_parquet(fs, (files := list_table(fs, paths))[0].path):
        source = from_parquet(fs, files, wanted.names)
    else:
        source = from_text(fs, files, TextOptions(**options), wanted, scratch)
    source.files = {shown_path(fs, path, given[0]): n_rows for path, n_rows in source.files.items()}
    return source


def check_options(options: dict[str, Any]) -> None:
    if unknown := options.keys() - READ_OPTIONS:
        raise TypeError(
            f"{min(unknown)!r} is not an option. The options for files are {', '.join(READ_OPTIONS)}."
        )


def open_source(data: Any, wanted: Wanted, options: dict[str, Any], scratch: str | None = None) -> Source:
    """Open any table. `scratch` is a folder for the parsed form of a text file."""
    check_options(options)
    source = choose_reader(data, wanted, options, scratch)
    if (unused := options.keys() - {"storage_options"}) and not source.text:
        log.warning("Not used, since the table is not a text file: %s.", ", ".join(sorted(unused)))
    return source


def choose_reader(data: Any, wanted: Wanted, options: dict[str, Any], scratch: str | None) -> Source:
    library = type(data).__module__.partition(".")[0]
    if type(data) is dict or (isinstance(data, np.ndarray) and data.dtype.names):
        data = pd.DataFrame(data)
    if isinstance(data, pd.DataFrame):
        return frames.from_pandas(
            frames.with_keys(data, wanted.key), wanted.types and [*wanted.types, *wanted.key, *wanted.numeric]
        )
    if isinstance(data, Store):
        return data.source()
    if paths := paths_in(data):
        return from_paths(paths, wanted, scratch, dict(options))
    if library == "xarray" and hasattr(data, "data_vars"):
        return arrays.from_xarray(data, wanted.key)
    if library == "zarr" and hasattr(data, "arrays"):
        if "daskproto" in data.attrs:
            raise ValueError("This zarr group is a daskproto store. Pass its path, or open_store(path).")
        return arrays.from_zarr(data, wanted.names)
    if library == "zarr":
        return arrays.from_zarr_array(data)
    if library == "dask" and hasattr(data, "columns"):
        return frames.from_dask_frame(frames.with_keys(data, wanted.key))
    if library == "dask":
        return arrays.from_dask_array(data if hasattr(data, "chunks") else data.to_dask_array())
    if hasattr(data, "collect_schema") and not hasattr(data, "to_arrow"):
        raise ValueError("Collect the Polars LazyFrame first, or write it out with sink_parquet.")
    if hasattr(data, "__arrow_c_stream__") and not isinstance(data, pd.Series):
        return frames.from_arrow(data, wanted.names)
    return arrays.from_numpy(data)
