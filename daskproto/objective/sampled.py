"""The sample's values, from which the balanced objective is decided."""

from typing import NamedTuple, Self

import numpy as np

from ..arrays import Array
from ..schema.sampling import sample_for_fit
from ..table.column import Column, Usage
from ..table.runner import Runner


class Values(NamedTuple):
    """One column's known values, in order, with shares that sum to 1."""

    ordered: Array
    shares: Array

    @classmethod
    def of(cls, values: Array, weights: Array) -> Self:
        order = np.argsort(values)[: np.count_nonzero(~np.isnan(values))]
        return cls(values[order], weights[order] / weights[order].sum())

    def quantiles(self, levels: Array) -> Array:
        return self.ordered[np.cumsum(self.shares)[:-1].searchsorted(levels - 1e-9)]

    def mean_and_deviation(self, values: Array) -> tuple[float, float]:
        """Describe any function of the ordered values."""
        origin = values[len(values) // 2]
        gaps = values - origin
        mean_gap = (self.shares * gaps).sum()
        variance = (self.shares * (gaps - mean_gap) ** 2).sum()
        return float(origin + mean_gap), float(np.sqrt(variance))


class Sampled(NamedTuple):
    """The sampled rows that take part in a fit: floats for a number, and codes for a category."""

    columns: dict[str, Array]
    weights: Array

    @classmethod
    def of(cls, runner: Runner, features: list[Column], folding: bool) -> Self:
        chunk = sample_for_fit(runner, features)
        columns, filled = {}, np.zeros(chunk.n_rows, bool)
        for column in features:
            if column.usage is Usage.NUMERIC:
                columns[column.name] = chunk.numbers(column, folding)
                filled |= ~np.isnan(columns[column.name])
            else:
                indices, lookup = chunk.codes(column, folding)
                columns[column.name] = lookup[indices]
                filled |= columns[column.name] != column.codes[None]
        weights = filled * (1.0 if chunk.weights is None else np.asarray(chunk.weights, float))
        return cls({name: values[weights > 0] for name, values in columns.items()}, weights[weights > 0])

    def effective_rows(self) -> float:
        """Whole weights count rows. Other weights are worth the rows that give a mean as precise."""
        shares = self.weights / self.weights.sum()
        return float(1 / (shares**2).sum() if (self.weights % 1).any() else self.weights.sum())
