"""Keeping a table's own `cluster` or `name` from passing for the query's.

Such a column is renamed `source_cluster` or `source_name`, as `write_labels` does. Only DuckDB can rename a
column that may or may not be there. Elsewhere the fit's own are renamed, and any other is an error.
"""

from collections.abc import Collection

import sqlglot
from sqlglot import exp

from .dialects import DUCKDB, Dialect
from .expressions import Sql, aliased, all_of, literal
from .steps import SOURCE

GUARD = "rename_the_column_of_your_table"  # an alias, which tells a reader of the query what to do
ALWAYS_THERE = "daskproto_placeholder"  # a column that is added for DuckDB's patterns to match


def new_names(columns: Collection[str], results: Collection[str]) -> dict[str, str]:
    """Give a free name to each of the columns that a result would be confused with."""
    taken = {column.lower() for column in columns}
    renamed = {}
    for column in columns:
        if column.lower() in results:
            name = f"source_{column}"
            while name.lower() in taken:
                name = f"source_{name}"
            taken.add(name.lower())
            renamed[column] = name
    return renamed


def own_column(name: str) -> Sql:
    return exp.column(name, SOURCE, quoted=True)


def guarded(query: Sql, names: Collection[str], dialect: Dialect) -> Sql:
    """Make a query fail, for an ambiguous column, if its table has a column of one of these names."""
    if not names:
        return query
    if not dialect.ignores_case:
        names = [spelt for name in names for spelt in (name, name.title(), name.upper())]
    guard = exp.select(*aliased({name: literal(1) for name in names}, quoted=True))
    query = query.join(guard.subquery(GUARD), join_type="cross", copy=False)
    return query.where(all_of(*(exp.column(name, quoted=True).eq(1) for name in names)), copy=False)


def renamed_in_duckdb(table: Sql, hidden: list[str], renamed: dict[str, str], results: dict[str, Sql]) -> Sql:
    """Select by patterns, which need no list of the table's columns."""
    # A pattern that matches no column is an error, so each one also matches a placeholder.
    table = exp.select("*", *aliased({ALWAYS_THERE: exp.null()})).from_(table, copy=False)
    taken = ", ".join(f"'{name}'" for name in results)
    selected = [f"COLUMNS([c FOR c IN (*) IF LOWER(c) NOT IN ({taken})])"]
    placeholders = [ALWAYS_THERE]
    # The prefix is longer where the fit's table had a `source_cluster` too.
    prefixes = dict.fromkeys(results, "source_")
    prefixes |= {old.lower(): new.removesuffix(old) for old, new in renamed.items()}
    for prefix in dict.fromkeys(prefixes.values()):
        names = "|".join(name for name in results if prefixes[name] == prefix)
        selected.append(f"COLUMNS('(?i)^({names}|{ALWAYS_THERE})$') AS \"{prefix}\\1\"")
        placeholders.append(prefix + ALWAYS_THERE)
    columns = [sqlglot.parse_one(each, dialect=DUCKDB.name) for each in selected]
    kept = exp.select(*columns).from_(table.subquery(copy=False), copy=False)
    star = exp.Star(except_=[exp.column(name) for name in hidden + placeholders])
    query = exp.select(star, *aliased(results, quoted=True), copy=False)
    return query.from_(kept.subquery(copy=False), copy=False)


def with_results(
    table: Sql, fitted_columns: Collection[str], hidden: list[str], results: dict[str, Sql], dialect: Dialect
) -> Sql:
    """Select the table's columns, but for the `hidden` ones, and then the results."""
    renamed = new_names(fitted_columns, results)
    if dialect is DUCKDB:
        return renamed_in_duckdb(table, hidden, renamed, results)

    if renamed and not dialect.excludes:  # the only way to rename a column is to list them all
        kept = aliased({renamed.get(name, name): own_column(name) for name in fitted_columns}, quoted=True)
        unchecked = []
    else:
        left_out = [exp.column(name) for name in hidden] + [exp.column(name, quoted=True) for name in renamed]
        kept = [exp.Column(this=exp.Star(except_=left_out), table=exp.to_identifier(SOURCE, quoted=True))]
        kept += aliased({new: own_column(old) for old, new in renamed.items()}, quoted=True)
        unchecked = [name for name in results if name not in map(str.lower, renamed)]
    query = exp.select(*kept, *aliased(results, quoted=True), copy=False).from_(table, copy=False)
    return guarded(query, unchecked, dialect)
