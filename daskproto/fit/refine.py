"""Stage 4: from the summaries' best prototypes to the rows' own, by a sample and then by exact passes."""

from dataclasses import replace

from ..model.scoring import Scorer
from ..objective.objective import Objective
from ..solver.lloyd import LloydOptions, lloyd
from ..solver.polishing import polish
from ..solver.pruning import Pruning
from ..solver.summaries import Summaries
from ..table.runner import Runner
from .exact import TableRows
from .settings import Settings, Strategy
from .solve import SearchOutcome
from .summarise import SearchInput

# A pass reads the whole table, so it has to promise this many times the saving of an iteration (`tol`).
WORTH_A_PASS = 20
# The iterations on the sample may together take this share of a pass's work.
SAMPLE_WORK = 0.5
# Or else this many costs of one column to one prototype, which is about 50 ms.
LEAST_SAMPLE_WORK = 2e9
FEWEST_SAMPLE_ITERATIONS = 2  # one to move the prototypes, and one to see what that saved


def refine(
    runner: Runner, objective: Objective, source: SearchInput, outcome: SearchOutcome, settings: Settings
) -> SearchOutcome:
    rules = settings.rules
    if not settings.one_pass(runner.table):
        if settings.strategy is Strategy.LLOYD or settings.start is not None:
            return outcome
        # One chunk, whose restarts stopped at `tol`. The best goes on until nothing changes.
        rules = rules._replace(max_iter=rules.max_iter - outcome.best.n_iter, tol=0)
        return exact_passes(runner, objective, outcome, rules, settings.pruning(), settings)
    if not settings.refine:
        return outcome

    assert isinstance(source.data, Summaries) and source.sample
    n_rows = runner.table.n_rows
    n_iterations = sample_iterations(n_rows, len(source.sample.owners), outcome.best.prototypes.k, objective)
    on_sample = rules._replace(max_iter=min(n_iterations, rules.max_iter))
    polished = polish(source.data, source.sample, outcome.best, on_sample, n_rows)
    outcome = replace(
        outcome, best=polished.clustering, n_distances=outcome.n_distances + polished.n_distances
    )

    least_saving = WORTH_A_PASS * rules.tol
    if polished.remaining_gain < least_saving * outcome.best.cost:
        return outcome
    rules = rules._replace(max_iter=settings.refine, tol=least_saving)
    return exact_passes(runner, objective, outcome, rules, settings.exact_pruning, settings)


def sample_iterations(n_rows: int, n_sampled: int, k: int, objective: Objective) -> int:
    work_a_row = k * len(objective.encoder.owners)
    affordable_rows = max(SAMPLE_WORK * n_rows, LEAST_SAMPLE_WORK / work_a_row)
    return max(int(affordable_rows / max(n_sampled, 1)), FEWEST_SAMPLE_ITERATIONS)


def exact_passes(
    runner: Runner,
    objective: Objective,
    outcome: SearchOutcome,
    rules: LloydOptions,
    pruning: Pruning,
    settings: Settings,
) -> SearchOutcome:
    """Go on with Lloyd's algorithm over every row."""
    if rules.max_iter < 1:
        return outcome
    best = outcome.best
    scorer = Scorer.of(runner.table, objective.encoder, pruning)
    rows = TableRows(runner, scorer, rules.max_iter, settings.checkpoint)
    run = lloyd(rows, best.prototypes, rules, best.cost)
    n_iter = best.n_iter
    if not run.prototypes.same_as(best.prototypes):  # a pass that only confirms them is no iteration
        n_iter += run.n_iter
    best = best._replace(prototypes=run.prototypes, sizes=run.totals.sizes, cost=run.cost, n_iter=n_iter)
    return replace(outcome, best=best, n_distances=outcome.n_distances + rows.n_distances)
