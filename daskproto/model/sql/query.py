"""The whole query, from the steps for one row."""

import csv

from sqlglot import exp

from ...errors import Message, Option
from ..model import Model
from .clashes import with_results
from .dialects import DIALECTS, SNOWFLAKE, Dialect
from .expressions import Sql, aliased, literal, switch
from .nearest import nearest_cluster
from .steps import SOURCE, Steps, names_used

MOST_NAME_PARTS = 3  # catalog.schema.table


def as_source(select: Sql) -> Sql:
    return select.subquery(exp.to_identifier(SOURCE, quoted=True), copy=False)


def layered(table: Sql, steps: Steps) -> Sql:
    """Add each step's columns to the table's. They must be dropped at the end."""
    for layer in steps.layers:
        table = as_source(exp.select("*", *aliased(layer), copy=False).from_(table, copy=False))
    return table


def correlated(steps: Steps, result: Sql) -> Sql:
    """Take the steps in a subquery on each row, for a database that cannot drop columns."""
    last_use = {}
    for depth, layer in enumerate(steps.layers):
        for expression in layer.values():
            last_use.update(dict.fromkeys(names_used(expression), depth))

    query = exp.select(result)
    passed_on: list[str] = []
    for depth, layer in enumerate(steps.layers):
        # A step has only the columns that are still needed, since their number is limited.
        passed_on = [name for name in passed_on if last_use.get(name, 0) > depth]
        select = exp.select(*map(exp.column, passed_on), *aliased(layer), copy=False)
        if depth:
            select = select.from_(f"daskproto_step_{depth - 1}", copy=False)
        # The limit keeps the planner from merging the steps, and so repeating their work.
        query = query.with_(f"daskproto_step_{depth}", select.limit(1, copy=False), copy=False)
        passed_on += layer
    return query.from_(f"daskproto_step_{len(steps.layers) - 1}", copy=False).subquery(copy=False)


def cluster_name(model: Model, cluster: Sql) -> Sql:
    return switch(cluster, enumerate(model.names), None)


def labelled(model: Model, table: Sql, dialect: Dialect) -> Sql:
    """Select a table's columns with each row's cluster, and its name if the user chose names."""
    steps = Steps(dialect)
    cluster = nearest_cluster(model, steps)
    if dialect.excludes:
        table = layered(table, steps)
        hidden = list(steps.depths)
    else:
        cluster = correlated(steps, cluster)
        hidden = []
    results = {"cluster": cluster}
    if model.renamed:
        has_own_name = "name" in map(str.lower, model.objective.schema.columns)
        results["cluster_name" if has_own_name else "name"] = cluster_name(model, cluster)
    return with_results(table, list(model.objective.schema.columns), hidden, results, dialect)


def table_named(name: str) -> Sql:
    """Dots part a schema from its table, except inside double quotes."""
    parts = []
    if isinstance(name, str) and name.isprintable():
        parts = next(csv.reader([name], delimiter="."), [])
    if not 0 < len(parts) <= MOST_NAME_PARTS or not all(parts):
        raise ValueError(f"table must be a name such as 'sales.customers', not {name!r}.")
    catalog, schema, own = [""] * (MOST_NAME_PARTS - len(parts)) + parts
    table = exp.table_(own, db=schema or None, catalog=catalog or None, quoted=True)
    return exp.alias_(table, SOURCE, table=True, quoted=True)


def cast_floats(query: Sql) -> None:
    """Make every float a double. To Snowflake even 1e-6 is an exact number, of at most 38 digits."""
    for number in list(query.find_all(exp.Literal)):
        if number.is_number and "e" in number.this:
            number.replace(exp.cast(literal(number.this), "double", copy=False))


def written(query: Sql, dialect: Dialect) -> str:
    """Give a query's text, unless it is longer than the database takes."""
    if dialect is SNOWFLAKE:
        cast_floats(query)
    if not dialect.longest_query:
        return query.sql(dialect.name, copy=False, pretty=True)
    text = query.sql(dialect.name, copy=False)  # on one line, since indentation counts too
    if len(text) > dialect.longest_query:
        raise ValueError(
            f"The query would have {len(text):,} characters, and {dialect.name} takes "
            f"{dialect.longest_query:,}. Fit fewer clusters or columns, or use write_labels."
        )
    return text


def to_sql(model: Model, table: str, dialect: str) -> str:
    """Give the query that labels the rows of `table`."""
    chosen = DIALECTS.get(str(dialect).lower())
    if chosen is None:
        known = ", ".join(DIALECTS)
        raise ValueError(Message(Option("dialect"), f" must be one of {known}, not {dialect!r}."))
    return written(labelled(model, table_named(table), chosen), chosen)
