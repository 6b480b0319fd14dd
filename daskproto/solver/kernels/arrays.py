"""The groups of arrays that kernels work on."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from ...arrays import Array, allocate
from .lanes import TILE


def tiles_for(n_rows: int) -> int:
    return -(-n_rows // TILE)


def unpickled(group: Any, fields: tuple[Any, ...]) -> Any:
    """Copy the read-only arrays that a pickle may give, for which kernels would compile again."""
    return group(
        *(np.require(each, None, ["W", "E"]) if isinstance(each, Array) else each for each in fields)
    )


def tiled(weights: Array) -> Array:
    padded = np.zeros((tiles_for(len(weights)), TILE))
    padded.reshape(-1)[: len(weights)] = weights
    return padded


@lru_cache(4)
def unit_weights(n_rows: int) -> Array:
    """Shared among blocks, since fresh memory costs as much as a pass over it. Nothing writes to it."""
    return tiled(np.broadcast_to(1.0, n_rows))


class Block(NamedTuple):
    """Rows in working units, tile by tile. The spare lanes of a short tile repeat a row, at weight 0."""

    numbers: Array  # (tiles, number columns, TILE) float32; NaN is missing
    codes: Array  # (tiles, category columns, TILE) uint16
    weights: Array  # (tiles, TILE) float64
    fill: Array  # (tiles,) int32: the lanes that hold rows
    holes: Array  # (tiles,) bool: a number is missing

    @classmethod
    def blank(cls, n_rows: int, n_numbers: int, n_categories: int, weights: Array | None = None) -> "Block":
        """Make room for `n_rows`; the caller fills in `numbers`, `codes` and `holes`."""
        tiles = tiles_for(n_rows)
        fill = np.full(tiles, TILE, np.int32)
        fill[-1:] = n_rows - (tiles - 1) * TILE
        return cls(
            allocate((tiles, n_numbers, TILE), np.float32),
            allocate((tiles, n_categories, TILE), np.uint16),
            unit_weights(n_rows) if weights is None else tiled(weights),
            fill,
            np.zeros(tiles, bool),
        )

    @property
    def n_rows(self) -> int:
        return int(self.fill.sum())


class Metric(NamedTuple):
    """What the cost needs beyond the rows. The numbers' weights are already in their working units."""

    weights: Array  # (category columns,) float32: gamma times the column's weight
    runs: Array  # uint64: the bounds of the runs of columns whose `weights` are whole multiples of one unit
    multiples: Array  # (category columns,) uint16, each at least 1
    offsets: Array  # (category columns + 1,) int64: where each column's levels start, among all levels
    centre: Array  # (number columns,) float32: the table's means, which stand in for a missing mean

    def __reduce__(self) -> Any:
        return unpickled, (type(self), tuple(self))

    def rounded(self) -> "Metric":
        """Give nearly the same weights as one run, whose mismatches are quicker to count."""
        if len(self.runs) <= 2:
            return self
        unit = 2 ** np.ceil(np.log2(self.weights.sum(dtype=float) / 2**15))
        multiples = np.maximum(np.round(self.weights / unit), 1).astype(np.uint16)
        weights = (multiples * unit).astype(np.float32)
        return self._replace(weights=weights, runs=self.runs[[0, -1]], multiples=multiples)


class Prototypes(NamedTuple):
    means: Array  # (clusters, number columns) float32
    modes: Array  # (clusters, category columns) uint16
    table: Array  # (clusters, levels) float32: each level's cost, if `tabled`
    tabled: bool  # else levels are matched against the modes

    def __reduce__(self) -> Any:
        return unpickled, (type(self), tuple(self))

    @classmethod
    def matching(cls, means: Array, modes: Array) -> "Prototypes":
        return cls(
            np.require(means, np.float32, ["C", "W"]),
            np.require(modes, np.uint16, ["C", "W"]),
            np.empty((len(means), 0), np.float32),
            False,
        )

    @property
    def k(self) -> int:
        return len(self.means)

    def take(self, clusters: Array) -> "Prototypes":
        return Prototypes(self.means[clusters], self.modes[clusters], self.table[clusters], self.tabled)

    def same_as(self, other: "Prototypes") -> bool:
        return self.tobytes() == other.tobytes()

    def tobytes(self) -> bytes:
        return self.means.tobytes() + self.modes.tobytes() + self.table.tobytes()


class Totals(NamedTuple):
    """Weighted sums over groups of rows: enough for their exact cost against any prototype."""

    members: Array  # (groups,) int64: rows of positive weight
    sizes: Array  # (groups,)
    absent: Array  # (groups, number columns): weight of the rows that lack a value
    sums: Array  # (groups, number columns)
    squares: Array  # (groups, number columns)
    level_counts: Any  # (groups, levels); a sparse array in summaries, which no kernel takes whole

    def __reduce__(self) -> Any:
        return unpickled, (type(self), tuple(self))

    @classmethod
    def zeros(cls, groups: int, metric: Metric) -> "Totals":
        absent, sums, squares = np.zeros((3, groups, len(metric.centre)))
        counts = np.zeros((groups, metric.offsets[-1]))
        return cls(np.zeros(groups, np.int64), np.zeros(groups), absent, sums, squares, counts)

    @property
    def observed(self) -> Array:
        """Weight of the rows that have a value."""
        observed = self.sizes[:, None] - self.absent
        return np.where(observed > RESIDUE * self.sizes[:, None], observed, 0)

    def take(self, groups: Array) -> "Totals":
        return Totals(*(field[groups] for field in self))


RESIDUE = 1e-10  # a share of a group's weight that is only the rounding of two equal sums


class Cells(NamedTuple):
    """What each run of tiles can hold, in working units."""

    boxes: Array  # (cells, number columns, 2) float32: lowest and highest value, NaN if none
    gaps: Array  # (cells, number columns) bool: a value is missing
    bitmaps: Array  # (cells, category columns) uint64
    only: Array  # (cells, category columns) uint16: the cell's one code, or NO_LEVEL
    level_bits: Array  # (levels,) uint64: the bits by which each level may show in a bitmap
    span: int  # tiles to a cell
