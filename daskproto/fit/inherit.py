"""What a refit takes from an earlier model: roles, scales and weights. Levels and statistics are new."""

from dataclasses import replace

from ..objective.objective import Objective
from ..schema.choices import Choices, spelt
from ..schema.orders import with_orders
from ..table.column import Reason, Usage
from ..table.schema import Schema
from ..table.table import Table


def weight_column(schema: Schema) -> str | None:
    return next((name for name, column in schema.columns.items() if column.reason is Reason.WEIGHT), None)


def with_roles_of(old: Objective, table: Table) -> tuple[Table, Choices]:
    """Narrow a table of new rows to the model's columns, and say how each is to be treated."""
    fitted, present = old.schema, table.schema.columns
    key = fitted.key if present.keys() >= set(fitted.key) else []
    weight = [table.weights] if isinstance(table.weights, str) else []
    described = [name for name in old.described if name in present and name not in weight]
    names = [name for name in fitted.columns if name in {*old.encoder.names, *described, *key}]
    orders = {
        column.name: spelt(column.levels)
        for column in fitted.features
        if column.ordered
        and not (present[column.name].ordered and present[column.name].levels == column.levels)
    }
    schema = replace(table.schema.only([*names, *weight]), aliases=fitted.aliases, cyclic={}, location=[])
    numeric, categorical = ([each.name for each in fitted.features if each.usage is usage] for usage in Usage)
    choices = Choices(key, [], categorical, numeric, described, weight, fitted.location, fitted.cyclic)
    return with_orders(replace(table, schema=schema), orders), choices


def carried_over(old: Objective, schema: Schema, described: list[str]) -> Objective:
    columns, fitted = schema.columns, old.schema
    encoder = replace(
        old.encoder,
        numbers=tuple(
            number._replace(columns=tuple(columns[name] for name in number.names))
            for number in old.encoder.numbers
        ),
        categories=tuple(columns[column.name] for column in old.encoder.categories),
    )
    whole = replace(
        fitted.updated(columns.values()),
        conventions=fitted.conventions | schema.conventions,
        date_orders=fitted.date_orders | schema.date_orders,
        missing=fitted.missing | schema.missing,
    )
    return replace(old, schema=whole, encoder=encoder, described=described)
