"""The pass that labels every row, and counts each cluster's rows exactly.

A fit numbers its clusters by size, which is known only once this pass is over. But a *tied* row, one that is
equally near to two prototypes, goes to the one with the lower number. So renumbering can move tied rows, and
a tally made beforehand would disagree with `predict`. In a table of categories, ties are common.

The pass therefore holds tied rows back, and counts them in once the numbering is known. Only a chunk with too
many to hold counts them at once, and if the numbering then changes, the pass has to run again.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Integers, Labels
from ..files.outputs import Output
from ..objective.objective import Objective
from ..schema.sampling import representative
from ..solver.kernels.arrays import Prototypes
from ..solver.points import Points
from ..solver.pruning import Pruning
from ..table.chunk import Chunk
from ..table.runner import Runner
from ..table.sample import pick_sample, sample_rows
from ..table.tree import join_lists
from .saved_labels import Renumbering, SavedLabels, save_labels
from .scoring import Scorer
from .statistics import LabelledSample, RowWeights, Tally

MOST_TIES = 2**16  # held back from the whole table; they all end up in memory, where they are a chunk's worth
FEWEST_TIES_A_CHUNK = 64  # that it may hold back, so that a stray tie does not cost a long table a pass


class PartialTally(NamedTuple):
    """What the pass has gathered from some chunks."""

    tally: Tally  # without the `tied` rows
    row_weights: RowWeights
    sample: Chunk
    tied: Chunk  # the rows that are held back
    tied_places: Integers  # (tied rows,): where they are in the table
    holds_all_ties: bool
    labels: list[Labels]  # by chunk, with -1 for a row that is held back; empty unless they are wanted
    n_distances: int

    @classmethod
    def add(cls, parts: list["PartialTally"]) -> "PartialTally":
        return cls(
            tally=Tally.add([part.tally for part in parts]),
            row_weights=RowWeights.add([part.row_weights for part in parts]),
            sample=Chunk.join([part.sample for part in parts]),
            tied=Chunk.join([part.tied for part in parts]),
            tied_places=np.concatenate([part.tied_places for part in parts]),
            holds_all_ties=all(part.holds_all_ties for part in parts),
            labels=join_lists([part.labels for part in parts]),
            n_distances=sum(part.n_distances for part in parts),
        )


class Numbering(NamedTuple):
    """An order of the clusters, and what comes of it once the tied rows are counted in."""

    order: Integers  # (clusters,): the number that each had during the pass
    tally: Tally
    tied_labels: Labels  # (tied rows,)


class TalliedTable(NamedTuple):
    """The outcome, with the clusters under their final numbers."""

    prototypes: Prototypes
    tally: Tally
    row_weights: RowWeights
    sample: LabelledSample | None
    labels: Labels | SavedLabels | None
    n_distances: int


def by_size(sizes: Floats) -> Integers:
    """Give the clusters from the largest down. Those of equal size keep their order."""
    return np.argsort(-sizes, kind="stable")


def moves_nothing(order: Integers) -> bool:
    return np.array_equal(order, np.arange(len(order)))


def tallied_columns(objective: Objective) -> list[str]:
    return objective.encoder.names + objective.described


@dataclass(frozen=True, kw_only=True)
class TallyPass:
    """The work on each chunk, and the numbering that follows it."""

    scorer: Scorer
    objective: Objective
    prototypes: Prototypes
    sampled_rows: Integers  # to pick on the way
    most_ties: int  # that a chunk may hold back; 0 if the numbering is fixed
    keeps_labels: bool
    label_folder: Output | None  # to save the labels in, if they are too many to keep

    def count(self, chunk: Chunk) -> PartialTally:
        """Label a chunk, and count all its rows but those that are held back."""
        finds_ties = self.most_ties > 0
        rows = self.scorer.assign(chunk, self.prototypes, ties=finds_ties)
        tiled_labels = self.scorer.labels(rows)
        labels = tiled_labels.reshape(-1)[: chunk.n_rows]  # a view, so the two change together
        row_weights = RowWeights.of(chunk, labels)

        tied = np.empty(0, int)
        if finds_ties:
            tied = np.flatnonzero(rows.per_row(rows.assignment.ties) != 0)
            tied = tied[labels[tied] >= 0]  # a blank row is in no cluster, whatever the numbering
        holds_all_ties = len(tied) <= self.most_ties
        if not holds_all_ties:
            tied = np.empty(0, int)
        labels[tied] = -1
        if self.label_folder:
            costs = rows.per_row(rows.assignment.costs)
            save_labels(self.label_folder, chunk, labels, costs, self.prototypes.k)

        names = tallied_columns(self.objective)
        return PartialTally(
            tally=Tally.of(chunk, tiled_labels, self.prototypes.k, self.objective).compact(),
            row_weights=row_weights,
            sample=pick_sample(self.sampled_rows, names, chunk),
            tied=chunk.take(tied, names),
            tied_places=chunk.start + tied,
            holds_all_ties=holds_all_ties,
            labels=[labels] if self.keeps_labels else [],
            n_distances=rows.n_distances,
        )

    def number(self, gathered: PartialTally, order: Integers) -> Numbering:
        """Put the clusters in `order`, and count the tied rows in."""
        tally = gathered.tally.take(order)
        tied = gathered.tied
        if not tied.n_rows:
            return Numbering(order=order, tally=tally, tied_labels=np.empty(0, np.int32))
        rows = Scorer(self.objective.encoder).assign(tied, self.prototypes.take(order))
        of_tied = Tally.of(tied, rows.assignment.labels, len(order), self.objective)
        tied_labels = rows.assignment.labels.reshape(-1)[: tied.n_rows]
        return Numbering(order=order, tally=Tally.add([tally, of_tied]), tied_labels=tied_labels)

    def number_as_given(self, gathered: PartialTally) -> Numbering:
        return self.number(gathered, np.arange(self.prototypes.k))

    def number_by_size(self, gathered: PartialTally) -> Numbering:
        """Sort the clusters until they stay sorted, since the tied rows that move change the sizes.

        It ends, because a tied row only ever moves to a cluster that is larger than its own.
        """
        numbering = self.number_as_given(gathered)
        while True:
            largest_first = by_size(numbering.tally.totals.sizes)
            if moves_nothing(largest_first):
                return numbering
            numbering = self.number(gathered, numbering.order[largest_first])


def final_labels(
    gathered: PartialTally, numbering: Numbering, label_folder: Output | None
) -> Labels | SavedLabels | None:
    """Give every row's label under the numbering, if the pass kept or saved them."""
    new_numbers = np.append(numbering.order.argsort(), -1).astype(np.int32)
    renumbering = Renumbering(new_numbers, gathered.tied_places, numbering.tied_labels)
    if label_folder:
        return SavedLabels(label_folder, renumbering)
    if not gathered.labels:
        return None
    return renumbering.apply(np.concatenate(gathered.labels), start=0)


def label_sample(sample: Chunk, objective: Objective, prototypes: Prototypes) -> LabelledSample | None:
    """Label the sampled rows that take part. Gives None if all are blank, or weigh nothing."""
    assigned = Scorer(objective.encoder).assign(sample, prototypes)
    rows = np.flatnonzero(assigned.source.weights)
    if not len(rows):
        return None
    by_column = [sample.numbers(column, objective.encoder.folding)[rows] for column in objective.numbers]
    described = Points.pick(objective.described_encoder.pack(sample), rows)
    return LabelledSample(
        points=Points.pick(assigned.source, rows),
        labels=assigned.assignment.labels.reshape(-1)[rows],
        values=np.reshape(by_column, (len(by_column), len(rows))).T,  # there may be no such columns
        described_codes=described.codes,
    )


def tally_table(
    runner: Runner,
    objective: Objective,
    prototypes: Prototypes,
    pruning: Pruning,
    renumber: bool,
    label_folder: Output | None = None,
) -> TalliedTable:
    """Label and count every row. With `renumber`, the clusters are numbered from the largest down.

    Where the runner keeps its chunks, the rows fit in memory, and so the labels are kept too. Otherwise they
    are saved in `label_folder`, if there is one and a later pass will find the rows in the same order.
    """
    table = runner.table
    if runner.keeps_chunks or not table.source.keeps_order():
        label_folder = None
    scorer = Scorer.of(table, objective.encoder, pruning)
    names = tallied_columns(objective)
    sample = runner.sample_at_hand(names)
    sampled_rows = sample_rows(table.n_rows) if sample is None else np.empty(0, int)
    most_ties = max(MOST_TIES // table.n_chunks, FEWEST_TIES_A_CHUNK) if renumber else 0

    n_distances = 0
    while True:
        work = TallyPass(
            scorer=scorer,
            objective=objective,
            prototypes=prototypes,
            sampled_rows=sampled_rows,
            most_ties=most_ties,
            keeps_labels=runner.keeps_chunks,
            label_folder=label_folder,
        )
        gathered = runner.run("label", names, work.count, PartialTally.add)
        gathered = gathered._replace(tally=gathered.tally.dense())
        n_distances += gathered.n_distances
        numbering = work.number_by_size(gathered) if renumber else work.number_as_given(gathered)
        prototypes = prototypes.take(numbering.order)
        # Otherwise, some tied rows were counted under numbers that have changed since.
        if gathered.holds_all_ties or moves_nothing(numbering.order):
            break

    if sample is None:
        sample = gathered.sample
    sample = representative(sample, runner, objective.encoder.columns, names)
    return TalliedTable(
        prototypes=prototypes,
        tally=numbering.tally,
        row_weights=gathered.row_weights,
        sample=label_sample(sample, objective, prototypes),
        labels=final_labels(gathered, numbering, label_folder),
        n_distances=n_distances,
    )
