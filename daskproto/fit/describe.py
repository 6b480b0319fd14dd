"""Stage 1: from a table's columns to the objective."""

from dataclasses import replace
from typing import Any

from ..errors import Message, Option
from ..model.privacy import is_described, without_single_rows
from ..objective.constants import Constants
from ..objective.fitting import fit_objective, refit_objective
from ..objective.objective import Objective
from ..objective.pooling import check_counts, pooled
from ..schema.blanks import weigh_blank_rows
from ..schema.choices import MOST_NAMES_SHOWN, Choices, find
from ..schema.repeats import announce_repeated_key
from ..schema.roles import assign_roles
from ..schema.scan import measure_for, scan
from ..table.column import Column, Usage
from ..table.runner import Runner
from ..table.schema import Schema
from ..table.table import Table
from .settings import Settings


def describe(runner: Runner, settings: Settings) -> Objective:
    announce_repeated_key(runner, settings.choices.key)
    if not settings.checkpoint.folder:
        return objective_for(runner, settings)

    def as_json() -> dict[str, Any]:
        return objective_for(runner, settings).to_json() | {"n_passes": runner.n_passes}

    saved = settings.checkpoint.remember("objective.json", as_json)
    runner.n_passes = saved["n_passes"]  # so that a resumed fit gives the very model of an unbroken one
    return Objective.from_json(saved)


def objective_for(runner: Runner, settings: Settings) -> Objective:
    options = settings.objective
    schema = assign_roles(runner, settings.choices, options.folding)
    clustered = clustered_columns(runner, schema, options.folding)
    check_counts(clustered, settings.largest_k)
    left_out = [tidy(column, options.folding) for column in schema.columns.values() if column.reason]
    described = [column.name for column in left_out if is_described(column)]

    schema = schema.updated(clustered)
    schema = schema.updated(without_single_rows(column, runner.table.n_rows) for column in left_out)
    if options.balanced:
        schema = schema.updated(pooled(clustered, settings.largest_k))
    if settings.previous:
        return refit_objective(runner, schema, described, settings.previous.objective, options)
    return fit_objective(runner, schema, described, settings.largest_k, options, Constants())


def tidy(column: Column, folding: bool) -> Column:
    """Merge a category's spellings, and drop any levels that were counted for what proved to be a number."""
    if column.usage is Usage.NUMERIC and not column.ordered:
        return replace(column, levels=None, counts=())
    return column.tidied(folding)


def refuse_no_columns(schema: Schema) -> None:
    shown = list(schema.columns.values())[:MOST_NAMES_SHOWN]
    why = ", ".join(f"{column.name} ({column.reason})" for column in shown) or "it has none"
    start = f"The table has no usable column: {why}. Name some in "
    raise ValueError(Message(start, Option("numeric"), " or ", Option("categorical"), "."))


def clustered_columns(runner: Runner, schema: Schema, folding: bool) -> list[Column]:
    """Give the clustered columns their statistics over the rows that take part, under their weights."""
    columns = schema.features
    if not columns:
        refuse_no_columns(schema)
    n_missing = {column.name: column.tidied(folding=False).n_missing for column in columns}
    if min(n_missing.values()) == runner.table.n_rows:
        raise ValueError("No row has a value in any of the clustered columns.")

    if runner.table.weights is not None:
        # Levels that only rows of weight 0 hold are as good as unseen.
        columns = scan(runner, [measure_for(column) for column in columns], weighted=True)
        if not any(column.moments or sum(column.level_counts.values()) for column in columns):
            raise ValueError("The row weights are all zero. At least one must be positive.")
    # The count of missing values stays one of rows, and not of weight.
    columns = [replace(tidy(column, folding), n_missing=n_missing[column.name]) for column in columns]

    if not any(column.counts for column in columns):
        return columns
    blank_weight = weigh_blank_rows(runner, columns, weighted=True)
    return [without_blank_rows(column, blank_weight) for column in columns]


def without_blank_rows(column: Column, blank_weight: float) -> Column:
    """Blank rows were counted as missing, but take no part."""
    if not column.counts:
        return column
    *of_levels, of_missing = column.counts
    return replace(column, counts=(*of_levels, max(of_missing - blank_weight, 0)))


def also_describing(objective: Objective, table: Table, item: Any) -> Objective:
    """Describe a column of `table` that the fit had no figures for, if `item` names one."""
    name = find(item, table.schema.columns, table.schema.aliases)
    if name is None or name in (*objective.encoder.names, *objective.described):
        return objective
    folding = objective.encoder.folding
    alone = replace(table, schema=table.schema.only([name]), weights=None)
    schema = assign_roles(Runner(alone), Choices(ignore=[name]), folding)
    column = tidy(schema.columns[name], folding)
    if not is_described(column):
        return objective
    return replace(
        objective,
        schema=objective.schema.updated([without_single_rows(column, table.n_rows)]),
        described=[*objective.described, name],
    )
