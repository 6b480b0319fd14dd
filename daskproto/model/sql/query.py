"""The query: each prototype's cost, and the nearest."""

import csv
from collections.abc import Iterator

import numpy as np
from sqlglot import exp

from ...kernels.arrays import Array
from ...solver.costs import level_costs
from ..model import Model
from .dialects import DIALECTS, Sql, balanced, fill, literal, switch
from .encoding import SOURCE, Encoding

MOST_TERMS = 200_000
MOST_ARGUMENTS = 100  # of a function; SQLite takes 127


def cost_terms(
    model: Model, cluster: int, values: list[Sql], codes: list[Sql], table: Array
) -> Iterator[Sql]:
    for value, mean in zip(values, model.prototypes.means[cluster].tolist(), strict=True):
        yield fill("COALESCE((:x - :mean) * (:x - :mean), 0)", x=value, mean=mean)
    for code, costs in zip(codes, np.split(table[cluster], model.metric.offsets[1:-1]), strict=False):
        listed = np.flatnonzero(costs != costs[-1])  # most levels cost what an unseen one does
        branches = zip(listed.tolist(), costs[listed].tolist(), strict=True)
        yield exp.cast(switch(code, branches, float(costs[-1])), "double", copy=False)


def least(costs: list[Sql], function: str) -> Sql:
    if len(costs) > MOST_ARGUMENTS:
        starts = range(0, len(costs), MOST_ARGUMENTS)
        return least([least(costs[start : start + MOST_ARGUMENTS], function) for start in starts], function)
    copies = [cost.copy() for cost in costs]
    return exp.Anonymous(this=function, expressions=copies) if len(copies) > 1 else copies[0]


def nearest_cluster(model: Model, encoding: Encoding) -> Sql:
    encoder, table = model.objective.encoder, level_costs(model.prototypes, model.metric)
    unseen = np.repeat(table[:, model.metric.offsets[1:] - 1], np.diff(model.metric.offsets), axis=1)
    n_terms = np.count_nonzero(table != unseen) + model.prototypes.k * len(encoder.owners) + table.shape[1]
    if n_terms > MOST_TERMS:
        raise ValueError(
            f"The query would have {n_terms:,} terms, and the limit is {MOST_TERMS:,}. Use write_labels."
        )
    values = [value for number in encoder.numbers for value in encoding.working(number)]
    codes = list(map(encoding.code, encoder.categories))
    costs = [
        encoding.named(balanced(exp.Add, list(cost_terms(model, cluster, values, codes, table))))
        for cluster in range(model.prototypes.k)
    ]
    gaps = [fill(":x IS NULL", x=value) for value in values]
    gaps += [
        fill(":x = :missing", x=code, missing=each.codes[None])
        for code, each in zip(codes, encoder.categories, strict=True)
    ]
    cluster = switch(least(costs, encoding.dialect.least), zip(costs, range(len(costs)), strict=True), None)
    return fill("CASE WHEN :blank THEN -1 ELSE :cluster END", blank=balanced(exp.And, gaps), cluster=cluster)


def aliased(step: dict[str, Sql]) -> list[Sql]:
    return [exp.alias_(expression, name, copy=False) for name, expression in step.items()]


def layered(table: Sql, steps: list[dict[str, Sql]], results: dict[str, Sql]) -> Sql:
    """Add each step's columns to the table's, and drop them at the end."""
    for step in steps:
        table = (
            exp.select("*", *aliased(step), copy=False).from_(table, copy=False).subquery(SOURCE, copy=False)
        )
        table.args["alias"].this.set("quoted", True)
    star = exp.Star(except_=[exp.column(name) for step in steps for name in step])
    return exp.select(star, *aliased(results), copy=False).from_(table, copy=False)


def correlated(table: Sql, steps: list[dict[str, Sql]], results: dict[str, Sql]) -> Sql:
    """Take the steps in a subquery on each row. Its limits keep the planner from repeating their work."""
    inner: Sql = None
    for depth, step in enumerate(steps):
        select = exp.select(*(["*"] if inner else []), *aliased(step), copy=False).limit(1, copy=False)
        inner = (select.from_(inner, copy=False) if inner else select).subquery(f"step_{depth}", copy=False)
    scalars = {name: exp.select(result).from_(inner).subquery(copy=False) for name, result in results.items()}
    return exp.select("*", *aliased(scalars), copy=False).from_(table, copy=False)


def table_named(name: str) -> Sql:
    """Dots part a schema from its table, except inside double quotes."""
    parts = (
        next(csv.reader([name], delimiter="."), []) if isinstance(name, str) and name.isprintable() else []
    )
    if not 0 < len(parts) <= 3 or not all(parts):
        raise ValueError(f"table must be a name such as 'sales.customers', not {name!r}.")
    catalog, schema, own = [""] * (3 - len(parts)) + parts
    table = exp.table_(own, schema or None, catalog or None, quoted=True)
    return exp.alias_(table, SOURCE, table=True, quoted=True)


def to_sql(model: Model, table: str, dialect: str) -> str:
    if (chosen := DIALECTS.get(str(dialect).lower())) is None:
        raise ValueError(f"dialect must be one of {', '.join(DIALECTS)}, not {dialect!r}.")
    source, encoding = table_named(table), Encoding(model.objective, chosen)
    results = {"cluster": (cluster := encoding.named(nearest_cluster(model, encoding)))}
    if model.renamed:
        taken = "name" in map(str.lower, model.objective.schema.columns)
        results["cluster_name" if taken else "name"] = switch(
            cluster, enumerate(map(literal, model.names)), None
        )
    query = (layered if chosen.excludes else correlated)(source, encoding.steps, results)
    for column in query.expressions[1:]:
        column.args["alias"].set("quoted", True)
    return query.sql(chosen.name, copy=False, pretty=True)
