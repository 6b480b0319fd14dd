"""Whether a share of the rows has moved between two tables by more than chance would move it."""

from typing import NamedTuple

import numpy as np
from scipy import stats

from ..arrays import Floats, Mask

MOST_TESTED = 10**6  # rows; with more, every move that counts is certain anyway
FEWEST_EXPECTED = 5  # rows in a cell of Pearson's table, for its approximation to hold
# Effective rows describe a sum of many small weights. A move that this many of the heaviest rows could
# make on their own is no such sum, and says nothing.
HEAVY_ROWS = 3


class Comparison(NamedTuple):
    """What stands behind the fit's shares and the new ones."""

    fit_rows: float  # effective rows
    new_rows: float
    chance: float  # of a false alarm, for each call of a test
    heaviest: float = 0.0  # how far the heaviest row's share of its table exceeds an even share

    def differ(self, before: Floats | float, after: Floats | float, among: Mask | bool = True) -> Mask:
        """Do Fisher's exact test on the pairs of shares that `among` marks. All pairs share the chance."""
        before = np.atleast_1d(before)
        after = np.atleast_1d(after)
        differing = np.zeros(before.shape, bool)
        tested = among & (np.abs(after - before) > HEAVY_ROWS * self.heaviest)
        fit_rows = max(round(min(self.fit_rows, MOST_TESTED)), 1)
        new_rows = max(round(min(self.new_rows, MOST_TESTED)), 1)
        fit_hits = np.round(before[tested] * fit_rows)
        new_hits = np.round(after[tested] * new_rows)
        # If nothing has moved, the new rows' hits are a random draw from those of both tables.
        draws = stats.hypergeom(fit_rows + new_rows, fit_hits + new_hits, new_rows)
        two_sided = 2 * np.minimum(draws.cdf(new_hits), draws.sf(new_hits - 1))
        differing[tested] = two_sided < self.chance / before.size
        return differing

    def differ_overall(self, before: Floats, after: Floats, n_named: int) -> bool:
        """Do Pearson's test on all the levels at once. After `n_named` shares comes that of the unseen."""
        if np.abs(after - before).sum() / 2 <= HEAVY_ROWS * self.heaviest:
            return False
        counts = np.array([before * self.fit_rows, after * self.new_rows])
        smaller_side = min(self.fit_rows, self.new_rows) / (self.fit_rows + self.new_rows)
        common = counts.sum(axis=0) * smaller_side >= FEWEST_EXPECTED
        common[n_named:] = False  # the unseen levels are many rare ones
        # The rare levels are pooled, and the pool is dropped if it is still too rare.
        counts = np.column_stack([counts[:, common], counts[:, ~common].sum(axis=1)])
        counts = counts[:, counts.sum(axis=0) * smaller_side >= FEWEST_EXPECTED]
        testable = counts.shape[1] > 1 and counts.sum(axis=1).all()
        return bool(testable and stats.chi2_contingency(counts).pvalue < self.chance)
