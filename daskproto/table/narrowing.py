"""Keeping numbers as the smallest integers that give every one of them back exactly.

Most real columns are counts or rounded amounts, which need one or two of their eight bytes. A value is its
*narrow* integer over a power of ten, plus an offset. That is zarr's filter `FixedScaleOffset`, so other
readers get the same values in the same dtype.
"""

from dataclasses import dataclass

import numpy as np

from ..arrays import Array, Floats, Integers, allocate, bytes_of, frozen
from ..solver.kernels.narrow import Widening, narrow, widen

MOST_DECIMALS = 9  # with more, 32 bits would not reach from 0 to 1
TOO_MANY_DECIMALS = MOST_DECIMALS + 1  # stands for values that no number of decimals gives exactly
# From the narrowest, and of each width the unsigned first, whose high bits compress better.
NARROW_TYPES = tuple(np.dtype(name) for name in ("<u1", "<i1", "<u2", "<i2", "<u4", "<i4"))
# An offset is a multiple of this where there is room, so that like rows share one, and lower values fit.
ROUND_OFFSET = 64


def same_bits(first: Floats, second: Floats) -> Array:
    """Compare floats so that -0.0 differs from 0.0, since no integer stands for it."""
    unsigned = f"u{first.itemsize}"
    return first.view(unsigned) == second.view(unsigned)


def decimals_of(values: Array) -> int:
    """Give the fewest decimal places that spell every value exactly, or TOO_MANY_DECIMALS."""
    if values.dtype.kind != "f":
        return 0
    inexact = values[~np.isnan(values)]
    with np.errstate(over="ignore"):
        for decimals in range(TOO_MANY_DECIMALS):
            scale = 10.0**decimals
            rounded = np.rint(inexact.astype(float) * scale) / scale + 0.0  # the sum turns -0.0 into 0.0
            inexact = inexact[~same_bits(rounded.astype(values.dtype), inexact)]
            if not len(inexact):
                return decimals
    return TOO_MANY_DECIMALS


@dataclass(frozen=True, kw_only=True)
class Narrowing:
    wide: np.dtype  # of the values
    narrow: np.dtype
    offset: int
    decimals: int

    @property
    def scale(self) -> float:
        return 10.0**self.decimals

    @property
    def lowest(self) -> int:
        return -(2 ** (8 * self.narrow.itemsize - 1)) if self.narrow.kind == "i" else 0

    @property
    def highest(self) -> int:
        """The highest narrow integer. Among floats it stands for NaN."""
        return self.lowest + 2 ** (8 * self.narrow.itemsize) - 1

    @property
    def missing_value(self) -> float | None:
        """What other readers find in place of NaN. Integers have a mask instead."""
        if self.wide.kind != "f":
            return None
        return float(self.wide.type(self.highest / self.scale + self.offset))

    def holds(self, low: float, high: float) -> bool:
        """Tell whether values in this range fit, and leave the highest integer free."""
        narrow_low = np.rint((low - self.offset) * self.scale)
        narrow_high = np.rint((high - self.offset) * self.scale)
        in_range = self.lowest <= narrow_low and narrow_high < self.highest
        # Other readers work in float64, and then cast. Neighbouring integers have to stay apart in both.
        exact_bits = np.finfo(self.wide if self.wide.kind == "f" else float).nmant
        return bool(in_range) and abs(self.offset) + self.highest <= 2**exact_bits

    def encode(self, values: Array) -> Integers | None:
        """Give the narrow integers, or None if they would not give every value back."""
        if self.wide.kind == "f":
            return self.encode_numbers(values.astype(float, copy=False))
        if int(values.min()) - self.offset < self.lowest or int(values.max()) - self.offset > self.highest:
            return None
        return self.encode_held(values)

    def encode_held(self, values: Integers) -> Integers:
        """Do the same for integers whose range it `holds`."""
        # Both casts may wrap round, but the difference is in range, and so comes out right.
        narrowed = allocate(values.shape, self.narrow)
        np.copyto(narrowed, values, casting="unsafe")
        if self.offset:
            narrowed -= np.array(self.offset).astype(self.narrow)
        return narrowed

    def decode(self, narrowed: Integers) -> Array:
        if self.wide.kind == "f":
            return self.numbers(narrowed, nullable=False).astype(self.wide, copy=False)
        values = allocate(narrowed.shape, self.wide)
        np.copyto(values, narrowed, casting="unsafe")
        if self.offset:
            values += self.offset
        return values

    def numbers(self, narrowed: Integers, nullable: bool) -> Floats:
        """Give the values as float64. The highest integer is NaN among floats, and wherever it is a null."""
        numbers = allocate(narrowed.shape, float)
        widen(bytes_of(narrowed), self._widening(has_gaps=nullable or self.wide.kind == "f"), numbers)
        if self.decimals and self.wide != numbers.dtype:  # a shorter float rounds a fraction once more
            numbers[:] = numbers.astype(self.wide)
        return numbers

    def encode_numbers(self, numbers: Floats) -> Integers | None:
        """Undo `numbers`, with the highest integer for NaN. Gives None if a value would not come back."""
        narrowed = allocate(numbers.shape, self.narrow)
        is_exact = narrow(frozen(numbers, float), self._widening(has_gaps=True), narrowed.view(np.uint8))
        if not is_exact and self.wide.kind == "f" and self.wide != np.float64:
            # A shorter float's fraction comes back only once it is rounded again.
            is_exact = bool((same_bits(self.numbers(narrowed, True), numbers) | np.isnan(numbers)).all())
        return narrowed if is_exact else None

    def _widening(self, has_gaps: bool) -> Widening:
        return Widening(
            sign_bit=-self.lowest,
            gap=self.highest if has_gaps else self.highest + 1,
            scale=self.scale,
            offset=float(self.offset),
        )


def narrowest(wide: np.dtype, low: float, high: float, decimals: int) -> Narrowing | None:
    """Choose how to keep values from `low` to `high`. Gives None if nothing narrower holds them."""
    if decimals > MOST_DECIMALS:
        return None
    # Adding an offset to a fraction would round a second time, so only whole numbers have one.
    offsets = [0] if decimals else [0, int(low) // ROUND_OFFSET * ROUND_OFFSET, int(low)]
    for dtype in NARROW_TYPES:
        if dtype.itemsize >= wide.itemsize:
            break
        for offset in offsets:
            narrowing = Narrowing(wide=wide, narrow=dtype, offset=offset, decimals=decimals)
            if narrowing.holds(low, high):
                return narrowing
    return None
