"""Opening a table by a model's schema, and saying where the two do not agree."""

import logging
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ..arrays import Mask
from ..errors import Message, Option
from ..features.encoder import Encoder
from ..io.opening import open_table
from ..objective.objective import Objective
from ..schema.choices import Choices
from ..schema.markers import with_markers
from ..solver.kernels.arrays import Block
from ..solver.kernels.lanes import TILE
from ..table.chunk import Chunk
from ..table.column import Column, Usage
from ..table.runner import Runner
from ..table.table import Table
from ..table.values import PANDAS_MARKERS, Kind, decoded, fold
from .model import Model

log = logging.getLogger("daskproto")

# What an error calls the values of each type.
HOLDS = {
    Kind.NUMBER: "numbers",
    Kind.DATE: "dates",
    Kind.DURATION: "durations",
    Kind.BOOLEAN: "true and false",
    Kind.TEXT: "text",
    Kind.OTHER: "nested values",
}


# Finding the model's columns


def by_position(table: Table, objective: Objective) -> dict[str, str]:
    """Match an array's columns with the model's: it has all that the fit had, or only the clustered ones."""
    given = list(table.schema.columns)
    fitted = list(objective.schema.columns)
    clustered = [column.name for column in objective.schema.features]
    for names in (fitted, clustered):
        if len(names) == len(given):
            return dict(zip(names, given, strict=True))
    # scikit-learn's checks expect these very words.
    raise ValueError(
        f"X has {len(given)} features, but KPrototypes is expecting {len(fitted)} features as input."
    )


def by_name(table: Table, names: list[str]) -> dict[str, str]:
    """Let a column stand for one that is absent, if the names differ only in case, spaces or Unicode form."""
    own_names = {name: name for name in table.schema.columns}
    absent = set(names) - own_names.keys()
    for name in absent:
        alike = [other for other in table.schema.columns if fold(other) == fold(name) and other not in names]
        if len(alike) == 1:
            own_names[name] = alike[0]
    return own_names


def under_model_names(table: Table, objective: Objective, names: list[str]) -> Table:
    """Rename columns by their places if the table has no names, or if the fit had none to compare with."""
    has_clustered = all(name in table.schema.columns for name in objective.encoder.names)
    if table.schema.positional or (objective.schema.positional and not has_clustered):
        return table.renamed(by_position(table, objective))
    return table.renamed(by_name(table, names))


# Checking their types


def has_zone(column: Column) -> bool:
    return pa.types.is_timestamp(column.type) and column.type.tz is not None


def check_zone(fitted: Column, given: Column) -> None:
    if has_zone(fitted) == has_zone(given):
        return
    if has_zone(fitted):
        difference = "had a time zone in the fit, but has none here"
    else:
        difference = "had no time zone in the fit, but has one here"
    raise ValueError(
        f"Column {fitted.name!r} {difference}, so its times may be hours apart from the fit's. "
        "Convert them, as with pandas' tz_localize."
    )


def may_stand_for(given: Column, fitted: Column, positional: bool) -> bool:
    """Tell whether a column's type may do. If so, its values are still judged as they are read."""
    kinds = {fitted.kind, given.kind}
    if len(kinds) == 1 or Kind.EMPTY in kinds or kinds == {Kind.NUMBER, Kind.BOOLEAN}:
        return True
    if fitted.kind is Kind.TEXT and given.kind is Kind.NUMBER:  # codes, or NaN for a missing word
        return True
    if fitted.kind is Kind.NUMBER and given.kind is Kind.TEXT:  # an array with any text may be all text
        return positional and fitted.usage is Usage.NUMERIC
    return False


def check_type(fitted: Column, given: Column, positional: bool) -> None:
    if fitted.kind is Kind.DATE and given.kind is Kind.DATE:
        check_zone(fitted, given)
    if not may_stand_for(given, fitted, positional):
        raise ValueError(
            f"Column {fitted.name!r} should hold {HOLDS[fitted.kind]}, as in the fit, "
            f"but holds {HOLDS[given.kind]}."
        )


def check_columns(table: Table, columns: list[Column], what: str = "The table") -> None:
    """Refuse a table that lacks one of the fit's `columns`, or has it with another type of value."""
    absent = [repr(column.name) for column in columns if column.name not in table.schema.columns]
    if absent:
        noun = "columns" if len(absent) > 1 else "column"
        raise ValueError(f"{what} lacks the {noun} {', '.join(absent)}.")
    for column in columns:
        check_type(column, table.schema.columns[column.name], table.schema.positional)


# Reading them as the fit did


def level_read_as_missing(column: Column) -> str | None:
    """pandas reads `NA` as missing. Where a text file had that level and nothing missing, missing is `NA`."""
    markers = PANDAS_MARKERS & column.codes.keys()
    if len(markers) == 1 and not column.n_missing:
        return markers.pop()
    return None


def fill_missing(level: str, column: pa.Array) -> pa.Array:
    if not column.null_count:
        return column
    return decoded(column).cast(pa.string()).fill_null(level)


def undo_pandas(table: Table, categories: list[Column]) -> Table:
    """Put back the levels that pandas would have read as missing."""
    converters = {}
    for column in categories:
        level = level_read_as_missing(column)
        if level and table.schema.columns[column.name].kind is Kind.TEXT:
            converters[column.name] = partial(fill_missing, level)
    if not converters:
        return table
    return table.converted(converters, table.schema)


def open_new_rows(
    objective: Objective,
    data: Any,
    read_options: dict[str, Any],
    described: bool = False,
    keep_all: bool = False,
    lazy: bool = False,
    **given: Any,
) -> Table:
    """Open a table with its columns under the model's names. `given` may name a key and row weights.

    The clustered columns must be there. With `described`, so are those left-out ones that the table has.
    `lazy` says that the results will be computed later, from the source itself.
    """
    fitted = objective.schema
    clustered = objective.encoder.names
    optional = objective.described if described else []
    names = clustered + optional

    expected = None if fitted.positional else fitted.only(names)
    choices = replace(Choices.of(expected, **given), keep_all=keep_all)
    table = under_model_names(open_table(data, choices, read_options, spools=not lazy), objective, names)
    needed = clustered + [name for name in optional if name in table.schema.columns]
    check_columns(table, [fitted.columns[name] for name in needed])

    if fitted.from_text and not table.schema.from_text:
        table = undo_pandas(table, objective.encoder.categories)
    markers = {name: fitted.missing[name] for name in names if name in fitted.missing}
    return with_markers(table, markers)


# Notices


def default_weights(model: Model, table: Table) -> str | None:
    """Give the column that the fit took its row weights from, or say why new rows count equally."""
    column = model.objective.schema.weight_column
    if column in table.schema.columns:
        return column
    if column or model.weighted:
        cause = f"The table lacks the fit's weights, {column!r}" if column else "The fit had row weights"
        remedy = ", but these rows count equally. To weigh them, pass "
        log.warning(Message(cause, remedy, Option("sample_weight"), "."))
    return None


class Contents(NamedTuple):
    """What some rows hold in each dimension, and then in each category."""

    has_values: Mask
    has_known: Mask  # a number, or a level that the fit saw

    @classmethod
    def of(cls, block: Block, encoder: Encoder) -> "Contents":
        over_rows = (0, 2)  # a block's tiles and lanes
        has_numbers = ~np.isnan(block.numbers).all(axis=over_rows)
        missing_codes = np.array([column.missing_code for column in encoder.categories], int)[:, None]
        has_levels = (block.codes != missing_codes).any(axis=over_rows)
        has_known_levels = (block.codes < missing_codes).any(axis=over_rows)
        return cls(
            has_values=np.concatenate([has_numbers, has_levels]),
            has_known=np.concatenate([has_numbers, has_known_levels]),
        )

    @classmethod
    def add(cls, parts: list["Contents"]) -> "Contents":
        return cls(
            has_values=np.logical_or.reduce([part.has_values for part in parts]),
            has_known=np.logical_or.reduce([part.has_known for part in parts]),
        )


def contents_of_chunk(encoder: Encoder, chunk: Chunk) -> Contents:
    return Contents.of(encoder.pack(chunk), encoder)


def suspect_columns(encoder: Encoder, runner: Runner) -> set[str]:
    """Name the columns that had values in the fit, but have none that the model knows in the first rows."""
    head = encoder.block(runner.head(encoder.names, TILE))
    first_tile = head.take_tiles(np.array([0]))
    suspects = set()
    for names, has_known in zip(encoder.owners, Contents.of(first_tile, encoder).has_known, strict=True):
        if not has_known:
            suspects.update(names)
    return suspects & {column.name for column in encoder.columns if column.moments or column.levels}


def announce_useless(encoder: Encoder, runner: Runner) -> None:
    """Give notice of columns that say nothing to the model.

    The first rows nearly always clear them all. Only those that remain take a pass.
    """
    if not runner.table.n_rows:
        return
    names = suspect_columns(encoder, runner)
    if not names:
        return
    suspects = encoder.only(names)
    contents = runner.run("scan", suspects.names, partial(contents_of_chunk, suspects), Contents.add)
    places = {tuple(owners): place for place, owners in enumerate(suspects.owners)}
    for feature in suspects.features:
        place = places[tuple(feature.owners[-1])]  # a feature's dimensions are all missing together
        if contents.has_known[place]:
            continue
        what = "only levels that the fit never saw" if contents.has_values[place] else "no usable value"
        log.warning("Column %r has %s, so the labels rest on the other columns.", feature.names[0], what)
