"""Choosing, for each column, a type that holds both a store's values and the new ones exactly."""

from contextlib import suppress
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from ..io.text.spelling import MARKERS
from ..io.types import Types, common_type
from ..table.casting import Inexact, conform
from ..table.chunk import Chunk
from ..table.column import Column
from ..table.runner import Runner
from ..table.table import Table
from ..table.values import Kind, decoded, kind_of

# Codes such as 007, +44 and 1.50, which a number would spell in another way.
PADDED = r"^\s*(-?0\d+(\.\d+)?|\+\d+|-?\d+\.\d*0)\s*$"
Misfits = dict[tuple[str, pa.DataType], str]  # by column and type, a value that the type cannot hold


def any_of(parts: list[dict[Any, Any]]) -> dict[Any, Any]:
    """Combine the examples that chunks found, keeping the first for each key."""
    return {key: example for part in reversed(parts) for key, example in part.items()}


def matches_in(patterns: dict[str, str], chunk: Chunk) -> dict[str, str]:
    found = {}
    for name, pattern in patterns.items():
        texts = decoded(chunk.columns[name])
        matching = texts.filter(pc.match_substring_regex(texts, pattern))
        if len(matching):
            found[name] = matching[0].as_py()
    return found


def find_text(table: Table, patterns: dict[str, str]) -> dict[str, str]:
    """Give, for each column of text that has one, a value that matches its pattern."""
    if not patterns:
        return {}
    return Runner(table).run("scan", list(patterns), partial(matches_in, patterns), any_of)


def is_undecided(column: Column) -> bool:
    """Tell whether a stored column is text only because it holds nothing but the likes of NA."""
    if column.kind is not Kind.TEXT or column.dictionary or not column.levels:
        return False
    return all(level.strip().lower() in MARKERS for level in column.levels)


def candidates(old: Column, new: Column) -> list[pa.DataType]:
    """Give the types to try, best first. The stored one is best, since no row is then written again."""
    types = [old.type]
    if pa.types.is_timestamp(old.type) and pa.types.is_timestamp(new.type) and old.type.tz and new.type.tz:
        return [old.type, pa.timestamp(new.type.unit, old.type.tz)]
    with suppress(pa.ArrowException):
        types.append(common_type(old.type, new.type))
    return list(dict.fromkeys([*types, new.type]))


def means_the_same(column: Column, dtype: pa.DataType) -> bool:
    """Tell whether values keep their meaning in a type. Arrow would also cast a number to a date."""
    if column.kind is not kind_of(dtype):
        return False
    both_zoned_or_neither = bool(getattr(column.type, "tz", None)) == bool(getattr(dtype, "tz", None))
    return both_zoned_or_neither and pa.types.is_time(column.type) == pa.types.is_time(dtype)


def misfits_in(trials: list[tuple[Column, pa.DataType]], as_codes: set[str], chunk: Chunk) -> Misfits:
    found = {}
    for column, dtype in trials:
        values = decoded(chunk.columns[column.name])
        present = values.filter(pc.invert(values.is_null(nan_is_null=True)))
        if not len(present):
            continue
        if means_the_same(column, dtype) or (column.name in as_codes and kind_of(dtype) is Kind.TEXT):
            try:
                conform(present, dtype)
            except Inexact as error:
                found[column.name, dtype] = error.value
        else:
            found[column.name, dtype] = (
                repr(present[0].as_py()) if column.kind is Kind.TEXT else str(present[0])
            )
    return found


def find_misfits(table: Table, options: dict[str, list[pa.DataType]], as_codes: set[str]) -> Misfits:
    """Try types on a table's columns. The numbers of those that are taken `as_codes` may become text."""
    columns = table.schema.columns
    trials = [
        (columns[name], dtype) for name in options for dtype in options[name] if dtype != columns[name].type
    ]
    if not trials:
        return {}
    names = list(dict.fromkeys(column.name for column, _ in trials))
    return Runner(table).run("scan", names, partial(misfits_in, trials, as_codes), any_of)


def numbers_as_codes(old: Table, new: Table, spelt_as_read: bool) -> set[str]:
    """Give the columns of text whose new numbers are more such codes, or refuse those that may not be."""
    names = {
        name
        for name, column in old.schema.columns.items()
        if column.kind is Kind.TEXT and new.schema.columns[name].kind is Kind.NUMBER
        if not is_undecided(column)
    }
    if spelt_as_read:
        return names
    return names - find_text(old, dict.fromkeys(sorted(names), PADDED)).keys()


def joint_types(old: Table, new: Table, from_text: bool) -> Types:
    """Give each column's type. New rows `from_text` have numbers for codes only where no digit was lost."""
    options = {
        name: candidates(column, new.schema.columns[name]) for name, column in old.schema.columns.items()
    }
    new_misfits = find_misfits(new, options, numbers_as_codes(old, new, from_text))
    fitting = {name: [each for each in options[name] if (name, each) not in new_misfits] for name in options}
    # The stored rows are read only for columns whose type has to change.
    changing = {name: types for name, types in fitting.items() if options[name][0] not in types}
    old_misfits = find_misfits(old, changing, set())
    chosen = {}
    for name, types in fitting.items():
        exact = [dtype for dtype in types if (name, dtype) not in old_misfits]
        if not exact:
            stored_type = old.schema.columns[name].type
            raise ValueError(
                f"Column {name!r} holds {stored_type} in the store, such as {old_misfits[name, types[0]]}, "
                f"but {new.schema.columns[name].type} in the new rows, such as "
                f"{new_misfits[name, stored_type]}. No one type holds both exactly. Give the new rows the "
                "store's type, or ingest all the rows again."
            )
        chosen[name] = exact[0]
    return chosen
