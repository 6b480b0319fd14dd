"""Looking past the first local optimum: restarts, then swaps."""

import heapq
from collections.abc import Callable

import numpy as np

from ..arrays import Floats
from .kernels.arrays import Block, Metric, Prototypes, Totals
from .lloyd import Assignable, Clustering, LloydOptions, LloydRun, lloyd
from .seeding import QUICK_TRIALS, add_seeds
from .totals import centres

WIDEST_SWAP = 6  # clusters that a swap may move, or a tenth of them if that is more
SETTLING = LloydOptions(max_iter=4, tol=1e-3)  # enough for a swap's new clusters to find their rows
PATIENCE = 12  # swaps in a row that may gain nothing
ROUNDING_GAIN = 1e-9  # a share of the cost that shows no better run, only another order of sums
REAL_GAIN = 1e-4  # a share of the cost that is worth more swaps

# An attempt is a restart or a swap. Its time is estimated from counts, in nanoseconds, so that fits repeat.
ITERATIONS_AN_ATTEMPT = 15  # about what a run takes to converge
COLUMN_NS = 0.15  # for one column of one point against one prototype
CHOOSING_COLUMNS = 2  # choosing the nearest prototype takes as long as so many more columns
ITERATION_NS = 2e4  # for Python's part of an iteration
BASE_BUDGET_NS = 6e7  # 60 ms, which nobody notices
VALUE_BUDGET_NS = 10  # more for each value in the table, in step with the passes over it
LONG_BUDGET_NS = 1e9  # up to a second may go on the first few attempts, which gain most
FIRST_ATTEMPTS = 12  # those few
MOST_ATTEMPTS = 50  # after so many, a gain is rare
ATTEMPTS_A_RESTART = 4  # the rest are swaps, which gain more
FEWEST_RESTARTS = 2  # so that one bad start does not decide the fit
MOST_RESTARTS = 8  # past this, swaps are the better use of an attempt


def effort(n_points: int, n_rows: int, k: int, metric: Metric, share: float) -> tuple[int, int]:
    """Give a `share` of the usual restarts and swaps for `n_points` that stand for `n_rows`."""
    n_columns = metric.n_numbers + metric.n_categories
    assigning_ns = n_points * k * (n_columns + CHOOSING_COLUMNS) * COLUMN_NS
    updating_ns = k * metric.n_levels  # one for each level of each prototype
    attempt_ns = ITERATIONS_AN_ATTEMPT * (assigning_ns + updating_ns + ITERATION_NS)

    budget_ns = BASE_BUDGET_NS + VALUE_BUDGET_NS * n_rows * n_columns
    fewest = np.clip(LONG_BUDGET_NS / attempt_ns, 1, FIRST_ATTEMPTS)
    usual = np.clip(budget_ns / attempt_ns, fewest, MOST_ATTEMPTS)
    attempts = max(int(share * usual), 1)
    restarts = int(np.clip(attempts // ATTEMPTS_A_RESTART, FEWEST_RESTARTS, MOST_RESTARTS))
    restarts = min(restarts, attempts)
    return restarts, attempts - restarts


def merge_costs(totals: Totals, prototypes: Prototypes, metric: Metric) -> Floats:
    """Estimate the rise in cost from merging each pair of clusters, as (clusters, clusters)."""
    # For the numbers this is Ward's formula.
    costs = np.zeros((prototypes.k, prototypes.k))
    for means in prototypes.means.T.astype(float):
        costs += (means[:, None] - means) ** 2
    sizes = totals.sizes
    costs *= sizes[:, None] * sizes / (sizes[:, None] + sizes)

    # In each category, the cluster that loses fewer matches by it takes the other's mode.
    for column, modes in enumerate(prototypes.modes.T):
        matches = totals.level_counts[:, metric.offsets[column] + modes]
        losses = matches.diagonal()[:, None] - matches
        costs += metric.weights[column] * np.minimum(losses, losses.T)
    np.fill_diagonal(costs, np.inf)
    return costs


def merge_down(run: LloydRun, metric: Metric, k: int) -> Prototypes:
    """Merge the cheapest disjoint pairs of clusters until `k` are left."""
    totals = run.totals.copy()
    costs = merge_costs(totals, run.prototypes, metric)
    kept = np.ones(totals.n_groups, bool)
    heap = [(cost, cluster) for cluster, cost in enumerate(costs.min(axis=1).tolist())]
    heapq.heapify(heap)
    for _ in range(totals.n_groups - k):
        listed_cost, cluster = heapq.heappop(heap)
        while costs[cluster].min() > listed_cost:  # it or its partner has been merged since
            listed_cost, cluster = heapq.heappushpop(heap, (costs[cluster].min(), cluster))
        partner = int(costs[cluster].argmin())
        for field in totals:
            field[cluster] += field[partner]
        kept[partner] = False
        costs[[cluster, partner]] = np.inf
        costs[:, [cluster, partner]] = np.inf
    return centres(totals.take(np.flatnonzero(kept)), metric)


def swap(
    data: Assignable, seed_rows: Block, best: LloydRun, options: LloydOptions, rng: np.random.Generator
) -> LloydRun:
    """Add a few clusters where the cost is, then merge as many where it matters least."""
    k = best.prototypes.k
    widest = min(max(WIDEST_SWAP, k // 10), k // 2)  # at least half of the clusters stay
    n_added = int(rng.integers(1, widest + 1))
    seeds = add_seeds(seed_rows, data.metric, best.prototypes.without_table(), k + n_added, rng, QUICK_TRIALS)
    grown = lloyd(data, seeds, SETTLING)
    return lloyd(data, merge_down(grown, data.metric, k), options)


def is_better(run: LloydRun, best: LloydRun, gain: float) -> bool:
    """Tell whether a run lowers the cost by more than the share `gain`, or fills more clusters."""
    if run.prototypes.k != best.prototypes.k:
        return run.prototypes.k > best.prototypes.k
    return run.cost < best.cost * (1 - gain)


def search(
    data: Assignable,
    start: Callable[[], Prototypes],
    restarts: int,
    options: LloydOptions,
    rng: np.random.Generator,
    swaps: int = 0,
    seed_rows: Block | None = None,
) -> Clustering:
    """Run Lloyd's algorithm from `restarts` starts. Then try up to `swaps` times to swap `seed_rows` in."""
    best = lloyd(data, start(), options)
    for _ in range(restarts - 1):
        run = lloyd(data, start(), options)
        if is_better(run, best, ROUNDING_GAIN):
            best = run
    if seed_rows is None:
        return best.clustering

    n_failures = 0
    for _ in range(swaps):
        if best.prototypes.k < 2 or best.cost <= 0 or n_failures == PATIENCE:
            break
        run = swap(data, seed_rows, best, options, rng)
        n_failures = 0 if is_better(run, best, REAL_GAIN) else n_failures + 1
        if is_better(run, best, ROUNDING_GAIN):
            best = run
    return best.clustering
