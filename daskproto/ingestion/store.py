"""A store as users see it."""

from html import escape
from typing import TYPE_CHECKING, Any, Self

import pandas as pd

from ..files.paths import AnyPath, StorageOptions
from ..store.reading import StoredTable
from ..store.versions import StoreChanged
from ..table.column import Column, Usage
from ..table.values import printable
from .exporting import as_dask_arrays, as_dask_dataframe

if TYPE_CHECKING:  # these are slow to load
    import dask.array
    import dask.dataframe

MOST_SHOWN_COLUMNS = 60  # in a notebook; as many as pandas shows rows


class Store(StoredTable):
    """A table in a zarr group, as `ingest` and `open_store` give it.

    Pass it to `KPrototypes.fit`, or wherever else a table is taken.

    Attributes
    ----------
    path : str
        The store's absolute path, or its address.
    n_rows : int
        The number of rows.
    n_chunks, chunk_rows : int
        The number of chunks, and the rows in each but the last.
    roles : dict
        Each column's default role: "numeric", "categorical" or "ignored".
    key : list of str
        The columns that identify a row.
    index : dict or None
        The index's cell size and columns, if there is one.

    Examples
    --------
    >>> import daskproto as dp
    >>> store = dp.ingest("data/penguins.csv", "chunked.zarr", chunk_rows=100)
    >>> store.n_rows, store.n_chunks
    (344, 4)
    """

    @property
    def roles(self) -> dict[Any, str]:
        return self.manifest.schema.roles

    @property
    def key(self) -> list[str]:
        return self.manifest.schema.key

    def append(self, source: Any, progress: bool = False, **read_options: Any) -> Self:
        """Add rows with the same columns, and extend the index.

        The rows are all added or none is, and no stored value changes. A file that the store already holds
        is refused. Whatever else had opened the store has to open it again. On an object store too, only
        the new rows and the last shard are written.

        Parameters
        ----------
        source : path, pattern, list of paths, DataFrame, array or Dataset
            The new rows. They are read by the store's own types, orders and markers for missing values.
        progress : bool, default=False
            Whether to show the progress of each pass over the rows.
        **read_options
            How to read files, as for `ingest`.

        Returns
        -------
        Store
            This store, which now has the new rows.

        Examples
        --------
        >>> import daskproto as dp
        >>> import pandas as pd
        >>> penguins = pd.read_csv("data/penguins.csv")
        >>> store = dp.ingest(penguins[:300], "growing.zarr")
        >>> store.append(penguins[300:]).n_rows
        344
        """
        from .appending import append_rows  # here, so that opening a store does not wait for numba to load

        append_rows(self, source, read_options, progress)
        self.reopen()
        return self

    def to_dask_dataframe(self) -> "dask.dataframe.DataFrame":
        """Give the rows as they went in.

        Returns
        -------
        dask.dataframe.DataFrame
            Every stored column, in source order, with a partition for each chunk.

        Examples
        --------
        >>> import daskproto as dp
        >>> store = dp.ingest("data/penguins.csv", "frame.zarr")
        >>> store.to_dask_dataframe().compute().shape
        (344, 8)
        """
        return as_dask_dataframe(self)

    def to_dask_arrays(self) -> dict[Any, "dask.array.Array"]:
        """Give each column as a Dask array of its values.

        Returns
        -------
        dict
            An array for each column's name, with a block for each chunk. Text is objects, with None for
            missing. Integers with gaps are floats, and times with a zone are in UTC.

        Examples
        --------
        >>> import daskproto as dp
        >>> store = dp.ingest("data/penguins.csv", "arrays.zarr")
        >>> store.to_dask_arrays()["year"][:3].compute().tolist()
        [2007, 2007, 2007]
        """
        return as_dask_arrays(self)

    def describe(self) -> pd.DataFrame:
        """Say how each column is treated by default.

        Returns
        -------
        pandas.DataFrame
            A row for each `column`, with its `role`, `why` it is ignored if it is, what it `holds`, and
            its numbers of `levels` and of `missing` values.

        Examples
        --------
        >>> import daskproto as dp
        >>> store = dp.ingest("data/penguins.csv", "described.zarr")
        >>> store.describe()[["column", "role", "levels"]].head(2)
            column         role levels
        0  species  categorical      3
        1   island  categorical      3
        """
        return pd.DataFrame([describe_column(column) for column in self.manifest.schema.columns.values()])

    def summary(self) -> str:
        """Describe the store in one line.

        Returns
        -------
        str
            Its path, its size, and its index if it has one.

        Examples
        --------
        >>> import daskproto as dp
        >>> store = dp.ingest("data/penguins.csv", "brief.zarr", chunk_rows=100, index=False)
        >>> store.summary()  # doctest: +ELLIPSIS
        '...brief.zarr: 344 rows in 4 chunks of 100; no index'
        """
        size = f"{self.n_rows:,} rows in {self.n_chunks:,} chunks of {self.chunk_rows:,}"
        try:
            index = self.index
        except StoreChanged:
            return f"{printable(self.path)}: {size} when it was opened; it has changed since"
        about_index = f"grid and bitmap index, {index['cell_rows']} rows to a cell" if index else "no index"
        return f"{printable(self.path)}: {size}; {about_index}"

    def __repr__(self) -> str:
        return f"<Store {self.summary()}>"

    def _repr_html_(self) -> str:
        columns = self.describe().to_html(index=False, max_rows=MOST_SHOWN_COLUMNS)
        return f"<p><b>Store</b> {escape(self.summary())}</p>{columns}"


def describe_column(column: Column) -> dict[str, str | int]:
    n_levels = ""
    if column.levels and column.usage is Usage.CATEGORICAL:
        n_levels = f"{len(column.levels):,}"
    return {
        "column": printable(column.name),
        "role": column.role,
        "why": column.reason or "",
        "holds": "ordered" if column.ordered else column.kind,
        "levels": n_levels,
        "missing": column.n_missing,
    }


def open_store(path: AnyPath, storage_options: StorageOptions = None) -> Store:
    """Open a store that `ingest` wrote.

    Parameters
    ----------
    path : str or path
        A folder, or an address such as ``s3://bucket/customers.zarr``.
    storage_options : dict, optional
        Passed to fsspec, such as the credentials for an object store.

    Returns
    -------
    Store
        The store. Only its metadata has been read so far.

    Examples
    --------
    >>> import daskproto as dp
    >>> _ = dp.ingest("data/penguins.csv", "birds.zarr")
    >>> dp.open_store("birds.zarr").roles["island"]
    'categorical'
    """
    return Store(path, storage_options)
