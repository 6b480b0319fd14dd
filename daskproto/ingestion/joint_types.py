"""Choosing, for each column, a type that holds both a store's values and the new ones exactly."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from ..io.types import Types, common_type
from ..table.casting import Inexact, conform
from ..table.chunk import Chunk
from ..table.column import Column
from ..table.runner import Runner
from ..table.table import Table
from ..table.values import Kind, decoded, kind_of
from .new_rows import find_text, first_examples, is_undecided

# Codes such as 007, +44 and 1.50, which a number would spell in another way.
PADDED_CODE = r"^\s*(-?0\d+(\.\d+)?|\+\d+|-?\d+\.\d*0)\s*$"

Misfits = dict[tuple[str, pa.DataType], str]  # by column and type, a value that the type cannot hold


def joint_types(old: Table, new: Table, from_text: bool) -> Types:
    """Give each column's type, or refuse the new rows. `from_text` says that they came from text files."""
    old_columns = old.schema.columns
    new_columns = new.schema.columns
    candidates = {name: candidate_types(old_columns[name], new_columns[name]) for name in old_columns}
    new_misfits = find_misfits(new, candidates, as_codes=numbers_as_codes(old, new, from_text))
    holding_new = {name: types_that_fit(name, types, new_misfits) for name, types in candidates.items()}

    # The stored rows are read only for columns whose type has to change.
    changing = {name: types for name, types in holding_new.items() if old_columns[name].type not in types}
    old_misfits = find_misfits(old, changing, as_codes=())

    chosen = {}
    for name, types in holding_new.items():
        holding_both = types_that_fit(name, types, old_misfits)
        if not holding_both:
            stored_type = old_columns[name].type
            old_example = old_misfits[name, types[0]]
            new_example = new_misfits[name, stored_type]
            raise ValueError(
                f"Column {name!r} holds {stored_type} in the store, such as {old_example}, but "
                f"{new_columns[name].type} in the new rows, such as {new_example}. No one type holds both "
                "exactly. Give the new rows the store's type, or ingest all the rows again."
            )
        chosen[name] = holding_both[0]
    return chosen


def candidate_types(old: Column, new: Column) -> list[pa.DataType]:
    """Give the types to try, best first. The stored one is best, since no row is then written again."""
    if has_zone(old.type) and has_zone(new.type):  # an instant is the same in any zone, so the store's stays
        return [old.type, pa.timestamp(new.type.unit, old.type.tz)]
    types = [old.type]
    with suppress(pa.ArrowException):
        types.append(common_type(old.type, new.type))
    types.append(new.type)
    return list(dict.fromkeys(types))


def has_zone(dtype: pa.DataType) -> bool:
    return pa.types.is_timestamp(dtype) and bool(dtype.tz)


def types_that_fit(name: str, types: list[pa.DataType], misfits: Misfits) -> list[pa.DataType]:
    return [dtype for dtype in types if (name, dtype) not in misfits]


def numbers_as_codes(old: Table, new: Table, from_text: bool) -> set[str]:
    """Give the stored columns of text whose new values came as numbers, and may be spelt as text again."""
    names = set()
    for name, column in old.schema.columns.items():
        comes_as_numbers = new.schema.columns[name].kind is Kind.NUMBER
        if column.kind is Kind.TEXT and comes_as_numbers and not is_undecided(column):
            names.add(name)
    if from_text:  # a text file's codes are read as numbers only where that loses no digit
        return names
    # Where the store has the likes of 007, the number 7 may have been one of those.
    padded = find_text(old, dict.fromkeys(sorted(names), PADDED_CODE))
    return names - padded.keys()


def find_misfits(
    table: Table, candidates: Mapping[str, list[pa.DataType]], as_codes: Collection[str]
) -> Misfits:
    """Try types on a table's columns. The numbers of those that are taken `as_codes` may become text."""
    trials = []
    for name, types in candidates.items():
        column = table.schema.columns[name]
        trials += [(column, dtype) for dtype in types if dtype != column.type]
    if not trials:
        return {}
    names = list(dict.fromkeys(column.name for column, _ in trials))
    return Runner(table).run("scan", names, partial(misfits_in, trials, as_codes), first_examples)


def misfits_in(trials: list[tuple[Column, pa.DataType]], as_codes: Collection[str], chunk: Chunk) -> Misfits:
    found = {}
    for column, dtype in trials:
        values = decoded(chunk.columns[column.name])
        present = values.filter(pc.invert(values.is_null(nan_is_null=True)))
        if not len(present):
            continue
        becomes_code = column.name in as_codes and kind_of(dtype) is Kind.TEXT
        if becomes_code or means_the_same(column, dtype):
            try:
                conform(present, dtype)
            except Inexact as error:
                found[column.name, dtype] = error.value
        elif column.kind is Kind.TEXT:
            found[column.name, dtype] = repr(present[0].as_py())
        else:
            found[column.name, dtype] = str(present[0])
    return found


def means_the_same(column: Column, dtype: pa.DataType) -> bool:
    """Tell whether values keep their meaning in a type. Arrow would also cast a number to a date."""
    if column.kind is not kind_of(dtype):
        return False
    if has_zone(column.type) != has_zone(dtype):
        return False
    # Times of day and durations are of one kind, but 9 o'clock is not 9 hours.
    return pa.types.is_time(column.type) == pa.types.is_time(dtype)
