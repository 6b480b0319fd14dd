"""Deciding how each column is treated."""

import logging
import re
from dataclasses import replace

import pyarrow as pa

from .blanks import weigh_blank_rows
from .choices import Choices
from .scan import Request, scan
from .schema import MOST_LEVELS, Column
from .table import Table
from .values import printable

log = logging.getLogger("daskproto")
FEWEST_FOR_IDENTIFIER = 50
INFERRED_REASONS = ("identifier", "constant", "empty", "unsupported type")


def named_like_code(name: str) -> bool:
    """Tell whether the last word is id, key or code, as in `storeID` but not `Paid`."""
    words = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\W_]", name)
    return bool(words) and words[-1].lower() in ("id", "key", "code")


def first_request(column: Column, choices: Choices, plain: bool) -> Request:
    chosen, name = column.name in choices.categorical, column.name
    if name in choices.key:
        return Request(replace(column, ordered=False))
    if column.ordered or chosen:
        return Request(column, levels=True)
    if name in choices.numeric or (
        plain and name not in choices.ignore and name in (choices.columns or [name])
    ):
        return Request(column, numbers=True)
    coded = column.dictionary or column.kind in ("text", "boolean")
    return Request(column, not coded, coded or (column.kind == "number" and named_like_code(name)))


def is_constant(column: Column, folding: bool) -> bool:
    if column.usage == "numeric":
        return column.moments is not None and column.moments.low == column.moments.high
    return sum(count > 0 for count in column.tidied(folding).counts) == 1


def infer(column: Column, n_rows: int, folding: bool) -> Column:
    """Give a scanned column its usage, and a reason if it should stay out of the distance."""
    moments, n_values = column.moments, n_rows - column.tidied(folding).n_missing
    whole = column.kind == "number" and moments is not None and moments.whole and not column.ordered
    textual = (column.kind == "text" and not column.ordered) or (whole and named_like_code(column.name))
    coded = not column.ordered and (textual or column.dictionary or column.kind == "boolean")
    if whole and moments and moments.low >= 0 and moments.high <= 1 and not coded:
        ones, cast = round(moments.mean * n_values), int if pa.types.is_integer(column.type) else float
        found = {cast(level): float(count) for level, count in ((0, n_values - ones), (1, ones)) if count}
        column = replace(
            column, levels=tuple(found), counts=(*found.values(), column.n_missing), n_distinct=len(found)
        )
        coded = True
    column = replace(column, usage="categorical" if coded else "numeric")
    distinct = textual and column.n_distinct > n_values / 2
    if not n_values:
        return replace(column, reason="empty")
    if n_values >= FEWEST_FOR_IDENTIFIER and (distinct or (whole and column.counts_rows)):
        return replace(column, reason="identifier")
    return replace(column, reason="constant" if is_constant(column, folding) else "")


def first_look(table: Table, choices: Choices, folding: bool) -> list[Column]:
    source = table.source
    if source.store:
        return [
            replace(column, reason="")
            if column.reason == "constant" and not is_constant(column, folding)
            else column
            for column in source.store.columns
        ]
    columns = {name: source.blank(name) for name in source.types}
    readable = [column for column in columns.values() if column.kind != "other"]
    for name, column in columns.items():
        columns[name] = replace(column, reason="unsupported type")
    for column in scan(table, [first_request(column, choices, source.plain) for column in readable]):
        plain = replace(column, usage="numeric" if column.levels is None else "categorical")
        columns[column.name] = (
            column
            if column.name in choices.key
            else plain
            if source.plain
            else infer(column, table.n_rows, folding)
        )
    return list(columns.values())


def override(column: Column, choices: Choices) -> Column:
    name = column.name
    if name in choices.key or name in choices.sample_weight:
        return replace(column, reason="key" if name in choices.key else "weight")
    usage = "categorical" if name in choices.categorical else "numeric" if name in choices.numeric else ""
    if usage or name in (choices.columns or ()):
        if column.kind == "other":
            raise ValueError(f"Column {name!r} holds {column.type}, which cannot be clustered.")
        natural = "categorical" if column.kind in ("text", "boolean") else "numeric"
        column = replace(column, usage=usage or column.usage or natural, reason="")
    if name in choices.ignore or (choices.columns is not None and name not in choices.columns):
        return replace(column, reason=column.reason or "left out")
    return column


def check_usable(column: Column) -> None:
    name = column.name
    if column.role == "numeric" and column.infinite:
        raise ValueError(
            f"Column {name!r} holds infinity, or values too large to square. "
            f"Replace them, or pass ignore=[{name!r}]."
        )
    if (
        column.role
        and not column.reason
        and (column.usage == "categorical" or column.ordered)
        and column.levels is None
    ):
        raise ValueError(
            f"Column {name!r} has about {column.n_distinct:,} levels, and the limit is {MOST_LEVELS:,}. "
            f"Group them, or pass ignore=[{name!r}]."
        )


def describe(table: Table, choices: Choices, folding: bool = True) -> list[Column]:
    """Give every column its role and the statistics that the role needs. `choices` are resolved."""
    if not table.n_rows:
        raise ValueError("The table has no rows.")
    columns = {column.name: override(column, choices) for column in first_look(table, choices, folding)}
    lacking = [
        Request(column, column.role == "numeric", column.role == "categorical")
        for column in columns.values()
        if (
            column.role == "numeric"
            and not (column.moments or column.infinite or column.n_missing == table.n_rows)
        )
        or (column.role == "categorical" and column.levels is None and column.n_distinct <= MOST_LEVELS)
    ]
    columns |= {column.name: column for column in scan(table, lacking)}
    for name, column in columns.items():
        check_usable(column)
        if column.reason in ("identifier", "key"):  # their values are rows, which no model or schema keeps
            columns[name] = replace(column, levels=None, counts=(), ordered=False, moments=None)
    chosen = {*choices.categorical, *(choices.columns or ())}
    return list(columns.values()) if table.source.plain else drop_constants(table, columns, chosen, folding)


def drop_constants(table: Table, columns: dict[str, Column], chosen: set[str], folding: bool) -> list[Column]:
    """Leave out the categories that have one level in every row but the blank ones."""
    features = [column.tidied(folding) for column in columns.values() if not column.reason]
    single = [column for column in features if column.usage == "categorical" and len(column.codes) == 2]
    single = [column for column in single if column.name not in chosen]
    n_blank = weigh_blank_rows(table, [columns[column.name] for column in features]) if single else 0
    for column in single:
        if column.n_missing == n_blank:
            columns[column.name] = replace(columns[column.name], reason="constant")
    return list(columns.values())


def announce(columns: list[Column], folding: bool) -> None:
    """Say what was decided without being asked."""
    left = [
        f"{printable(column.name)} ({column.reason})"
        for column in columns
        if column.reason in INFERRED_REASONS
    ]
    if left:
        log.warning("Left out of the clustering: %s.", ", ".join(left))
    for column in columns:
        folded = column.tidied(folding) if column.reason in ("", "constant") else column
        if strays := [level for level in column.levels or () if level not in folded.codes and level.strip()]:
            stray = strays[0]
            kept = (folded.levels or ())[folded.lookup([stray], folding)[0]]
            log.warning(
                "Column %r: spellings that differ only in case, spaces or Unicode form are one level, "
                "such as %r and %r. Pass fold_levels=False to keep them apart.",
                column.name,
                stray,
                kept,
            )
        for level in column.levels or () if column.kind == "text" and not column.reason else ():
            if level.endswith(".") and level[:-1] in column.codes:
                log.warning("Column %r: %r and %r count as two levels.", column.name, level[:-1], level)
                break
