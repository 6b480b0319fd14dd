"""Writing a store, or a new index for one."""

import json
import logging
import os
import socket
import uuid
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import psutil

from ...kernels.index import Index
from ..blanks import weigh_blank_rows
from ..choices import Choices
from ..chunk import Chunk
from ..files import filesystem, info_of, is_local, require_visible
from ..listing import protect
from ..opening import local_inputs, open_source
from ..roles import announce, describe
from ..scan import Request, scan
from ..schema import Column
from ..staging import publish, recover, replacing, staging
from ..table import Table, check_chunk_rows, nothing
from .index import StoredIndex
from .layout import FORMAT, Stored, lay_out
from .reading import Store, read_attributes

log = logging.getLogger("daskproto")
UNFINISHED = ".unfinished"


def write_group(fs: Any, path: str, attributes: dict[str, Any]) -> None:
    """Write a group's metadata, which is what makes its arrays count as there."""
    group = {"zarr_format": 3, "node_type": "group", "attributes": {"daskproto": attributes}}
    if is_local(fs):
        with replacing(f"{path}/zarr.json") as file:
            file.write_text(json.dumps(group))
    else:
        fs.pipe_file(f"{path}/zarr.json", json.dumps(group).encode())


def claim(fs: Any, marker: str) -> None:
    """Take over a killed writer's prefix on an object store, which has no locks to say who is alive."""
    host, _, pid = fs.cat_file(marker).decode().rpartition(" ") if info_of(fs, marker) else ("", "", "")
    if host and (host != socket.gethostname() or psutil.pid_exists(int(pid))):
        raise FileExistsError(f"Process {pid} on {host} is writing there. If it has ended, delete {marker}.")


@contextmanager
def building(fs: Any, path: str) -> Iterator[str]:
    """Give the folder to build a group in. An object store cannot rename, so there it is `path` itself."""
    if is_local(fs):
        target = Path(path).resolve()
        with staging(target) as new:
            (new / target.name).mkdir()
            yield (new / target.name).as_posix()
            publish(new, [target.name])
        return
    marker = f"{path}/{UNFINISHED}"
    claim(fs, marker)
    for old in (f"{path}/zarr.json", path):
        if info_of(fs, old):
            fs.rm(old, recursive=True)
    fs.pipe_file(marker, f"{socket.gethostname()} {os.getpid()}".encode())
    try:
        yield path
    except BaseException:
        fs.pipe_file(marker, b"")
        raise
    fs.rm_file(marker)


def refuse_strays(fs: Any, path: str, own: Collection[str]) -> None:
    """Refuse to replace a group that holds anything which daskproto did not put there."""
    for entry in fs.ls(path, detail=False) if info_of(fs, path) else ():
        name = entry.rpartition("/")[2]
        if name not in (*own, "zarr.json", ".DS_Store", UNFINISHED) and not name.endswith(".partial"):
            raise FileExistsError(f"{path} holds {name}, which is no part of the store. Move it out first.")


def check_target(fs: Any, path: str, overwrite: bool) -> None:
    saved, info = read_attributes(fs, path), info_of(fs, path)
    if saved is not None:
        if not is_local(fs):
            raise FileExistsError(
                f"{path} exists, and an object store cannot overwrite safely. Choose a new path."
            )
        if not overwrite:
            raise FileExistsError(f"{path} exists. Pass overwrite=True to replace it.")
        refuse_strays(fs, path, ["index", *(name for names in saved.get("arrays", ()) for name in names)])
        refuse_strays(fs, f"{path}/index", Index._fields)
        return
    unfinished = not is_local(fs) and info_of(fs, f"{path}/{UNFINISHED}")
    if info and (info["type"] == "file" or fs.ls(path)) and not unfinished:
        raise FileExistsError(
            f"{path} exists and is not a store, so it is never replaced. Choose another path."
        )


def write_chunk(
    arrays: Any, layout: list[Stored], index: StoredIndex | None, chunk_rows: int, chunk: Chunk
) -> None:
    if is_local(arrays.fs):  # or zarr would make the folder anew, on the worker's own disk
        require_visible(arrays.path)
    for stored in layout:
        for name, values in stored.encode(chunk).items():
            arrays.write(name, chunk.start, values)
    if index:
        index.write(chunk_rows, chunk)


def storable(columns: list[Column], key: list[str]) -> list[Column]:
    unfit = {column.name: column.type for column in columns if column.kind == "other"}
    if len(unfit) == len(columns):
        raise ValueError("The table has no usable column: all are nested or binary.")
    for name, dtype in unfit.items():
        if name in key:
            raise ValueError(
                f"The key {name!r} holds {dtype}, which a store cannot keep. Convert it to text."
            )
        log.warning("Column %r holds %s, and is not stored.", name, dtype)
    return [column for column in columns if column.name not in unfit]


def count_blank_rows(table: Table, columns: list[Column]) -> dict[str, Any]:
    """Count for the default roles, which spares their fits a pass."""
    features = [column for column in columns if not column.reason]
    return {"columns": [column.name for column in features], "rows": weigh_blank_rows(table, features)}


def ingest(
    source: Any,
    path: str | os.PathLike[str],
    *,
    key: Any = None,
    categorical: Any = None,
    numeric: Any = None,
    ignore: Any = None,
    chunk_rows: int | None = None,
    index: bool = True,
    overwrite: bool = False,
    fold_levels: bool = True,
    progress: bool = False,
    **read_options: Any,
) -> Store:
    """Write a table as a zarr store, from which fits need no scan and no parsing.

    Parameters
    ----------
    source : path, pattern, DataFrame, array or Dataset
    path : str or path
        Where the store goes: a folder, or an address such as ``s3://bucket/customers.zarr``.
    key : name or list of names, optional
        Columns that identify a row. They travel to the labels, and are never features.
    categorical, numeric, ignore : list of names or positions, optional
        Roles that override the inferred ones. Ignored columns are stored too.
    chunk_rows : int, optional
        By default, it follows from the table's shape.
    index : bool
        Whether to write the grid and bitmap index.
    overwrite : bool
        Whether to replace a store at `path`, once the new one is complete.
    fold_levels : bool
        Whether a column whose values differ only in spelling counts as constant.
    progress : bool
    **read_options
        `sep`, `decimal`, `thousands`, `header`, `skiprows`, `encoding`, `dayfirst` and `missing` for
        text files; `storage_options` for the source and the store.

    Examples
    --------
    >>> import daskproto as dp
    >>> dp.ingest("data/penguins.csv", "penguins.zarr").n_rows
    344
    """
    from .arrays import Arrays

    check_chunk_rows(chunk_rows)
    storage = read_options.get("storage_options")
    fs, root = filesystem(path, storage)
    if is_local(fs):
        recover(Path(root).resolve())
    check_target(fs, root, overwrite)
    if is_local(fs):
        protect(
            [given for given in local_inputs(source) if Path(given).resolve() != Path(root).resolve()], root
        )
    choices = Choices(key=key, categorical=categorical, numeric=numeric, ignore=ignore)
    with building(fs, root) as folder:
        beside = str(Path(folder).parents[1]) if is_local(fs) else None
        opened = open_source(source, choices.wanted(), read_options, beside)
        if opened.location and Path(opened.location).resolve().is_relative_to(Path(root).resolve()):
            raise ValueError(
                f"The source lies in {root}, so overwriting would delete it. Choose another path."
            )
        table, choices = Table(opened, chunk_rows, progress=progress), choices.resolved(opened)
        columns = storable(describe(table, choices, fold_levels), choices.key)
        announce(columns, fold_levels)
        layout, arrays, identity = lay_out(columns), Arrays(fs, folder, storage), uuid.uuid4().hex
        for stored in layout:
            for name, dtype in {stored.array: stored.dtype, stored.mask: bool}.items():
                if name:
                    arrays.create(
                        name,
                        (table.n_rows,),
                        table.chunk_rows,
                        dtype,
                        dtype in (str, bool),
                        dimension_names=["row"],
                    )
        cells = StoredIndex.plan(Arrays(fs, f"{folder}/index", storage), identity, columns) if index else None
        write_chunks(table, arrays, layout, cells)
        write_group(
            fs,
            folder,
            {
                "format_version": FORMAT,
                "id": identity,
                "n_rows": table.n_rows,
                "chunk_rows": table.chunk_rows,
                "key": choices.key or (opened.store.key if opened.store else []),
                "plain": opened.plain,
                "labels": {
                    name: label for name, label in opened.labels.items() if isinstance(label, int | float)
                },
                "formats": opened.formats,
                "files": opened.files if len(opened.files) > 1 else {},
                "blank": count_blank_rows(table, columns),
                "columns": [column.to_json() for column in columns],
                "arrays": [(stored.array, stored.mask) for stored in layout],
            },
        )
        if is_local(fs):
            check_target(fs, root, overwrite)
    return Store(path, storage)


def write_chunks(table: Table, arrays: Any, layout: list[Stored], index: StoredIndex | None) -> None:
    columns = [stored.column for stored in layout] + (index.numbers + index.categories if index else [])
    if index:
        index.create(table.n_rows, table.chunk_rows)
    work = partial(write_chunk, arrays, layout, index, table.chunk_rows)
    table.fold("write" if layout else "index", [column.name for column in columns], work, nothing)
    table.check_unchanged()
    if index:
        write_group(arrays.fs, index.arrays.path, index.attributes())


def measure_again(store: Store, progress: bool) -> None:
    """Bring a store's statistics up to date with its arrays, which zarr may have edited."""
    store.blank = None
    table = Table(store.source(), progress=progress)
    requests = [
        Request(column, bool(column.moments) and not column.ordered, column.levels is not None)
        for column in store.columns
    ]
    columns = []
    for old, new in zip(store.columns, scan(table, requests), strict=True):
        if store.stored[old.name].coded:  # codes stand for the old levels, even for those now unused
            found = dict(zip((*(new.levels or ()), None), new.counts, strict=True))
            new = replace(new, levels=old.levels, counts=tuple(found.get(level, 0.0) for level in old.codes))
        columns.append(new if old.moments or old.levels is not None else old)
    changes = {"columns": [column.to_json() for column in columns], "blank": count_blank_rows(table, columns)}
    saved = read_attributes(store.fs, store.root)
    if json.dumps(saved | changes) != json.dumps(saved):
        write_group(store.fs, store.root, saved | changes)


def rebuild_index(store: Store, progress: bool = False) -> None:
    """Give a store new statistics and a new index, in place of any that it has."""
    from .arrays import Arrays

    refuse_strays(store.fs, f"{store.root}/index", Index._fields)
    with building(store.fs, f"{store.root}/index") as folder:
        measure_again(store, progress)
        store = Store(store.path, store.arrays.storage_options)
        arrays = Arrays(store.fs, folder, store.arrays.storage_options)
        if (index := StoredIndex.plan(arrays, store.id, store.columns)) is None:
            raise ValueError(f"No column of {store.path} has a role, so there is nothing to index.")
        write_chunks(Table(store.source(), progress=progress), arrays, [], index)
