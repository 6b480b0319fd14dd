"""The distribution of some weighted values. Every quantile in the package comes from here."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from ..arrays import Floats

# Shares are summed in floating point. A running sum this near to a level counts as having reached it.
ROUNDING = 1e-9


@dataclass(frozen=True, eq=False)
class Distribution:
    values: Floats  # ascending, and none is missing
    weights: Floats

    @classmethod
    def of(cls, values: Floats, weights: Floats) -> Self:
        """Sort the values, and leave out the missing ones."""
        n_known = np.count_nonzero(~np.isnan(values))
        order = np.argsort(values)[:n_known]  # NaN sorts last
        return cls(values[order], weights[order])

    @property
    def is_empty(self) -> bool:
        return not len(self.values)

    @cached_property
    def shares(self) -> Floats:
        return self.weights / self.weights.sum()

    def quantiles(self, levels: Floats, upper: bool = False) -> Floats:
        """Give the value at which each share of the weight is reached.

        Where a share ends exactly between two values, that is the lower one, or else the `upper` one.
        """
        running = np.cumsum(self.shares)[:-1]
        return self.values[running.searchsorted(levels + (ROUNDING if upper else -ROUNDING))]

    def quantile(self, level: float) -> float:
        return float(self.quantiles(np.array([level]))[0])

    def median(self) -> float:
        """Give the usual median, which lies midway where half the weight ends between two values."""
        half = np.array([0.5])
        lower = self.quantiles(half)[0]
        upper = self.quantiles(half, upper=True)[0]
        return float(lower / 2 + upper / 2)  # their sum might overflow

    def mean_and_deviation(self, outputs: Floats) -> tuple[float, float]:
        """Describe the `outputs` of any function of the values."""
        origin = outputs[len(outputs) // 2]  # sums about a middling value do not cancel
        gaps = outputs - origin
        mean_gap = (self.shares * gaps).sum()
        variance = (self.shares * (gaps - mean_gap) ** 2).sum()
        return float(origin + mean_gap), float(np.sqrt(variance))
