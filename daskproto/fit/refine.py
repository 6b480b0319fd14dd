"""Stage 4: exact passes, which move the prototypes from the summaries' best to the rows' own."""

from ..model.objective import Objective
from ..model.scoring import Scorer
from ..solver.lloyd import lloyd
from ..table.table import Table
from .exact import TableRows
from .settings import Settings, Strategy
from .solve import Result


def refine(table: Table, objective: Objective, result: Result, settings: Settings) -> Result:
    found, rules = result.found, settings.rules
    if settings.one_pass(table):
        rules, pruning = rules._replace(max_iter=settings.refine), settings.exact_pruning
    elif settings.strategy is Strategy.AUTO and settings.start is None:
        # One chunk, whose restarts stopped at `tol`. The best goes on until nothing changes.
        rules, pruning = rules._replace(max_iter=rules.max_iter - found.n_iter, tol=0), settings.pruning()
    else:
        return result
    if rules.max_iter < 1:
        return result
    rows = TableRows(table, Scorer.of(table, objective.encoder, pruning), rules.max_iter, settings.checkpoint)
    prototypes, totals, cost, n_iter = lloyd(rows, found.prototypes, rules, found.cost)
    n_iter = found.n_iter if prototypes.same_as(found.prototypes) else found.n_iter + n_iter
    refined = found._replace(prototypes=prototypes, sizes=totals.sizes, cost=cost, n_iter=n_iter)
    return result._replace(found=refined, n_distances=result.n_distances + rows.n_distances)
