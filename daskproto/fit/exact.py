"""Exact passes over a table, as Lloyd's algorithm takes them."""

from functools import partial

from ..files.paths import digest
from ..model.scoring import Scorer
from ..solver.centres import add_totals
from ..solver.kernels.arrays import Metric, Prototypes, Totals
from ..solver.points import Points
from ..solver.rows import costliest
from ..table.chunk import Chunk
from ..table.runner import Runner
from .checkpoint import Checkpoint

FEW_PASSES = 6  # a run of no more is worth its graphs, which Dask's diagnostics can see
Step = tuple[Totals, int]  # with the distances that it took


def step_once(scorer: Scorer, prototypes: Prototypes, chunk: Chunk) -> Step:
    rows = scorer.assign(chunk, prototypes)
    return rows.count(), rows.n_distances


def add_steps(parts: list[Step]) -> Step:
    return add_totals([totals for totals, _ in parts]), sum(n_distances for _, n_distances in parts)


def costliest_of_chunk(scorer: Scorer, prototypes: Prototypes, count: int, chunk: Chunk) -> Points:
    return costliest(scorer.encoder.block(chunk), prototypes, scorer.encoder.metric, count)


def costliest_of_all(metric: Metric, prototypes: Prototypes, count: int, parts: list[Points]) -> Points:
    return costliest(Points.join(parts).block(), prototypes, metric, count)


class TableRows:
    """Chunks that the table keeps also keep their labels between passes. Other tasks are pure."""

    def __init__(self, runner: Runner, scorer: Scorer, iterations: int, checkpoint: Checkpoint) -> None:
        self.runner, self.scorer, self.iterations, self.checkpoint = runner, scorer, iterations, checkpoint
        self.metric, self.n_distances = scorer.encoder.metric, 0
        self.begun: set[int] = set()

    def begin(self, k: int) -> None:
        self.begun.clear()

    def step_kept(self, prototypes: Prototypes, chunk: Chunk) -> Step:
        data = chunk.remember(self.scorer, partial(self.scorer.rows, chunk, self.iterations))
        if chunk.number not in self.begun:
            self.begun.add(chunk.number)
            data.begin(prototypes.k)
        before = data.n_distances
        return data.step(prototypes), data.n_distances - before

    def step(self, prototypes: Prototypes) -> Totals:
        runner, names = self.runner, self.scorer.encoder.names
        if runner.keeps_chunks:
            totals, n_distances = runner.run(
                "refine",
                names,
                partial(self.step_kept, prototypes),
                add_steps,
                iterating=self.iterations > FEW_PASSES,
            )
        elif saved := self.checkpoint.load(name := f"pass-{digest(prototypes.tobytes())}"):
            totals, n_distances = Totals(*saved[:-1]), int(saved[-1])
            runner.n_passes += 1
        else:
            totals, n_distances = runner.run(
                "refine", names, partial(step_once, self.scorer, prototypes), add_steps
            )
            self.checkpoint.save(name, [*totals, n_distances])
        self.n_distances += n_distances
        return totals

    def costliest(self, prototypes: Prototypes, count: int) -> Points:
        work = partial(costliest_of_chunk, self.scorer, prototypes, count)
        combine = partial(costliest_of_all, self.metric, prototypes, count)
        return self.runner.run("refill", self.scorer.encoder.names, work, combine)
