"""2-D NumPy and Dask arrays, and named 1-D arrays in xarray or zarr."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from ..arrays import allocate
from ..files.paths import filesystem, stamp_folders
from ..schema.choices import Choices
from ..table.chunk import Columns
from ..table.scheduling import compute, task
from ..table.schema import Schema
from ..table.source import DaskSource, FileSource, MemorySource, Source
from ..table.table import Table
from .cf_flags import Flags, flags_of
from .frames import ArrowPiece, to_arrow
from .types import Types, common_types
from .value_labels import wants_codes

CF_ATTRIBUTES = {"scale_factor", "add_offset", "_FillValue", "missing_value", "units"}
# These change no value by themselves, but say what the values mean.
CF_MEANINGS = {"calendar", "flag_values", "flag_masks", "flag_meanings"}


@dataclass
class MatrixPiece:
    array: np.ndarray

    def read(self, names: Sequence[str], start: int, stop: int) -> Iterator[Columns]:
        rows = self.array[start:stop]
        columns = allocate(rows.shape[::-1], rows.dtype)
        for first in range(0, len(rows), 1024):  # transposing a few rows at a time stays within the cache
            columns[:, first : first + 1024] = rows[first : first + 1024].T
        yield {name: to_arrow(columns[int(name)]) for name in names}

    @property
    def types(self) -> Types:
        return dict.fromkeys(
            map(str, range(self.array.shape[1])), to_arrow(np.empty(0, self.array.dtype)).type
        )


def matrix_piece(array: np.ndarray) -> MatrixPiece | ArrowPiece:
    if array.dtype.kind in "biuf":
        return MatrixPiece(array)
    return ArrowPiece({str(place): to_arrow(column) for place, column in enumerate(array.T)})


def positional(types: Types) -> Schema:
    return Schema.of(types, aliases={name: int(name) for name in types}, positional=True)


def from_numpy(array: Any) -> Table:
    from sklearn.utils import check_array

    if isinstance(array, list | tuple) and np.asarray(array).dtype.kind == "U":
        array = np.array(array, object)  # numbers beside text stay numbers
    if isinstance(array, np.ma.MaskedArray):
        array = np.ma.filled(array.astype(float if array.dtype.kind in "biuf" else object), np.nan)
    array = check_array(array, dtype=None, ensure_all_finite=False, ensure_min_samples=0)
    piece = matrix_piece(array)
    return Table(positional(piece.types), MemorySource([piece], [len(array)]))


def from_dask_array(array: Any) -> Table:
    if array.ndim != 2:
        raise ValueError(f"Expected a 2-D array of rows and columns, but it has {array.ndim} dimensions.")
    if np.isnan(array.shape).any():
        array = array.copy().compute_chunk_sizes()
    array = array.rechunk({1: -1})
    pieces = [task("read", matrix_piece, each) for each in array.to_delayed()[:, 0]]
    if array.dtype.kind in "biuf":
        types = MatrixPiece(np.empty((0, array.shape[1]), array.dtype)).types
    else:
        found = compute(task("scan", list, [piece.types for piece in pieces]))
        types = common_types({f"block {number}": types for number, types in enumerate(found)})
    return Table(positional(types), DaskSource(pieces, array.chunks[0]))


@dataclass
class NamedPiece:
    arrays: dict[str, Any]  # zarr arrays or xarray variables
    flags: dict[str, Flags]  # of the arrays that hold the codes of categories

    def column(self, name: str, start: int, stop: int) -> pa.Array:
        values = self.arrays[name][start:stop]
        if hasattr(values, "dims"):
            # An index is a kind of variable that cannot be computed.
            values = values.to_base_variable().compute(scheduler="synchronous").data
        column = to_arrow(values)
        return self.flags[name].categories(column) if name in self.flags else column

    def read(self, names: Sequence[str], start: int, stop: int) -> Iterator[Columns]:
        return ArrowPiece({name: self.column(name, start, stop) for name in names}).read(
            names, 0, stop - start
        )


def find_flags(arrays: dict[str, Any], choices: Choices) -> dict[str, Flags]:
    choices = choices.among(arrays, {})
    found = {
        name: flags_of(name, {**getattr(array, "encoding", {}), **array.attrs})
        for name, array in arrays.items()
        if array.dtype.kind in "iuf" and not wants_codes(name, choices)
    }
    return {name: flags for name, flags in found.items() if flags}


def from_named(arrays: dict[str, Any], folder: Any, choices: Choices, in_memory: bool = False) -> Table:
    if not arrays:
        raise ValueError("The group holds no arrays.")
    first = next(iter(arrays))
    for name, array in arrays.items():
        if len(array.shape) != 1 or array.shape != arrays[first].shape:
            other = f" and {first!r} has {arrays[first].shape}" if name != first else ""
            raise ValueError(
                f"Columns must be 1-D and equally long, but {name!r} has shape {array.shape}{other}."
            )
    n_rows = arrays[first].shape[0]
    piece = NamedPiece(arrays, find_flags(arrays, choices))
    types = {name: piece.column(name, 0, min(n_rows, 1024)).type for name in arrays}
    types = {name: pa.string() if dtype == pa.null() else dtype for name, dtype in types.items()}
    source = MemorySource([piece], [n_rows]) if in_memory else Source([piece], [n_rows])
    if folder and Path(folder).exists():
        fs, location = filesystem(folder)
        source = FileSource([piece], [n_rows], path=location, watch=partial(stamp_folders, fs, [location]))
    return Table(Schema.of(types), source)


def is_loaded(variable: Any) -> bool:
    """Tell whether an xarray variable is in memory. Two looks at a lazy one would each read a copy."""
    if variable.chunks is not None:
        return False
    if not variable.size or not isinstance(variable.dtype, np.dtype):  # no file holds pandas' own types
        return True
    corner = (slice(1),) * variable.ndim
    return np.shares_memory(variable[corner].data, variable[corner].data)


def from_xarray(dataset: Any, choices: Choices) -> Table:
    kept = [name for name in dataset.variables if name in dataset.data_vars or name in choices.key]
    arrays = {str(name): dataset.variables[name] for name in kept}
    loaded = all(is_loaded(dataset.variables[name]) for name in kept if name not in dataset.xindexes)
    folder = None if loaded else dataset.encoding.get("source")
    return from_named(arrays, folder, choices, loaded)


def cf_decoded(array: Any) -> Any:
    """Give a zarr array as an xarray variable of the values that, by the CF conventions, it stands for."""
    import dask.array
    import xarray

    axes = [f"axis{axis}" for axis in range(array.ndim)]
    attributes = {name: value for name, value in array.attrs.items() if name in CF_ATTRIBUTES | CF_MEANINGS}
    packed = xarray.Dataset({"values": (axes, dask.array.from_zarr(array), attributes)})
    return xarray.decode_cf(packed)["values"].variable


def from_zarr_group(group: Any, choices: Choices) -> Table:
    """Read a group as xarray would. An array that is named after its dimension is an index, and no column."""
    arrays = dict(sorted(group.arrays()))
    axes = [
        getattr(each.metadata, "dimension_names", each.attrs.get("_ARRAY_DIMENSIONS"))
        for each in arrays.values()
    ]
    if arrays and all(axes):
        import xarray

        dataset = xarray.open_zarr(group.store, group=group.path or None, consolidated=False, chunks=None)
        arrays = {
            name: dataset.variables[name]
            for name in arrays
            if name not in dataset.dims or name in choices.named
        }
    else:
        arrays = {
            name: cf_decoded(each) if CF_ATTRIBUTES & each.attrs.keys() else each
            for name, each in arrays.items()
        }
    return from_named(arrays, getattr(group.store, "root", None), choices)
