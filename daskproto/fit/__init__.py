"""The five stages of a fit."""

from ..arrays import Array
from ..model.model import Model
from ..schema.repeats import announce_repeated_key
from ..table.table import Table
from .describe import describe
from .label import label
from .refine import refine
from .settings import Settings
from .solve import solve
from .summarise import summarise


def fit(table: Table, settings: Settings) -> tuple[Model, Array | None]:
    """Give the model, and its labels where the table is small or in memory."""
    announce_repeated_key(table, settings.choices.key)
    objective = describe(table, settings)
    summaries = summarise(table, objective, settings)
    result = solve(table, objective, summaries, settings)
    result = refine(table, objective, summaries, result, settings)
    return label(table, objective, result, settings)
