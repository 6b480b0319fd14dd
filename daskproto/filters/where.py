"""Reading a condition that is written as in SQL. It is only ever parsed, and nothing in it is run."""

from decimal import Decimal
from typing import Any, NoReturn, TypeAlias

from sqlglot import Dialect, exp
from sqlglot.errors import SqlglotError

from ..table.values import excerpt
from .conditions import Comparison, Condition, Junction, Operator, refuse

Node: TypeAlias = Any  # of sqlglot's tree, whose base class has another name from release to release

OPERATORS: dict[type, Operator] = {
    exp.EQ: Operator.EQUAL,
    exp.NEQ: Operator.UNEQUAL,
    exp.LT: Operator.LESS,
    exp.LTE: Operator.AT_MOST,
    exp.GT: Operator.GREATER,
    exp.GTE: Operator.AT_LEAST,
}
# What each becomes when its two sides change places.
MIRRORED = {
    Operator.LESS: Operator.GREATER,
    Operator.AT_MOST: Operator.AT_LEAST,
    Operator.GREATER: Operator.LESS,
    Operator.AT_LEAST: Operator.AT_MOST,
}
OPPOSITE_PAIRS = (
    (Operator.EQUAL, Operator.UNEQUAL),
    (Operator.LESS, Operator.AT_LEAST),
    (Operator.GREATER, Operator.AT_MOST),
    (Operator.IN, Operator.NOT_IN),
)
OPPOSITES = dict(OPPOSITE_PAIRS) | {second: first for first, second in OPPOSITE_PAIRS}
ADVICE = (
    "Compare columns with values, as in: month <= 3 and origin in ('JFK', 'LGA'). "
    "Text goes in single quotes, and a column's name may go in double quotes."
)


def not_understood(text: str) -> NoReturn:
    refuse(f"cannot be read at {excerpt(text)}. {ADVICE}")


def name_of(node: Node) -> str:
    if not isinstance(node, exp.Column) or node.is_star:
        not_understood(node.sql())
    return ".".join(part.name for part in node.parts)  # SQL takes Sepal.Length for a table and its column


def value_of(node: Node) -> Any:
    if isinstance(node, exp.Null):
        return None
    if isinstance(node, exp.Boolean):
        return node.this
    if isinstance(node, exp.Cast) and node.to.is_type(*exp.DataType.TEMPORAL_TYPES):  # DATE '2024-01-31'
        node = node.this
    if node.is_string:
        return node.name
    if not node.is_number:
        not_understood(node.sql())
    number = node.to_py()
    return float(number) if isinstance(number, Decimal) else number


def opposite(condition: Condition) -> Condition:
    if isinstance(condition, Junction):
        return Junction(tuple(map(opposite, condition.parts)), needs_all=not condition.needs_all)
    return Comparison(condition.column, OPPOSITES[condition.operator], condition.values)


def two_sided(left: Node, operator: Operator, right: Node) -> Comparison:
    if isinstance(right, exp.Column) and not isinstance(left, exp.Column):
        return Comparison(name_of(right), MIRRORED.get(operator, operator), (value_of(left),))
    return Comparison(name_of(left), operator, (value_of(right),))


def condition_in(node: Node) -> Condition:
    if isinstance(node, exp.Paren):
        return condition_in(node.this)
    if isinstance(node, exp.And | exp.Or):
        return Junction(tuple(map(condition_in, node.flatten())), needs_all=isinstance(node, exp.And))
    if isinstance(node, exp.Not):
        return opposite(condition_in(node.this))
    if type(node) in OPERATORS:
        return two_sided(node.this, OPERATORS[type(node)], node.expression)
    if isinstance(node, exp.In) and node.expressions:
        return Comparison(name_of(node.this), Operator.IN, tuple(map(value_of, node.expressions)))
    if isinstance(node, exp.Between) and not node.args.get("symmetric"):
        from_low = two_sided(node.this, Operator.AT_LEAST, node.args["low"])
        to_high = two_sided(node.this, Operator.AT_MOST, node.args["high"])
        return Junction((from_low, to_high), needs_all=True)
    if isinstance(node, exp.Is) and isinstance(node.expression, exp.Null):
        operator = Operator.UNEQUAL if node.args.get("negate") else Operator.EQUAL
        return Comparison(name_of(node.this), operator, (None,))
    return Comparison(name_of(node), Operator.EQUAL, (True,))  # a column of booleans stands for itself


def parse_where(text: str) -> Condition:
    try:
        parsed = Dialect().parse_into(exp.Condition, text)
        if len(parsed) != 1 or parsed[0] is None:
            not_understood(text)
        return condition_in(parsed[0])
    except (SqlglotError, RecursionError):
        not_understood(text)
