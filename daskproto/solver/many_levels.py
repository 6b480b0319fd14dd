"""A shortcut for categories with thousands of levels, which would otherwise take most of a search."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
from scipy import sparse

from ..arrays import Floats, Integers
from .kernels.arrays import Metric

FEWEST_SKIPPED = 256  # levels of a column; fewer take no longer to add up than to bound
ROUNDING = 1e-4  # of a cost: more than float32 loses in a sum over all the levels that a summary has


@dataclass(frozen=True, kw_only=True)
class RoughLevels:
    """Summaries' levels, with those of each long column taken for its last level, the unseen one.

    Among thousands of levels few are common, so nearly all cost a prototype what an unseen one does.
    The rough costs then leave no doubt of most summaries' nearest prototype.
    """

    kept: Integers  # the levels that are left
    shares: sparse.csr_array  # (summaries, kept levels)
    long_columns: list[slice]  # of all levels
    norms: Floats  # (summaries,): the length of each one's vector of shares in the long columns

    @classmethod
    def of(cls, shares: sparse.csr_array, metric: Metric) -> Self | None:
        """Take the summaries' shares of every level. Gives None if no column is long."""
        columns = [slice(first, stop) for first, stop in pairwise(metric.offsets)]
        long_columns = [column for column in columns if column.stop - column.start >= FEWEST_SKIPPED]
        if not long_columns:
            return None
        taken_for = np.arange(metric.n_levels)
        is_long = np.zeros(metric.n_levels)
        for column in long_columns:
            taken_for[column] = column.stop - 1
            is_long[column] = 1
        kept, places = np.unique(taken_for, return_inverse=True)
        merging = sparse.csr_array((np.ones(metric.n_levels), (np.arange(metric.n_levels), places)))
        norms = np.sqrt(shares.power(2) @ is_long)
        return cls(kept=kept, shares=shares @ merging, long_columns=long_columns, norms=norms)

    def in_doubt(self, level_costs: Floats, least: Floats, second: Floats) -> Integers:
        """Find the summaries whose two lowest rough costs are too near to tell which is really lower."""
        # A rough cost is out by the dot product of the shares and the gaps from the unseen level's cost.
        # That is at most the product of the two vectors' lengths.
        squared_norms = np.zeros(len(level_costs))
        for column in self.long_columns:
            gaps = level_costs[:, column] - level_costs[:, column.stop - 1, None]
            squared_norms += np.einsum("ij,ij->i", gaps, gaps)
        errors = self.norms * np.sqrt(squared_norms.max()) + ROUNDING * least
        is_sure = second > least + 2 * errors
        return np.flatnonzero(~is_sure)
