"""One fit, stage by stage."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from ..kernels.arrays import Block, Prototypes
from ..solver import peaks
from ..solver.costs import DISSIMILARITIES
from ..solver.lloyd import Rules, lloyd, refill
from ..solver.points import Points
from ..solver.pruning import PrunedRows, Pruning
from ..solver.rows import Method
from ..solver.search import Found, effort, search
from ..solver.seeding import add_seeds, plus_plus, random_rows
from ..solver.summaries import Summaries, affordable
from ..table.table import Table
from .census import by_size, take_census
from .checkpoint import Checkpoint
from .model import Model
from .objective import Objective
from .overview import FLAT, Overview, Summariser, sample_rows
from .passes import Passes
from .scoring import Scorer
from .settings import Settings, is_word
from .staleness import check_statistics
from .starts import given_start

MAP_ALPHA = 0.1
FEWEST_SUMMARIES = 1024  # over all chunks, under strategy="auto"
MOST_COUNTS = 2**27  # clusters times levels
REFILLS = 3


def once(make: Callable[[Any], Any]) -> Any:
    """Cache a property. Python 3.11's own has one lock for all fits, which then deadlock in tasks."""

    def get(self: Any) -> Any:
        if make.__name__ not in vars(self):
            vars(self)[make.__name__] = make(self)
        return vars(self)[make.__name__]

    return property(get)


def pruning_of(settings: Settings) -> Pruning:
    alpha = 1.0 if is_word(settings.alpha, "auto") else float(settings.alpha)
    method = Method.TRIANGLE if alpha < 1 and settings.pruning == "auto" else Method(settings.pruning)
    return Pruning(method, alpha, settings.prune_from)


class Fit:
    """`k` is the most clusters that will be asked for."""

    def __init__(
        self,
        table: Table,
        objective: Objective,
        settings: Settings,
        k: int,
        seed: int,
        checkpoint: Checkpoint | None,
    ) -> None:
        self.table, self.objective, self.settings, self.k = table, objective, settings, k
        self.seed, self.checkpoint, self.metric = seed, checkpoint, objective.features.metric
        if k * (levels := self.metric.offsets[-1] + objective.extras.metric.offsets[-1]) > MOST_COUNTS:
            raise ValueError(
                f"{k:,} clusters times {levels:,} levels passes the limit of {MOST_COUNTS:,}. Ask for fewer."
            )
        self.scorer = Scorer.of(table, objective.features, pruning_of(settings))
        self.rules = Rules(settings.max_iter, settings.tol, DISSIMILARITIES[settings.dissimilarity])
        self.start = given_start(
            settings.init, objective.features, list(objective.columns), settings.dissimilarity
        )
        self.method = settings.init if self.start is None else "given"
        self.one_pass = settings.strategy == "one-pass" or (
            settings.strategy == "auto" and table.n_chunks > 1
        )
        self.searching = (
            settings.strategy != "lloyd" and self.method == "k-means++" and is_word(settings.n_init, "auto")
        )
        self.sampled = sample_rows(table.n_rows, seed)
        self.counted: list[Any] = []  # whatever has evaluated costs

    @once
    def overview(self) -> Overview:
        settings, table, scorer = self.settings, self.table, self.scorer
        count = settings.oversample * self.k
        if settings.strategy == "auto":
            count = max(count, min(FEWEST_SUMMARIES, 64 * count) // table.n_chunks)
        keep = max(FLAT // 2, settings.oversample * self.k)
        count = affordable(count, self.k, self.metric) * (self.one_pass or self.method == "k-means++")
        if is_word(settings.alpha, "auto"):
            scorer = replace(scorer, pruning=replace(scorer.pruning, alpha=MAP_ALPHA))
        overview = Summariser(scorer, count, keep, self.sampled, self.seed, self.start, self.checkpoint).run(
            table
        )
        self.counted.append(overview)
        return overview

    @once
    def summaries(self) -> Summaries:
        self.counted.append(summaries := Summaries(self.overview.summaries, self.metric))
        return summaries

    @once
    def rows(self) -> PrunedRows:
        """The one chunk of a small table."""
        names = self.objective.features.names + self.objective.extras.names
        self.counted.append(rows := self.scorer.rows(self.table.load(names)[0], self.settings.max_iter))
        return rows

    @once
    def sample(self) -> Points:
        """Rows of positive weight, in random order."""
        sample = (
            Points.pick(self.rows.block, self.sampled) if self.table.n_chunks == 1 else self.overview.sample
        )
        if not sample.weights.any():
            sample = self.passes(1).costliest(
                Prototypes.matching(self.metric.centre[None] + 1, sample.codes[:1]), self.k
            )
        return sample.take(np.random.default_rng([self.seed, 4]).permutation(np.flatnonzero(sample.weights)))

    @property
    def direct(self) -> bool:
        """Whether the search runs on rows. On a table of some size, it goes further on summaries."""
        if self.one_pass or self.table.n_chunks > 1:
            return False
        return not self.searching or self.table.n_rows <= 4 * max(
            FEWEST_SUMMARIES, self.settings.oversample * self.k
        )

    def passes(self, iterations: int) -> Passes:
        scorer = self.scorer.exact() if self.one_pass else self.scorer
        self.counted.append(passes := Passes(self.table, scorer, iterations, self.checkpoint))
        return passes

    def seeds(self, k: int | None, rng: np.random.Generator) -> Prototypes:
        """Give starting prototypes. Without `k`, the method decides how many."""
        if self.start is not None:
            return self.start
        if self.method in ("density", "threshold"):
            points = self.sample.take(np.arange(min(len(self.sample.weights), peaks.MOST_ROWS)))
            seeds = (peaks.by_density if self.method == "density" else peaks.by_threshold)(
                points, self.metric, k
            )
            return add_seeds(points.block(), self.metric, seeds, k or seeds.k, rng)
        assert k is not None
        if self.method == "random":
            return random_rows(self.rows.block if self.direct else self.sample_block, self.metric, k, rng)
        return plus_plus((self.rows if self.direct else self.summaries).block, self.metric, k, rng)

    @once
    def sample_block(self) -> Block:
        return self.sample.block()

    def solve(self, k: int | None, share: float = 1.0) -> Found:
        """Find prototypes, on the rows or on summaries, with a `share` of the usual effort."""
        settings, rng = self.settings, np.random.default_rng([self.seed, 0, k or 0])
        data: Any = (
            self.rows
            if self.direct
            else self.passes(settings.max_iter)
            if settings.strategy == "lloyd"
            else self.summaries
        )
        restarts, swaps = 1, 0
        if self.method in ("k-means++", "random") and not is_word(settings.n_init, "auto"):
            restarts = settings.n_init
        elif self.method in ("k-means++", "random") and settings.strategy != "lloyd":
            restarts, swaps = effort(data.block.n_rows, self.table.n_rows, k or 1, self.metric, share)

        def start() -> Prototypes:
            seeds = self.seeds(k, rng)
            # Clusters that start on top of another are empty, so they take the costliest rows.
            return seeds.take(np.arange(k or seeds.k) % seeds.k)

        return search(data, start, restarts, swaps * self.searching, self.rules, rng)

    def refine(self, found: Found) -> Found:
        settings = self.settings
        if self.one_pass and settings.refine:
            data: Any = self.passes(settings.refine)
            rules = self.rules._replace(max_iter=settings.refine)
        elif (
            settings.strategy == "auto"
            and not self.one_pass
            and self.start is None
            and found.n_iter < settings.max_iter
        ):
            # Restarts stop at `tol`; the best goes on until its prototypes are its clusters' own centres.
            data, rules = self.rows, self.rules._replace(max_iter=settings.max_iter - found.n_iter, tol=0)
        else:
            return found
        solution = lloyd(data, found.prototypes, rules, found.cost)
        more = solution.n_iter - solution.prototypes.same_as(found.prototypes)
        return Found(
            solution.prototypes, solution.totals.sizes, solution.cost, found.n_iter + more, found.rivals
        )

    def finish(self, found: Found, k: int | None, about: dict[str, Any]) -> Model:
        found, renumber, scorer = self.refine(found), self.start is None, self.scorer.exact()
        prototypes = found.prototypes.take(by_size(found.sizes)) if renumber else found.prototypes
        k = k or prototypes.k
        if not self.direct and prototypes.k < k:  # summaries may be fewer than the distinct rows
            prototypes = prototypes.take(np.arange(k) % prototypes.k)
        for attempt in range(REFILLS + 2):
            prototypes, census = take_census(
                self.table, scorer, self.objective, prototypes, self.sampled, renumber
            )
            self.counted.append(census)
            totals = census.tally.totals
            if totals.members.all():
                break
            if attempt < REFILLS:
                filled = refill(self.passes(1), totals, self.rules.dissimilarity)
                prototypes = self.rules.dissimilarity.update(filled, self.metric)
            else:
                prototypes = prototypes.take(np.flatnonzero(totals.members))
        self.table.check_unchanged()
        if prototypes.k < k:
            warnings.warn(
                f"Found {prototypes.k} clusters where {k} were asked for: too few rows are distinct.",
                ConvergenceWarning,
                stacklevel=4,
            )
        self.labels = census.labels[0] if census.labels else None
        counts = {"n_iter": found.n_iter, "n_passes": max(self.table.n_passes, 1)}
        counts["n_distances"] = sum(int(each.n_distances) for each in self.counted)
        model = Model(self.objective, prototypes, *census.tally, about | counts, census.sample, found.rivals)
        check_statistics(model, self.table)
        return model
