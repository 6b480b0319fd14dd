"""How each column is kept in zarr arrays, losslessly."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from ..chunk import Chunk
from ..schema import Column
from ..values import ticks_of, value_type

FORMAT = 1
TAKEN = ("index", "row", "zarr.json")
PORTABLE = re.compile(r"[A-Za-z0-9]([A-Za-z0-9_ .()-]{0,98}[A-Za-z0-9_)])?")
DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d) *(\..*)?", re.IGNORECASE)  # on Windows, with any suffix


@dataclass(frozen=True)
class Stored:
    column: Column
    array: str
    mask: str | None  # the array that is true where a value is missing

    @property
    def coded(self) -> bool:
        """Floats and dates keep their own values even as categories, since their levels are rounded."""
        column = self.column
        exact = column.kind in ("text", "boolean") or pa.types.is_integer(column.type)
        return (
            column.levels is not None
            and exact
            and (column.usage != "numeric" or column.ordered or column.kind == "text")
        )

    @cached_property
    def dtype(self) -> Any:
        dtype, types = self.column.type, pa.types
        if self.coded:
            return np.min_scalar_type(len(self.column.codes) - 1)
        if self.column.kind == "text" or types.is_decimal(dtype):
            return str
        if types.is_date(dtype):
            return np.dtype("M8[ms]")
        if types.is_timestamp(dtype) or types.is_duration(dtype):
            return np.dtype(f"{'M' if types.is_timestamp(dtype) else 'm'}8[{dtype.unit}]")
        if types.is_time(dtype):
            return np.dtype(f"i{dtype.byte_width}")
        return np.dtype(np.float32 if dtype == pa.null() else dtype.to_pandas_dtype())

    @property
    def needs_mask(self) -> bool:
        return (
            not self.coded and (self.dtype is str or self.dtype.kind in "biu") and self.column.n_missing > 0
        )

    def encode(self, chunk: Chunk) -> dict[str, np.ndarray]:
        if self.coded:
            indices, lookup = chunk.codes(self.column)
            return {self.array: lookup.astype(self.dtype).take(indices)}
        values = chunk.columns[self.column.name]
        if pa.types.is_dictionary(values.type):
            values = values.dictionary_decode()
        mask = {self.mask: values.is_null().to_numpy(zero_copy_only=False)} if self.mask else {}
        if self.dtype is str:
            values = values.cast(pa.large_string()).fill_null("")
        elif self.dtype.kind in "biu":
            values = ticks_of(values) if pa.types.is_time(values.type) else values
            values = values.fill_null(False if self.dtype.kind == "b" else 0)
        elif values.type == pa.null():
            values = values.cast(pa.float32())
        return {
            self.array: values.to_numpy(zero_copy_only=False).astype(
                object if self.dtype is str else self.dtype, copy=False
            )
        } | mask

    @cached_property
    def dictionary(self) -> pa.Array:
        return pa.array(self.column.levels, self.column.type)

    def decode(self, values: np.ndarray, mask: np.ndarray | None) -> pa.Array:
        column = self.column
        if self.coded:
            missing, highest = len(self.dictionary), values.max()
            if highest > missing:
                raise ValueError(f"it holds the code {highest}, which is no level's")
            indices = pa.array(values, mask=values == missing if highest == missing else None)
            return pa.DictionaryArray.from_arrays(
                indices, self.dictionary, ordered=column.ordered, safe=False
            )
        if column.type == pa.null():
            return pa.nulls(len(values))
        if self.dtype is str:
            text = pa.array(values.astype(object), pa.large_string(), mask=mask)
            return text if column.kind == "text" else text.cast(column.type)
        return pa.array(values, mask=mask).cast(value_type(column.type))


def lay_out(columns: Sequence[Column]) -> list[Stored]:
    """Name the arrays after their columns, wherever every file system can hold the name."""
    taken = set(TAKEN)

    def claim(name: str, otherwise: str) -> str:
        safe = PORTABLE.fullmatch(name) and not DEVICE.fullmatch(name) and name.lower() not in taken
        taken.add(name.lower())
        return name if safe else otherwise

    arrays = [claim(column.name, f"_column_{place}") for place, column in enumerate(columns)]
    return [
        Stored(
            column,
            array,
            claim(f"{array}_missing", f"_missing_{place}")
            if Stored(column, array, None).needs_mask
            else None,
        )
        for place, (column, array) in enumerate(zip(columns, arrays, strict=True))
    ]
