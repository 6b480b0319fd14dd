"""A condition that has been fitted to a table's columns, and can be tried on its rows or on their bounds."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..arrays import Mask
from ..schema.choices import resolve
from ..table.column import Column
from ..table.schema import Schema
from ..table.values import Kind, as_numbers, indices_of, kind_of, value_type
from .conditions import Comparison, Condition, Junction, Operator, refuse
from .literals import is_missing, literal_for

# Arrow's function for each operator that orders.
FUNCTIONS = {
    Operator.LESS: "less",
    Operator.AT_MOST: "less_equal",
    Operator.GREATER: "greater",
    Operator.AT_LEAST: "greater_equal",
}


def as_mask(answers: pa.Array, if_null: bool) -> Mask:
    return answers.fill_null(if_null).to_numpy(zero_copy_only=False)


def are_missing(values: pa.Array) -> Mask:
    """Blank text is missing, as it is to a fit."""
    if kind_of(values.type) is Kind.TEXT:
        return as_mask(pc.equal(pc.utf8_trim_whitespace(values), ""), if_null=True)
    return as_mask(values.is_null(nan_is_null=True), if_null=True)


def compare(function: str, values: pa.Array, literal: pa.Array) -> pa.Array:
    """Compare values with the one in `literal`: exactly if they have one type, and else as numbers."""
    if value_type(values.type) != literal.type or literal.type == pa.float16():
        values = pa.array(as_numbers(values, ""), from_pandas=True)
        literal = pa.array(as_numbers(literal, ""))
    return pc.call_function(function, [values, literal[0]])


@dataclass(frozen=True, kw_only=True)
class ColumnTest:
    """One comparison. A missing value meets it only if it is listed, or is not among those ruled out."""

    column: Column
    operator: Operator
    literals: list[pa.Array]  # each of one value
    keeps_missing: bool

    def tests(self) -> Iterator["ColumnTest"]:
        yield self

    def combine(self, answer: Callable[["ColumnTest"], Mask]) -> Mask:
        return answer(self)

    @property
    def compares_ranks(self) -> bool:
        return self.column.ordered and self.operator.orders

    def holds(self, values: pa.Array) -> Mask:
        """Tell which values meet it."""
        if pa.types.is_dictionary(values.type):
            of_levels = (
                self._of_ranks(values.dictionary) if self.compares_ranks else self.holds(values.dictionary)
            )
            return np.append(of_levels, self.keeps_missing)[indices_of(values)]  # where -1 is missing
        missing = are_missing(values)
        if missing.all():  # and then the values may have no type to compare
            return np.full(len(values), self.keeps_missing)
        if self.operator.orders:
            met = as_mask(compare(FUNCTIONS[self.operator], values, self.literals[0]), if_null=False)
        elif self.operator in (Operator.EQUAL, Operator.IN):
            met = self._are_listed(values)
        else:
            met = ~self._are_listed(values)
        return np.where(missing, self.keeps_missing, met) if missing.any() else met

    def may_hold(self, lows: pa.Array, highs: pa.Array) -> Mask:
        """Tell which ranges of values might meet it. A bound that is null is unknown."""
        if self.keeps_missing or self.compares_ranks:
            return np.ones(len(lows), bool)
        if self.operator in (Operator.UNEQUAL, Operator.NOT_IN):  # which rule out only a range of one value
            is_one_value = as_mask(pc.equal(lows, highs), if_null=False)
            return ~is_one_value | self.holds(lows)
        if self.operator.orders:
            nearest = lows if self.operator in (Operator.LESS, Operator.AT_MOST) else highs
            return as_mask(compare(FUNCTIONS[self.operator], nearest, self.literals[0]), if_null=True)
        possible = np.zeros(len(lows), bool)
        for literal in self.literals:
            from_low = as_mask(compare("less_equal", lows, literal), if_null=True)
            to_high = as_mask(compare("greater_equal", highs, literal), if_null=True)
            possible |= from_low & to_high
        return possible

    def _are_listed(self, values: pa.Array) -> Mask:
        # A literal that the column's type cannot hold equals none of its values.
        listed = [literal for literal in self.literals if literal.type == self.column.type]
        if not listed:
            return np.zeros(len(values), bool)
        literals = pa.concat_arrays(listed)
        if pa.types.is_floating(values.type):  # to Arrow, -0.0 is not in a list that has 0.0
            return np.isin(as_numbers(values, ""), as_numbers(literals, ""))
        return as_mask(pc.is_in(values, literals.cast(values.type)), if_null=False)

    def _of_ranks(self, levels: pa.Array) -> Mask:
        """An ordered categorical compares by its order, in which S comes before M."""
        (places,) = np.nonzero(self._are_listed(levels))
        if not len(places):
            value = self.literals[0][0].as_py()
            refuse(f"compares {self.column.name!r} by its order with {value!r}, which is none of its levels.")
        ranks = pa.array(np.arange(len(levels)))
        return as_mask(compare(FUNCTIONS[self.operator], ranks, pa.array(places[:1])), if_null=False)


@dataclass(frozen=True)
class JoinedTests:
    parts: list["Predicate"]
    needs_all: bool

    def tests(self) -> Iterator[ColumnTest]:
        for part in self.parts:
            yield from part.tests()

    def combine(self, answer: Callable[[ColumnTest], Mask]) -> Mask:
        """Join the answers to the tests. No part is negated, so this serves for "might" as for "does"."""
        answers = [part.combine(answer) for part in self.parts]
        return np.logical_and.reduce(answers) if self.needs_all else np.logical_or.reduce(answers)


Predicate: TypeAlias = ColumnTest | JoinedTests


def column_test(comparison: Comparison, schema: Schema) -> ColumnTest:
    column = schema.columns[resolve(comparison.column, schema, "filters")]
    operator = comparison.operator
    if column.kind is Kind.OTHER:
        refuse(f"names {column.name!r}, which holds {column.type}, and cannot be compared.")
    present = [value for value in comparison.values if not is_missing(value)]
    lists_missing = len(present) < len(comparison.values)
    if lists_missing and operator.orders:
        refuse(f"asks whether {column.name!r} is {operator} a missing value, which has no order.")
    if operator is Operator.NOT_IN:
        keeps_missing = not lists_missing  # as in pandas
    else:
        keeps_missing = lists_missing and operator is not Operator.UNEQUAL
    if column.kind is Kind.EMPTY:  # any value will do, since it has none to compare
        literals = [pa.nulls(1, pa.float64())]
    else:
        literals = [literal_for(column, value) for value in present]
    # Without its statistics, which every task would carry along.
    bare = Column(column.name, column.type, ordered=column.ordered)
    return ColumnTest(column=bare, operator=operator, literals=literals, keeps_missing=keeps_missing)


def predicate_for(condition: Condition, schema: Schema) -> Predicate:
    """Find a condition's columns, and check its values against their types."""
    if isinstance(condition, Junction):
        return JoinedTests([predicate_for(part, schema) for part in condition.parts], condition.needs_all)
    return column_test(condition, schema)
