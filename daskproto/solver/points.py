"""A few rows in plain arrays, and the ways between them and a block."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..arrays import Codes, Floats, Integers
from .kernels.arrays import Block, Metric, Prototypes
from .kernels.lanes import TILE


class Points(NamedTuple):
    """A few weighted rows, in working units."""

    numbers: Floats  # (rows, number columns) float32
    codes: Codes  # (rows, category columns)
    weights: Floats  # (rows,)

    @classmethod
    def pick(cls, block: Block, rows: Integers) -> "Points":
        tiles, lanes = np.divmod(rows, TILE)
        return cls(block.numbers[tiles, :, lanes], block.codes[tiles, :, lanes], block.weights[tiles, lanes])

    @classmethod
    def join(cls, parts: Sequence["Points"]) -> "Points":
        return cls(
            numbers=np.concatenate([part.numbers for part in parts]),
            codes=np.concatenate([part.codes for part in parts]),
            weights=np.concatenate([part.weights for part in parts]),
        )

    @classmethod
    def at(cls, prototypes: Prototypes) -> "Points":
        """Give a row at each prototype's means and modes."""
        return cls(prototypes.means, prototypes.modes, np.ones(prototypes.k))

    @property
    def n_rows(self) -> int:
        return len(self.weights)

    def take(self, rows: Integers) -> "Points":
        return Points(self.numbers[rows], self.codes[rows], self.weights[rows])

    def block(self) -> Block:
        block = Block.blank(self.n_rows, self.numbers.shape[1], self.codes.shape[1], self.weights)
        lanes = np.arange(block.n_tiles * TILE).reshape(-1, TILE)
        rows = np.minimum(lanes, self.n_rows - 1)  # the spare lanes repeat the last row
        block.numbers[:] = self.numbers[rows].transpose(0, 2, 1)
        block.codes[:] = self.codes[rows].transpose(0, 2, 1)
        block.holes[:] = np.isnan(block.numbers).any(axis=(1, 2))
        return block

    def prototypes(self, metric: Metric) -> Prototypes:
        """Give a prototype at each row, with the table's mean for a missing number."""
        means = np.where(np.isnan(self.numbers), metric.centre, self.numbers)
        return Prototypes.matching(means, self.codes)
