"""Looking past the first local optimum: restarts, then swaps."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..kernels.arrays import Array, Metric, Prototypes, Totals
from .centres import centres
from .lloyd import Rules, Solution, lloyd
from .pruning import PrunedRows
from .seeding import add_seeds
from .summaries import Summaries

RIVAL = 1.02  # a restart within this factor of the best cost is as good an answer
WIDEST_SWAP = 6
PATIENCE = 12  # swaps in a row that may gain nothing


class Found(NamedTuple):
    prototypes: Prototypes
    sizes: Array
    cost: float
    n_iter: int
    rivals: tuple[Prototypes, ...] = ()  # other starts that ended nearly as well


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
    for _ in range(len(kept) - k):
        pair = list(divmod(int(costs.argmin()), len(kept)))
        for field in totals:
            field[pair[0]] += field[pair[1]]
        kept[pair[1]] = False
        costs[pair] = costs[:, pair] = np.inf
    return centres(totals.take(np.flatnonzero(kept)), metric)


def swap(
    data: PrunedRows | Summaries, best: Solution, width: int, rules: Rules, rng: np.random.Generator
) -> Solution:
    """Add `width` clusters where the cost is, then merge as many where it matters least."""
    k, metric = best.prototypes.k, data.metric
    plain = Prototypes.matching(best.prototypes.means, best.prototypes.modes)
    grown = lloyd(data, add_seeds(data.block, metric, plain, k + width, rng, trials=2), Rules(4, 1e-3))
    return lloyd(data, merge_down(grown, metric, k), rules)


def effort(n_points: int, n_rows: int, k: int, metric: Metric, share: float) -> tuple[int, int]:
    """Give the restarts and swaps to spend on `n_points` that stand for `n_rows`."""
    columns = len(metric.centre) + len(metric.weights)
    attempt = 15 * (n_points * k * (columns + 2) * 0.15 + k * metric.offsets[-1] + 2e4)  # about nanoseconds
    attempts = int(share * np.clip((6e7 + 10 * n_rows * columns) / attempt, 12, 50))
    restarts = int(np.clip(attempts // 4, 2, 8))
    return restarts, attempts - restarts


def search(
    data: PrunedRows | Summaries,
    start: Callable[[], Prototypes],
    restarts: int,
    swaps: int,
    rules: Rules,
    rng: np.random.Generator,
) -> Found:
    """Run Lloyd's algorithm from `restarts` starts, then try `swaps` times to better the best."""
    best = lloyd(data, start(), rules)
    runs = [(best.cost, best.prototypes)]
    last_gain = restarts - 1
    for attempt in range(restarts - 1 + swaps):
        k = best.prototypes.k
        if attempt < restarts - 1:
            run = lloyd(data, start(), rules)
            runs.append((run.cost, run.prototypes))
        elif k > 1 and best.cost > 0 and attempt - last_gain <= PATIENCE:
            run = swap(
                data, best, int(rng.integers(1, min(k // 2, max(WIDEST_SWAP, k // 10)) + 1)), rules, rng
            )
        else:
            break
        if (-run.prototypes.k, run.cost) < (-k, best.cost * (1 - 1e-9)):
            last_gain = max(attempt, last_gain) if run.cost < best.cost * (1 - 1e-4) else last_gain
            best = run
    rivals = tuple(
        found for cost, found in runs if cost <= RIVAL * best.cost and found is not best.prototypes
    )
    return Found(best.prototypes, best.totals.sizes, best.cost, best.n_iter, rivals)
