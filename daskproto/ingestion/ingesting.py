"""The public functions that write a store or its index."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from ..files.paths import AnyPath, filesystem, is_local, without_cache
from ..files.staging import recover
from ..io.listing import protect
from ..io.opening import local_inputs, open_table
from ..schema.choices import Choices
from ..schema.repeats import announce_repeated_key
from ..schema.roles import assign_roles
from ..store.manifest import IngestSettings
from ..store.reindexing import reindex
from ..store.target import building, check_target
from ..store.writing import batches_of, write_store
from ..table.runner import Runner
from ..table.schema import Schema
from ..table.spooling import spooled
from ..table.table import Table, check_chunk_rows
from ..table.values import Kind
from .new_rows import announce_not_stored
from .store import Store


def ingest(
    source: Any,
    path: AnyPath,
    *,
    key: Any = None,
    categorical: Any = None,
    numeric: Any = None,
    ignore: Any = None,
    ordered: Any = None,
    cyclic: Any = None,
    location: Any = None,
    chunk_rows: int | None = None,
    index: bool = True,
    overwrite: bool = False,
    fold_levels: bool = True,
    progress: bool = False,
    **read_options: Any,
) -> Store:
    """Write a table as a store: a zarr group, from which fits need no scan and no parsing.

    The store keeps every column that is not nested or binary. The roles and kinds that are given here
    become its defaults, which a fit may override.

    Parameters
    ----------
    source : path, pattern, list of paths, DataFrame, array or Dataset
        The table, in any form that `KPrototypes.fit` takes.
    path : str or path
        Where the store goes: a folder, or an address such as ``s3://bucket/customers.zarr``.
    key : name or list of names, optional
        Columns that identify a row. They are written beside the labels, and are never clustered.
    categorical, numeric, ignore : list of names or positions, optional
        Columns that take this role in place of the inferred one. Ignored columns are stored too.
    ordered : dict, optional
        The levels of categories that have an order, lowest first, as in ``{"size": ["S", "M", "L"]}``.
    cyclic : dict, optional
        The period of each column that wraps round, or its levels, as in ``{"hour": 24}``.
    location : pair of names, optional
        A latitude and a longitude in degrees, which are clustered as one place.
    chunk_rows : int, optional
        How many rows are stored, and later worked on, together. By default it follows from the table's
        shape.
    index : bool, default=True
        Whether to write the grid and bitmap index, which lets fits with many clusters skip distances.
        It keeps an order of the rows only where that is worth its cost. `build_index` can add either later.
    overwrite : bool, default=False
        Whether to replace a store at `path`, once the new one is complete. Nothing else is ever replaced.
    fold_levels : bool, default=True
        Whether a column whose values differ only in case or spacing counts as constant. The values
        themselves are stored as they were typed.
    progress : bool, default=False
        Whether to show the progress of each pass over the rows.
    **read_options
        How to read files: `sep`, `decimal`, `thousands`, `header`, `skiprows`, `encoding`, `dayfirst`,
        `sheet` and `missing`. `filters` takes only some rows. `storage_options` is passed to fsspec, for both
        the source and the store.

    Returns
    -------
    Store
        The new store, which can be given wherever a table can.

    See Also
    --------
    open_store : Open the store again later.

    Examples
    --------
    >>> import daskproto as dp
    >>> store = dp.ingest("data/penguins.csv", "penguins.zarr", ignore=["year"])
    >>> store.n_rows
    344
    >>> store.roles["year"]
    'ignored'
    """
    check_chunk_rows(chunk_rows)
    address, storage_options = without_cache(path, read_options.get("storage_options"))
    fs, root = filesystem(address, storage_options)
    if is_local(fs):
        recover(Path(root).resolve())
        protect_inputs(source, root)
    check_target(fs, root, overwrite)
    choices = Choices.of(
        key=key,
        categorical=categorical,
        numeric=numeric,
        ignore=ignore,
        ordered=ordered,
        cyclic=cyclic,
        location=location,
    )

    with building(address, storage_options, overwrite) as workspace:
        table = open_table(source, choices, read_options, workspace.scratch)
        refuse_source_within(table, root)
        if chunk_rows is not None:
            chunk_rows = int(chunk_rows)  # JSON takes no NumPy integer
            table = replace(table, chunk_rows=chunk_rows)
        choices = choices.resolved(table.schema)
        readable = spooled(table, choices.key, progress, workspace.scratch)
        runner = Runner(readable, progress=progress, keep_chunks=True)
        announce_repeated_key(runner, choices.key)
        schema = storable(assign_roles(runner, choices, fold_levels))

        settings = IngestSettings(
            categorical=choices.categorical,
            numeric=choices.numeric,
            chunk_rows=chunk_rows,
            folding=bool(fold_levels),
        )
        write_store(
            runner, schema, workspace.arrays, indexed=index, settings=settings, batches=batches_of(table)
        )
    return Store(address, storage_options)


def build_index(store: Store, progress: bool = False) -> None:
    """Measure a store's columns again, and give it a new index in place of any that it has.

    Use it to add an index or its order of the rows, to repair a damaged index or sample, after editing
    the store's arrays through zarr, or to give a store of format 1 its sample. The rows are not changed.

    Parameters
    ----------
    store : Store
        As `ingest` or `open_store` gave it. It can be used on afterwards.
    progress : bool, default=False
        Whether to show the progress of each pass over the rows.

    Examples
    --------
    >>> import daskproto as dp
    >>> store = dp.ingest("data/penguins.csv", "bare.zarr", index=False)
    >>> dp.build_index(store)
    >>> store.index["cell_rows"]
    256
    """
    reindex(store, progress)


def protect_inputs(source: Any, root: str) -> None:
    """Refuse a store that would replace one of the source's files, or be read as one of them."""
    target = Path(root).resolve()
    # A source that is the target itself is refused later, by a message that says more.
    others = [given for given in local_inputs(source) if Path(given).resolve() != target]
    protect(others, root)


def refuse_source_within(table: Table, root: str) -> None:
    source_path = table.source.local_path()
    if source_path and Path(source_path).resolve().is_relative_to(Path(root).resolve()):
        raise ValueError(f"The source lies in {root}, so overwriting would delete it. Choose another path.")


def storable(schema: Schema) -> Schema:
    """Leave out the nested and binary columns, with a notice for each."""
    kept = [name for name, column in schema.columns.items() if column.kind is not Kind.OTHER]
    if not kept:
        raise ValueError("The table has no usable column: all are nested or binary.")
    for name, column in schema.columns.items():
        if column.kind is not Kind.OTHER:
            continue
        if name in schema.key:
            raise ValueError(
                f"The key {name!r} holds {column.type}, which a store cannot keep. Convert it to text."
            )
        announce_not_stored(column)
    return schema.only(kept)
