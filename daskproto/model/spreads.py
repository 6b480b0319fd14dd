"""Each cluster's mean and variance in the table's own units, free of cancellation."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..arrays import Array, frozen, ratio
from ..solver.kernels.lanes import QUAD
from ..solver.kernels.moments import BANKS, add_by_cluster


class Spreads(NamedTuple):
    """Each field is (clusters, number columns), and covers the rows that have a value."""

    weights: Array
    means: Array
    variances: Array

    @classmethod
    def measure(cls, columns: Sequence[Array], labels: Array, weights: Array, k: int) -> "Spreads":
        fours = -(-len(columns) // QUAD)
        padded = [frozen(values, np.float64) for values in [*columns, *list(columns[:1]) * (QUAD - 1)]]
        origins, sums = np.full((fours, k, QUAD), np.nan), np.zeros((fours, k, BANKS, 3, QUAD))
        for four in range(fours):
            group = tuple(padded[QUAD * four : QUAD * (four + 1)])
            add_by_cluster(group, labels.reshape(-1), weights.reshape(-1), origins[four], sums[four])
        powers = sums.sum(axis=2).transpose(2, 1, 0, 3).reshape(3, k, fours * QUAD)
        weight, first, second = powers[:, :, : len(columns)]
        starts = np.nan_to_num(origins.transpose(1, 0, 2).reshape(k, fours * QUAD)[:, : len(columns)])
        shifts = ratio(first, weight)
        return cls(weight, starts + shifts, np.maximum(ratio(second, weight) - shifts**2, 0))

    @classmethod
    def add(cls, parts: Sequence["Spreads"]) -> "Spreads":
        return Spreads(*map(np.stack, zip(*parts, strict=True))).pooled()

    def pooled(self) -> "Spreads":
        """Merge the groups along the first axis."""
        weights = self.weights.sum(axis=0)
        shares = ratio(self.weights, weights)
        origins = np.take_along_axis(self.means, self.weights.argmax(axis=0)[None], axis=0)[0]
        means = origins + (shares * (self.means - origins)).sum(axis=0)
        return Spreads(weights, means, (shares * (self.variances + (self.means - means) ** 2)).sum(axis=0))

    def take(self, clusters: Array) -> "Spreads":
        return Spreads(*(field[clusters] for field in self))
