"""The readers of stores and of text files, whose work is done in store/ and text/."""

from dataclasses import replace

from ..store.reading import StoredTable
from ..table.source import FileSource
from ..table.table import Table
from .listing import File
from .request import Files, Folder, Request
from .text.spool import from_text


def read_store(store: StoredTable, request: Request) -> Table:
    return store.table()


def read_store_folder(folder: Folder, request: Request) -> Table:
    return StoredTable(folder.given, folder.storage_options).table()


def read_text(files: Files, request: Request) -> Table:
    listed = [File(path, files.root) for path in files.paths]
    options = request.options
    table = from_text(files.fs, listed, options.dialect, options.spelling, request.choices, request.scratch)
    parsed = table.source
    source = FileSource(
        parsed.pieces, parsed.lengths, files=files.as_shown(parsed.rows_by_file()), watch=parsed.watcher()
    )
    return replace(table, source=source)
