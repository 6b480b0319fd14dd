"""Eight rows of eight columns, turned so that each row is one vector.

Rows lie column by column, but they are added to their clusters row by row. Turning a square of values in
the registers takes far fewer instructions than fetching each value. Nothing here can be called from Python.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from ...arrays import Array
from .jit import inner
from .lanes import Lanes, loader, storer
from .llvm import Intrinsic, VectorType, interleaved, repeated, written_by

OCTET = 8  # values; as float64 they fill a cache line

load_octet = loader(OCTET)
store_octet = storer(OCTET)


@inner
def add_octet(array: Array, place: int, values: Lanes) -> None:
    """Add to `array.reshape(-1, OCTET)[place]`."""
    store_octet(array, place, load_octet(array, place) + values)


@intrinsic
def splat_octet(typing: object, value: types.Number) -> Intrinsic:
    """Repeat a scalar in every lane."""
    return VectorType(value, OCTET)(value), written_by(lambda builder, value: repeated(builder, value, OCTET))


@intrinsic
def lane_of(typing: object, octet: VectorType, lane: types.Integer) -> Intrinsic:
    """Give one of an octet's values."""
    return octet.dtype(octet, types.int64), written_by(ir.IRBuilder.extract_element)


@intrinsic
def with_lane(typing: object, octet: VectorType, lane: types.Integer, value: types.Number) -> Intrinsic:
    """Give an octet with one value replaced."""

    def emit(builder: ir.IRBuilder, octet: ir.Value, lane: ir.Value, value: ir.Value) -> ir.Value:
        return builder.insert_element(octet, value, lane)

    return octet(octet, types.int64, octet.dtype), written_by(emit)


@intrinsic
def transposed(typing: object, octets: types.UniTuple) -> Intrinsic:
    """Take a tuple of eight columns to the tuple of their eight rows."""

    def emit(builder: ir.IRBuilder, columns: ir.Value) -> ir.Value:
        vectors = [builder.extract_value(columns, place) for place in range(OCTET)]
        # A perfect shuffle of the 64 values rotates the 6 bits of their places, so three swap row and column.
        for _ in range(3):
            pairs = zip(vectors[: OCTET // 2], vectors[OCTET // 2 :], strict=True)
            vectors = [half for left, right in pairs for half in interleaved(builder, left, right)]
        rows = columns
        for place, vector in enumerate(vectors):
            rows = builder.insert_value(rows, vector, place)
        return rows

    return octets(octets), written_by(emit)


def for_eight_rows(step: Callable[..., None]) -> Callable[..., None]:
    """Make an inner `step(values, row, *shared)` take eight columns, and the first of their rows.

    The calls are spelt out, since a loop would take the rows out of the registers.
    """

    def on_eight(columns: tuple[Lanes, ...], first_row: int, *shared: Any) -> None:
        rows = transposed(columns)
        step(rows[0], first_row, *shared)
        step(rows[1], first_row + 1, *shared)
        step(rows[2], first_row + 2, *shared)
        step(rows[3], first_row + 3, *shared)
        step(rows[4], first_row + 4, *shared)
        step(rows[5], first_row + 5, *shared)
        step(rows[6], first_row + 6, *shared)
        step(rows[7], first_row + 7, *shared)

    return inner(on_eight)
