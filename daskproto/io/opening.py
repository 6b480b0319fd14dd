"""From any source to a table: find its reader, then type its text and settle its orders."""

import logging
import os
from collections.abc import Collection
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from ..errors import Message, Option
from ..files.concurrency import with_enough_connections
from ..files.paths import filesystem, info_of, is_local, local_name
from ..files.staging import recover
from ..filters.conditions import Condition, comparisons_in
from ..filters.filtering import filtered
from ..schema.choices import Choices, resolve
from ..schema.markers import with_markers
from ..schema.orders import with_orders
from ..schema.part_orders import with_common_orders
from ..store.reading import StoredTable
from ..table.table import Table
from .filter_types import typed_for_filter
from .listing import list_table, shown_path
from .registry import Reader, reader_of_folder, reader_of_object
from .request import DIALECT_OPTIONS, READ_OPTIONS, Files, Folder, ReadOptions, Request
from .text.column_types import type_text

__all__ = ["READ_OPTIONS", "ReadOptions", "local_inputs", "open_table"]

log = logging.getLogger("daskproto")


def paths_in(data: Any) -> list[str]:
    """Give the paths that a table is given by. There are none if it is given in any other way."""
    items = data if isinstance(data, list | tuple) else [data]
    if not all(isinstance(item, str | os.PathLike) for item in items):
        return []
    return [os.fspath(item) for item in items]


def local_inputs(data: Any) -> list[str]:
    """Give a table's local files, folders and patterns, as absolute paths."""
    paths = [data.path] if isinstance(data, StoredTable) else paths_in(data)
    return [filesystem(path)[1] for path in paths if local_name(path) is not None]


def recognise_paths(
    given: list[str], storage_options: dict[str, Any] | None, wanted: Collection[Any]
) -> tuple[Reader, Folder | Files]:
    """Give the reader of some files, folders or patterns, and what it is to read.

    The `wanted` columns may be named by folders above those that were given.
    """
    located = [filesystem(path, storage_options) for path in given]
    fs, first = located[0]
    if is_local(fs) and not os.path.lexists(first):
        recover(Path(first))  # it may be a store that an interrupted write has left aside
    show_path = partial(shown_path, fs, given=given[0])
    if len(given) == 1 and info_of(fs, first).get("type") == "directory":
        folder = Folder(
            given=given[0], storage_options=storage_options, fs=fs, path=first, show_path=show_path
        )
        reader = reader_of_folder(folder)
        if reader:
            return reader, folder
    return list_table(with_enough_connections(fs), [path for _, path in located], show_path, wanted)


def warn_of_unused(given: Collection[str], reader: Reader) -> None:
    unused = sorted(name for name in given if name in DIALECT_OPTIONS and name not in reader.options)
    if unused:
        names = Message.joined(", ", [Option(name) for name in unused])
        log.warning(Message("Not used for this kind of table: ", names, "."))


def with_choices(table: Table, reader: Reader, request: Request) -> Table:
    """Do what every source needs once it is read: type its text, blank its markers and order its levels."""
    schema = table.schema
    # `among` passes over a name that the table lacks, and these two options are not looked at again.
    for item in request.choices.missing:
        resolve(item, schema, "missing")
    for item in request.choices.ordered:
        resolve(item, schema, "ordered")
    choices = request.choices.among(schema.columns, schema.aliases)

    if not reader.types_text and not schema.positional:
        table = type_text(table, choices, request.options.spelling)
    if choices.missing or choices.missing_anywhere:
        table = with_markers(table, {name: choices.markers(name) for name in schema.columns})
    # New rows take their orders from the model or the store that they are read for.
    if not choices.fitted and table.source.has_parts():
        table = with_common_orders(table, choices)
    return with_orders(table, choices.ordered)


def with_filter(table: Table, condition: Condition, reader: Reader, request: Request) -> Table:
    """Do the same for the rows that meet a condition, so that nothing is decided by the others."""
    if table.store:  # whose types are settled
        table = with_choices(table, reader, request)
        return filtered(table, condition, typed=table)
    typed = typed_for_filter(table, condition, request)
    return with_choices(filtered(table, condition, typed), reader, request)


def open_table(
    data: Any,
    choices: Choices,
    read_options: dict[str, Any],
    scratch: Path | None = None,
    spools: bool = True,
) -> Table:
    """Open any table: one path or several, or an object. `scratch` is a folder for copies of its rows."""
    options = ReadOptions.of(read_options)
    choices = choices.with_missing(read_options.get("missing"))
    if options.condition:
        choices = replace(choices, filtered=[each.column for each in comparisons_in(options.condition)])
    request = Request(choices, options, scratch, spools)
    paths = paths_in(data)
    if paths:
        reader, data = recognise_paths(paths, options.storage, choices.read)
    else:
        reader = reader_of_object(data)
    read = reader.load()
    table = read(data, request)
    warn_of_unused(read_options, reader)
    if options.condition:
        return with_filter(table, options.condition, reader, request)
    return with_choices(table, reader, request)
