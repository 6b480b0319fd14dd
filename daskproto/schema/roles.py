"""Deciding how each column is treated."""

import logging
import math
import re
from dataclasses import replace

import pyarrow as pa

from ..table.column import MOST_LEVELS, Column, Reason, Usage
from ..table.schema import Schema
from ..table.table import Table
from ..table.values import Kind, printable
from .blanks import weigh_blank_rows
from .choices import Choices
from .levels import CountLevels
from .moments import MeasureNumbers
from .scan import Measure, measure_for, scan

log = logging.getLogger("daskproto")
FEWEST_FOR_IDENTIFIER = 50
INFERRED = (Reason.IDENTIFIER, Reason.CONSTANT, Reason.EMPTY, Reason.UNSUPPORTED)


def named_like_code(name: str) -> bool:
    """Tell whether the last word is id, key or code, as in `storeID` but not `Paid`."""
    words = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\W_]", name)
    return bool(words) and words[-1].lower() in ("id", "key", "code")


def first_measures(column: Column, choices: Choices, positional: bool) -> list[Measure]:
    name = column.name
    if column.kind is Kind.OTHER or name in choices.key:
        return []
    if column.ordered or name in choices.categorical:
        return [CountLevels(column)]
    if name in choices.numeric or (positional and not choices.leaves_out(name)):
        return [MeasureNumbers(column)]
    if column.dictionary or column.kind in (Kind.TEXT, Kind.BOOLEAN):
        return [CountLevels(column)]
    if column.kind is Kind.NUMBER and named_like_code(name):
        return [CountLevels(column), MeasureNumbers(column)]
    return [MeasureNumbers(column)]


def is_constant(column: Column, folding: bool) -> bool:
    if column.usage is Usage.NUMERIC:
        return column.moments is not None and column.moments.low == column.moments.high
    return sum(count > 0 for count in column.tidied(folding).counts) == 1


def numbers_the_rows(column: Column) -> bool:
    """Tell whether whole values are spread as 0, 1, 2... or 1, 2, 3... are, with each once."""
    if not (of := column.moments) or of.low not in (0, 1):
        return False
    return of.high - of.low + 1 == of.weight and math.isclose(of.deviation**2, (of.weight**2 - 1) / 12)


def as_flag(column: Column) -> Column:
    """Give a column of zeros and ones its levels, which its moments imply."""
    assert column.moments
    level = int if pa.types.is_integer(column.type) else float
    ones = round(column.moments.mean * column.moments.weight)
    counts = {level(0): column.moments.weight - ones, level(1): float(ones)}
    held = {value: count for value, count in counts.items() if count}
    return replace(
        column, levels=tuple(held), counts=(*held.values(), column.n_missing), n_distinct=len(held)
    )


def infer(column: Column, n_rows: int, folding: bool) -> Column:
    """Give a measured column its usage, and a reason if it should not be clustered."""
    moments, n_values = column.moments, n_rows - column.tidied(folding=False).n_missing
    whole = column.kind is Kind.NUMBER and moments is not None and moments.whole and not column.ordered
    textual = (column.kind is Kind.TEXT and not column.ordered) or (whole and named_like_code(column.name))
    coded = not column.ordered and (textual or column.dictionary or column.kind is Kind.BOOLEAN)
    if whole and not coded and moments and 0 <= moments.low <= moments.high <= 1:
        column, coded = as_flag(column), True
    column = replace(column, usage=Usage.CATEGORICAL if coded else Usage.NUMERIC)
    distinct = (textual and column.n_distinct > n_values / 2) or (whole and numbers_the_rows(column))
    if not n_values:
        return replace(column, reason=Reason.EMPTY)
    if distinct and n_values >= FEWEST_FOR_IDENTIFIER:
        return replace(column, reason=Reason.IDENTIFIER)
    return replace(column, reason=Reason.CONSTANT) if is_constant(column, folding) else column


def default_roles(table: Table, choices: Choices, folding: bool) -> Schema:
    """Give the roles that a store has, or else those that a scan suggests."""
    schema, columns = table.schema, table.schema.columns.values()
    if table.source.store:  # it may have been ingested with other folding
        constants = [column for column in columns if column.reason is Reason.CONSTANT]
        return schema.updated(
            replace(each, reason=None) for each in constants if not is_constant(each, folding)
        )
    schema = schema.updated(
        replace(each, reason=Reason.UNSUPPORTED) for each in columns if each.kind is Kind.OTHER
    )
    measured = scan(
        table, [each for column in columns for each in first_measures(column, choices, schema.positional)]
    )
    if schema.positional:
        return schema.updated(
            replace(column, usage=Usage.NUMERIC if column.levels is None else Usage.CATEGORICAL)
            for column in measured
        )
    return schema.updated(infer(column, table.n_rows, folding) for column in measured)


def override(column: Column, choices: Choices) -> Column:
    name = column.name
    if name in choices.key or name in choices.sample_weight:
        return replace(column, reason=Reason.KEY if name in choices.key else Reason.WEIGHT)
    if name in choices.categorical or name in choices.numeric or name in choices.columns:
        if column.kind is Kind.OTHER:
            raise ValueError(f"Column {name!r} holds {column.type}, which cannot be clustered.")
        natural = Usage.CATEGORICAL if column.kind in (Kind.TEXT, Kind.BOOLEAN) else Usage.NUMERIC
        column = replace(column, usage=column.usage or natural, reason=None)
    if name in choices.categorical or name in choices.numeric:
        return replace(column, usage=Usage.NUMERIC if name in choices.numeric else Usage.CATEGORICAL)
    return replace(column, reason=column.reason or Reason.LEFT_OUT) if choices.leaves_out(name) else column


def lacks_statistics(column: Column, n_rows: int) -> bool:
    if column.usage is Usage.NUMERIC:
        return not (column.moments or column.infinite or column.n_missing == n_rows)
    return column.levels is None and column.n_distinct <= MOST_LEVELS


def check_usable(column: Column) -> None:
    name = column.name
    if column.usage is Usage.NUMERIC and column.infinite:
        raise ValueError(
            f"Column {name!r} holds infinity, or values too large to square. "
            f"Replace them, or pass ignore=[{name!r}]."
        )
    if (column.usage is Usage.CATEGORICAL or column.ordered) and column.levels is None:
        raise ValueError(
            f"Column {name!r} has about {column.n_distinct:,} levels, and the limit is {MOST_LEVELS:,}. "
            f"Group them, or pass ignore=[{name!r}]."
        )


def constant_but_for_blank_rows(
    table: Table, schema: Schema, choices: Choices, folding: bool
) -> list[Column]:
    """Find the categories that have one level in every row that takes part."""
    features, chosen = (
        [column.tidied(folding) for column in schema.features],
        {*choices.categorical, *choices.columns},
    )
    single = [each for each in features if each.usage is Usage.CATEGORICAL and len(each.codes) == 2]
    single = [each for each in single if each.name not in chosen and not schema.positional]
    n_blank = weigh_blank_rows(table, features) if single else 0
    return [schema.columns[each.name] for each in single if each.n_missing == n_blank]


def assign_roles(table: Table, choices: Choices, folding: bool) -> Schema:
    """Give every column its role, and the statistics that the role needs. `choices` are resolved."""
    if not table.n_rows:
        raise ValueError("The table has no rows.")
    schema = default_roles(table, choices, folding)
    schema = schema.updated(override(column, choices) for column in schema.columns.values())
    lacking = [measure_for(column) for column in schema.features if lacks_statistics(column, table.n_rows)]
    schema = schema.updated(scan(table, lacking))
    for column in schema.features:
        check_usable(column)
    constants = constant_but_for_blank_rows(table, schema, choices, folding)
    schema = schema.updated(replace(column, reason=Reason.CONSTANT) for column in constants)
    # The values of these are rows, which no schema keeps.
    personal = [
        column for column in schema.columns.values() if column.reason in (Reason.IDENTIFIER, Reason.KEY)
    ]
    schema = schema.updated(
        replace(each, levels=None, counts=(), ordered=False, moments=None) for each in personal
    )
    announce(schema, folding)
    return replace(schema, key=choices.key or schema.key)


def announce(schema: Schema, folding: bool) -> None:
    """Say what was decided without being asked."""
    columns = schema.columns.values()
    if left := [
        f"{printable(column.name)} ({column.reason})" for column in columns if column.reason in INFERRED
    ]:
        log.warning("Left out of the clustering: %s.", ", ".join(left))
    for column in columns:
        if column.kind is not Kind.TEXT or column.reason not in (None, Reason.CONSTANT):
            continue
        tidy, levels = column.tidied(folding), column.levels or ()
        if folded := [level for level in levels if level not in tidy.codes and level.strip()]:
            kept = tidy.show_levels(tidy.lookup(folded[:1], folding))[0]
            log.warning(
                f"Column {column.name!r}: spellings that differ only in case, spaces or Unicode form are one "
                f"level, such as {folded[0]!r} and {kept!r}. Pass fold_levels=False to keep them apart."
            )
        if dotted := [level for level in levels if level.endswith(".") and level[:-1] in column.codes]:
            log.warning("Column %r: %r and %r count as two levels.", column.name, dotted[0][:-1], dotted[0])
