"""How each column is kept in zarr arrays, losslessly."""

import re
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
from numpy.typing import DTypeLike

from ..arrays import Array, Integers, Mask, allocate
from ..solver.kernels.narrow import recode
from ..solver.kernels.widths import Indices
from ..table.chunk import Chunk
from ..table.column import Column, Usage
from ..table.narrow_array import NarrowArray, ReadArray
from ..table.narrowing import Narrowing
from ..table.schema import Schema
from ..table.values import NOT_A_TIME, Kind, as_nullable, decoded, ticks_of

INDEX_GROUP = "index"
SAMPLE_GROUP = "_sample"  # no column's own name is used if it starts so
TEXT = np.dtype(object)  # of any length
ROW_AXIS = "row"  # xarray would take an array of this name for the rows' coordinate
# Names that every file system holds as they are: at most 100 plain characters, with no dot or space last.
PORTABLE_NAME = re.compile(r"[A-Za-z0-9]([A-Za-z0-9_ .()-]{0,98}[A-Za-z0-9_)])?")
# Names that Windows keeps for devices, whatever their suffix.
DEVICE_NAME = re.compile(r"(con|prn|aux|nul|com\d|lpt\d) *(\..*)?", re.IGNORECASE)


@dataclass(frozen=True, kw_only=True)
class StoredColumn:
    """A column, and the arrays that hold it: either its values, or codes for its levels."""

    column: Column
    array: str
    mask: str | None  # the array that is true where a value is missing, if the dtype cannot say so
    codes: list[int]  # of each level, then of missing; a new level takes a new code, so none ever changes

    @property
    def coded(self) -> bool:
        """Whether the array holds codes."""
        column = self.column
        if column.levels is None:
            return False
        if column.kind is Kind.TEXT:
            return True
        # Floats and dates keep their own values even as categories, since their levels are rounded.
        levels_are_exact = column.kind is Kind.BOOLEAN or pa.types.is_integer(column.type)
        return levels_are_exact and (column.usage is not Usage.NUMERIC or column.ordered)

    @cached_property
    def dtype(self) -> np.dtype:
        """The dtype of the array's values, however narrowly they are kept."""
        if self.coded:
            return np.min_scalar_type(max(self.codes))
        if self.column.kind is Kind.TEXT or pa.types.is_decimal(self.column.type):
            return TEXT
        return numpy_dtype(self.column.type)

    @property
    def needs_mask(self) -> bool:
        if self.coded or not self.column.n_missing:
            return False
        # Floats have NaN, and dates and durations have NaT.
        return self.dtype == TEXT or self.dtype.kind in "biu"

    def with_statistics(self, measured: Column) -> "StoredColumn":
        """Take new counts and moments. Codes go on standing for their levels, even for those now unused."""
        if not self.coded:
            return replace(self, column=measured, codes=plain_codes(measured))
        count_by_level = dict(zip(measured.codes, measured.counts, strict=True))
        counts = tuple(count_by_level.get(level, 0.0) for level in self.column.codes)
        return replace(self, column=replace(measured, levels=self.column.levels, counts=counts))

    def codes_in(self, chunk: Chunk, dtype: DTypeLike = np.uint16) -> Integers:
        """Give the stored code of each row."""
        indices, places = chunk.codes(self.column)
        # A chunk's dictionary may list a category that no row has. That is no level, and any code will do.
        by_index = np.array(self.codes, np.uint16).take(places, mode="clip")
        codes = allocate(indices.shape, np.uint16)
        recode(Indices.of(indices), by_index, codes)
        return codes.astype(dtype, copy=False)

    def encode(self, chunk: Chunk) -> dict[str, Array]:
        """Give what each of the column's arrays holds for a chunk, by the array's name."""
        if self.coded:
            return {self.array: self.codes_in(chunk, self.dtype)}
        values = decoded(chunk.columns[self.column.name])
        encoded = {self.array: self._encode_values(values)}
        if self.mask:
            encoded[self.mask] = values.is_null().to_numpy(zero_copy_only=False)
        return encoded

    def encode_narrow(self, chunk: Chunk, narrowing: Narrowing | None) -> dict[str, Array] | None:
        """Do the same, under the narrowing of the column's array. Gives None if that cannot hold a value."""
        if narrowing is None:
            return self.encode(chunk)
        read = chunk.arrays[self.column.name]
        if isinstance(read, NarrowArray) and read.narrowing == narrowing and not self.mask:
            return {self.array: read.integers}
        if self.dtype.kind == "f":
            encoded = {}
            integers = narrowing.encode_numbers(chunk.numbers(self.column))
        else:
            encoded = self.encode(chunk)
            integers = narrowing.encode(encoded[self.array])
        return None if integers is None else encoded | {self.array: integers}

    def decode_narrow(self, kept: Array, mask: Mask | None, narrowing: Narrowing | None) -> ReadArray:
        """Undo `encode_narrow`, but leave narrow integers as they are."""
        if narrowing is None:
            return self.decode(kept, mask)
        # Gaps are about to take the highest integer, which a value of an appended row may have.
        clashes = mask is not None and kept.max() == narrowing.highest
        if clashes:
            return self.decode(narrowing.decode(kept), mask)
        if mask is not None:
            kept = np.where(mask, kept.dtype.type(narrowing.highest), kept)
        return NarrowArray(kept, narrowing, nullable=mask is not None)

    def decode(self, values: Array, mask: Mask | None) -> pa.Array:
        """Turn a chunk of the column's arrays back into the column."""
        column = self.column
        if self.coded:
            return self._decode_codes(values)
        if column.type == pa.null():
            return pa.nulls(len(values))
        if self.dtype == TEXT:
            text = pa.array(values.astype(object), pa.large_string(), mask=mask)
            return text if column.kind is Kind.TEXT else text.cast(column.type)
        if self.dtype.kind in "mM" and values.view(np.int64).min() != NOT_A_TIME:
            array = pa.array(values.view(np.int64)).view(
                pa.from_numpy_dtype(self.dtype)
            )  # with no test by row
        else:
            array = pa.array(values, mask=mask)
        return array if array.type == column.type else array.cast(column.type)

    def _encode_values(self, values: pa.Array) -> Array:
        """Give values in the array's dtype, with a filler for the missing ones that the mask marks."""
        if self.dtype == TEXT:
            return values.cast(pa.large_string()).fill_null("").to_numpy(zero_copy_only=False)
        dtype = self.dtype
        if pa.types.is_time(values.type):
            values = ticks_of(values)
        if dtype.kind == "b":
            values = values.fill_null(False)
        elif dtype.kind in "iu" and values.null_count:
            values = values.fill_null(0)
        elif values.type == pa.null():
            values = values.cast(pa.float32())
        return values.to_numpy(zero_copy_only=False).astype(dtype, copy=False)

    def _decode_codes(self, codes: Integers) -> pa.DictionaryArray:
        n_levels = len(self._levels)  # which is also the place of missing, and the highest code
        highest = codes.max()
        if highest > n_levels:
            raise ValueError(f"it holds the code {highest}, which is no level's")
        if self._place_of_code is None:
            places = codes
            may_have_missing = highest == n_levels
        else:
            places = self._place_of_code[codes]
            may_have_missing = True
        indices = as_nullable(places, places != n_levels) if may_have_missing else pa.array(places)
        return pa.DictionaryArray.from_arrays(indices, self._levels, ordered=self.column.ordered, safe=False)

    @cached_property
    def _levels(self) -> pa.Array:
        return pa.array(self.column.levels, self.column.type)

    @cached_property
    def _place_of_code(self) -> Integers | None:
        """Each code's place among the levels; None where the two are the same."""
        if self.codes == sorted(self.codes):
            return None
        return np.argsort(self.codes).astype(self.dtype)


Layout = dict[str, StoredColumn]  # by the column's name, in the table's order


def numpy_dtype(dtype: pa.DataType) -> np.dtype:
    """Give the dtype that holds the values of an Arrow type of fixed width."""
    if pa.types.is_date(dtype):
        return np.dtype("datetime64[ms]")
    if pa.types.is_timestamp(dtype):
        return np.dtype(f"datetime64[{dtype.unit}]")
    if pa.types.is_duration(dtype):
        return np.dtype(f"timedelta64[{dtype.unit}]")
    if pa.types.is_time(dtype):  # NumPy has no time of day, so it is a count since midnight
        return np.dtype(f"int{dtype.bit_width}")
    if dtype == pa.null():  # a column without values is all NaN
        return np.dtype(np.float32)
    return np.dtype(dtype.to_pandas_dtype())


def plain_codes(column: Column) -> list[int]:
    """Give the codes that a column starts with: the places of its levels, and then that of missing."""
    return list(column.codes.values())


class ArrayNames:
    """Hands out names that every file system can hold, and tell apart even if it ignores case."""

    def __init__(self) -> None:
        self.taken = {INDEX_GROUP, ROW_AXIS, "zarr.json"}

    def claim(self, wanted: str, otherwise: str) -> str:
        is_free = wanted.lower() not in self.taken
        self.taken.add(wanted.lower())
        if is_free and PORTABLE_NAME.fullmatch(wanted) and not DEVICE_NAME.fullmatch(wanted):
            return wanted
        return otherwise


def lay_out(schema: Schema) -> Layout:
    """Give each column its arrays, which are named after it where they can be."""
    names = ArrayNames()
    layout = {}
    for place, (name, column) in enumerate(schema.columns.items()):
        array = names.claim(name, otherwise=f"_column_{place}")
        layout[name] = StoredColumn(column=column, array=array, mask=None, codes=plain_codes(column))
    # Masks are named last, so that none takes the name of a column.
    for place, (name, stored) in enumerate(layout.items()):
        if stored.needs_mask:
            mask = names.claim(f"{stored.array}_missing", otherwise=f"_missing_{place}")
            layout[name] = replace(stored, mask=mask)
    return layout


def extended_layout(old: Layout, schema: Schema) -> Layout | None:
    """Lay out a store that has more rows, so that its old chunks stay valid. Gives None if they cannot."""
    layout = {}
    for name, fresh in lay_out(schema).items():
        stored = replace(fresh, codes=extended_codes(old[name], fresh.column))
        if not keeps_chunks_valid(old[name], stored):
            return None
        layout[name] = stored
    return layout


def extended_codes(old: StoredColumn, column: Column) -> list[int]:
    """Keep the codes of the old levels, and give the next free ones to the levels that `column` adds."""
    code_by_level = dict(zip(old.column.codes, old.codes, strict=True))
    for level in column.codes:
        code_by_level.setdefault(level, len(code_by_level))
    return [code_by_level[level] for level in column.codes]


def keeps_chunks_valid(old: StoredColumn, new: StoredColumn) -> bool:
    # Codes that have outgrown their width keep their meaning, so only their own array is written again.
    same_encoding = new.coded == old.coded and (new.coded or new.dtype == old.dtype)
    same_names = new.array == old.array and old.mask in (None, new.mask)
    # The index bounds an ordered column by its ranks, which a new level would shift.
    same_ranks = not new.column.ordered or new.column.levels == old.column.levels
    return same_encoding and same_names and same_ranks
