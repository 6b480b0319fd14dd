"""Small builders of sqlglot expressions."""

import re
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

import sqlglot
from sqlglot import exp

Sql = Any  # a sqlglot expression; its base class differs between releases


def literal(value: Any) -> Sql:
    """Give a value as SQL, or a copy of an expression.

    Floats have an exponent, or some databases would take them for decimals.
    """
    if isinstance(value, float):
        digits = repr(abs(float(value)))
        number = exp.Literal(this=digits if "e" in digits else f"{digits}e0", is_string=False)
        return exp.Paren(this=exp.Neg(this=number)) if value < 0 else number
    return exp.convert(value, copy=True)


@cache
def parsed(template: str, dialect: str | None) -> Sql:
    """Parse the slots as columns, since dialects disagree on how to write a placeholder."""
    return sqlglot.parse_one(re.sub(r":([a-z]\w*)", r"_\1", template), dialect=dialect)


def fill(template: str, dialect: str | None = None, **values: Any) -> Sql:
    """Put values or expressions in a template's slots, such as :x."""

    def replaced(node: Sql) -> Sql:
        return literal(values[node.name[1:]]) if isinstance(node, exp.Column) else node

    filled = parsed(template, dialect).transform(replaced)
    # Only operators need brackets, and SQLite's parser takes few levels of them.
    return exp.Paren(this=filled) if isinstance(filled, exp.Binary | exp.Unary | exp.Predicate) else filled


def switch(subject: Sql | None, branches: Iterable[tuple[Any, Any]], otherwise: Any) -> Sql:
    """Give the result of the first branch whose value equals `subject`."""
    ifs = [exp.If(this=literal(value), true=literal(result)) for value, result in branches]
    if not ifs:
        return literal(otherwise)
    return exp.Case(this=subject.copy() if subject else None, ifs=ifs, default=literal(otherwise))


def first_true(branches: Iterable[tuple[Sql, Any]], otherwise: Any) -> Sql:
    """Give the result of the first branch whose condition holds."""
    return switch(None, branches, otherwise)


def is_null(value: Sql) -> Sql:
    return fill(":x IS NULL", x=value)


def is_in(value: Sql, choices: Iterable[Any]) -> Sql:
    return exp.In(this=value.copy(), expressions=[literal(choice) for choice in choices])


def trimmed(text: Sql, characters: str) -> Sql:
    return exp.Trim(this=text.copy(), expression=literal(characters))


def balanced(operator: Any, terms: Sequence[Sql]) -> Sql:
    """Join terms by halves, since databases limit how deep an expression may be."""
    if len(terms) == 1:
        return terms[0]
    middle = len(terms) // 2
    first = balanced(operator, terms[:middle])
    second = balanced(operator, terms[middle:])
    return exp.Paren(this=operator(this=first, expression=second))


def all_of(*conditions: Sql) -> Sql:
    return balanced(exp.And, conditions)


def aliased(expressions: dict[str, Sql], quoted: bool = False) -> list[Sql]:
    return [exp.alias_(each, name, quoted=quoted, copy=False) for name, each in expressions.items()]
