"""Exact passes over a table, as Lloyd's algorithm takes them."""

from functools import partial

from ..kernels.arrays import Metric, Prototypes, Totals
from ..solver.centres import add_totals
from ..solver.points import Points
from ..solver.pruning import PrunedRows
from ..solver.rows import costliest
from ..table.chunk import Chunk
from ..table.files import digest
from ..table.table import Table
from .checkpoint import Checkpoint
from .scoring import Scorer

Counted = tuple[Totals, int]  # with the costs evaluated


def count_chunk(scorer: Scorer, prototypes: Prototypes, chunk: Chunk) -> Counted:
    rows = scorer.assign(chunk, prototypes)
    return rows.count(), rows.n_distances


def add_counted(parts: list[Counted]) -> Counted:
    return add_totals([totals for totals, _ in parts]), sum(evaluated for _, evaluated in parts)


def costliest_of_chunk(scorer: Scorer, prototypes: Prototypes, count: int, chunk: Chunk) -> Points:
    return costliest(scorer.encoding.block(chunk), prototypes, scorer.encoding.metric, count)


def costliest_of_all(metric: Metric, prototypes: Prototypes, count: int, parts: list[Points]) -> Points:
    return costliest(Points.join(parts).block(), prototypes, metric, count)


class Passes:
    """A table in memory keeps each chunk's labels between passes. Other tasks are pure, so they can rerun."""

    def __init__(
        self, table: Table, scorer: Scorer, iterations: int, checkpoint: Checkpoint | None = None
    ) -> None:
        self.table, self.scorer, self.iterations, self.checkpoint = table, scorer, iterations, checkpoint
        self.metric, self.n_distances = scorer.encoding.metric, 0
        self.kept: dict[int, PrunedRows] = {}
        self.begun: set[int] = set()

    def begin(self, k: int) -> None:
        self.begun.clear()

    def step_kept(self, prototypes: Prototypes, chunk: Chunk) -> Counted:
        if chunk.number not in self.kept:
            self.kept[chunk.number] = self.scorer.rows(chunk, self.iterations)
        data = self.kept[chunk.number]
        if chunk.number not in self.begun:
            self.begun.add(chunk.number)
            data.begin(prototypes.k)
        before = data.n_distances
        return data.step(prototypes), data.n_distances - before

    def step(self, prototypes: Prototypes) -> Totals:
        table, checkpoint = self.table, None if self.table.resident else self.checkpoint
        name = f"pass-{digest(prototypes.tobytes())}" if checkpoint else ""
        if checkpoint and (saved := checkpoint.load(name)):
            totals, evaluated = Totals(*saved[:-1]), int(saved[-1])
            table.n_passes += 1
        else:
            work = (
                partial(self.step_kept, prototypes)
                if table.resident
                else partial(count_chunk, self.scorer, prototypes)
            )
            totals, evaluated = table.fold("refine", self.scorer.encoding.names, work, add_counted)
            if checkpoint:
                checkpoint.save(name, [*totals, evaluated])
        self.n_distances += evaluated
        return totals

    def costliest(self, prototypes: Prototypes, count: int) -> Points:
        work = partial(costliest_of_chunk, self.scorer, prototypes, count)
        combine = partial(costliest_of_all, self.metric, prototypes, count)
        return self.table.fold("refill", self.scorer.encoding.names, work, combine)
