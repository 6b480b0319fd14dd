"""2-D NumPy and Dask arrays, whose columns go by their positions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array, allocate
from ..table.chunk import Columns
from ..table.scheduling import compute, task
from ..table.schema import Schema
from ..table.source import DaskSource, MemorySource
from ..table.table import Table
from .pieces import ArrowPiece, is_numeric, to_arrow
from .request import Request
from .types import Types, common_types

if TYPE_CHECKING:
    import dask.array
    import dask.dataframe

TRANSPOSED_ROWS = 1024  # at a time, so that the copy stays within the cache


@dataclass(frozen=True)
class MatrixPiece:
    matrix: Array  # (rows, columns), of numbers

    @property
    def types(self) -> Types:
        dtype = to_arrow(np.empty(0, self.matrix.dtype)).type
        return {str(place): dtype for place in range(self.matrix.shape[1])}

    def read(self, names: Sequence[str], start: int, stop: int) -> Iterator[Columns]:
        rows = self.matrix[start:stop]
        columns = allocate(rows.T.shape, rows.dtype)
        for first in range(0, len(rows), TRANSPOSED_ROWS):
            span = slice(first, first + TRANSPOSED_ROWS)
            columns[:, span] = rows[span].T
        yield {name: to_arrow(columns[int(name)]) for name in names}


def matrix_piece(matrix: Array) -> MatrixPiece | ArrowPiece:
    """Numbers stay where they are. Anything else is converted now, since only that shows its types."""
    if is_numeric(matrix.dtype):
        return MatrixPiece(matrix)
    return ArrowPiece({str(place): to_arrow(column) for place, column in enumerate(matrix.T)})


def positional_schema(types: Types) -> Schema:
    return Schema.of(types, aliases={name: int(name) for name in types}, positional=True)


def read_numpy(data: ArrayLike, request: Request) -> Table:
    from sklearn.utils import check_array  # here, since workers import this module for its pieces

    if isinstance(data, list | tuple) and np.asarray(data).dtype.kind == "U":
        data = np.array(data, object)  # numbers beside text stay numbers
    if isinstance(data, np.ma.MaskedArray):
        holds_nan = float if is_numeric(data.dtype) else object
        data = np.ma.filled(data.astype(holds_nan), np.nan)
    matrix = check_array(data, dtype=None, ensure_all_finite=False, ensure_min_samples=0)
    piece = matrix_piece(matrix)
    return Table(positional_schema(piece.types), MemorySource([piece], [len(matrix)]))


def read_dask_array(data: "dask.array.Array | dask.dataframe.Series", request: Request) -> Table:
    # A Series is taken as an array, to be refused for its one dimension.
    array = data.to_dask_array() if hasattr(data, "to_dask_array") else data
    if array.ndim != 2:
        raise ValueError(f"Expected a 2-D array of rows and columns, but it has {array.ndim} dimensions.")
    if np.isnan(array.shape).any():
        array = array.copy().compute_chunk_sizes()  # which would change the user's array in place
    array = array.rechunk({1: -1})  # each block holds whole rows
    pieces = [task("read", matrix_piece, block) for block in array.to_delayed()[:, 0]]
    if is_numeric(array.dtype):
        no_rows = np.empty((0, array.shape[1]), array.dtype)
        types = MatrixPiece(no_rows).types
    else:
        of_blocks = compute(task("scan", list, [piece.types for piece in pieces]))
        types = common_types({f"block {number}": each for number, each in enumerate(of_blocks)})
    return Table(positional_schema(types), DaskSource(pieces, array.chunks[0]))
