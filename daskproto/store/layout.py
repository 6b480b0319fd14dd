"""How each column is kept in zarr arrays, losslessly."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from ..arrays import Array, allocate
from ..table.chunk import Chunk
from ..table.column import Column, Usage
from ..table.schema import Schema
from ..table.values import Kind, as_indices, decoded, ticks_of

TAKEN = ("index", "row", "zarr.json")
PORTABLE = re.compile(r"[A-Za-z0-9]([A-Za-z0-9_ .()-]{0,98}[A-Za-z0-9_)])?")
DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d) *(\..*)?", re.IGNORECASE)  # on Windows, with any suffix


@dataclass(frozen=True)
class Stored:
    column: Column
    array: str
    mask: str | None  # the array that is true where a value is missing
    codes: list[
        int
    ]  # of each level, then of missing; a new level takes a new code, so that none ever changes

    @property
    def coded(self) -> bool:
        """Floats and dates keep their own values even as categories, since their levels are rounded."""
        column = self.column
        if column.levels is None or column.kind is Kind.TEXT:
            return column.levels is not None
        exact = column.kind is Kind.BOOLEAN or pa.types.is_integer(column.type)
        return exact and (column.usage is not Usage.NUMERIC or column.ordered)

    @cached_property
    def dtype(self) -> Any:
        dtype, types = self.column.type, pa.types
        if self.coded:
            return np.min_scalar_type(max(self.codes))
        if self.column.kind is Kind.TEXT or types.is_decimal(dtype):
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
        has_no_null = self.dtype is str or self.dtype.kind in "biu"
        return has_no_null and not self.coded and self.column.n_missing > 0

    @cached_property
    def dictionary(self) -> pa.Array:
        return pa.array(self.column.levels, self.column.type)

    @cached_property
    def places(self) -> Array | None:
        """Each code's place among the levels; None where the two are the same."""
        return None if self.codes == sorted(self.codes) else np.argsort(self.codes).astype(self.dtype)

    def with_statistics(self, measured: Column) -> "Stored":
        """Take new counts and moments. Codes go on standing for their levels, even for those now unused."""
        if self.coded:
            counts = dict(zip(measured.codes, measured.counts, strict=True))
            kept = tuple(counts.get(level, 0.0) for level in self.column.codes)
            return replace(self, column=replace(measured, levels=self.column.levels, counts=kept))
        return replace(self, column=measured, codes=list(measured.codes.values()))

    def codes_in(self, chunk: Chunk, dtype: Any = np.uint16) -> Array:
        indices, lookup = chunk.codes(self.column)
        codes = np.array(self.codes, dtype).take(
            lookup, mode="clip"
        )  # a category that no row has is no level
        return codes.take(indices, out=allocate(indices.shape, dtype), mode="wrap")

    def encode(self, chunk: Chunk) -> dict[str, Array]:
        if self.coded:
            return {self.array: self.codes_in(chunk, self.dtype)}
        values = decoded(chunk.columns[self.column.name])
        arrays = {self.mask: values.is_null().to_numpy(zero_copy_only=False)} if self.mask else {}
        if self.dtype is str:
            values = values.cast(pa.large_string()).fill_null("")
        elif self.dtype.kind in "biu":
            values = ticks_of(values) if pa.types.is_time(values.type) else values
            values = values.fill_null(False if self.dtype.kind == "b" else 0)
        elif values.type == pa.null():
            values = values.cast(pa.float32())
        dtype = object if self.dtype is str else self.dtype
        return arrays | {self.array: values.to_numpy(zero_copy_only=False).astype(dtype, copy=False)}

    def decode(self, values: Array, mask: Array | None) -> pa.Array:
        column = self.column
        if self.coded:
            missing, highest = len(self.dictionary), values.max()
            if highest > missing:
                raise ValueError(f"it holds the code {highest}, which is no level's")
            if self.places is not None:
                values, highest = self.places[values], missing
            indices = as_indices(values, values != missing) if highest == missing else pa.array(values)
            return pa.DictionaryArray.from_arrays(
                indices, self.dictionary, ordered=column.ordered, safe=False
            )
        if column.type == pa.null():
            return pa.nulls(len(values))
        if self.dtype is str:
            text = pa.array(values.astype(object), pa.large_string(), mask=mask)
            return text if column.kind is Kind.TEXT else text.cast(column.type)
        array = pa.array(values, mask=mask)
        return array if array.type == column.type else array.cast(column.type)


def lay_out(schema: Schema) -> dict[str, Stored]:
    """Name the arrays after their columns, wherever every file system can hold the name."""
    taken = set(TAKEN)

    def claim(name: str, otherwise: str) -> str:
        safe = PORTABLE.fullmatch(name) and not DEVICE.fullmatch(name) and name.lower() not in taken
        taken.add(name.lower())
        return name if safe else otherwise

    layout = {
        name: Stored(column, claim(name, f"_column_{place}"), None, list(column.codes.values()))
        for place, (name, column) in enumerate(schema.columns.items())
    }
    for place, (name, stored) in enumerate(layout.items()):
        if stored.needs_mask:
            layout[name] = replace(stored, mask=claim(f"{stored.array}_missing", f"_missing_{place}"))
    return layout
