"""What a model knows of the rows of each cluster. tally.py has the pass that works it out.

Each record but the sample is measured on one chunk, and `add` then joins those of several.
"""

from collections.abc import Sequence
from math import ceil
from typing import NamedTuple

import numpy as np

from ..arrays import Codes, Floats, Integers, Labels, allocate, frozen, ratio, zeros
from ..objective.objective import Objective
from ..solver.kernels.arrays import Totals
from ..solver.kernels.octets import OCTET
from ..solver.kernels.statistics import BANKS, add_by_cluster
from ..solver.level_counts import add_counts, as_dense, compact
from ..solver.points import Points
from ..solver.totals import add_totals, compact_totals, dense_totals, totals_of
from ..table.chunk import Chunk
from ..table.weights import WeightSums


class Spreads(NamedTuple):
    """Each cluster's mean and variance in the table's own units, over the rows that have a value.

    These are kept in place of sums of squares, whose digits would cancel in a column that lies far from 0.
    """

    weights: Floats  # (clusters, number columns), like the other two
    means: Floats
    variances: Floats

    @classmethod
    def measure(
        cls, chunk: Chunk, labels: Labels, weights: Floats, k: int, objective: Objective
    ) -> "Spreads":
        """Measure the objective's numbers, by labels and weights that are (tiles, TILE)."""
        columns = objective.numbers
        # The kernel sums the powers 0, 1 and 2 of each value's gap from an origin, the first in its cluster.
        n_octets = ceil(len(columns) / OCTET)
        n_powers = 3
        origins = allocate((n_octets, k, OCTET), float)
        origins.fill(np.nan)
        sums = zeros((n_octets, k, BANKS, n_powers, OCTET), float)
        for octet in range(n_octets):
            own = columns[OCTET * octet : OCTET * (octet + 1)]
            values = [frozen(chunk.numbers(column, objective.encoder.folding), np.float64) for column in own]
            values += values[:1] * (OCTET - len(own))  # the first column fills up the last octet
            add_by_cluster(
                tuple(values), labels.reshape(-1), weights.reshape(-1), origins[octet], sums[octet]
            )

        def by_column(by_octet: Floats) -> Floats:
            """Take (octets, clusters, OCTET) to (clusters, columns)."""
            return by_octet.transpose(1, 0, 2).reshape(k, n_octets * OCTET)[:, : len(columns)]

        powers = sums.sum(axis=2)  # over the banks
        observed = by_column(powers[:, :, 0])
        mean_gaps = ratio(by_column(powers[:, :, 1]), observed)
        mean_squared_gaps = ratio(by_column(powers[:, :, 2]), observed)
        return cls(
            weights=observed,
            means=np.nan_to_num(by_column(origins)) + mean_gaps,
            variances=np.maximum(mean_squared_gaps - mean_gaps**2, 0),  # rounding can leave it just below 0
        )

    @classmethod
    def add(cls, parts: Sequence["Spreads"]) -> "Spreads":
        stacked = cls(
            weights=np.stack([part.weights for part in parts]),
            means=np.stack([part.means for part in parts]),
            variances=np.stack([part.variances for part in parts]),
        )
        return stacked.pooled()

    def pooled(self) -> "Spreads":
        """Merge the groups along the first axis."""
        weights = self.weights.sum(axis=0)
        shares = ratio(self.weights, weights)
        # Averaging the gaps from the heaviest group's mean leaves a constant column's mean exact.
        heaviest = self.weights.argmax(axis=0, keepdims=True)
        origins = np.take_along_axis(self.means, heaviest, axis=0)[0]
        means = origins + (shares * (self.means - origins)).sum(axis=0)
        # The whole's variance is that within the groups, and that between their means.
        variances = (shares * (self.variances + (self.means - means) ** 2)).sum(axis=0)
        return Spreads(weights=weights, means=means, variances=variances)

    def take(self, clusters: Integers) -> "Spreads":
        return Spreads._make(field[clusters] for field in self)


def count_described_levels(
    chunk: Chunk, labels: Labels, weights: Floats, k: int, objective: Objective
) -> Floats:
    """Give each cluster's weight at each level of the described categories. `weights` are by tile."""
    encoder = objective.described_encoder
    if not encoder.categories:
        return np.zeros((k, 0))
    block = encoder.pack(chunk)._replace(weights=weights)
    return totals_of(block, labels, k, encoder.metric).level_counts


def weights_with_values(spreads: Spreads, described_counts: Floats, objective: Objective) -> Floats:
    """Give the weight of the rows that have a value, as (clusters, described columns)."""
    n_clustered = len(objective.encoder.number_columns)
    by_column = [spreads.weights[:, n_clustered:]]
    for column, places in objective.described_encoder.level_spans():
        counts = described_counts[:, places]
        by_column.append(counts.sum(axis=1) - counts[:, column.missing_code])
    return np.column_stack(by_column)


class Tally(NamedTuple):
    """Exact sums over each cluster's rows, for the clustered columns and for those only described."""

    totals: Totals  # of the clustered columns, in working units
    spreads: Spreads  # of the objective's `numbers`, in the table's units
    described_counts: Floats  # (clusters, levels of the described categories)
    described_rows: Floats  # (clusters, described columns): the rows that have a value, whatever they weigh

    @classmethod
    def of(cls, chunk: Chunk, labels: Labels, k: int, objective: Objective) -> "Tally":
        """Count rows by their labels, (tiles, TILE), leaving out those labelled -1."""
        block = objective.encoder.block(chunk)
        spreads = Spreads.measure(chunk, labels, block.weights, k, objective)
        counts = count_described_levels(chunk, labels, block.weights, k, objective)

        if chunk.weights is not None and objective.described:
            # Whether a figure may be shared depends on how many rows it has, so count again at a weight of 1.
            ones = np.sign(block.weights)
            unweighted_spreads = Spreads.measure(chunk, labels, ones, k, objective)
            unweighted_counts = count_described_levels(chunk, labels, ones, k, objective)
            described_rows = weights_with_values(unweighted_spreads, unweighted_counts, objective)
        else:
            described_rows = weights_with_values(spreads, counts, objective)
        return cls(
            totals=totals_of(block, labels, k, objective.metric),
            spreads=spreads,
            described_counts=counts,
            described_rows=described_rows,
        )

    @classmethod
    def add(cls, parts: list["Tally"]) -> "Tally":
        return cls(
            totals=add_totals([part.totals for part in parts]),
            spreads=Spreads.add([part.spreads for part in parts]),
            described_counts=add_counts([part.described_counts for part in parts]),
            described_rows=np.sum([part.described_rows for part in parts], axis=0),
        )

    def compact(self) -> "Tally":
        """Make a chunk's tally small, for its way up the tree. It can then only be added to others."""
        return self._replace(
            totals=compact_totals(self.totals), described_counts=compact(self.described_counts)
        )

    def dense(self) -> "Tally":
        return self._replace(
            totals=dense_totals(self.totals), described_counts=as_dense(self.described_counts)
        )

    def take(self, clusters: Integers) -> "Tally":
        return Tally(
            totals=self.totals.take(clusters),
            spreads=self.spreads.take(clusters),
            described_counts=self.described_counts[clusters],
            described_rows=self.described_rows[clusters],
        )


class RowWeights(NamedTuple):
    """What a test of drift has to know of a table's row weights."""

    sums: WeightSums  # of the rows that took part
    blank: float  # the weight of the rows with no value

    @classmethod
    def of(cls, chunk: Chunk, labels: Labels) -> "RowWeights":
        is_blank = labels < 0
        if chunk.weights is None:
            n_blank = int(np.count_nonzero(is_blank))
            return cls(sums=WeightSums.of_ones(chunk.n_rows - n_blank), blank=n_blank)
        return cls(sums=WeightSums.of(chunk.weights[~is_blank]), blank=float(chunk.weights[is_blank].sum()))

    @classmethod
    def add(cls, parts: list["RowWeights"]) -> "RowWeights":
        sums = WeightSums.add([part.sums for part in parts])
        return cls(sums=sums, blank=sum(part.blank for part in parts))


class LabelledSample(NamedTuple):
    """The sampled rows that took part, each with its cluster. Names and reports draw on them."""

    points: Points  # the clustered columns, in working units
    labels: Labels  # (rows,)
    values: Floats  # (rows, the objective's `numbers`), in the table's units
    described_codes: Codes  # (rows, described categories)
