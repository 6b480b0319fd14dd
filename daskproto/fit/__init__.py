"""The five stages of a fit."""

from ..arrays import Array
from ..model.model import Model
from ..schema.repeats import announce_repeated_key
from ..table.runner import Runner
from .describe import describe
from .label import label
from .refine import refine
from .settings import Settings
from .solve import solve
from .summarise import summarise


def fit(runner: Runner, settings: Settings) -> tuple[Model, Array | None]:
    """Give the model, and its labels where the table is small or in memory."""
    announce_repeated_key(runner, settings.choices.key)
    objective = describe(runner, settings)
    summaries = summarise(runner, objective, settings)
    result = solve(runner, objective, summaries, settings)
    result = refine(runner, objective, summaries, result, settings)
    return label(runner, objective, result, settings)
