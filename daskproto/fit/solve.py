"""Stage 3: search for prototypes, at one k or at the best of several."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from ..model.model import Scores
from ..objective.objective import Objective
from ..schema.sampling import sample_for_fit
from ..solver import peaks
from ..solver.kernels.arrays import Prototypes
from ..solver.lloyd import Clustering
from ..solver.points import Points
from ..solver.rows import Rows
from ..solver.search import effort, search
from ..solver.seeding import add_seeds, plus_plus, random_rows
from ..table.runner import Runner
from .select_k import select_k
from .settings import Seeding, Settings, Strategy, Stream, generator
from .summarise import SearchInput

MOST_POINTS = 5000  # of the sample; a sweep scores every k on them, and more would hardly move a silhouette
RANDOM_SEEDINGS = (Seeding.PLUS_PLUS, Seeding.RANDOM)  # the others give one start, and can find k


@dataclass(frozen=True, kw_only=True)
class SearchOutcome:
    """The best prototypes so far, and what it took to find them."""

    best: Clustering
    k: int  # as asked or chosen; `best` has fewer if too few summaries are distinct
    scores: Scores | None  # of a sweep
    n_distances: int


def sampled_points(runner: Runner, objective: Objective, settings: Settings) -> Points:
    """Give rows of positive weight, in random order, so that the first few are a sample too."""
    encoder = objective.encoder
    chunk = sample_for_fit(runner, encoder.columns)
    points = Points.pick(encoder.block(chunk), np.arange(chunk.n_rows))
    order = generator(settings.seed, Stream.SAMPLE_ORDER).permutation(np.flatnonzero(points.weights))
    return points.take(order[:MOST_POINTS])


@dataclass(frozen=True, kw_only=True)
class Searcher:
    source: SearchInput
    sample: Points | None  # if the seeding or a sweep needs it
    n_rows: int
    settings: Settings

    def seeds(self, k: int | None, rng: np.random.Generator) -> Prototypes:
        """Give starting prototypes, by the method that was asked for. Without `k`, it decides how many."""
        source = self.source
        seeding = self.settings.seeding
        metric = source.data.metric
        if source.start is not None:
            return source.start
        if seeding is Seeding.PLUS_PLUS:
            assert k and source.seed_points
            return plus_plus(source.seed_points, metric, k, rng)
        assert self.sample
        if seeding is Seeding.RANDOM:
            assert k
            rows = source.data.source if isinstance(source.data, Rows) else self.sample.block()
            return random_rows(rows, metric, k, rng)
        few = self.sample.take(np.arange(min(len(self.sample.weights), peaks.MOST_ROWS)))
        find_peaks = peaks.by_density if seeding is Seeding.DENSITY else peaks.by_threshold
        seeds = find_peaks(few, metric, k)
        return add_seeds(few.block(), metric, seeds, k or seeds.k, rng)

    def start(self, k: int | None, rng: np.random.Generator) -> Prototypes:
        """Repeat seeds if there are too few. The copies stay empty, and so take the costliest rows."""
        seeds = self.seeds(k, rng)
        return seeds.take(np.arange(k or seeds.k) % seeds.k)

    def attempts(self, k: int | None, share: float) -> tuple[int, int]:
        """Give the number of restarts, and of swaps."""
        settings = self.settings
        points = self.source.seed_points
        if settings.seeding not in RANDOM_SEEDINGS:  # every restart would be the same
            return 1, 0
        if settings.n_init:
            return settings.n_init, 0
        if settings.strategy is Strategy.LLOYD or not points or not k:
            return 1, 0
        restarts, swaps = effort(points.n_rows, self.n_rows, k, self.source.data.metric, share)
        return restarts, swaps if settings.swaps else 0

    def search(self, k: int | None, share: float = 1.0) -> Clustering:
        """Search with a `share` of the usual effort."""
        rng = generator(self.settings.seed, Stream.SEARCH, k or 0)
        restarts, swaps = self.attempts(k, share)
        start = partial(self.start, k, rng)
        return search(
            self.source.data, start, restarts, self.settings.rules, rng, swaps, self.source.seed_points
        )


def solve(runner: Runner, objective: Objective, source: SearchInput, settings: Settings) -> SearchOutcome:
    seeds_decide_k = settings.auto_k and settings.seeding not in RANDOM_SEEDINGS
    sweeping = not settings.fixed_k and not seeds_decide_k
    sample = None
    if sweeping or settings.seeding not in (None, Seeding.PLUS_PLUS):
        sample = sampled_points(runner, objective, settings)
    searcher = Searcher(source=source, sample=sample, n_rows=runner.table.n_rows, settings=settings)

    scores = None
    if sweeping:
        assert sample
        best, scores = select_k(searcher.search, sample, objective.metric, settings)
    else:
        best = searcher.search(None if seeds_decide_k else settings.ks[0])
    return SearchOutcome(
        best=best,
        k=settings.ks[0] if settings.fixed_k else best.prototypes.k,
        scores=scores,
        n_distances=source.n_distances + source.data.n_distances,
    )
