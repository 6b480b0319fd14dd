"""Choosing k from one set of summaries and a sample. docs/methods.md gives the rule in words."""

import logging
from collections.abc import Callable

import numpy as np

from ..arrays import Mask
from ..model.model import Scores
from ..solver.kernels.arrays import Metric, Prototypes
from ..solver.lloyd import Clustering, LloydOptions
from ..solver.points import Points
from ..solver.validity import block_silhouette, quick_fit, stability
from .settings import Settings, Stream, generator

log = logging.getLogger("daskproto")

# A sweep solves every k, so it does each more cheaply. The winner is then searched again in full.
SWEEP_EFFORT = 0.3  # of one fit's search
MOST_REFITTED = 2000  # rows of the sample, for the bootstrap fits and the shuffled one
SWEEP_BOOTSTRAPS = 4

# A k is *sound* if its clusters are stable, and none is too small to be of use.
SOUND_STABILITY = 0.85
SMALLEST_SHARE = 0.02
SMALLEST_OF_EVEN = 0.4  # past 20 clusters, this much of an even share will do
# A sound k is *plainly right* if the cost stops falling there, and it is well separated and very stable.
ELBOW = 2.0  # the fall in cost up to it, over the steepest fall after it
NEARLY_BEST_SILHOUETTE = 0.85  # of the best
VERY_STABLE = 0.95
# Otherwise, more clusters are *worth having* until they reach this share of the best gain.
ENOUGH_GAIN = 0.5
CLEAR_SILHOUETTE = 0.6  # two clusters say little, unless they stand this far apart
FEWEST_WORTH_HAVING = 3

N_CANDIDATES = 3
CANDIDATE_RATIO = 1.3  # the least between two candidates, so that each is a real alternative
MOST_COST_RATIO = 1000  # keeps the gain finite where the real rows cost nothing
# Tables with no structure show gains up to these: a floor, and sampling noise over the root of the rows.
LEAST_GAIN = 0.015
CHANCE_GAIN = 0.7


def gain(
    points: Points, metric: Metric, start: Prototypes, rules: LloydOptions, rng: np.random.Generator
) -> float:
    """Give the log of how much more it costs to cluster the same columns, each shuffled on its own."""
    shuffled = Points(
        rng.permuted(points.numbers, axis=0), rng.permuted(points.codes, axis=0), points.weights
    )
    shuffled_cost = quick_fit(shuffled, metric, start, rules, rng).cost
    real_cost = quick_fit(points, metric, start, rules, rng).cost
    if shuffled_cost <= 0:
        return 0.0
    return float(np.log(shuffled_cost / max(real_cost, shuffled_cost / MOST_COST_RATIO)))


def is_plainly_right(scores: Scores) -> Mask:
    silhouettes = np.array(scores.silhouette)
    falls = -np.diff(scores.cost) / np.diff(scores.k)  # from each k to the next
    steepest_from = np.maximum.accumulate(falls[::-1].clip(0))[::-1]
    at_elbow = np.zeros(len(scores.k), bool)
    at_elbow[1:-1] = falls[:-1] > ELBOW * steepest_from[1:]
    at_elbow[-1] = silhouettes[-1] == silhouettes.max()  # no later fall is known
    well_separated = silhouettes >= NEARLY_BEST_SILHOUETTE * silhouettes.max()
    return at_elbow & well_separated & (np.array(scores.stability) > VERY_STABLE)


def most_worth_having(scores: Scores) -> int:
    gains = np.array(scores.gain)
    enough = min(ENOUGH_GAIN * gains.max(), gains.max())  # even the best may be negative
    k = scores.k[int(np.argmax(gains >= enough))]
    return max(k, FEWEST_WORTH_HAVING) if scores.silhouette[0] < CLEAR_SILHOUETTE else k


def rank(scores: Scores, total_weight: float) -> list[int]:
    """Order the values of k. First comes the largest sound one that is plainly right or worth having."""
    ks = np.array(scores.k)
    stabilities = np.array(scores.stability)
    least_sizes = total_weight * np.minimum(SMALLEST_SHARE, SMALLEST_OF_EVEN / ks)
    large_enough = np.array(scores.smallest_cluster) >= least_sizes
    sound = large_enough & (stabilities >= SOUND_STABILITY)
    wanted = sound & (is_plainly_right(scores) | (ks <= most_worth_having(scores)))
    winner = ks[wanted][-1:].tolist()

    # Then come the other sound ones by silhouette, and the rest by stability. The last key sorts first.
    merits = np.where(sound, scores.silhouette, stabilities)
    others = ks[np.lexsort((-merits, ~sound, ~large_enough))].tolist()
    return list(dict.fromkeys(winner + others))


def unlike(ranked: list[int]) -> list[int]:
    """Pick the candidates, passing over near neighbours of those already picked while there are others."""
    picked: list[int] = []
    for k in ranked:
        if all(max(k, other) >= CANDIDATE_RATIO * min(k, other) for other in picked):
            picked.append(k)
    return list(dict.fromkeys(picked + ranked))[:N_CANDIDATES]


def score_solutions(
    solutions: list[Clustering], sample: Points, metric: Metric, settings: Settings
) -> Scores:
    rules = settings.rules
    rng = generator(settings.seed, Stream.SWEEP)
    block = sample.block()
    few = sample.take(np.arange(min(len(sample.weights), MOST_REFITTED)))
    all_prototypes = [solution.prototypes for solution in solutions]
    gains = [gain(few, metric, prototypes, rules, rng) for prototypes in all_prototypes]
    stabilities = [stability(few, metric, each, rules, rng, SWEEP_BOOTSTRAPS) for each in all_prototypes]
    silhouettes = [block_silhouette(block, each, metric, rules.dissimilarity) for each in all_prototypes]

    one_column = few.numbers.shape[1] + few.codes.shape[1] < 2  # then there is nothing to shuffle apart
    by_chance = max(LEAST_GAIN, CHANCE_GAIN / len(few.weights) ** 0.5)
    scores = Scores(
        k=settings.ks,
        cost=[solution.cost for solution in solutions],
        silhouette=silhouettes,
        smallest_cluster=[float(solution.sizes.min()) for solution in solutions],
        candidates=[],
        structured=bool(one_column or np.median(gains) > by_chance),
        stability=stabilities,
        gain=gains,
    )
    return scores._replace(candidates=unlike(rank(scores, solutions[0].sizes.sum())))


def select_k(
    search: Callable[[int, float], Clustering], sample: Points, metric: Metric, settings: Settings
) -> tuple[Clustering, Scores]:
    """Search at each k, and give the best solution, with every score."""
    solutions = {k: search(k, SWEEP_EFFORT) for k in settings.ks}
    scores = score_solutions(list(solutions.values()), sample, metric, settings)
    log.log(logging.INFO if scores.structured else logging.WARNING, scores.verdict())

    k = scores.candidates[0]
    swept = solutions[k]
    thorough = search(k, 1.0)
    # A lower cost is no gain if it comes from a cluster that the sweep would have passed over.
    least_size = min(swept.sizes.min(), SMALLEST_SHARE * swept.sizes.sum())
    if thorough.cost < swept.cost and thorough.sizes.min() >= least_size:
        return thorough, scores
    return swept, scores
