"""Checking row weights, and measuring how uneven they are."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from ..arrays import Floats


def checked_weights(weights: Floats, first_row: int) -> Floats:
    valid = (weights >= 0) & (weights < np.inf)
    if not valid.all():
        row = int(valid.argmin())
        raise ValueError(
            f"Row weights must be finite and not negative, but row {first_row + row:,} has {weights[row]}."
        )
    return weights


class WeightSums(NamedTuple):
    """Sums over row weights, which can be taken chunk by chunk."""

    total: float
    squares: float
    heaviest: float

    @classmethod
    def of(cls, weights: Floats) -> Self:
        return cls(float(weights.sum()), float((weights**2).sum()), float(weights.max(initial=0)))

    @classmethod
    def of_ones(cls, n_rows: int) -> Self:
        return cls(float(n_rows), float(n_rows), float(n_rows > 0))

    @classmethod
    def add(cls, parts: Sequence[Self]) -> Self:
        return cls(
            total=sum(part.total for part in parts),
            squares=sum(part.squares for part in parts),
            heaviest=max(part.heaviest for part in parts),
        )

    @property
    def effective_rows(self) -> float:
        """The number of equally weighted rows that would give a mean as precise (Kish's formula)."""
        return self.total**2 / self.squares if self.squares else 0.0
