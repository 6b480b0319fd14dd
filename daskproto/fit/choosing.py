"""Choosing k from one set of summaries and a sample."""

import logging
from collections.abc import Callable
from functools import partial

import numpy as np

from ..kernels.arrays import Block, Metric
from ..model.model import Scores
from ..solver.lloyd import Rules
from ..solver.points import Points
from ..solver.pruning import PrunedRows, Pruning
from ..solver.rows import Method
from ..solver.search import Found, search
from ..solver.seeding import plus_plus
from ..solver.silhouette import block_silhouette
from .settings import Settings

log = logging.getLogger("daskproto")
EFFORT = 0.3  # of one fit's search, for each k
SHUFFLES = 3
NEARLY_BEST = 0.85  # of the best silhouette
ELBOW = 1.7  # the fall in cost up to a k, over the fall after it


def fall_in_cost(block: Block, metric: Metric, k: int, rng: np.random.Generator) -> float:
    """Give the share of the cost that `k` clusters remove."""
    rows = PrunedRows(block, metric, Pruning(Method.NONE), 1)
    whole, parted = (
        search(rows, partial(plus_plus, block, metric, count, rng), tries, Rules(30, 1e-3), rng).cost
        for count, tries in ((1, 1), (k, 3))
    )
    return 1 - parted / whole if whole else 0.0


def has_structure(sample: Points, metric: Metric, k: int, rng: np.random.Generator) -> bool:
    """Tell whether the sample clusters better than its columns do, each shuffled on its own."""
    if sample.numbers.shape[1] + sample.codes.shape[1] < 2:
        return True  # there is nothing to shuffle apart
    shuffled = (
        Points(rng.permuted(sample.numbers, axis=0), rng.permuted(sample.codes, axis=0), sample.weights)
        for _ in range(SHUFFLES)
    )
    real, *chance = (fall_in_cost(points.block(), metric, k, rng) for points in (sample, *shuffled))
    return real > max(chance) + max(0.01, 0.3 / len(sample.weights) ** 0.5)


def rank(ks: list[int], costs: list[float], silhouettes: list[float]) -> list[int]:
    """Order the values of k by silhouette.

    The silhouette prefers two close clusters as one. So a larger k goes first if its silhouette is
    nearly the best and the cost stops falling there.
    """
    order, falls = np.argsort(-np.array(silhouettes), kind="stable").tolist(), -np.diff(costs) / np.diff(ks)
    elbows = [
        place
        for place in range(order[0] + 1, len(ks) - 1)
        if silhouettes[place] >= NEARLY_BEST * max(silhouettes)
        and falls[place - 1] > ELBOW * max(falls[place], 0)
    ]
    return [ks[place] for place in dict.fromkeys(elbows[-1:] + order)]


def choose_k(
    solve: Callable[[int, float], Found], sample: Points, metric: Metric, settings: Settings
) -> tuple[Found, Scores]:
    """Solve for each k, and give the best solution, with every score."""
    ks, block = settings.ks, sample.block()
    solutions = {k: solve(k, EFFORT) for k in ks}
    costs = [found.cost for found in solutions.values()]
    silhouettes = [block_silhouette(block, found.prototypes, metric) for found in solutions.values()]
    smallest = [float(found.sizes.min()) for found in solutions.values()]
    ranked, rng = rank(ks, costs, silhouettes)[:3], np.random.default_rng([settings.seed, 5])
    structured = any(has_structure(sample, metric, max(k, min(2, len(sample.weights))), rng) for k in ranked)
    scores = Scores(ks, costs, silhouettes, smallest, ranked, structured)
    (log.info if structured else log.warning)(scores.verdict())
    return min(solutions[ranked[0]], solve(ranked[0], 1.0), key=lambda found: found.cost), scores
