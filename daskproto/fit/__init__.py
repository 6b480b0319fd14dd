"""The five stages of a fit."""

from ..arrays import Labels
from ..model.model import Model
from ..model.saved_labels import SavedLabels
from ..table.runner import Runner
from .describe import describe
from .label import label
from .refine import refine
from .settings import Settings
from .solve import solve
from .summarise import summarise


def fit(runner: Runner, settings: Settings) -> tuple[Model, Labels | SavedLabels | None]:
    """Give the model, and its labels where the table is small or in memory, or they were saved."""
    objective = describe(runner, settings)
    summarised = summarise(runner, objective, settings)
    outcome = solve(runner, objective, summarised, settings)
    outcome = refine(runner, objective, summarised, outcome, settings)
    return label(runner, objective, outcome, settings)
