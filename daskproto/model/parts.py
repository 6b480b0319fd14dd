"""Splitting each row's cost among the clustered columns.

A cost is a sum of *terms*: one for each dimension, and then one for each category. Most columns have one
term. A cyclic column has two, and the two columns of a location share three.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ..arrays import Floats, Labels, allocate
from ..features.encoder import Encoder
from ..solver.costs import level_costs
from ..solver.kernels.arrays import Block
from ..solver.kernels.diagnostics import split_costs
from ..solver.rows import Rows
from .model import Model


def shares_by_column(encoder: Encoder, names: list[str]) -> sparse.csr_array:
    """Give each column's share of each term, as (terms, columns). A term's owners share it equally."""
    places = {name: place for place, name in enumerate(names)}
    shares = []
    terms = []
    columns = []
    for term, owners in enumerate(encoder.owners):
        for name in owners:
            shares.append(1 / len(owners))
            terms.append(term)
            columns.append(places[name])
    return sparse.csr_array((shares, (terms, columns)), shape=(len(encoder.owners), len(names)))


def writable(values: Floats) -> Floats:
    """An array may reach a worker read-only, and the kernel would compile again for that."""
    return np.require(values, requirements=["WRITEABLE"])


@dataclass(frozen=True, eq=False, kw_only=True)
class Splitter:
    """Gives the parts of each row's cost to its own cluster. Outliers are found with other factors."""

    encoder: Encoder
    names: list[str]  # the clustered columns, in the table's order
    means: Floats  # (clusters, dimensions) float32
    factors: Floats  # (dimensions,): multiplies each gap before it is squared
    level_costs: Floats  # (clusters, levels) float32: the cost of each level

    @classmethod
    def of(cls, model: Model) -> "Splitter":
        return cls(
            encoder=model.objective.encoder,
            names=[column.name for column in model.objective.schema.features],
            means=model.prototypes.means,
            factors=np.ones(model.metric.n_numbers),
            level_costs=level_costs(model.prototypes, model.metric),
        )

    def by_tile(self, block: Block, labels: Labels) -> Floats:
        """Give the terms of rows with these labels, as (tiles, terms, TILE)."""
        n_tiles, n_lanes = labels.shape
        terms = allocate((n_tiles, len(self.encoder.owners), n_lanes), float)
        offsets = self.encoder.metric.offsets
        split_costs(
            block,
            labels,
            writable(self.means),
            writable(self.factors),
            writable(self.level_costs),
            offsets,
            terms,
        )
        return terms

    def by_column(self, terms: Floats) -> Floats:
        """Take (rows, terms) to (rows, columns)."""
        return terms @ shares_by_column(self.encoder, self.names)

    def split(self, rows: Rows) -> Floats:
        """Give an assignment's parts, as (rows, columns). Those of a blank row are NaN."""
        labels = rows.labels
        by_tile = self.by_tile(rows.source, labels)
        by_row = by_tile.transpose(0, 2, 1).reshape(labels.size, -1)
        parts = self.by_column(by_row[: rows.n_rows])
        parts[self.encoder.blank_rows(rows.source)] = np.nan
        return parts
