"""Choosing k from one set of summaries and a sample."""

import logging
from collections.abc import Callable

import numpy as np

from ..arrays import Array
from ..model.model import Scores
from ..solver.kernels.arrays import Metric, Prototypes
from ..solver.lloyd import Rules
from ..solver.points import Points
from ..solver.search import Found
from ..solver.silhouette import block_silhouette
from ..solver.stability import quick_fit, stability
from .settings import Settings

log = logging.getLogger("daskproto")
EFFORT = 0.3  # of one fit's search, for each k
MOST_REFITTED = 2000  # rows of the sample
SWEEP_BOOTSTRAPS = 4
SMALLEST = 0.02  # of the rows, in any cluster; past 20 clusters, 40% of an even share
ENOUGH = 0.5  # of the best gain
SOUND, VERY_SOUND = 0.85, 0.95
NEARLY_BEST = 0.85  # of the best silhouette
ELBOW = 2.0  # the fall in cost up to a k, over the steepest fall after it
PARTED = 0.6  # a silhouette
APART = 1.3  # the least ratio between two candidates


def gain(points: Points, metric: Metric, start: Prototypes, rules: Rules, rng: np.random.Generator) -> float:
    """Give the log of how much more it costs to cluster the same columns, each shuffled on its own."""
    shuffled = Points(
        rng.permuted(points.numbers, axis=0), rng.permuted(points.codes, axis=0), points.weights
    )
    chance, real = (quick_fit(each, metric, start, rules, rng).cost for each in (shuffled, points))
    return float(np.log(chance / max(real, chance / 1000))) if chance > 0 else 0.0


def is_plain(scores: Scores) -> Array:
    """Find each k at which the cost stops falling, and the clusters are well parted and very stable."""
    falls, silhouettes = -np.diff(scores.cost) / np.diff(scores.k), np.array(scores.silhouette)
    stops = np.zeros(len(scores.k), bool)
    stops[1:-1] = falls[:-1] > ELBOW * np.maximum.accumulate(falls[::-1].clip(0))[::-1][1:]
    stops[-1] = silhouettes[-1] == silhouettes.max()  # no later fall is known
    return (
        stops & (silhouettes >= NEARLY_BEST * silhouettes.max()) & (np.array(scores.stability) > VERY_SOUND)
    )


def rank(scores: Scores, total: float) -> list[int]:
    """Order the values of k. First comes one that is plainly right, else the largest that is worth having."""
    ks, gains, steady = np.array(scores.k), np.array(scores.gain), np.array(scores.stability)
    roomy = np.array(scores.smallest_cluster) >= total * np.minimum(SMALLEST, 0.4 / ks)
    sound = roomy & (steady >= SOUND)
    enough = ks[np.argmax(gains >= min(ENOUGH * gains.max(), gains.max()))]
    if scores.silhouette[0] < PARTED:  # two clusters say little, unless they stand far apart
        enough = max(enough, 3)
    wanted = sound & (is_plain(scores) | (ks <= enough))
    merit = np.where(sound, scores.silhouette, steady)
    best = ks[wanted][-1:].tolist()
    return list(dict.fromkeys(best + ks[np.lexsort((-merit, ~sound, ~roomy))].tolist()))


def unlike(ranked: list[int]) -> list[int]:
    """Pick three, passing over near neighbours of those already picked while there are others."""
    picked: list[int] = []
    for k in ranked:
        if all(max(k, other) >= APART * min(k, other) for other in picked):
            picked.append(k)
    return list(dict.fromkeys(picked + ranked))[:3]


def choose_k(
    solve: Callable[[int, float], Found], sample: Points, metric: Metric, settings: Settings
) -> tuple[Found, Scores]:
    """Solve for each k, and give the best solution, with every score."""
    rules, block, rng = settings.rules, sample.block(), np.random.default_rng([settings.seed, 5])
    few = sample.take(np.arange(min(len(sample.weights), MOST_REFITTED)))
    solutions = {k: solve(k, EFFORT) for k in settings.ks}
    found = list(solutions.values())
    gains = [gain(few, metric, each.prototypes, rules, rng) for each in found]
    alone = few.numbers.shape[1] + few.codes.shape[1] < 2  # there is nothing to shuffle apart
    scores = Scores(
        k=settings.ks,
        cost=[each.cost for each in found],
        silhouette=[block_silhouette(block, each.prototypes, metric, rules.dissimilarity) for each in found],
        smallest_cluster=[float(each.sizes.min()) for each in found],
        candidates=[],
        structured=bool(alone or np.median(gains) > max(0.015, 0.7 / len(few.weights) ** 0.5)),
        stability=[stability(few, metric, each.prototypes, rules, rng, SWEEP_BOOTSTRAPS) for each in found],
        gain=gains,
    )
    scores = scores._replace(candidates=unlike(rank(scores, found[0].sizes.sum())))
    (log.info if scores.structured else log.warning)(scores.verdict())
    swept, again = solutions[scores.candidates[0]], solve(scores.candidates[0], 1.0)
    keeps_floor = again.sizes.min() >= min(swept.sizes.min(), SMALLEST * swept.sizes.sum())
    return again if again.cost < swept.cost and keeps_floor else swept, scores
