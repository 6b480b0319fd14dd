"""The records of arrays that kernels work on. They are named tuples, because numba takes no dataclasses.

All numbers are in working units, in which the cost of a number is its plain squared gap.
"""

from collections.abc import Callable
from functools import lru_cache
from math import ceil
from typing import Any, NamedTuple

import numpy as np

from ...arrays import Array, Codes, Floats, Integers, Mask, allocate, ratio, zeros
from .lanes import TILE

RESIDUE = 1e-10  # a share of a group's weight that is only the rounding of two equal sums
MOST_UNITS = 2**15  # in a row's mismatches; half of what 16 bits hold, which leaves room for rounding up

Pickled = tuple[Callable[..., Any], tuple[Any, ...]]


def tiles_for(n_rows: int) -> int:
    return ceil(n_rows / TILE)


def unpickled(record_type: type, fields: tuple[Any, ...]) -> Any:
    """Rebuild a record. A pickle may give read-only arrays, for which kernels would compile again."""
    writable = []
    for field in fields:
        if isinstance(field, Array):
            field = np.require(field, requirements=["WRITEABLE", "ENSUREARRAY"])
        writable.append(field)
    return record_type(*writable)


def tiled(weights: Floats) -> Floats:
    """Give the rows' weights as (tiles, TILE), with 0 in the spare lanes."""
    padded = np.zeros((tiles_for(len(weights)), TILE))
    padded.reshape(-1)[: len(weights)] = weights
    return padded


@lru_cache(maxsize=4)  # a fit has few lengths: a full chunk, the last chunk and the samples
def unit_weights(n_rows: int) -> Floats:
    """Shared among blocks, since fresh memory costs as much as a pass over it. Nothing writes to it."""
    return tiled(np.broadcast_to(1.0, n_rows))


class Block(NamedTuple):
    """Rows laid out for the kernels, tile by tile. A short tile's spare lanes repeat a row, at weight 0."""

    numbers: Floats  # (tiles, number columns, TILE) float32; NaN is missing
    codes: Codes  # (tiles, category columns, TILE)
    weights: Floats  # (tiles, TILE) float64
    fill: Integers  # (tiles,) int32: the lanes that hold rows
    holes: Mask  # (tiles,): a number is missing

    @classmethod
    def blank(cls, n_rows: int, n_numbers: int, n_categories: int, weights: Floats | None = None) -> "Block":
        """Make room for `n_rows`; the caller fills in `numbers`, `codes` and `holes`."""
        n_tiles = tiles_for(n_rows)
        fill = np.full(n_tiles, TILE, np.int32)
        fill[-1:] = n_rows - (n_tiles - 1) * TILE
        return cls(
            numbers=allocate((n_tiles, n_numbers, TILE), np.float32),
            codes=allocate((n_tiles, n_categories, TILE), np.uint16),
            weights=unit_weights(n_rows) if weights is None else tiled(weights),
            fill=fill,
            holes=np.zeros(n_tiles, bool),
        )

    @property
    def n_rows(self) -> int:
        return int(self.fill.sum())

    @property
    def n_tiles(self) -> int:
        return len(self.fill)

    def take_tiles(self, tiles: Integers) -> "Block":
        return Block._make(field[tiles] for field in self)


class Metric(NamedTuple):
    """What the cost needs beyond the rows. The numbers' weights are already in their working units.

    A run is a stretch of category columns whose weights are whole multiples of one unit. Its mismatches
    are counted in integers.
    """

    weights: Floats  # (category columns,) float32: gamma times the column's weight
    runs: Integers  # (runs + 1,) uint64: the column at which each run starts
    multiples: Integers  # (category columns,) uint16: the weight in its run's units, at least 1
    offsets: Integers  # (category columns + 1,) int64: where each column's levels start, among all levels
    centre: Floats  # (number columns,) float32: the table's means, which stand in for a missing mean

    def __reduce__(self) -> Pickled:
        return unpickled, (type(self), tuple(self))

    @property
    def n_numbers(self) -> int:
        return len(self.centre)

    @property
    def n_categories(self) -> int:
        return len(self.weights)

    @property
    def n_levels(self) -> int:
        return int(self.offsets[-1])

    def rounded(self) -> "Metric":
        """Give nearly the same weights as one run, whose mismatches are quicker to count."""
        n_runs = len(self.runs) - 1
        if n_runs <= 1:
            return self
        # The unit is a power of two, so that its multiples are exact in float32.
        unit = 2 ** np.ceil(np.log2(self.weights.sum(dtype=float) / MOST_UNITS))
        multiples = np.maximum(np.round(self.weights / unit), 1).astype(np.uint16)
        weights = (multiples * unit).astype(np.float32)
        return self._replace(weights=weights, runs=self.runs[[0, -1]], multiples=multiples)


class Prototypes(NamedTuple):
    """What stands for each cluster. A model's file holds these fields by name."""

    means: Floats  # (clusters, number columns) float32
    modes: Codes  # (clusters, category columns)
    table: Floats  # (clusters, levels) float32: each level's cost if `tabled`, and else no levels
    tabled: bool  # else levels are matched against the modes

    def __reduce__(self) -> Pickled:
        return unpickled, (type(self), tuple(self))

    @classmethod
    def matching(cls, means: Array, modes: Array) -> "Prototypes":
        """Give prototypes under the matching cost."""
        return cls(
            means=np.require(means, np.float32, ["C_CONTIGUOUS", "WRITEABLE"]),
            modes=np.require(modes, np.uint16, ["C_CONTIGUOUS", "WRITEABLE"]),
            table=np.empty((len(means), 0), np.float32),
            tabled=False,
        )

    @classmethod
    def blank(cls, k: int, metric: Metric) -> "Prototypes":
        """Make room for a kernel to fill in means and modes."""
        means = np.zeros((k, metric.n_numbers), np.float32)
        modes = np.zeros((k, metric.n_categories), np.uint16)
        return cls.matching(means, modes)

    @classmethod
    def join(cls, *parts: "Prototypes") -> "Prototypes":
        """Put sets of means and modes together, under the matching cost."""
        means = np.vstack([part.means for part in parts])
        modes = np.vstack([part.modes for part in parts])
        return cls.matching(means, modes)

    @property
    def k(self) -> int:
        return len(self.means)

    def without_table(self) -> "Prototypes":
        return Prototypes.matching(self.means, self.modes)

    def take(self, clusters: Integers) -> "Prototypes":
        return Prototypes(
            means=self.means[clusters],
            modes=self.modes[clusters],
            table=self.table[clusters],
            tabled=self.tabled,
        )

    def same_as(self, other: "Prototypes") -> bool:
        same_modes = np.array_equal(self.modes, other.modes)
        return (
            same_modes and np.array_equal(self.means, other.means) and np.array_equal(self.table, other.table)
        )

    def tobytes(self) -> bytes:
        return self.means.tobytes() + self.modes.tobytes() + self.table.tobytes()


class Totals(NamedTuple):
    """Weighted sums over groups of rows: enough for their exact cost against any prototype.

    A model's file holds these fields by name.
    """

    members: Integers  # (groups,) int64: how many rows of positive weight
    sizes: Floats  # (groups,): their weight
    absent: Floats  # (groups, number columns): the weight of the rows that lack a value
    sums: Floats  # (groups, number columns)
    squares: Floats  # (groups, number columns)
    level_counts: Any  # (groups, levels): an array, or in summaries a csr_array, which no kernel takes

    def __reduce__(self) -> Pickled:
        return unpickled, (type(self), tuple(self))

    @classmethod
    def zeros(cls, n_groups: int, metric: Metric) -> "Totals":
        by_number = (n_groups, metric.n_numbers)
        return cls(
            members=np.zeros(n_groups, np.int64),
            sizes=np.zeros(n_groups),
            absent=np.zeros(by_number),
            sums=np.zeros(by_number),
            squares=np.zeros(by_number),
            level_counts=zeros((n_groups, metric.n_levels), float),
        )

    @property
    def n_groups(self) -> int:
        return len(self.sizes)

    @property
    def observed(self) -> Floats:
        """The weight of the rows that have a value, as (groups, number columns)."""
        sizes = self.sizes[:, None]
        observed = sizes - self.absent
        return np.where(observed > RESIDUE * sizes, observed, 0)

    @property
    def observed_shares(self) -> Floats:
        return ratio(self.observed, self.sizes[:, None])

    @property
    def means(self) -> Floats:
        """The mean of each group's observed values, or 0 where there are none."""
        return ratio(self.sums, self.observed)

    @property
    def variances(self) -> Floats:
        """The variance of each group's observed values, or 0 where there are none."""
        mean_squares = ratio(self.squares, self.observed)
        return np.maximum(mean_squares - self.means**2, 0)  # rounding can leave it just below 0

    @property
    def level_shares(self) -> Floats:
        return ratio(self.level_counts, self.sizes[:, None])

    def copy(self) -> "Totals":
        return Totals._make(field.copy() for field in self)

    def take(self, groups: Integers) -> "Totals":
        return Totals._make(field[groups] for field in self)

    def without_empty(self) -> "Totals":
        return self.take(np.flatnonzero(self.members))


class Cells(NamedTuple):
    """What each cell can hold. A cell is a few tiles in a row."""

    boxes: Floats  # (cells, number columns, 2) float32: the lowest and highest value, NaN if none
    gaps: Mask  # (cells, number columns): a value is missing
    bitmaps: Integers  # (cells, category columns) uint64: the bits of the levels that occur
    only: Codes  # (cells, category columns): the cell's one code, or NO_LEVEL
    level_bits: Integers  # (levels,) uint64: the bits by which each level may show; empty to use boxes alone
    span: int  # tiles to a cell


# Kernels have one signature each, so what is absent is empty arrays of the usual types.
NO_CELLS = Cells(
    boxes=np.empty((0, 0, 2), np.float32),
    gaps=np.empty((0, 0), bool),
    bitmaps=np.empty((0, 0), np.uint64),
    only=np.empty((0, 0), np.uint16),
    level_bits=np.empty(0, np.uint64),
    span=1,
)
