"""Counting each cluster's rows exactly, on every column that a model describes."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..kernels.arrays import Array, Prototypes, Totals
from ..solver.centres import add_totals
from ..solver.points import Points
from ..solver.pruning import Pruning
from ..solver.rows import totals_of
from ..table.chunk import Chunk
from ..table.passes import join_lists, run_pass
from ..table.sample import pick_sample, sample_at_hand, sample_rows
from ..table.table import Table
from .objective import Objective
from .scoring import Scorer
from .spreads import Spreads

MOST_TIES = 2**16


class Tally(NamedTuple):
    totals: Totals  # of the clustered columns, in working units
    spreads: Spreads  # of the objective's `numbers`, in the table's units
    described_counts: Array  # (clusters, levels of the described categories)

    @classmethod
    def of(cls, chunk: Chunk, labels: Array, k: int, objective: Objective) -> "Tally":
        """Count rows by their labels, (tiles, TILE), leaving out those labelled -1."""
        block, described = objective.encoder.block(chunk), objective.described_encoder
        values = [chunk.numbers(column, described.folding) for column in objective.numbers]
        counts = np.zeros((k, 0))
        if described.categories:
            counts = totals_of(described.pack(chunk), labels, k, described.metric).level_counts
        return cls(
            totals_of(block, labels, k, objective.metric),
            Spreads.measure(values, labels, block.weights, k),
            counts,
        )

    @classmethod
    def add(cls, parts: list["Tally"]) -> "Tally":
        totals, spreads, counts = map(list, zip(*parts, strict=True))
        return cls(add_totals(totals), Spreads.add(spreads), np.sum(counts, axis=0))

    def take(self, clusters: Array) -> "Tally":
        return Tally(self.totals.take(clusters), self.spreads.take(clusters), self.described_counts[clusters])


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
    sample: Chunk
    tied: Chunk  # rows as near to two prototypes, which the tally leaves out until the numbering is known
    tied_rows: Array  # their places in the table
    complete: bool  # whether `tied` has all such rows
    labels: list[Array]  # by chunk, where the table keeps its chunks
    n_distances: int

    @classmethod
    def add(cls, parts: list["Counted"]) -> "Counted":
        tallies, samples, tied, tied_rows, complete, labels, n_distances = map(list, zip(*parts, strict=True))
        held = Chunk.join(tied), np.concatenate(tied_rows), all(complete)
        return cls(Tally.add(tallies), Chunk.join(samples), *held, join_lists(labels), sum(n_distances))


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
        flat[tied] = -1
        return Counted(
            Tally.of(chunk, labels, self.prototypes.k, self.objective),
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
    sample: Sample | None
    labels: Array | None  # where the table keeps its chunks
    n_distances: int


def by_size(sizes: Array) -> Array:
    return np.argsort(-sizes, kind="stable")


def tally_table(
    table: Table, objective: Objective, prototypes: Prototypes, pruning: Pruning, renumber: bool
) -> Labelled:
    """Count every row. Numbering by size moves tied rows; only too many to hold cost another pass."""
    scorer, names = (
        Scorer.of(table, objective.encoder, pruning),
        objective.encoder.names + objective.described,
    )
    sample = sample_at_hand(table, names)
    sampled = np.empty(0, int) if sample else sample_rows(table.n_rows)
    most_ties, n_distances = max(MOST_TIES // table.n_chunks, 64) if renumber else 0, 0
    while True:
        counting = Counting(scorer, objective, prototypes, sampled, most_ties, table.kept is not None)
        counted = run_pass(table, "label", names, counting.count, Counted.add)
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
    return Labelled(
        prototypes, tally, Sample.of(sample or counted.sample, objective, prototypes), labels, n_distances
    )
