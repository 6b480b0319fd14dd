"""Stage 4: from the summaries' best prototypes to the rows' own, by a sample and then by exact passes."""

import numpy as np

from ..model.scoring import Scorer
from ..objective.objective import Objective
from ..solver.lloyd import Rules, lloyd
from ..solver.polishing import polish
from ..solver.pruning import Pruning
from ..solver.summaries import Summaries
from ..table.runner import Runner
from .exact import TableRows
from .settings import Settings, Strategy
from .solve import Result
from .summarise import Summarised

WORTH_A_PASS = 20  # times `tol`, as a share of the cost
LEAST_POLISH = 2e9  # costs of a column to a prototype, which is about 50 ms


def exact_passes(
    runner: Runner, objective: Objective, result: Result, rules: Rules, pruning: Pruning, settings: Settings
) -> Result:
    found = result.found
    if rules.max_iter < 1:
        return result
    rows = TableRows(
        runner, Scorer.of(runner.table, objective.encoder, pruning), rules.max_iter, settings.checkpoint
    )
    prototypes, totals, cost, n_iter = lloyd(rows, found.prototypes, rules, found.cost)
    n_iter = found.n_iter if prototypes.same_as(found.prototypes) else found.n_iter + n_iter
    refined = found._replace(prototypes=prototypes, sizes=totals.sizes, cost=cost, n_iter=n_iter)
    return result._replace(found=refined, n_distances=result.n_distances + rows.n_distances)


def refine(
    runner: Runner, objective: Objective, summaries: Summarised, result: Result, settings: Settings
) -> Result:
    found, rules = result.found, settings.rules
    if not settings.one_pass(runner.table):
        if settings.strategy is not Strategy.AUTO or settings.start is not None:
            return result
        # One chunk, whose restarts stopped at `tol`. The best goes on until nothing changes.
        rules = rules._replace(max_iter=rules.max_iter - found.n_iter, tol=0)
        return exact_passes(runner, objective, result, rules, settings.pruning(), settings)
    if not settings.refine:
        return result
    assert isinstance(summaries.data, Summaries) and summaries.members
    # The sample's iterations may cost half a pass.
    rows = max(runner.table.n_rows / 2, LEAST_POLISH / (found.prototypes.k * len(objective.encoder.owners)))
    most = int(np.clip(rows / max(len(summaries.members.owners), 1), 2, None))
    polished = polish(
        summaries.data,
        summaries.members,
        found,
        rules._replace(max_iter=min(most, rules.max_iter)),
        runner.table.n_rows,
    )
    result = result._replace(found=polished.found, n_distances=result.n_distances + polished.n_distances)
    if polished.left < WORTH_A_PASS * rules.tol * polished.found.cost:
        return result
    rules = rules._replace(max_iter=settings.refine, tol=WORTH_A_PASS * rules.tol)
    return exact_passes(runner, objective, result, rules, settings.exact_pruning, settings)
