"""Counting each cluster's rows exactly, on every column that a model describes."""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..objective.objective import Objective
from ..schema.sampling import representative
from ..solver.centres import add_totals
from ..solver.kernels.arrays import Prototypes, Totals
from ..solver.points import Points
from ..solver.pruning import Pruning
from ..solver.rows import totals_of
from ..table.chunk import Chunk
from ..table.runner import Runner
from ..table.sample import pick_sample, sample_rows
from ..table.tree import join_lists
from ..table.weights import WeightSums
from .scoring import Scorer
from .spreads import Spreads

MOST_TIES = 2**16


def weights_with_values(spreads: Spreads, described_counts: Array, objective: Objective) -> Array:
    """Give each cluster's weight that has a value in each described column."""
    of_numbers = spreads.weights[:, len(objective.encoder.number_columns) :]
    of_categories = [
        described_counts[:, first:stop].sum(axis=1) - described_counts[:, stop - 2]  # less the missing
        for first, stop in pairwise(objective.described_encoder.metric.offsets)
    ]
    return np.column_stack([of_numbers, *of_categories])


def measure_columns(
    chunk: Chunk, labels: Array, weights: Array, k: int, objective: Objective
) -> tuple[Spreads, Array]:
    """Give the spreads of all numbers, and the described categories' counts, under these tiled weights."""
    described = objective.described_encoder
    values = [chunk.numbers(column, described.folding) for column in objective.numbers]
    counts = np.zeros((k, 0))
    if described.categories:
        block = described.pack(chunk)._replace(weights=weights)
        counts = totals_of(block, labels, k, described.metric).level_counts
    return Spreads.measure(values, labels, weights, k), counts


class Tally(NamedTuple):
    totals: Totals  # of the clustered columns, in working units
    spreads: Spreads  # of the objective's `numbers`, in the table's units
    described_counts: Array  # (clusters, levels of the described categories)
    described_rows: Array  # (clusters, described columns): the rows that have a value, whatever they weigh

    @classmethod
    def of(cls, chunk: Chunk, labels: Array, k: int, objective: Objective) -> "Tally":
        """Count rows by their labels, (tiles, TILE), leaving out those labelled -1."""
        block = objective.encoder.block(chunk)
        spreads, counts = unweighted = measure_columns(chunk, labels, block.weights, k, objective)
        if chunk.weights is not None and objective.described:
            unweighted = measure_columns(chunk, labels, np.sign(block.weights), k, objective)
        return cls(
            totals=totals_of(block, labels, k, objective.metric),
            spreads=spreads,
            described_counts=counts,
            described_rows=weights_with_values(*unweighted, objective),
        )

    @classmethod
    def add(cls, parts: list["Tally"]) -> "Tally":
        return cls(
            totals=add_totals([part.totals for part in parts]),
            spreads=Spreads.add([part.spreads for part in parts]),
            described_counts=np.sum([part.described_counts for part in parts], axis=0),
            described_rows=np.sum([part.described_rows for part in parts], axis=0),
        )

    def take(self, clusters: Array) -> "Tally":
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
    def of(cls, chunk: Chunk, labels: Array) -> "RowWeights":
        blank = labels < 0
        if chunk.weights is None:
            n_blank = int(np.count_nonzero(blank))
            return cls(WeightSums.of_ones(chunk.n_rows - n_blank), n_blank)
        return cls(WeightSums.of(chunk.weights[~blank]), float(chunk.weights[blank].sum()))

    @classmethod
    def add(cls, parts: list["RowWeights"]) -> "RowWeights":
        return cls(WeightSums.add([part.sums for part in parts]), sum(part.blank for part in parts))


class Sample(NamedTuple):
    """The sampled rows that took part, as a report needs them."""

    points: Points
    labels: Array
    values: Array  # (rows, the objective's `numbers`), in the table's units
    described_codes: Array  # (rows, described categories)

    @classmethod
    def of(cls, chunk: Chunk, objective: Objective, prototypes: Prototypes) -> "Sample | None":
        scorer, described = Scorer(objective.encoder), objective.described_encoder
        assigned = scorer.assign(chunk, prototypes)
        rows = np.flatnonzero(assigned.source.weights)
        if not len(rows):
            return None
        values = [chunk.numbers(column, described.folding)[rows] for column in objective.numbers]
        return cls(
            Points.pick(assigned.source, rows),
            assigned.state.labels.reshape(-1)[rows],
            np.reshape(values, (len(values), len(rows))).T,
            Points.pick(described.pack(chunk), rows).codes,
        )


class Counted(NamedTuple):
    tally: Tally
    row_weights: RowWeights
    sample: Chunk
    tied: Chunk  # rows as near to two prototypes, which the tally leaves out until the numbering is known
    tied_rows: Array  # their places in the table
    complete: bool  # whether `tied` has all such rows
    labels: list[Array]  # by chunk, where the table keeps its chunks
    n_distances: int

    @classmethod
    def add(cls, parts: list["Counted"]) -> "Counted":
        return cls(
            tally=Tally.add([part.tally for part in parts]),
            row_weights=RowWeights.add([part.row_weights for part in parts]),
            sample=Chunk.join([part.sample for part in parts]),
            tied=Chunk.join([part.tied for part in parts]),
            tied_rows=np.concatenate([part.tied_rows for part in parts]),
            complete=all(part.complete for part in parts),
            labels=join_lists([part.labels for part in parts]),
            n_distances=sum(part.n_distances for part in parts),
        )


@dataclass
class Counting:
    scorer: Scorer
    objective: Objective
    prototypes: Prototypes
    sampled: Array
    most_ties: int  # in a chunk; 0 if the numbering is fixed
    keep_labels: bool

    def count(self, chunk: Chunk) -> Counted:
        names = self.objective.encoder.names + self.objective.described
        rows = self.scorer.assign(chunk, self.prototypes, ties=self.most_ties > 0)
        labels = self.scorer.labels(rows)
        flat = labels.reshape(-1)[: chunk.n_rows]
        tied = np.flatnonzero(rows.per_row(rows.state.ties) != 0) if self.most_ties else np.empty(0, int)
        tied = tied[flat[tied] >= 0]
        complete = len(tied) <= self.most_ties
        tied = tied if complete else tied[:0]
        row_weights = RowWeights.of(chunk, flat)
        flat[tied] = -1
        return Counted(
            Tally.of(chunk, labels, self.prototypes.k, self.objective),
            row_weights,
            pick_sample(self.sampled, names, chunk),
            chunk.take(tied, names),
            chunk.start + tied,
            complete,
            [flat] if self.keep_labels else [],
            rows.n_distances,
        )

    def settle(self, counted: Counted, order: Array) -> tuple[Tally, Array]:
        """Count the tied rows in, with the clusters in `order`. Also gives their labels."""
        tally, tied = counted.tally.take(order), counted.tied
        if not tied.n_rows:
            return tally, np.empty(0, np.int32)
        labels = Scorer(self.objective.encoder).assign(tied, self.prototypes.take(order)).state.labels
        return Tally.add([tally, Tally.of(tied, labels, len(order), self.objective)]), labels.reshape(-1)[
            : tied.n_rows
        ]


class Labelled(NamedTuple):
    prototypes: Prototypes
    tally: Tally
    row_weights: RowWeights
    sample: Sample | None
    labels: Array | None  # where the table keeps its chunks
    n_distances: int


def by_size(sizes: Array) -> Array:
    return np.argsort(-sizes, kind="stable")


def tally_table(
    runner: Runner, objective: Objective, prototypes: Prototypes, pruning: Pruning, renumber: bool
) -> Labelled:
    """Count every row. Numbering by size moves tied rows; only too many to hold cost another pass."""
    scorer, names = (
        Scorer.of(runner.table, objective.encoder, pruning),
        objective.encoder.names + objective.described,
    )
    sample = runner.sample_at_hand(names)
    sampled = np.empty(0, int) if sample else sample_rows(runner.table.n_rows)
    most_ties, n_distances = max(MOST_TIES // runner.table.n_chunks, 64) if renumber else 0, 0
    while True:
        counting = Counting(scorer, objective, prototypes, sampled, most_ties, runner.keeps_chunks)
        counted = runner.run("label", names, counting.count, Counted.add)
        order = unchanged = np.arange(prototypes.k)
        tally, tied_labels = counting.settle(counted, order)
        while renumber and not np.array_equal(step := by_size(tally.totals.sizes), unchanged):
            order = order[step]
            tally, tied_labels = counting.settle(counted, order)
        prototypes, n_distances = prototypes.take(order), n_distances + counted.n_distances
        if counted.complete or np.array_equal(order, unchanged):
            break
    labels = None
    if counted.labels:
        labels = np.concatenate(counted.labels)
        if not np.array_equal(order, unchanged):
            labels = np.append(order.argsort(), -1).astype(np.int32)[labels]
        labels[counted.tied_rows] = tied_labels
    sample = representative(sample or counted.sample, runner, objective.encoder.columns, names)
    return Labelled(
        prototypes=prototypes,
        tally=tally,
        row_weights=counted.row_weights,
        sample=Sample.of(sample, objective, prototypes),
        labels=labels,
        n_distances=n_distances,
    )
