"""Stage 3: search the summaries for prototypes, at one k or at the best of several."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from ..model.model import Scores
from ..objective.objective import Objective
from ..schema.sampling import sample_for_fit
from ..solver import peaks
from ..solver.kernels.arrays import Prototypes
from ..solver.points import Points
from ..solver.pruning import PrunedRows
from ..solver.search import Found, effort, search
from ..solver.seeding import add_seeds, plus_plus, random_rows
from ..table.runner import Runner
from .select_k import choose_k
from .settings import Seeding, Settings, Strategy
from .summarise import Summarised

MOST_POINTS = 5000  # of the sample, for seeds and for scoring a sweep
RANDOM_SEEDINGS = (Seeding.PLUS_PLUS, Seeding.RANDOM)  # the others give one start, and can find k


class Result(NamedTuple):
    found: Found
    k: int  # as asked or chosen; `found` has fewer if too few summaries are distinct
    scores: Scores | None
    n_distances: int


def sampled_points(runner: Runner, objective: Objective, settings: Settings) -> Points:
    """Give rows of positive weight, in random order."""
    encoder = objective.encoder
    chunk = sample_for_fit(runner, encoder.columns)
    points = Points.pick(encoder.block(chunk), np.arange(chunk.n_rows))
    rng = np.random.default_rng([settings.seed, 4])
    return points.take(rng.permutation(np.flatnonzero(points.weights))[:MOST_POINTS])


@dataclass
class Solver:
    summaries: Summarised
    sample: Points | None
    n_rows: int
    settings: Settings

    def seeds(self, k: int | None, rng: np.random.Generator) -> Prototypes:
        """Give starting prototypes. Without `k`, the method decides how many."""
        data, points, start, *_ = self.summaries
        seeding, metric = self.settings.seeding, data.metric
        if start is not None:
            return start
        if k and points and seeding is Seeding.PLUS_PLUS:
            return plus_plus(points, metric, k, rng)
        assert self.sample
        if k and seeding is Seeding.RANDOM:
            return random_rows(
                data.block if isinstance(data, PrunedRows) else self.sample.block(), metric, k, rng
            )
        few = self.sample.take(np.arange(min(len(self.sample.weights), peaks.MOST_ROWS)))
        seeds = (peaks.by_density if seeding is Seeding.DENSITY else peaks.by_threshold)(few, metric, k)
        return add_seeds(few.block(), metric, seeds, k or seeds.k, rng)

    def start(self, k: int | None, rng: np.random.Generator) -> Prototypes:
        """Clusters that start on top of another are empty, so they take the costliest rows."""
        seeds = self.seeds(k, rng)
        return seeds.take(np.arange(k or seeds.k) % seeds.k)

    def solve(self, k: int | None, share: float = 1.0) -> Found:
        """Search with a `share` of the usual effort."""
        settings, (data, points, *_) = self.settings, self.summaries
        rng = np.random.default_rng([settings.seed, 0, k or 0])
        restarts, swaps = 1, 0
        if settings.seeding in RANDOM_SEEDINGS and settings.n_init:
            restarts = settings.n_init
        elif settings.seeding in RANDOM_SEEDINGS and settings.strategy is not Strategy.LLOYD and points and k:
            restarts, swaps = effort(points.n_rows, self.n_rows, k, data.metric, share)
        return search(
            data,
            partial(self.start, k, rng),
            restarts,
            settings.rules,
            rng,
            swaps if settings.swaps else 0,
            points,
        )


def solve(runner: Runner, objective: Objective, summaries: Summarised, settings: Settings) -> Result:
    seeds_decide = settings.auto_k and settings.seeding not in RANDOM_SEEDINGS
    sweeping = not settings.fixed_k and not seeds_decide
    needs_sample = sweeping or settings.seeding not in (None, Seeding.PLUS_PLUS)
    sample = sampled_points(runner, objective, settings) if needs_sample else None
    solver, scores = Solver(summaries, sample, runner.table.n_rows, settings), None
    if sweeping and sample:
        found, scores = choose_k(solver.solve, sample, objective.metric, settings)
    else:
        found = solver.solve(None if seeds_decide else settings.ks[0])
    k = settings.ks[0] if settings.fixed_k else found.prototypes.k
    return Result(found, k, scores, summaries.n_distances + summaries.data.n_distances)
