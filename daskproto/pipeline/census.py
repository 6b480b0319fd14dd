"""The last pass of a fit: exact totals for every column, with clusters numbered by size."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..kernels.arrays import Array, Block, Prototypes, Totals
from ..solver.centres import add_totals
from ..solver.far import relabel_far
from ..solver.points import Points
from ..solver.rows import nearest, totals_of
from ..table.chunk import Chunk
from ..table.table import Table
from .objective import Objective
from .overview import within
from .scoring import Scorer
from .spreads import Spreads

MOST_TIES = 2**16


class Picked(NamedTuple):
    rows: Array  # in the table
    features: Points
    extras: Points
    values: Array  # (rows, described number columns), in the table's units

    @classmethod
    def join(cls, parts: list["Picked"]) -> "Picked":
        rows, features, extras, values = zip(*parts, strict=True)
        return cls(np.concatenate(rows), Points.join(features), Points.join(extras), np.concatenate(values))


class Tally(NamedTuple):
    """What is known of each cluster's rows."""

    totals: Totals
    extra_totals: Totals
    spreads: Spreads

    @classmethod
    def add(cls, parts: list["Tally"]) -> "Tally":
        totals, extra_totals, spreads = map(list, zip(*parts, strict=True))
        return cls(add_totals(totals), add_totals(extra_totals), Spreads.add(spreads))

    def take(self, clusters: Array) -> "Tally":
        return Tally(
            self.totals.take(clusters), self.extra_totals.take(clusters), self.spreads.take(clusters)
        )


class Census(NamedTuple):
    tally: Tally
    sample: Picked
    tied: Picked  # rows as near to two prototypes, which the tally leaves out until the numbering is known
    complete: bool  # whether `tied` has all such rows
    labels: list[Array]  # by chunk, for a table in memory
    n_distances: int


def add_censuses(parts: list[Census]) -> Census:
    tallies, samples, tied, complete, labels, evaluated = map(list, zip(*parts, strict=True))
    return Census(
        Tally.add(tallies),
        Picked.join(samples),
        Picked.join(tied),
        all(complete),
        [each for part in labels for each in part],
        sum(evaluated),
    )


@dataclass
class Counter:
    scorer: Scorer
    objective: Objective
    prototypes: Prototypes
    sampled: Array
    most_ties: int  # in a chunk; 0 if the numbering is fixed
    keep_labels: bool

    def tally(self, block: Block, extra: Block, values: Sequence[Array], labels: Array) -> Tally:
        k, extras = self.prototypes.k, self.objective.extras
        return Tally(
            totals_of(block, labels, k, self.scorer.encoding.metric),
            totals_of(extra, labels, k, extras.metric) if extras.names else Totals.zeros(k, extras.metric),
            Spreads.measure(values, labels, block.weights, k),
        )

    def count(self, chunk: Chunk) -> Census:
        rows, extras = (
            self.scorer.assign(chunk, self.prototypes, ties=self.most_ties > 0),
            self.objective.extras,
        )
        block, labels = rows.source, rows.in_source_order(rows.state.labels)
        extra = extras.pack(chunk)._replace(weights=block.weights)
        values = [chunk.numbers(column, extras.folding) for column in self.objective.described_numbers]
        blank = self.scorer.encoding.blank_rows(block)
        tied = np.flatnonzero(rows.per_row(rows.state.ties) != 0) if self.most_ties else np.empty(0, int)
        tied = np.setdiff1d(tied, blank, assume_unique=True)
        complete = len(tied) <= self.most_ties
        tied = tied if complete else tied[:0]
        labels.reshape(-1)[np.r_[tied, blank]] = -1

        def pick(picks: Array) -> Picked:
            picked = np.array([column[picks] for column in values]).reshape(len(values), len(picks)).T
            return Picked(chunk.start + picks, Points.pick(block, picks), Points.pick(extra, picks), picked)

        sample = pick(np.setdiff1d(within(self.sampled, chunk), blank, assume_unique=True))
        kept = [labels.reshape(-1)[: chunk.n_rows]] if self.keep_labels else []
        return Census(
            self.tally(block, extra, values, labels), sample, pick(tied), complete, kept, rows.n_distances
        )

    def settle(self, census: Census, order: Array) -> tuple[Census, Array]:
        """Count the tied rows in, with the clusters in `order`. Also gives their labels."""
        tally, tied = census.tally.take(order), census.tied
        if not len(tied.rows):
            return census._replace(tally=tally), np.empty(0, np.int32)
        block, prototypes, metric = (
            tied.features.block(),
            self.prototypes.take(order),
            self.scorer.encoding.metric,
        )
        relabel_far(block, prototypes, metric, assigned := nearest(block, prototypes, metric))
        tally = Tally.add(
            [tally, self.tally(block, tied.extras.block(), list(tied.values.T), assigned.labels)]
        )
        return census._replace(tally=tally), assigned.labels.reshape(-1)[: len(tied.rows)]


def by_size(sizes: Array) -> Array:
    return np.argsort(-sizes, kind="stable")


def take_census(
    table: Table, scorer: Scorer, objective: Objective, prototypes: Prototypes, sampled: Array, renumber: bool
) -> tuple[Prototypes, Census]:
    """Count every row. Renumbering moves tied rows; only too many to hold cost another pass."""
    most_ties, evaluated = max(MOST_TIES // table.n_chunks, 64) * renumber, 0
    while True:
        counter = Counter(scorer, objective, prototypes, sampled, most_ties, table.resident)
        counted = table.fold(
            "label", scorer.encoding.names + objective.extras.names, counter.count, add_censuses
        )
        order = unchanged = np.arange(prototypes.k)
        census, tied_labels = counter.settle(counted, order)
        while renumber and not np.array_equal(step := by_size(census.tally.totals.sizes), unchanged):
            order = order[step]
            census, tied_labels = counter.settle(counted, order)
        prototypes, evaluated = prototypes.take(order), evaluated + counted.n_distances
        if counted.complete or np.array_equal(order, unchanged):
            break
    if census.labels:
        labels = np.concatenate(census.labels)
        if not np.array_equal(order, unchanged):
            labels = np.append(order.argsort(), -1).astype(np.int32)[labels]
        labels[census.tied.rows] = tied_labels
        census = census._replace(labels=[labels])
    return prototypes, census._replace(n_distances=evaluated)
