"""Opening a table by a model's schema, and saying where the two do not agree."""

import logging
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from ..arrays import Array
from ..errors import Message, Option
from ..features.encoder import Encoder
from ..io.opening import open_table
from ..objective.objective import Objective
from ..schema.choices import Choices
from ..schema.markers import with_markers
from ..solver.kernels.arrays import Block
from ..table.chunk import Chunk
from ..table.column import Column, Usage
from ..table.runner import Runner
from ..table.table import Table
from ..table.values import PANDAS_MARKERS, Kind, decoded, fold
from .model import Model

log = logging.getLogger("daskproto")
HOLDS = {
    Kind.NUMBER: "numbers",
    Kind.DATE: "dates",
    Kind.DURATION: "durations",
    Kind.BOOLEAN: "true and false",
    Kind.TEXT: "text",
    Kind.OTHER: "nested values",
}


def by_position(table: Table, objective: Objective) -> dict[str, str]:
    """Name an array's columns: it has all that the fit had, or only the clustered ones."""
    fitted, given = objective.schema, list(table.schema.columns)
    for names in (list(fitted.columns), [column.name for column in fitted.features]):
        if len(names) == len(given):
            return dict(zip(names, given, strict=True))
    raise ValueError(
        f"X has {len(given)} features, but KPrototypes is expecting {len(fitted.columns)} features as input."
    )


def by_name(table: Table, names: list[str]) -> dict[str, str]:
    """Let a column stand for one that is absent, if the names differ only in case, spaces or Unicode form."""
    own_names = {name: name for name in table.schema.columns}
    for name in set(names) - own_names.keys():
        alike = [other for other in table.schema.columns if fold(other) == fold(name) and other not in names]
        if len(alike) == 1:
            own_names[name] = alike[0]
    return own_names


def fill_missing(marker: str, column: pa.Array) -> pa.Array:
    return decoded(column).cast(pa.string()).fill_null(marker) if column.null_count else column


def level_read_as_missing(column: Column) -> str | None:
    """pandas reads `NA` as missing. Where a text file had that level and nothing missing, missing is `NA`."""
    markers = PANDAS_MARKERS & column.codes.keys()
    return markers.pop() if len(markers) == 1 and not column.n_missing else None


def undo_pandas(table: Table, categories: list[Column]) -> Table:
    converters = {
        column.name: partial(fill_missing, level)
        for column in categories
        if (level := level_read_as_missing(column)) and table.schema.columns[column.name].kind is Kind.TEXT
    }
    return table.converted(converters, table.schema) if converters else table


def check_kind(fitted: Column, given: Column, positional: bool) -> None:
    kinds, name = {fitted.kind, given.kind}, fitted.name
    zoned = [bool(getattr(column.type, "tz", None)) for column in (fitted, given)]
    if kinds == {Kind.DATE} and zoned[0] != zoned[1]:
        had, has = ("a time zone", "none") if zoned[0] else ("no time zone", "one")
        raise ValueError(
            f"Column {name!r} had {had} in the fit, but has {has} here, so its times may be "
            "hours apart from the fit's. Convert them, as with pandas' tz_localize."
        )
    if len(kinds) == 1 or Kind.EMPTY in kinds or kinds == {Kind.NUMBER, Kind.BOOLEAN}:
        return
    # Numbers may stand for text, as NaN does for a missing word. Both these are judged by their values.
    if kinds == {Kind.NUMBER, Kind.TEXT} and (
        fitted.kind is Kind.TEXT or (positional and fitted.usage is Usage.NUMERIC)
    ):
        return
    raise ValueError(
        f"Column {name!r} should hold {HOLDS[fitted.kind]}, as in the fit, but holds {HOLDS[given.kind]}."
    )


def check_columns(table: Table, columns: list[Column], what: str = "The table") -> None:
    if absent := [repr(column.name) for column in columns if column.name not in table.schema.columns]:
        raise ValueError(f"{what} lacks the column{'s' if len(absent) > 1 else ''} {', '.join(absent)}.")
    for column in columns:
        check_kind(column, table.schema.columns[column.name], table.schema.positional)


def open_new_rows(
    objective: Objective,
    data: Any,
    read_options: dict[str, Any],
    described: bool = False,
    keep_all: bool = False,
    **given: Any,
) -> Table:
    """Open a table with its columns under the model's names. `given` may name a key and row weights."""
    fitted, clustered = objective.schema, objective.encoder.names
    names = clustered + objective.described if described else clustered
    choices = Choices.of(None if fitted.positional else fitted.only(names), **given)
    table = open_table(data, replace(choices, keep_all=keep_all), read_options)
    if table.schema.positional or (fitted.positional and not table.schema.columns.keys() >= set(clustered)):
        table = table.renamed(by_position(table, objective))
    else:
        table = table.renamed(by_name(table, names))
    check_columns(
        table, [fitted.columns[name] for name in names if name in clustered or name in table.schema.columns]
    )
    if fitted.from_text and not table.schema.from_text:
        table = undo_pandas(table, objective.encoder.categories)
    return with_markers(table, {name: fitted.missing[name] for name in names if name in fitted.missing})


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


def what_is_held(block: Block, offsets: Array) -> Array:
    """Tell for each dimension and category whether it has any value, and any that the model knows."""
    numbers, missing = ~np.isnan(block.numbers).all(axis=(0, 2)), np.diff(offsets)[:, None] - 2
    values, known = (block.codes != missing).any(axis=(0, 2)), (block.codes < missing).any(axis=(0, 2))
    return np.array([np.concatenate([numbers, values]), np.concatenate([numbers, known])])


def held_by_chunk(encoder: Encoder, chunk: Chunk) -> Array:
    return what_is_held(encoder.pack(chunk), encoder.metric.offsets)


def announce_useless(encoder: Encoder, runner: Runner) -> None:
    """Give notice of columns that say nothing to the model. The first rows nearly always clear them."""
    if not runner.table.n_rows:
        return
    first_tile = Block(*(field[:1] for field in encoder.block(runner.head(encoder.names, 64))))
    known = what_is_held(first_tile, encoder.metric.offsets)[1]
    if known.all():
        return
    had_values = {column.name for column in encoder.columns if column.moments or column.levels}
    unknown = {
        name for names, is_known in zip(encoder.owners, known, strict=True) if not is_known for name in names
    }
    suspects = encoder.only(had_values & unknown)
    if not suspects.features:
        return
    held = runner.run("scan", suspects.names, partial(held_by_chunk, suspects), np.logical_or.reduce)
    by_column = dict(zip(map(tuple, suspects.owners), held.T, strict=True))
    for feature in suspects.features:
        name = feature.names[0]
        has_values, has_known = by_column[tuple(feature.owners[-1])]
        if not has_known:
            what = "only levels that the fit never saw" if has_values else "no usable value"
            log.warning("Column %r has %s, so the labels rest on the other columns.", name, what)
