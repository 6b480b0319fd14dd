"""2-D NumPy and Dask arrays, and named 1-D arrays in xarray or zarr."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from ..chunk import Columns
from ..files import filesystem, stamp_folders
from ..scheduling import compute
from .frames import to_arrow
from .source import ArrowPiece, Source, common_types

CF_ATTRIBUTES = {"scale_factor", "add_offset", "_FillValue", "missing_value", "units"}


@dataclass
class MatrixPiece:
    array: np.ndarray

    def read(self, names: Sequence[str], start: int, stop: int) -> Iterator[Columns]:
        rows = self.array[start:stop]
        columns = np.empty(rows.shape[::-1], rows.dtype)
        for first in range(0, len(rows), 1024):  # transposing in blocks stays within the cache
            columns[:, first : first + 1024] = rows[first : first + 1024].T
        yield {name: to_arrow(columns[int(name)]) for name in names}


def matrix_piece(array: np.ndarray) -> MatrixPiece | ArrowPiece:
    if array.dtype.kind in "biuf":
        return MatrixPiece(array)
    return ArrowPiece({str(place): to_arrow(column) for place, column in enumerate(array.T)})


def matrix_types(piece: MatrixPiece | ArrowPiece) -> dict[str, pa.DataType]:
    if isinstance(piece, ArrowPiece):
        return piece.types
    return dict.fromkeys(map(str, range(piece.array.shape[1])), to_arrow(np.empty(0, piece.array.dtype)).type)


def positions(types: Collection[str]) -> dict[str, Any]:
    return {name: int(name) for name in types}


def from_numpy(array: Any) -> Source:
    from sklearn.utils import check_array

    if isinstance(array, list | tuple) and np.asarray(array).dtype.kind == "U":
        array = np.array(array, object)  # numbers beside text stay numbers
    if isinstance(array, np.ma.MaskedArray):
        array = np.ma.filled(array.astype(float if array.dtype.kind in "biuf" else object), np.nan)
    piece = matrix_piece(
        array := check_array(array, dtype=None, ensure_all_finite=False, ensure_min_samples=0)
    )
    types = matrix_types(piece)
    return Source(types, [piece], [len(array)], in_memory=True, plain=True, labels=positions(types))


def from_dask_array(array: Any) -> Source:
    from dask import delayed

    if array.ndim != 2:
        raise ValueError(f"Expected a 2-D array of rows and columns, but it has {array.ndim} dimensions.")
    if np.isnan(array.shape).any():
        array = array.copy().compute_chunk_sizes()
    array = array.rechunk({1: -1})
    pieces = [delayed(matrix_piece, name="daskproto-read")(block) for block in array.to_delayed()[:, 0]]
    if array.dtype.kind in "biuf":
        types = matrix_types(MatrixPiece(np.empty((0, array.shape[1]), array.dtype)))
    else:
        found = compute(delayed([delayed(matrix_types)(piece) for piece in pieces]))
        types = common_types([(f"block {number}", types) for number, types in enumerate(found)])
    return Source(types, pieces, array.chunks[0], plain=True, labels=positions(types))


@dataclass
class NamedPiece:
    arrays: dict[str, Any]  # zarr arrays or xarray variables

    def read(self, names: Sequence[str], start: int, stop: int) -> Iterator[Columns]:
        columns = {}
        for name in names:
            values = self.arrays[name][start:stop]
            if hasattr(values, "dims"):
                values = values.compute(scheduler="synchronous").data
            columns[name] = to_arrow(values)
        yield from ArrowPiece(columns).read(names, 0, stop - start)


def from_named(arrays: dict[str, Any], folder: Any, in_memory: bool = False) -> Source:
    if not arrays:
        raise ValueError("The group holds no arrays.")
    first = next(iter(arrays))
    for name, array in arrays.items():
        if len(array.shape) != 1 or array.shape != arrays[first].shape:
            raise ValueError(
                f"Columns must be 1-D and equally long, but {name!r} has shape {array.shape}"
                + (f" and {first!r} has {arrays[first].shape}." if name != first else ".")
            )
    n_rows, piece = arrays[first].shape[0], NamedPiece(arrays)
    heads = {name: array[: min(n_rows, 1024)] for name, array in arrays.items()}
    types = {
        name: to_arrow(head.compute().data if hasattr(head, "dims") else head).type
        for name, head in heads.items()
    }
    types = {name: pa.string() if dtype == pa.null() else dtype for name, dtype in types.items()}
    source = Source(types, [piece], [n_rows], in_memory)
    if folder and Path(folder).exists():
        source.location = str(Path(folder).absolute())
        source.stamp = partial(stamp_folders, filesystem(folder)[0], [source.location])
    return source


def from_xarray(dataset: Any, key: Collection[Any]) -> Source:
    kept = [name for name in dataset.variables if name in dataset.data_vars or name in key]
    arrays = {str(name): dataset.variables[name] for name in kept}
    loaded = all(variable._in_memory for variable in arrays.values())
    return from_named(arrays, None if loaded else dataset.encoding.get("source"), loaded)


def is_packed(array: Any) -> bool:
    """Tell whether a zarr array's attributes say, by the CF conventions, that its values stand for others."""
    return bool(CF_ATTRIBUTES & array.attrs.keys())


def unpacked(array: Any) -> Any:
    """Give a zarr array that has no named dimensions as a Dask array of the values that it stands for."""
    import dask.array
    import xarray

    axes = [f"axis{axis}" for axis in range(array.ndim)]
    packed = xarray.Dataset({"values": (axes, dask.array.from_zarr(array), dict(array.attrs))})
    return xarray.decode_cf(packed)["values"].variable


def from_zarr_array(array: Any) -> Source:
    import dask.array

    return from_dask_array(unpacked(array).data if is_packed(array) else dask.array.from_zarr(array))


def from_zarr(group: Any, named: Collection[Any]) -> Source:
    """Read a group as xarray would. An array that is named after its dimension is an index, and no column."""
    arrays = dict(sorted(group.arrays()))
    axes = [
        getattr(array.metadata, "dimension_names", None) or array.attrs.get("_ARRAY_DIMENSIONS")
        for array in arrays.values()
    ]
    if arrays and all(axes):
        import xarray

        dataset = xarray.open_zarr(group.store, group=group.path or None, consolidated=False, chunks=None)
        arrays = {
            name: dataset.variables[name] for name in arrays if name not in dataset.dims or name in named
        }
    else:
        arrays = {name: unpacked(array) if is_packed(array) else array for name, array in arrays.items()}
    return from_named(arrays, getattr(group.store, "root", None))
