"""Looking past the first local optimum: restarts, then swaps."""

import heapq
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from .centres import centres
from .kernels.arrays import Block, Metric, Prototypes, Totals
from .lloyd import Data, Rules, Solution, lloyd
from .seeding import add_seeds

WIDEST_SWAP = 6
PATIENCE = 12  # swaps in a row that may gain nothing


class Found(NamedTuple):
    prototypes: Prototypes
    sizes: Array
    cost: float
    n_iter: int


def merge_costs(totals: Totals, prototypes: Prototypes, metric: Metric) -> Array:
    """Estimate the rise in cost from merging each pair of clusters."""
    sizes, costs = totals.sizes, np.zeros((prototypes.k, prototypes.k))
    for means in prototypes.means.T.astype(float):
        costs += (means[:, None] - means) ** 2
    costs *= sizes[:, None] * sizes / (sizes[:, None] + sizes)
    for modes, first, weight in zip(prototypes.modes.T, metric.offsets, metric.weights, strict=False):
        matches = totals.level_counts[:, first + modes]
        losses = matches.diagonal()[:, None] - matches
        costs += weight * np.minimum(losses, losses.T)
    np.fill_diagonal(costs, np.inf)
    return costs


def merge_down(solution: Solution, metric: Metric, k: int) -> Prototypes:
    """Merge the cheapest disjoint pairs of clusters until `k` are left."""
    totals = Totals(*(field.copy() for field in solution.totals))
    costs, kept = merge_costs(totals, solution.prototypes, metric), np.ones(len(totals.sizes), bool)
    heap = list(zip(costs.min(axis=1).tolist(), range(len(kept)), strict=True))
    heapq.heapify(heap)
    for _ in range(len(kept) - k):
        cost, first = heapq.heappop(heap)
        while (now := costs[first].min()) > cost:  # it or its partner has been merged since
            cost, first = heapq.heappushpop(heap, (now, first))
        pair = [first, int(costs[first].argmin())]
        for field in totals:
            field[pair[0]] += field[pair[1]]
        kept[pair[1]] = False
        costs[pair] = costs[:, pair] = np.inf
    return centres(totals.take(np.flatnonzero(kept)), metric)


def swap(data: Data, points: Block, best: Solution, rules: Rules, rng: np.random.Generator) -> Solution:
    """Add a few clusters where the cost is, then merge as many where it matters least."""
    k, metric = best.prototypes.k, data.metric
    width = int(rng.integers(1, min(k // 2, max(WIDEST_SWAP, k // 10)) + 1))
    plain = Prototypes.matching(best.prototypes.means, best.prototypes.modes)
    grown = lloyd(data, add_seeds(points, metric, plain, k + width, rng, trials=2), Rules(4, 1e-3))
    return lloyd(data, merge_down(grown, metric, k), rules)


def effort(n_points: int, n_rows: int, k: int, metric: Metric, share: float) -> tuple[int, int]:
    """Give the restarts and swaps to spend on `n_points` that stand for `n_rows`."""
    columns = len(metric.centre) + len(metric.weights)
    attempt = 15 * (n_points * k * (columns + 2) * 0.15 + k * metric.offsets[-1] + 2e4)  # about nanoseconds
    fewest = np.clip(1e9 / attempt, 1, 12)
    attempts = max(int(share * np.clip((6e7 + 10 * n_rows * columns) / attempt, fewest, 50)), 1)
    restarts = min(int(np.clip(attempts // 4, 2, 8)), attempts)
    return restarts, attempts - restarts


def is_better(run: Solution, best: Solution, margin: float) -> bool:
    """More clusters win, since a run drops those that it cannot fill."""
    return (-run.prototypes.k, run.cost) < (-best.prototypes.k, best.cost * (1 - margin))


def search(
    data: Data,
    start: Callable[[], Prototypes],
    restarts: int,
    rules: Rules,
    rng: np.random.Generator,
    swaps: int = 0,
    points: Block | None = None,
) -> Found:
    """Run Lloyd's algorithm from `restarts` starts. Then try up to `swaps` times to swap `points` in."""
    best = lloyd(data, start(), rules)
    for _ in range(restarts - 1):
        run = lloyd(data, start(), rules)
        best = run if is_better(run, best, 1e-9) else best
    failures = 0
    for _ in range(swaps):
        if not points or best.prototypes.k < 2 or best.cost <= 0 or failures == PATIENCE:
            break
        run = swap(data, points, best, rules, rng)
        failures = 0 if is_better(run, best, 1e-4) else failures + 1
        best = run if is_better(run, best, 1e-9) else best
    return Found(best.prototypes, best.totals.sizes, best.cost, best.n_iter)
