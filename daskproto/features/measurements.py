"""What a feature is fitted from: the table's sample, and the scales that the objective chose."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..arrays import Array, Floats, Integers
from ..table.distribution import Distribution
from ..table.schema import Schema
from .curves import LINEAR, Curve

QUARTILES = np.array([0.25, 0.5, 0.75])
MISSING_BIN = 2 * len(QUARTILES) + 1  # past the bins of values, of which each cut makes at most two


@dataclass(frozen=True, eq=False)
class SampledColumns:
    """The sampled rows that take part in a fit."""

    columns: Mapping[str, Array]  # floats for a number, and codes for a category
    weights: Floats
    _distributions: dict[str, Distribution] = field(default_factory=dict)

    def distribution(self, name: str) -> Distribution:
        """Give a number's values in order. They are sorted once, however many steps ask."""
        if name not in self._distributions:
            self._distributions[name] = Distribution.of(self.columns[name], self.weights)
        return self._distributions[name]

    @property
    def effective_rows(self) -> float:
        """Whole weights count rows. Other weights are worth the rows that would give a mean as precise."""
        if not (self.weights % 1).any():
            return float(self.weights.sum())
        shares = self.weights / self.weights.sum()
        return float(1 / (shares**2).sum())


@dataclass(frozen=True)
class Scale:
    """How a plain number is measured: a curve, and where the curve's outputs lie."""

    curve: Curve
    origin: float  # near the outputs' middle, so that float32 resolves the differences among them
    mean: float
    deviation: float
    span: float  # from the lowest output to the highest
    unit: float  # the difference that costs 1, at a weight of 1


class Clipping(NamedTuple):
    """Keeps a few far rows from setting a spread."""

    share: float  # of the rows, at the far end
    times: float  # they count as at most this many times as far as the farthest of the others


@dataclass(frozen=True, eq=False)
class Measurements:
    schema: Schema
    read_sample: Callable[[], SampledColumns]  # it may take a pass, so it is called only if it is needed
    scales: Mapping[str, Scale]  # of the columns of the kinds that take one
    clipping: Clipping | None  # under the robust scale

    @cached_property
    def sample(self) -> SampledColumns:
        return self.read_sample()


class Binned(NamedTuple):
    """A feature as the automatic weights see it."""

    bins: Integers  # of each sampled row
    line: Distribution | None = None  # its values, if they lie on a line and so may fall into groups there
    curve: Curve = LINEAR  # that those go through


def quartile_bins(values: Floats, distribution: Distribution) -> Integers:
    """Cut at the quartiles. A value that fills a quarter has a bin of its own, and so has missing."""
    if distribution.is_empty:
        return np.zeros(len(values), int)
    cuts = []
    for quartile in np.unique(distribution.quantiles(QUARTILES)):
        cuts.append(quartile)
        if distribution.shares[distribution.values == quartile].sum() >= QUARTILES[0]:
            cuts.append(np.nextafter(quartile, -np.inf))
    bins = np.zeros(len(values), np.uint8)
    for cut in cuts:
        bins += values > cut
    return np.where(np.isnan(values), MISSING_BIN, bins)
