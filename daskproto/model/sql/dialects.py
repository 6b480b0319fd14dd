"""What differs between databases, and small builders of expressions."""

import re
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any, NamedTuple

import sqlglot
from sqlglot import exp

Sql = Any  # a sqlglot expression; its base class differs between releases


class Dialect(NamedTuple):
    """Templates take a column as :x, and give a double, or NULL for missing. Times are in seconds."""

    name: str
    number: str
    date: str
    duration: str
    excludes: bool  # whether it can select all columns but some
    least: str = (
        "LEAST"  # sqlglot's own spelling for SQLite is wrong in some releases, and quadratic in others
    )


NOT_NAN = "NULLIF(CAST(:x AS DOUBLE), CAST('NaN' AS DOUBLE))"
MICROSECONDS = "UNIX_MICROS(CAST(:x AS TIMESTAMP)) * 1e-6"
EXTRACTED = "CAST(EXTRACT(EPOCH FROM :x) AS DOUBLE)"
DIALECTS = {
    each.name: each
    for each in (
        Dialect("duckdb", NOT_NAN, "EPOCH(:x)", "EPOCH(:x)", excludes=True),
        Dialect("postgres", NOT_NAN, EXTRACTED, EXTRACTED, excludes=False),
        Dialect(
            "sqlite",  # where a blank or an NA may lie among numbers, and would be cast to 0
            "CASE WHEN TYPEOF(:x) <> 'text' OR :x GLOB '*[0-9]*' THEN CAST(:x AS REAL) END",
            "ROUND((JULIANDAY(:x) - 2440587.5) * 86400, 3)",
            "IIF(TYPEOF(:x) = 'text', ROUND((JULIANDAY(:x) - 2451544.5) * 86400, 3), "
            "NULLIF(:x, -9223372036854775808) * :tick)",  # as pandas writes a duration, and a missing one
            excludes=False,
            least="MIN",
        ),
        Dialect(
            "snowflake",
            NOT_NAN,
            "DATE_PART(EPOCH_MICROSECOND, CAST(:x AS TIMESTAMP_TZ)) * 1e-6",
            NOT_NAN,
            excludes=True,
        ),
        Dialect(
            "bigquery",
            "IF(IS_NAN(CAST(:x AS FLOAT64)), NULL, CAST(:x AS FLOAT64))",
            MICROSECONDS,
            "CAST(:x AS FLOAT64)",
            excludes=True,
        ),
        Dialect("spark", NOT_NAN, MICROSECONDS, "CAST(:x AS DOUBLE)", excludes=True),
    )
}
DIALECTS["postgresql"] = DIALECTS["postgres"]


def literal(value: Any) -> Sql:
    """Floats have an exponent, or some databases would take them for decimals."""
    if isinstance(value, float):
        digits = repr(abs(float(value)))
        number = exp.Literal(this=digits if "e" in digits else f"{digits}e0", is_string=False)
        return exp.Paren(this=exp.Neg(this=number)) if value < 0 else number
    return exp.convert(value, copy=True)


@cache
def parsed(template: str, dialect: str | None) -> Sql:
    """Parse the slots as columns, since dialects disagree on how to write a placeholder."""
    return sqlglot.parse_one(re.sub(r":(\w+)", r"_\1", template), dialect=dialect)


def fill(template: str, dialect: str | None = None, **values: Any) -> Sql:
    def replaced(node: Sql) -> Sql:
        return literal(values[node.name[1:]]) if isinstance(node, exp.Column) else node

    return exp.Paren(this=parsed(template, dialect).transform(replaced))


def switch(subject: Sql, branches: Iterable[tuple[Any, Any]], otherwise: Any) -> Sql:
    ifs = [exp.If(this=literal(value), true=literal(result)) for value, result in branches]
    return exp.Case(this=subject.copy(), ifs=ifs, default=literal(otherwise)) if ifs else literal(otherwise)


def balanced(operator: Any, terms: Sequence[Sql]) -> Sql:
    """Join terms by halves, since databases limit how deep an expression may be."""
    if len(terms) == 1:
        return terms[0]
    halves = terms[: len(terms) // 2], terms[len(terms) // 2 :]
    first, second = (balanced(operator, half) for half in halves)
    return exp.Paren(this=operator(this=first, expression=second))
