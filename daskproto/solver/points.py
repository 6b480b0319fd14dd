"""Rows outside a block, and the ways between the two."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from ..arrays import Array, allocate, ratio
from .centres import by_level
from .kernels.arrays import Block, Metric, Prototypes, tiles_for
from .kernels.costs import every_cost
from .kernels.lanes import TILE


class Points(NamedTuple):
    """A few weighted rows, in working units."""

    numbers: Array  # (rows, number columns) float32
    codes: Array  # (rows, category columns) uint16
    weights: Array  # (rows,)

    @classmethod
    def pick(cls, block: Block, rows: Array) -> "Points":
        tiles, lanes = np.divmod(rows, TILE)
        return cls(block.numbers[tiles, :, lanes], block.codes[tiles, :, lanes], block.weights[tiles, lanes])

    @classmethod
    def join(cls, parts: Sequence["Points"]) -> "Points":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    @classmethod
    def at(cls, prototypes: Prototypes) -> "Points":
        return cls(prototypes.means, prototypes.modes, np.ones(prototypes.k))

    def take(self, rows: Array) -> "Points":
        return Points(*(field[rows] for field in self))

    def block(self) -> Block:
        n_rows = len(self.weights)
        block = Block.blank(n_rows, self.numbers.shape[1], self.codes.shape[1], self.weights)
        rows = np.minimum(np.arange(tiles_for(n_rows) * TILE), n_rows - 1).reshape(-1, TILE)
        block.numbers[:] = self.numbers[rows].transpose(0, 2, 1)
        block.codes[:] = self.codes[rows].transpose(0, 2, 1)
        block.holes[:] = np.isnan(block.numbers).any(axis=(1, 2))
        return block

    def prototypes(self, metric: Metric) -> Prototypes:
        return Prototypes.matching(np.where(np.isnan(self.numbers), metric.centre, self.numbers), self.codes)


def cost_matrix(block: Block, prototypes: Prototypes, metric: Metric) -> Array:
    """Give every row's cost to every prototype, as (rows, clusters) float32."""
    costs = allocate((len(block.fill), prototypes.k, TILE), np.float32)
    every_cost(block, prototypes, metric, np.arange(prototypes.k, dtype=np.uint32), costs)
    return costs.transpose(0, 2, 1).reshape(-1, prototypes.k)[: block.n_rows]


def as_shares(prototypes: Prototypes, metric: Metric) -> Array | None:
    """Recover the clusters' shares, times the root of their weight, if the table is the frequency cost's."""
    starts, levels = metric.offsets[:-1], np.diff(metric.offsets)
    weights = by_level(metric.weights.astype(float), metric)
    costs = ratio(prototypes.table, weights)
    shares = (by_level((np.add.reduceat(costs, starts, axis=1) + 2) / levels, metric) - costs) / 2
    expected = 1 - 2 * shares + by_level(np.add.reduceat(shares**2, starts, axis=1), metric)
    return shares * np.sqrt(weights) if (np.abs(costs - expected) * (weights > 0) < 1e-5).all() else None


def costs_between(some: Prototypes, others: Prototypes, metric: Metric) -> Array:
    """Bound from below the squared distances that the triangle test needs, as (some, others) float32."""
    if not others.tabled:
        return np.ascontiguousarray(cost_matrix(Points.at(some).block(), others, metric))
    second = as_shares(others, metric)
    first = second if some is others else as_shares(some, metric)
    if first is None or second is None:  # the hybrid cost is no distance
        return np.zeros((some.k, others.k), np.float32)
    squares = cdist(np.hstack([some.means, first]), np.hstack([others.means, second]), "sqeuclidean")
    return (squares - 1e-4 * metric.weights.sum(dtype=float)).clip(0, 1e38).astype(np.float32)


def join_prototypes(*parts: Prototypes) -> Prototypes:
    """Put sets of means and modes together, under the matching cost."""
    return Prototypes.matching(
        np.vstack([each.means for each in parts]), np.vstack([each.modes for each in parts])
    )
