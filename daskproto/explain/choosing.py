"""Choosing k from one set of summaries and a sample."""

import logging
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ..kernels.arrays import Block, Metric
from ..pipeline.fitting import Fit
from ..solver.lloyd import Rules
from ..solver.points import Points
from ..solver.pruning import PrunedRows, Pruning
from ..solver.rows import Method
from ..solver.search import Found, search
from ..solver.seeding import plus_plus
from .silhouette import block_silhouette

log = logging.getLogger("daskproto")
SCORES = ("cost", "silhouette", "smallest_cluster")
EFFORT = 0.3  # of one fit's search, for each k
SHUFFLES = 3
NEARLY_BEST = 0.85  # of the best silhouette
ELBOW = 1.7  # the fall in cost up to a k, over the fall after it


def fall_in_cost(block: Block, metric: Metric, k: int, rng: np.random.Generator) -> float:
    """Give the share of the cost that `k` clusters remove."""
    rows = PrunedRows(block, metric, Pruning(Method.NONE), 1)
    whole, parted = (
        search(rows, partial(plus_plus, block, metric, count, rng), tries, 0, Rules(30, 1e-3), rng).cost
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


def choose_k(fit: Fit, candidates: list[int]) -> tuple[Found, dict[str, Any]]:
    """Solve for each k, and give the best solution, with every score."""
    solutions = {k: fit.solve(k, EFFORT) for k in candidates}
    sample, n_rows = fit.sample_block, fit.table.n_rows
    costs = [found.cost for found in solutions.values()]
    silhouettes = [block_silhouette(sample, found.prototypes, fit.metric) for found in solutions.values()]
    smallest = [float(found.sizes.min()) for found in solutions.values()]
    scores = dict(zip(("k", *SCORES), (candidates, costs, silhouettes, smallest), strict=True))
    ranked = rank(candidates, costs, silhouettes)[:3]
    rng = np.random.default_rng([fit.seed, 5])
    structured = any(has_structure(fit.sample, fit.metric, max(k, min(2, n_rows)), rng) for k in ranked)
    found = scores | {"candidates": ranked, "structured": structured}
    (log.info if structured else log.warning)(verdict(found))
    best = min(solutions[ranked[0]], fit.solve(ranked[0]), key=lambda solution: solution.cost)
    return best, found


def scores_of(found: dict[str, Any]) -> pd.DataFrame:
    scores = pd.DataFrame({name: found[name] for name in SCORES}, pd.Index(found["k"], name="k"))
    scores.attrs["estimated"] = True
    return scores.rename_axis(columns="estimates")


def verdict(found: dict[str, Any]) -> str:
    silhouettes = dict(zip(found["k"], found["silhouette"], strict=True))
    best = ", ".join(f"k = {k:d} ({silhouettes[k]:.3f})" for k in found["candidates"])
    doubt = " The table shows no more structure than its columns shuffled apart, so any k is arbitrary."
    return f"Best candidates, with their estimated silhouettes: {best}.{'' if found['structured'] else doubt}"
