"""Tables whose columns are named 1-D arrays: xarray Datasets and zarr groups."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
import pyarrow as pa

from ..files.paths import filesystem, stamp_folders
from ..schema.choices import Choices
from ..table.chunk import Columns
from ..table.schema import Schema
from ..table.source import FileSource, MemorySource, Source
from ..table.table import Table
from .cf_conventions import Flags, cf_decoded, flags_of, needs_decoding
from .matrices import read_dask_array
from .pieces import ArrowColumn, ArrowPiece, to_arrow
from .request import Folder, Request
from .value_labels import wants_codes

# Each is slow to import, and a table often needs only one of them.
if TYPE_CHECKING:
    import xarray
    import zarr

NamedArrays: TypeAlias = "Mapping[str, zarr.Array | xarray.Variable]"

TYPED_ROWS = 1024  # an array of Python objects has the type that its first rows show


@dataclass(frozen=True)
class NamedPiece:
    arrays: NamedArrays
    flags: dict[str, Flags]  # of the arrays that hold the codes of categories

    def column(self, name: str, start: int, stop: int) -> ArrowColumn:
        values = self.arrays[name][start:stop]
        if hasattr(values, "to_base_variable"):
            # xarray's index is a kind of variable that cannot be computed.
            values = values.to_base_variable().compute(scheduler="synchronous").data
        column = to_arrow(values)
        if name in self.flags:
            return self.flags[name].categories(column)
        return column

    def read(self, names: Sequence[str], start: int, stop: int) -> Iterator[Columns]:
        piece = ArrowPiece({name: self.column(name, start, stop) for name in names})
        return piece.read(names, 0, stop - start)


def common_length(arrays: NamedArrays) -> int:
    """Give the number of rows, and refuse arrays that make no table."""
    if not arrays:
        raise ValueError("The group holds no arrays.")
    first = next(iter(arrays))
    shape = arrays[first].shape
    for name, array in arrays.items():
        if len(array.shape) != 1 or array.shape != shape:
            other = f" and {first!r} has {shape}" if name != first else ""
            raise ValueError(
                f"Columns must be 1-D and equally long, but {name!r} has shape {array.shape}{other}."
            )
    return shape[0]


def find_flags(arrays: NamedArrays, choices: Choices) -> dict[str, Flags]:
    """Give the flags of the arrays of numbers that are to be read as categories."""
    choices = choices.among(arrays, {})
    found = {}
    for name, array in arrays.items():
        if array.dtype.kind not in "iuf" or wants_codes(name, choices):
            continue
        # xarray moves the attributes that it has applied, such as the fill value, to `encoding`.
        flags = flags_of(name, {**getattr(array, "encoding", {}), **array.attrs})
        if flags:
            found[name] = flags
    return found


def table_of(arrays: NamedArrays, choices: Choices, origin: str | Path | None, in_memory: bool) -> Table:
    """`origin` is the file or folder that lazy arrays come from, if that is known."""
    n_rows = common_length(arrays)
    piece = NamedPiece(arrays, find_flags(arrays, choices))
    types = {}
    for name in arrays:
        dtype = piece.column(name, 0, min(n_rows, TYPED_ROWS)).type
        types[name] = pa.string() if dtype == pa.null() else dtype  # text holds whatever comes later

    source: Source
    if in_memory:
        source = MemorySource([piece], [n_rows])
    elif origin and Path(origin).exists():
        fs, path = filesystem(origin)
        source = FileSource([piece], [n_rows], path=path, watch=partial(stamp_folders, fs, [path]))
    else:
        source = Source([piece], [n_rows])
    return Table(Schema.of(types), source)


def is_loaded(variable: "xarray.Variable") -> bool:
    """Tell whether a variable is in memory. Two looks at a lazy one would each read a copy."""
    if variable.chunks is not None:
        return False
    if not variable.size or not isinstance(variable.dtype, np.dtype):  # no file holds pandas' own types
        return True
    corner = (slice(1),) * variable.ndim
    return np.shares_memory(variable[corner].data, variable[corner].data)


def read_xarray(dataset: "xarray.Dataset", request: Request) -> Table:
    """The data variables are the columns, with any coordinates that the key names."""
    choices = request.choices
    names = [name for name in dataset.variables if name in dataset.data_vars or name in choices.key]
    arrays = {str(name): dataset.variables[name] for name in names}
    # An index is always loaded, so it says nothing of the rest.
    in_memory = all(is_loaded(dataset.variables[name]) for name in names if name not in dataset.xindexes)
    return table_of(arrays, choices, origin=dataset.encoding.get("source"), in_memory=in_memory)


def names_its_dimensions(array: "zarr.Array") -> bool:
    """zarr 3 has a place for the names. In zarr 2, xarray keeps them in an attribute."""
    return bool(getattr(array.metadata, "dimension_names", array.attrs.get("_ARRAY_DIMENSIONS")))


def group_columns(group: "zarr.Group", choices: Choices) -> NamedArrays:
    """Read a group as xarray would. An array that is named after its dimension is an index, and no column."""
    arrays = dict(sorted(group.arrays()))
    if not arrays or not all(map(names_its_dimensions, arrays.values())):  # which xarray cannot open
        return {name: cf_decoded(array) if needs_decoding(array) else array for name, array in arrays.items()}

    import xarray

    dataset = xarray.open_zarr(group.store, group=group.path or None, consolidated=False, chunks=None)
    names = [name for name in arrays if name not in dataset.dims or name in choices.named]
    return {name: dataset.variables[name] for name in names}


def from_zarr_group(group: "zarr.Group", choices: Choices) -> Table:
    origin = getattr(group.store, "root", None)  # only a local store has one
    return table_of(group_columns(group, choices), choices, origin=origin, in_memory=False)


def read_zarr(data: "zarr.Group | zarr.Array", request: Request) -> Table:
    """Read a group of columns, or one 2-D array."""
    import zarr

    if "daskproto" in data.attrs:
        raise ValueError("This zarr group is a daskproto store. Pass its path, or open_store(path).")
    if isinstance(data, zarr.Group):
        return from_zarr_group(data, request.choices)
    return read_dask_array(cf_decoded(data).data, request)


def read_zarr_folder(folder: Folder, request: Request) -> Table:
    import zarr

    from ..store.arrays import zarr_store

    fs, storage_options = folder.uncached()
    group = zarr.open_group(zarr_store(fs, folder.path, storage_options), mode="r")
    return from_zarr_group(group, request.choices)
