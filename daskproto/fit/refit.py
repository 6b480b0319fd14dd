"""Fitting again from an earlier model, whose roles, scales, weights, cluster numbers and names stay."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from ..arrays import Labels
from ..explain.changes import changes
from ..explain.doubts import changed_meanings
from ..files.outputs import Output
from ..model.model import Model
from ..model.saved_labels import SavedLabels
from ..schema.choices import Choices, spelt
from ..schema.orders import with_orders
from ..table.column import Usage
from ..table.runner import Runner
from ..table.schema import Schema
from ..table.spooling import spooled
from ..table.table import Table
from . import fit
from .settings import Settings
from .starts import from_refitted

log = logging.getLogger("daskproto")


class Refitted(NamedTuple):
    model: Model
    labels: Labels | SavedLabels | None
    table: Table  # as it was fitted


def roles_of(old: Model, table: Table) -> Choices:
    """Say how each column of a table of new rows is to be treated, so that nothing is inferred afresh."""
    fitted = old.objective.schema
    present = table.schema.columns
    weights = [table.weights] if isinstance(table.weights, str) else []
    choices = Choices(
        key=fitted.key if present.keys() >= set(fitted.key) else [],
        categorical=[column.name for column in fitted.features if column.usage is Usage.CATEGORICAL],
        numeric=[column.name for column in fitted.features if column.usage is Usage.NUMERIC],
        ignore=[name for name in old.objective.described if name in present and name not in weights],
        sample_weight=weights,
    )
    return choices.with_kinds_of(fitted)


def narrowed(table: Table, fitted: Schema, choices: Choices) -> Table:
    """Keep the model's columns, in its order, and give them its orders of levels."""
    named = choices.named
    names = [name for name in fitted.columns if name in named and name not in choices.sample_weight]
    schema = table.schema.only([*names, *choices.sample_weight])
    orders = {}
    for column in fitted.features:
        given = schema.columns[column.name]
        if column.ordered and not (given.ordered and given.levels == column.levels):
            orders[column.name] = spelt(column.levels)
    # A store's own kinds of column give way to the model's.
    schema = replace(schema, aliases=fitted.aliases, declared={})
    return with_orders(replace(table, schema=schema), orders)


def refit(
    old: Model, table: Table, parameters: Mapping[str, Any], progress: bool, label_folder: Output | None
) -> Refitted:
    """Fit a table that was opened by the `old` model, which has its names."""
    choices = roles_of(old, table)
    table = narrowed(table, old.objective.schema, choices)
    settings = Settings.of({**parameters, "init": old}, sample_weight=None)
    settings = replace(settings, choices=choices, previous=old, label_folder=label_folder).for_table(table)
    runner = Runner(spooled(table, choices.key, progress), progress=progress, keep_chunks=True)
    model, labels = fit(runner, settings)
    if model.prototypes.k < old.prototypes.k:  # too few rows are distinct, so the numbers no longer match
        return Refitted(model, labels, table)

    found = changes(old, model, start=from_refitted(old, model.objective))
    model = replace(model, names=old.names, renamed=old.renamed, changes=found)
    for doubt in changed_meanings(model):
        log.warning(doubt.seen)
    return Refitted(model, labels, table)
