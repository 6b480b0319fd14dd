"""Deciding how each column is treated."""

import logging
from dataclasses import replace

import pyarrow as pa

from ..table.column import MOST_LEVELS, Column, Reason, Usage
from ..table.runner import Runner
from ..table.schema import Schema
from ..table.values import Kind, printable
from .blanks import weigh_blank_rows
from .choices import Choices
from .identifiers import counts_rows, holds_codes, identifies, naming
from .levels import CountLevels
from .moments import MeasureNumbers
from .scan import Measure, measure_for, scan

log = logging.getLogger("daskproto")
INFERRED = (Reason.IDENTIFIER, Reason.CONSTANT, Reason.EMPTY, Reason.UNSUPPORTED)


def first_measures(column: Column, choices: Choices, positional: bool) -> list[Measure]:
    name = column.name
    if column.kind is Kind.OTHER or name in choices.key:
        return []
    if column.ordered or name in choices.categorical:
        return [CountLevels(column)]
    if choices.is_number(name) or (positional and not choices.leaves_out(name)):
        return [MeasureNumbers(column)]
    if column.dictionary or column.kind in (Kind.TEXT, Kind.BOOLEAN):
        return [CountLevels(column)]
    if column.kind is Kind.NUMBER and naming(name):
        return [CountLevels(column), MeasureNumbers(column)]
    return [MeasureNumbers(column)]


def is_constant(column: Column, folding: bool) -> bool:
    if column.usage is Usage.NUMERIC:
        return column.moments is not None and column.moments.low == column.moments.high
    return sum(count > 0 for count in column.tidied(folding).counts) == 1


def as_binary(column: Column) -> Column:
    """Give a column of zeros and ones its levels, which its moments imply."""
    assert column.moments
    level = int if pa.types.is_integer(column.type) else float
    ones = round(column.moments.mean * column.moments.weight)
    counts = {level(0): column.moments.weight - ones, level(1): float(ones)}
    held = {value: count for value, count in counts.items() if count}
    return replace(
        column, levels=tuple(held), counts=(*held.values(), column.n_missing), n_distinct=len(held)
    )


def infer(runner: Runner, column: Column, folding: bool) -> Column:
    """Give a measured column its usage, and a reason if it should not be clustered."""
    moments, n_values = column.moments, runner.table.n_rows - column.tidied(folding=False).n_missing
    whole = column.kind is Kind.NUMBER and moments is not None and moments.whole and not column.ordered
    textual = (column.kind is Kind.TEXT and not column.ordered) or (whole and holds_codes(column))
    coded = not column.ordered and (textual or column.dictionary or column.kind is Kind.BOOLEAN)
    if whole and not coded and moments and 0 <= moments.low <= moments.high <= 1:
        column, coded = as_binary(column), True
    column = replace(column, usage=Usage.CATEGORICAL if coded else Usage.NUMERIC)
    if not n_values:
        return replace(column, reason=Reason.EMPTY)
    if identifies(column, n_values) if textual else whole and counts_rows(runner, column):
        return replace(column, reason=Reason.IDENTIFIER)
    return replace(column, reason=Reason.CONSTANT) if is_constant(column, folding) else column


def still_holds(column: Column, n_rows: int, categorical: list[str], folding: bool) -> bool:
    """Tell whether a column's role can stay, now that it has been measured with more rows."""
    if column.reason is Reason.CONSTANT:
        return is_constant(column, folding)
    if column.reason is Reason.EMPTY:
        return column.tidied(folding=False).n_missing == n_rows
    if column.usage is Usage.NUMERIC or not column.counts:
        return bool(column.reason) or (column.usage is Usage.NUMERIC and not column.infinite)
    inferred_flag = column.moments and column.name not in categorical and not holds_codes(column)
    return not inferred_flag or set(column.levels or ()) <= {0, 1}


def stored_roles(runner: Runner, folding: bool) -> Schema:
    """Give the roles that a store has. It may have been ingested with other folding, markers or orders."""
    schema = runner.table.schema
    converted = [
        each for each in schema.columns.values() if each.usage and runner.table.is_converted(each.name)
    ]
    unmeasured = [replace(column, moments=None, levels=None, counts=()) for column in converted]
    schema = schema.updated(scan(runner, list(map(measure_for, unmeasured))))
    constants = [column for column in schema.columns.values() if column.reason is Reason.CONSTANT]
    return schema.updated(replace(each, reason=None) for each in constants if not is_constant(each, folding))


def inferred_roles(runner: Runner, choices: Choices, folding: bool) -> Schema:
    schema, columns = runner.table.schema, runner.table.schema.columns.values()
    schema = schema.updated(
        replace(each, reason=Reason.UNSUPPORTED) for each in columns if each.kind is Kind.OTHER
    )
    measured = scan(
        runner, [each for column in columns for each in first_measures(column, choices, schema.positional)]
    )
    if schema.positional:
        return schema.updated(
            replace(each, usage=Usage.NUMERIC if each.moments or each.levels is None else Usage.CATEGORICAL)
            for each in measured
        )
    return schema.updated(infer(runner, column, folding) for column in measured)


def override(column: Column, choices: Choices) -> Column:
    name = column.name
    if name in choices.key or name in choices.sample_weight:
        return replace(column, reason=Reason.KEY if name in choices.key else Reason.WEIGHT)
    if name in choices.categorical or choices.is_number(name) or name in choices.columns:
        if column.kind is Kind.OTHER:
            raise ValueError(f"Column {name!r} holds {column.type}, which cannot be clustered.")
        natural = Usage.CATEGORICAL if column.kind in (Kind.TEXT, Kind.BOOLEAN) else Usage.NUMERIC
        column = replace(column, usage=column.usage or natural, reason=None)
    if name in choices.categorical or choices.is_number(name):
        return replace(column, usage=Usage.NUMERIC if choices.is_number(name) else Usage.CATEGORICAL)
    return replace(column, reason=column.reason or Reason.LEFT_OUT) if choices.leaves_out(name) else column


def lacks_statistics(column: Column, n_rows: int) -> bool:
    if column.usage is Usage.NUMERIC:
        return not (column.moments or column.infinite or column.n_missing == n_rows)
    return column.levels is None and column.n_distinct <= MOST_LEVELS


def check_usable(features: list[Column]) -> None:
    faults = {}
    for column in features:
        if column.usage is Usage.NUMERIC and column.infinite:
            faults[column.name] = "holds infinity, or values too large to square"
        elif (column.usage is Usage.CATEGORICAL or column.ordered) and column.levels is None:
            faults[column.name] = f"has about {column.n_distinct:,} levels, and the limit is {MOST_LEVELS:,}"
    if faults:
        found = " ".join(f"Column {name!r} {fault}." for name, fault in faults.items())
        raise ValueError(f"{found} Replace or group such values, or pass ignore={list(faults)}.")


def with_shapes(schema: Schema, choices: Choices) -> Schema:
    """Note the circles and the location. A store's own hold while their columns are clustered as numbers."""
    numbers = {column.name for column in schema.features if column.usage is Usage.NUMERIC}
    location = choices.location or (schema.location if numbers.issuperset(schema.location) else [])
    cyclic = {name: period for name, period in schema.cyclic.items() if name in numbers - set(location)}
    for name in choices.cyclic:
        if schema.columns[name].kind is Kind.DATE:
            raise ValueError(f"cyclic names {name!r}, which holds dates. Give it their hour or weekday.")
    for name, limit in zip(location, (90, 360), strict=False):
        column = schema.columns[name]
        farthest = max(column.moments.low, column.moments.high, key=abs) if column.moments else 0
        if column.kind is not Kind.NUMBER or column.ordered or abs(farthest) > limit:
            raise ValueError(
                f"location takes a latitude and then a longitude, in degrees, but {name!r} reaches "
                f"{farthest:g}. Check their order; name a code for no value in missing, or flat axes in "
                "coordinates."
            )
    return replace(schema, cyclic=cyclic | choices.cyclic, location=location)


def constant_but_for_blank_rows(
    runner: Runner, schema: Schema, choices: Choices, folding: bool
) -> list[Column]:
    """Find the categories that have one level in every row that takes part."""
    features, chosen = (
        [column.tidied(folding) for column in schema.features],
        {*choices.categorical, *choices.columns},
    )
    single = [each for each in features if each.usage is Usage.CATEGORICAL and len(each.codes) == 2]
    single = [each for each in single if each.name not in chosen and not schema.positional]
    n_blank = weigh_blank_rows(runner, features) if single else 0
    return [schema.columns[each.name] for each in single if each.n_missing == n_blank]


def assign_roles(runner: Runner, choices: Choices, folding: bool) -> Schema:
    """Give every column its role, and the statistics that the role needs. `choices` are resolved."""
    if not runner.table.n_rows:
        raise ValueError("The table has no rows.")
    schema = stored_roles(runner, folding) if runner.table.store else inferred_roles(runner, choices, folding)
    schema = schema.updated(override(column, choices) for column in schema.columns.values())
    lacking = [
        measure_for(column) for column in schema.features if lacks_statistics(column, runner.table.n_rows)
    ]
    schema = schema.updated(scan(runner, lacking))
    check_usable(schema.features)
    constants = constant_but_for_blank_rows(runner, schema, choices, folding)
    schema = schema.updated(replace(column, reason=Reason.CONSTANT) for column in constants)
    personal = [column for column in schema.columns.values() if column.personal]
    schema = schema.updated(
        replace(each, levels=None, counts=(), ordered=False, moments=None) for each in personal
    )
    announce(schema, folding)
    return replace(with_shapes(schema, choices), key=choices.key or schema.key)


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
