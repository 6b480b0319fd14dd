"""Numbers and booleans, from typed values or from text that is spelt as in the fit."""

import sys
from typing import NamedTuple

from sqlglot import exp

from ...table.schema import Convention
from ...table.values import Kind
from .cells import Cell
from .expressions import Sql, all_of, fill, first_true, is_in, trimmed

# The currencies and other units that may stand before or after a number.
UNITS = ("$", "US$", "A$", "C$", "R$", *"€£¥₹₩₽₺%", "USD", "EUR", "GBP", "CHF", "zł", "kr")
GAPS = " \xa0\u202f"  # beside a unit
GROUP_GAPS = f"{GAPS}'’"  # part thousands, under either decimal mark
SIGNS = "+-−()"  # ledgers put a negative amount in brackets
# Every character that may stand outside the digits, once each.
AROUND_DIGITS = "".join(dict.fromkeys("".join(UNITS) + GAPS + SIGNS))


class Marks(NamedTuple):
    """The marks that the query reads. Any other makes it fail, since `predict` might read it differently."""

    decimal: str  # "" if there is none
    thousands: str  # a space if there is none but the GROUP_GAPS


def marks_of(cell: Cell) -> Marks:
    """Give the marks that the fit met in a column, or else those that cannot be misread."""
    conventions = cell.schema.conventions
    decimal = conventions.get(cell.column.name, Convention()).decimal
    if decimal:
        return Marks(decimal, thousands="," if decimal == "." else ".")
    # Beside a column of decimal commas, `predict` may take 1.234 for a thousand.
    beside_commas = any(convention.decimal == "," for convention in conventions.values())
    return Marks(decimal="" if beside_commas else ".", thousands=" ")


def number_pattern(marks: Marks) -> str:
    """Match a number with its sign and unit, in the syntax that all databases share."""
    whole = f"[0-9]+|[1-9][0-9]?[0-9]?([{marks.thousands}{GROUP_GAPS}][0-9]{{3}})+"
    if marks.thousands == ",":
        whole += "|[1-9][0-9]?(,[0-9]{2})+,[0-9]{3}"  # 1,23,456 is Indian
    digits = whole
    if marks.decimal:
        digits = f"({whole})([{marks.decimal}][0-9]*)?|[{marks.decimal}][0-9]+"
    unit = "|".join(each.replace("$", "[$]") for each in UNITS)
    amount = f"(({unit})[{GAPS}]*)?({digits})([eE][-+]?[0-9]+)?([{GAPS}]*({unit}))?"
    # A sign may also follow a leading unit, and ledgers write (12) and 12-.
    return f"^([-+−(]|({unit})[{GAPS}]*[-+])?{amount}[-)]?$"


def is_number_by_glob(cell: Cell, grouped: Sql, plain: Sql, marks: Marks) -> Sql:
    """Stand in for `number_pattern` in SQLite, which has no regular expressions."""
    steps = cell.steps
    mark = marks.thousands
    four_digits = "[0-9]" * 4
    wrong_groups = [f"[^1-9]*{mark}*", f"{mark}*", f"*{four_digits}{mark}*", f"*{mark}{four_digits}*"]
    wrong_groups += [f"*{mark}{digits}[^0-9]*" for digits in ("", "?", "??")]
    wrong_groups.append(f"*{marks.decimal}*{mark}*" if marks.decimal else "*.*")
    # The added character ends the last group, so that its length is checked as well.
    conditions = [steps.native("NOT (:x || '#') GLOB :wrong", x=grouped, wrong=each) for each in wrong_groups]
    around = fill("REPLACE(:text, :digits, '')", text=cell.text, digits=trimmed(cell.text, AROUND_DIGITS))
    conditions.append(is_in(trimmed(around, SIGNS + GAPS), ["", *UNITS]))
    # SQLite compares text as a number only if all of it is one.
    conditions.append(fill("CAST(:x AS DOUBLE) = :x", x=plain))
    return all_of(*conditions)


def number_from_text(cell: Cell) -> Sql:
    """Strip the unit, sign and marks, and cast what is left. Text of any other form stops the query."""
    steps = cell.steps
    marks = marks_of(cell)
    grouped = steps.translated(trimmed(cell.text, AROUND_DIGITS), GROUP_GAPS, marks.thousands)
    plain = fill("REPLACE(:x, :mark, '')", x=grouped, mark=marks.thousands)
    if marks.decimal == ",":
        plain = fill("REPLACE(:x, ',', '.')", x=plain)
    if steps.dialect.matches:
        is_number = steps.native(steps.dialect.matches, x=cell.text, pattern=number_pattern(marks))
    else:
        is_number = is_number_by_glob(cell, grouped, plain, marks)

    # An exponent's minus is not the number's.
    signs = fill("REPLACE(LOWER(:x), 'e-', '')", x=cell.text)
    is_negative = steps.holds_any(signs, "(−-")
    value = fill("CAST(:x AS DOUBLE) * CASE WHEN :minus THEN -1 ELSE 1 END", x=plain, minus=is_negative)
    branches = [(cell.is_missing_text, None), (is_number, value)]
    if cell.column.kind is Kind.BOOLEAN:
        lowered = exp.Lower(this=cell.text.copy())
        branches += [(is_in(lowered, ["true"]), 1), (is_in(lowered, ["false"]), 0)]
    problem = "which is not a number as the fit spelt them. Correct or cast it in a view, or use write_labels"
    return first_true(branches, cell.failure(problem))


def typed_number(cell: Cell) -> Sql:
    return cell.steps.native(cell.steps.dialect.number, x=cell.source)


def read_number(cell: Cell) -> Sql:
    return cell.steps.named(first_true([(cell.is_text, number_from_text(cell))], typed_number(cell)))


def finite(cell: Cell, value: Sql) -> Sql:
    """Refuse infinity, as `predict` does."""
    is_infinite = fill("ABS(:x) > :largest", x=value, largest=sys.float_info.max)
    return first_true([(is_infinite, cell.failure("which is infinite. Replace or remove it"))], value)
