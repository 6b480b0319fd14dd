"""Splitting each row's cost among the clustered columns."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ..arrays import Array, allocate
from ..features.encoder import Encoder
from ..solver.costs import level_costs
from ..solver.kernels.arrays import Block
from ..solver.kernels.parts import split_costs
from ..solver.rows import Rows
from .model import Model


def shares_by_column(encoder: Encoder, names: list[str]) -> sparse.csr_array:
    """Give each column's share of each dimension and category, as (those, columns)."""
    places = {name: place for place, name in enumerate(names)}
    owners = encoder.owners
    entries = [(1 / len(own), row, places[name]) for row, own in enumerate(owners) for name in own]
    shares, rows, columns = zip(*entries, strict=True)
    return sparse.csr_array((shares, (rows, columns)), (len(owners), len(names)))


@dataclass(frozen=True, eq=False)
class Splitter:
    encoder: Encoder
    names: list[str]  # the clustered columns, in the table's order
    means: Array
    factors: Array  # by dimension
    table: Array  # (clusters, levels) float32

    @classmethod
    def of(cls, model: Model) -> "Splitter":
        encoder, prototypes = model.objective.encoder, model.prototypes
        names, factors = (
            [column.name for column in model.objective.schema.features],
            np.ones(len(model.metric.centre)),
        )
        return cls(encoder, names, prototypes.means, factors, level_costs(prototypes, model.metric))

    def by_tile(self, block: Block, labels: Array) -> Array:
        parts = allocate((len(labels), len(self.encoder.owners), labels.shape[1]), float)
        means, factors, table = (
            np.require(each, None, "W") for each in (self.means, self.factors, self.table)
        )
        split_costs(block, labels, means, factors, table, self.encoder.metric.offsets, parts)
        return parts

    def by_column(self, parts: Array) -> Array:
        """Take (rows, dimensions then categories) to (rows, columns)."""
        return parts @ shares_by_column(self.encoder, self.names)

    def split(self, rows: Rows) -> Array:
        """Give an assignment's parts, as (rows, columns). A blank row has none."""
        labels = rows.in_source_order(rows.state.labels)
        parts = self.by_tile(rows.source, labels).transpose(0, 2, 1).reshape(labels.size, -1)
        parts = self.by_column(parts[: rows.n_rows])
        parts[self.encoder.blank_rows(rows.source)] = np.nan
        return parts
