"""Each cluster's mean and variance in the table's own units, free of cancellation."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..kernels.arrays import Array
from ..kernels.jit import frozen
from ..kernels.moments import add_by_cluster
from ..solver.centres import ratio


class Spreads(NamedTuple):
    """Each field is (clusters, number columns), and covers the rows that have a value."""

    weights: Array
    means: Array
    variances: Array

    @classmethod
    def measure(cls, columns: Sequence[Array], labels: Array, weights: Array, k: int) -> "Spreads":
        origins, sums = np.full((len(columns), k), np.nan), np.zeros((len(columns), k, 4))
        for place, values in enumerate(columns):
            add_by_cluster(
                frozen(values, np.float64),
                labels.reshape(-1),
                weights.reshape(-1),
                origins[place],
                sums[place],
            )
        weight, first, second, _ = sums.T
        shifts = ratio(first, weight)
        return cls(
            weight, np.nan_to_num(origins.T) + shifts, np.maximum(ratio(second, weight) - shifts**2, 0)
        )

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
