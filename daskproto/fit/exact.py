"""Exact passes over a table, as Lloyd's algorithm takes them."""

from functools import partial
from typing import NamedTuple

import numpy as np

from ..files.paths import digest
from ..model.scoring import Scorer
from ..solver.distances import costliest
from ..solver.kernels.arrays import Metric, Prototypes, Totals
from ..solver.points import Points
from ..solver.totals import add_totals, compact_totals, dense_totals
from ..table.chunk import Chunk
from ..table.runner import Runner
from .checkpoint import Checkpoint

FEW_PASSES = 6  # a run of no more is worth a graph for each pass, which Dask's diagnostics can see


class Step(NamedTuple):
    """The result of assigning some rows once."""

    totals: Totals
    n_distances: int

    @classmethod
    def add(cls, parts: list["Step"]) -> "Step":
        return cls(add_totals([part.totals for part in parts]), sum(part.n_distances for part in parts))


def step_afresh(scorer: Scorer, prototypes: Prototypes, chunk: Chunk) -> Step:
    rows = scorer.assign(chunk, prototypes)
    return Step(compact_totals(rows.count()), rows.n_distances)


def costliest_of_chunk(scorer: Scorer, prototypes: Prototypes, count: int, chunk: Chunk) -> Points:
    return costliest(scorer.encoder.block(chunk), prototypes, scorer.encoder.metric, count)


def costliest_of_parts(metric: Metric, prototypes: Prototypes, count: int, parts: list[Points]) -> Points:
    return costliest(Points.join(parts).block(), prototypes, metric, count)


class TableRows:
    """A whole table, for a run of at most `iterations`.

    Chunks that the runner keeps also keep their labels between passes, so that pruning can build on them.
    Every other task is pure, since a worker may die or lose its work to another.
    """

    def __init__(self, runner: Runner, scorer: Scorer, iterations: int, checkpoint: Checkpoint) -> None:
        self.runner = runner
        self.scorer = scorer
        self.iterations = iterations
        self.checkpoint = checkpoint
        self.metric = scorer.encoder.metric
        self.n_distances = 0
        self._begun: set[int] = set()  # the kept chunks that have had a pass in this run

    def begin(self, k: int) -> None:
        self._begun.clear()

    def step(self, prototypes: Prototypes) -> Totals:
        step = self._step_kept(prototypes) if self.runner.keeps_chunks else self._step_streamed(prototypes)
        self.n_distances += step.n_distances
        return step.totals

    def costliest(self, prototypes: Prototypes, count: int) -> Points:
        work = partial(costliest_of_chunk, self.scorer, prototypes, count)
        combine = partial(costliest_of_parts, self.metric, prototypes, count)
        return self.runner.run("refill", self.scorer.encoder.names, work, combine)

    def _step_kept(self, prototypes: Prototypes) -> Step:
        def step_chunk(chunk: Chunk) -> Step:
            rows = chunk.remember(self.scorer, partial(self.scorer.rows, chunk, self.iterations))
            if chunk.number not in self._begun:
                self._begun.add(chunk.number)
                rows.begin(prototypes.k)
            before = rows.n_distances
            totals = rows.step(prototypes)
            return Step(totals, rows.n_distances - before)

        names = self.scorer.encoder.names
        return self.runner.run("refine", names, step_chunk, Step.add, iterating=self.iterations > FEW_PASSES)

    def _step_streamed(self, prototypes: Prototypes) -> Step:
        name = f"pass-{digest(prototypes.tobytes())}"
        saved = self.checkpoint.load(name)
        if saved is not None:
            self.runner.n_passes += 1  # as in an unbroken run
            n_distances = int(saved.pop("n_distances"))
            return Step(Totals(**saved), n_distances)
        work = partial(step_afresh, self.scorer, prototypes)
        step = self.runner.run("refine", self.scorer.encoder.names, work, Step.add)
        step = step._replace(totals=dense_totals(step.totals))
        self.checkpoint.save(name, step.totals._asdict() | {"n_distances": np.array(step.n_distances)})
        return step
