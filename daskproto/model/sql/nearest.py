"""Each prototype's cost, and the nearest."""

from typing import NamedTuple

import numpy as np
from sqlglot import exp

from ...arrays import Floats
from ...objective.objective import Objective
from ...solver.costs import level_costs
from ..model import Model
from .dialects import POSTGRES, SQLITE
from .encoding import StepWriter
from .expressions import Sql, all_of, balanced, fill, first_true, is_null, literal, switch
from .steps import Steps

MOST_TERMS = 200_000  # in all the costs; a longer query would be too slow to build and to plan
MOST_ARGUMENTS = 100  # of a function; SQLite takes 127
PROTOTYPES = "daskproto_prototypes"  # the name of their table, where they are rows


class LevelCosts(NamedTuple):
    """What the levels of one column cost against one prototype. Most cost what an unseen one does."""

    codes: list[int]
    costs: list[float]  # of those codes
    otherwise: float


class Prototype(NamedTuple):
    """One prototype, in plain Python values."""

    means: list[float]  # in working units
    categories: list[LevelCosts]


class Row(NamedTuple):
    """The named expressions of an encoded row."""

    values: list[Sql]  # in working units
    codes: list[Sql]
    is_blank: Sql  # whether it has no value in any clustered column


def check_size(model: Model, table: Floats) -> None:
    """Refuse a query that is too large, before building it. `table` is each prototype's cost by level."""
    encoder = model.objective.encoder
    n_terms = model.prototypes.k * len(encoder.owners)  # each prototype's dimensions and categories
    n_terms += model.metric.n_levels  # each level is given its code
    for column, places in encoder.level_spans():  # and is listed wherever it costs other than an unseen one
        costs = table[:, places]
        n_terms += int(np.count_nonzero(costs != costs[:, [column.unseen_code]]))
    if n_terms > MOST_TERMS:
        raise ValueError(
            f"The query would have {n_terms:,} terms, and the limit is {MOST_TERMS:,}. Use write_labels."
        )


def listed_prototypes(model: Model) -> list[Prototype]:
    table = level_costs(model.prototypes, model.metric)
    check_size(model, table)
    prototypes = []
    for cluster, means in enumerate(model.prototypes.means.tolist()):
        categories = []
        for column, places in model.objective.encoder.level_spans():
            costs = table[cluster, places]
            of_unseen = float(costs[column.unseen_code])
            codes = np.flatnonzero(costs != of_unseen)
            categories.append(
                LevelCosts(codes=codes.tolist(), costs=costs[codes].tolist(), otherwise=of_unseen)
            )
        prototypes.append(Prototype(means=means, categories=categories))
    return prototypes


def number_cost(value: Sql, mean: float | Sql) -> Sql:
    """Give the squared gap. A missing value costs nothing."""
    return fill("COALESCE((:x - :mean) * (:x - :mean), 0)", x=value, mean=mean)


def cost_of(prototype: Prototype, row: Row) -> Sql:
    terms = [number_cost(value, mean) for value, mean in zip(row.values, prototype.means, strict=True)]
    for code, levels in zip(row.codes, prototype.categories, strict=True):
        cost = switch(code, zip(levels.codes, levels.costs, strict=True), levels.otherwise)
        terms.append(exp.cast(cost, "double", copy=False))
    return balanced(exp.Add, terms)


def least(costs: list[Sql], function: str) -> Sql:
    """Give the least of any number of costs, by nesting the database's `function` where they are many."""
    if len(costs) > MOST_ARGUMENTS:
        starts = range(0, len(costs), MOST_ARGUMENTS)
        by_group = [least(costs[start : start + MOST_ARGUMENTS], function) for start in starts]
        return least(by_group, function)
    copies = [cost.copy() for cost in costs]
    return exp.Anonymous(this=function, expressions=copies) if len(copies) > 1 else copies[0]


def nearest_by_columns(prototypes: list[Prototype], row: Row, steps: Steps) -> Sql:
    """Give each prototype's cost a column, and find the first that equals the least."""
    # DuckDB's search for repeated expressions takes quadratic time over the costs, but it enters no CASE.
    costs = [steps.named(first_true([(row.is_blank, None)], cost_of(each, row))) for each in prototypes]
    # sqlglot's own spelling for SQLite is wrong in some releases, and quadratic in others.
    function = "MIN" if steps.dialect is SQLITE else "LEAST"
    # The least needs a step of its own. DuckDB would copy it into every branch of the CASE.
    lowest = steps.named(least(costs, function))
    return switch(lowest, [(cost, cluster) for cluster, cost in enumerate(costs)], None)


def postgres_array(items: list[int] | list[float], item_type: str) -> Sql:
    return fill(f"CAST(:x AS {item_type}[])", POSTGRES.name, x="{" + ",".join(map(repr, items)) + "}")


def prototype_columns(cluster: int, prototype: Prototype) -> dict[str, Sql]:
    """Give a prototype's row. The first of a category's costs is that of a code that is not listed."""
    columns = {"cluster": literal(cluster)}
    for place, mean in enumerate(prototype.means):
        columns[f"mean_{place}"] = exp.cast(literal(mean), "double", copy=False)
    for place, levels in enumerate(prototype.categories):
        columns[f"codes_{place}"] = postgres_array(levels.codes, "INT")
        columns[f"costs_{place}"] = postgres_array([levels.otherwise, *levels.costs], "DOUBLE PRECISION")
    return columns


def nearest_by_rows(prototypes: list[Prototype], row: Row) -> Sql:
    """Give each prototype a row of a table, and sort that by one expression for the cost.

    PostgreSQL compiles the expressions of a long query. With one for each prototype, that takes minutes.
    """
    terms = []
    for place, value in enumerate(row.values):
        terms.append(number_cost(value, exp.column(f"mean_{place}", PROTOTYPES)))
    for place, code in enumerate(row.codes):
        listed = exp.column(f"codes_{place}", PROTOTYPES)
        costs = exp.column(f"costs_{place}", PROTOTYPES)
        lookup = ":costs[COALESCE(ARRAY_POSITION(:listed, :code), 0) + 1]"
        terms.append(fill(lookup, POSTGRES.name, costs=costs, listed=listed, code=code))

    rows = [prototype_columns(cluster, prototype) for cluster, prototype in enumerate(prototypes)]
    table = exp.Values(
        expressions=[exp.Tuple(expressions=list(columns.values())) for columns in rows],
        alias=exp.TableAlias(this=exp.to_identifier("listed"), columns=list(map(exp.to_identifier, rows[0]))),
    )
    cluster = exp.column("cluster", PROTOTYPES)
    # Unless the table is materialised, its values are set up again for every row.
    nearest = (
        exp.select(cluster)
        .with_(PROTOTYPES, exp.select("*").from_(table, copy=False), materialized=True, copy=False)
        .from_(PROTOTYPES, copy=False)
        .order_by(balanced(exp.Add, terms), cluster.copy(), dialect=POSTGRES.name, copy=False)
        .limit(1, copy=False)
    )
    return nearest.subquery(copy=False)


def encoded_row(objective: Objective, steps: Steps) -> Row:
    """Have each feature write its own encoding."""
    encoder = objective.encoder
    writer = StepWriter(objective, steps)
    values = []
    codes = []
    for feature in encoder.features:
        encoded = feature.to_sql(writer)
        values += encoded.values
        codes += encoded.codes

    gaps = [is_null(value) for value in values]
    for code, column in zip(codes, encoder.categories, strict=True):
        gaps.append(fill(":x = :missing", x=code, missing=column.missing_code))
    return Row(values=values, codes=codes, is_blank=steps.named(all_of(*gaps)))


def nearest_cluster(model: Model, steps: Steps) -> Sql:
    """Give a row's label, which is -1 for a blank row."""
    prototypes = listed_prototypes(model)
    row = encoded_row(model.objective, steps)
    if steps.dialect is POSTGRES:
        nearest = nearest_by_rows(prototypes, row)
    else:
        nearest = nearest_by_columns(prototypes, row, steps)
    return steps.named(first_true([(row.is_blank, -1)], nearest))
