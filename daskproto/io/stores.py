"""The readers of a store, whose work is done in store/."""

from ..store.reading import StoredTable
from ..table.table import Table
from .request import Folder, Request


def read_store(store: StoredTable, request: Request) -> Table:
    return store.table()


def read_store_folder(folder: Folder, request: Request) -> Table:
    return StoredTable(folder.given, folder.storage_options).table()
