"""Deciding how each column is treated: as a number, as a category, or not at all."""

import logging
from dataclasses import replace

import pyarrow as pa

from ..errors import Message, Option
from ..features.kinds import DECLARED_KINDS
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
# The reasons that the user did not give, and so is told of.
INFERRED_REASONS = (Reason.IDENTIFIER, Reason.CONSTANT, Reason.EMPTY, Reason.UNSUPPORTED)


def assign_roles(runner: Runner, choices: Choices, folding: bool) -> Schema:
    """Give every column its role, and the statistics that the role needs. `choices` are resolved."""
    table = runner.table
    if not table.n_rows:
        raise ValueError("The table has no rows.")
    schema = stored_roles(runner, folding) if table.store else inferred_roles(runner, choices, folding)
    schema = schema.updated(as_chosen(column, choices) for column in schema.columns.values())

    unmeasured = [column for column in schema.features if lacks_statistics(column, table.n_rows)]
    schema = schema.updated(scan(runner, [measure_for(column) for column in unmeasured]))
    check_usable(schema.features)

    constants = constant_but_for_blank_rows(runner, schema, choices, folding)
    schema = schema.updated(replace(column, reason=Reason.CONSTANT) for column in constants)
    schema = schema.updated(
        replace(column, levels=None, counts=(), ordered=False, moments=None)
        for column in schema.columns.values()
        if column.personal
    )
    announce_left_out(schema)
    announce_spellings(schema, folding)
    return replace(with_declared_kinds(schema, choices), key=choices.key or schema.key)


def stored_roles(runner: Runner, folding: bool) -> Schema:
    """Give the roles that a store has. It may have been ingested with other folding, markers or orders."""
    table = runner.table
    stale = [
        replace(column, moments=None, levels=None, counts=())
        for column in table.schema.columns.values()
        if column.usage and table.is_converted(column.name)
    ]
    schema = table.schema.updated(scan(runner, [measure_for(column) for column in stale]))
    return schema.updated(
        replace(column, reason=None)
        for column in schema.columns.values()
        if column.reason is Reason.CONSTANT and not is_constant(column, folding)
    )


def inferred_roles(runner: Runner, choices: Choices, folding: bool) -> Schema:
    """Measure every column in one pass, and judge each by what was found."""
    schema = runner.table.schema
    columns = schema.columns.values()
    measures = [
        measure for column in columns for measure in first_measures(column, choices, schema.positional)
    ]
    measured = scan(runner, measures)
    schema = schema.updated(
        replace(column, reason=Reason.UNSUPPORTED) for column in columns if column.kind is Kind.OTHER
    )
    if schema.positional:
        return schema.updated(map(as_measured, measured))
    return schema.updated(with_inferred_role(runner, column, folding) for column in measured)


def first_measures(column: Column, choices: Choices, positional: bool) -> list[Measure]:
    """Give what has to be known of a column to decide its role."""
    name = column.name
    if column.kind is Kind.OTHER or name in choices.key or column.reason is Reason.KEY:
        return []
    if column.ordered or name in choices.categorical:
        return [CountLevels(column)]
    if column.usage:  # in some rows of a store, whose ingest was told so
        return [measure_for(column)]
    if choices.is_number(name) or (positional and not choices.leaves_out(name)):
        return [MeasureNumbers(column)]
    if column.dictionary or column.kind in (Kind.TEXT, Kind.BOOLEAN):
        return [CountLevels(column)]
    if column.kind is Kind.NUMBER and naming(name):  # its name suggests codes, which its values will settle
        return [CountLevels(column), MeasureNumbers(column)]
    return [MeasureNumbers(column)]


def as_measured(column: Column) -> Column:
    """Give an array's column its usage. Nothing is inferred there: it is a number by default."""
    has_only_levels = column.levels is not None and not column.moments
    return replace(column, usage=Usage.CATEGORICAL if has_only_levels else Usage.NUMERIC)


def with_inferred_role(runner: Runner, column: Column, folding: bool) -> Column:
    """Give a measured column its usage, and a reason if it should not be clustered."""
    if column.usage and not column.ordered:  # in some rows of a store, whose ingest was told so
        return column
    n_values = runner.table.n_rows - column.tidied(folding=False).n_missing
    moments = column.moments
    is_whole = column.kind is Kind.NUMBER and moments is not None and moments.whole and not column.ordered
    is_words = column.kind is Kind.TEXT and not column.ordered
    names_things = is_words or (is_whole and holds_codes(column))
    is_category = not column.ordered and (names_things or column.dictionary or column.kind is Kind.BOOLEAN)
    if is_whole and not is_category and moments and 0 <= moments.low <= moments.high <= 1:
        column = with_binary_levels(column)
        is_category = True
    column = replace(column, usage=Usage.CATEGORICAL if is_category else Usage.NUMERIC)

    if not n_values:
        return replace(column, reason=Reason.EMPTY)
    if names_things and identifies(column, n_values):
        return replace(column, reason=Reason.IDENTIFIER)
    if is_whole and not names_things and counts_rows(runner, column):
        return replace(column, reason=Reason.IDENTIFIER)
    if is_constant(column, folding):
        return replace(column, reason=Reason.CONSTANT)
    return column


def with_binary_levels(column: Column) -> Column:
    """Give a column of zeros and ones its levels, which its mean implies. That spares a pass."""
    assert column.moments
    level_type = int if pa.types.is_integer(column.type) else float
    n_ones = round(column.moments.mean * column.moments.weight)
    counts = {level_type(0): column.moments.weight - n_ones, level_type(1): float(n_ones)}
    held = {level: count for level, count in counts.items() if count}
    return replace(
        column, levels=tuple(held), counts=(*held.values(), column.n_missing), n_distinct=len(held)
    )


def is_constant(column: Column, folding: bool) -> bool:
    """Missing counts as a level, so a category with one level and some gaps does vary."""
    if column.usage is Usage.NUMERIC:
        return column.moments is not None and column.moments.low == column.moments.high
    return sum(count > 0 for count in column.tidied(folding).counts) == 1


def still_holds(column: Column, n_rows: int, categorical: list[str], folding: bool) -> bool:
    """Tell whether a column's role can stay, now that it has been measured with more rows."""
    if column.reason is Reason.CONSTANT:
        return is_constant(column, folding)
    if column.reason is Reason.EMPTY:
        return column.tidied(folding=False).n_missing == n_rows
    if column.usage is Usage.NUMERIC:
        return bool(column.reason) or not column.infinite
    if not column.counts:  # it has too many levels to count, which only a column that is left out may
        return bool(column.reason)
    was_taken_for_flag = column.moments and column.name not in categorical and not holds_codes(column)
    return not was_taken_for_flag or set(column.levels or ()) <= {0, 1}


def as_chosen(column: Column, choices: Choices) -> Column:
    """Put the user's choices in place of the inferred or stored role."""
    name = column.name
    if name in choices.key:
        return replace(column, reason=Reason.KEY)
    if name in choices.sample_weight:
        return replace(column, reason=Reason.WEIGHT)
    is_wanted = name in choices.categorical or choices.is_number(name) or name in choices.columns
    if is_wanted and column.kind is Kind.OTHER:
        raise ValueError(f"Column {name!r} holds {column.type}, which cannot be clustered.")
    if choices.is_number(name):
        return replace(column, usage=Usage.NUMERIC, reason=None)
    if name in choices.categorical:
        return replace(column, usage=Usage.CATEGORICAL, reason=None)
    if name in choices.columns:
        by_type = Usage.CATEGORICAL if column.kind in (Kind.TEXT, Kind.BOOLEAN) else Usage.NUMERIC
        column = replace(column, usage=column.usage or by_type, reason=None)
    if choices.leaves_out(name):
        return replace(column, reason=column.reason or Reason.LEFT_OUT)
    return column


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
        remedy = Option("ignore", list(faults))
        raise ValueError(Message(f"{found} Replace or group such values, or pass ", remedy, "."))


def constant_but_for_blank_rows(
    runner: Runner, schema: Schema, choices: Choices, folding: bool
) -> list[Column]:
    """Find the categories that have one level in every row that takes part."""
    if schema.positional:
        return []
    features = [column.tidied(folding) for column in schema.features]
    chosen = {*choices.categorical, *choices.columns}
    suspects = [
        column
        for column in features
        if column.usage is Usage.CATEGORICAL and len(column.levels or ()) == 1 and column.name not in chosen
    ]
    if not suspects:
        return []
    n_blank = weigh_blank_rows(runner, features)
    return [schema.columns[column.name] for column in suspects if column.n_missing == n_blank]


def with_declared_kinds(schema: Schema, choices: Choices) -> Schema:
    """Note the kinds that the user declares. A store's own hold while their columns stay numbers."""
    numbers = {column.name for column in schema.features if column.usage is Usage.NUMERIC}
    declared = {}
    for kind in DECLARED_KINDS:
        taken = {name for other, names in choices.declared.items() if other != kind.kind for name in names}
        chosen = choices.declared.get(kind.kind, ())
        stored = schema.declared.get(kind.kind, ())
        declared[kind.kind] = kind.settle(chosen, stored, numbers - taken, schema)
    return replace(schema, declared=declared)


def announce_left_out(schema: Schema) -> None:
    left_out = [
        f"{printable(column.name)} ({column.reason})"
        for column in schema.columns.values()
        if column.reason in INFERRED_REASONS
    ]
    if left_out:
        log.warning("Left out of the clustering: %s.", ", ".join(left_out))


def announce_spellings(schema: Schema, folding: bool) -> None:
    """Tell of spellings that were made one level, and of near misses that were not."""
    for column in schema.columns.values():
        if column.kind is not Kind.TEXT or column.reason not in (None, Reason.CONSTANT):
            continue
        levels = column.levels or ()
        tidy = column.tidied(folding)
        folded = [level for level in levels if level not in tidy.codes and level.strip()]
        if folded:
            kept = tidy.show_levels(tidy.lookup(folded[:1], folding))[0]
            notice = Message(
                f"Column {column.name!r}: spellings that differ only in case, spaces or Unicode form are one "
                f"level, such as {folded[0]!r} and {kept!r}. Pass ",
                Option("fold_levels", False),
                " to keep them apart.",
            )
            log.warning(notice)
        dotted = [level for level in levels if level.endswith(".") and level[:-1] in column.codes]
        if dotted:
            log.warning("Column %r: %r and %r count as two levels.", column.name, dotted[0][:-1], dotted[0])
