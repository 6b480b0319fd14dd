"""Writing and reading the index, which cuts each chunk into cells of like rows and bounds each cell."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np
from numpy.typing import DTypeLike

from ..arrays import Floats, Integers, allocate
from ..features.kinds import leading_columns
from ..solver.kernels.index import CELL_ROWS, Index, describe_cells, index_rows
from ..table.chunk import Chunk
from ..table.column import Column, Usage
from .layout import INDEX_GROUP, ROW_AXIS, StoredColumn
from .manifest import Json, Manifest
from .reading import StoredTable

if TYPE_CHECKING:  # every fit imports this module, and only those of a store should wait for zarr to load
    from .arrays import Arrays

# Whether a chunk's rows are already in a good order is judged by this many runs of a cell's length.
PROBED_RUNS = 32
# A run is tight if it has less than this share of each column's variance. Sorting would gain little then.
TIGHT_VARIANCE = 0.005


def stale(path: str, what: str) -> OSError:
    """Give the error for an index that cannot be trusted. `what` completes the sentence."""
    return OSError(f"The index in {path} {what}. Rebuild it with `daskproto index`.")


class Axis(NamedTuple):
    """A column of numbers along which a chunk is cut into cells."""

    column: Column
    values: Floats  # (rows,)

    def standardised(self, rows: Integers | slice = slice(None)) -> Floats:
        """Give values in standard deviations from the median, so that no column's unit counts."""
        moments = self.column.moments
        assert moments
        values = self.values[rows]
        scale = 1 / moments.deviation if moments.deviation else 1.0
        centred = np.subtract(values, moments.typical, out=allocate(values.shape, float))
        return np.multiply(centred, scale, out=centred)


class CellArray(NamedTuple):
    """What one chunk has in an array that describes cells."""

    shape: tuple[int, ...]  # (columns, cells), and for boxes then (lowest, highest)
    dtype: DTypeLike

    @property
    def is_stored(self) -> bool:
        """An array of no columns is left out."""
        return self.shape[0] > 0


@dataclass(frozen=True, kw_only=True)
class StoredIndex:
    """The arrays of an index, and the columns that they describe."""

    arrays: "Arrays"
    store_id: str  # of the store that it was built from
    n_rows: int
    chunk_rows: int
    cell_rows: int
    numbers: list[Column]
    categories: list[StoredColumn]
    leading: list[str]  # if there are any, they outweigh the other columns, so the cells follow them alone

    @classmethod
    def plan(cls, arrays: "Arrays", manifest: Manifest) -> Self | None:
        """Give an index, yet to be written, of the columns that a store clusters; None if there are none."""
        columns = manifest.schema.features
        numbers = [column.name for column in columns if column.usage is Usage.NUMERIC and column.moments]
        categories = [column.name for column in columns if column.usage is Usage.CATEGORICAL]
        if not numbers and not categories:
            return None
        return cls._of(arrays, manifest, numbers, categories, CELL_ROWS)

    @classmethod
    def open(cls, store: StoredTable) -> Self | None:
        """Give a store's index, if it has one."""
        saved = store.index
        if saved is None:
            return None
        if saved.get("store") != store.manifest.id:
            raise stale(store.path, "was built from other data")
        arrays = store.arrays.under(INDEX_GROUP)
        return cls._of(arrays, store.manifest, saved["numbers"], saved["categories"], saved["cell_rows"])

    @classmethod
    def _of(
        cls, arrays: "Arrays", manifest: Manifest, numbers: list[str], categories: list[str], cell_rows: int
    ) -> Self:
        return cls(
            arrays=arrays,
            store_id=manifest.id,
            n_rows=manifest.n_rows,
            chunk_rows=manifest.chunk_rows,
            cell_rows=cell_rows,
            numbers=[manifest.layout[name].column for name in numbers],
            categories=[manifest.layout[name] for name in categories],
            leading=leading_columns(manifest.schema),
        )

    @property
    def number_names(self) -> list[str]:
        return [column.name for column in self.numbers]

    @property
    def category_names(self) -> list[str]:
        return [stored.column.name for stored in self.categories]

    @property
    def names(self) -> list[str]:
        return self.number_names + self.category_names

    @property
    def n_chunks(self) -> int:
        return -(-self.n_rows // self.chunk_rows)

    def to_json(self) -> Json:
        return {
            "store": self.store_id,
            "cell_rows": self.cell_rows,
            "numbers": self.number_names,
            "categories": self.category_names,
            # Readers take the arrays that they know, so a further one needs no new format.
            "arrays": Index._fields,
        }

    def cell_arrays(self, n_rows: int) -> dict[str, CellArray]:
        """Describe each array but the order, for a chunk of so many rows."""
        n_cells = -(-n_rows // self.cell_rows)
        by_number = (len(self.numbers), n_cells)
        by_category = (len(self.categories), n_cells)
        return {
            "boxes": CellArray((*by_number, 2), np.float64),
            "gaps": CellArray(by_number, np.bool_),
            "bitmaps": CellArray(by_category, np.uint64),
            "only": CellArray(by_category, np.uint16),
        }

    def stored_cell_arrays(self) -> dict[str, CellArray]:
        return {name: array for name, array in self.cell_arrays(self.chunk_rows).items() if array.is_stored}

    def create(self) -> None:
        """Make the arrays, without chunks."""
        self.arrays.create(
            "order",
            shape=(self.n_rows,),
            chunk_length=self.chunk_rows,
            dtype=np.uint32,
            axes=[ROW_AXIS],
            compressed=True,
        )
        for name, array in self.stored_cell_arrays().items():
            shape = (self.n_chunks, *array.shape)
            axes = ["chunk", f"{name}_column", "cell", "end"][: len(shape)]
            self.arrays.create(
                name, shape=shape, chunk_length=1, dtype=array.dtype, axes=axes, compressed=True
            )

    def extended(self, arrays: "Arrays", manifest: Manifest, n_kept_chunks: int) -> Self:
        """Begin the same index for a longer store, out of links to the first chunks of this one."""
        index = self._of(arrays, manifest, self.number_names, self.category_names, self.cell_rows)
        arrays.link(self.arrays, "order", length=index.n_rows, n_chunks=n_kept_chunks)
        for name in index.stored_cell_arrays():
            arrays.link(self.arrays, name, length=index.n_chunks, n_chunks=n_kept_chunks)
        return index

    def write(self, chunk: Chunk, known_codes: Mapping[str, Integers]) -> None:
        """Index a chunk. The stored codes of some of its columns may be known already."""
        index = self._build(chunk, known_codes)
        self.arrays.write("order", chunk.start, index.order)
        for name, array in self.stored_cell_arrays().items():
            values = getattr(index, name)
            n_cells = values.shape[1]  # the last chunk may have fewer than the others
            padded = np.zeros(array.shape, array.dtype)
            padded[:, :n_cells] = values
            self.arrays.write(name, chunk.number, padded[np.newaxis])

    def read(self, chunk: Chunk) -> Index:
        """Give a chunk's index, in the store's own units and codes."""
        number = chunk.number
        order = self.arrays.read("order", chunk.start, chunk.start + chunk.n_rows, number)
        # Kernels follow the order without checking it.
        if not is_permutation(order, chunk.n_rows):
            raise stale(self.arrays.path, f"has a damaged row order in chunk {number}")
        cells = {}
        for name, array in self.cell_arrays(chunk.n_rows).items():
            if array.is_stored:
                (padded,) = self.arrays.read(name, number, number + 1, number)
                cells[name] = padded[:, : array.shape[1]]
            else:
                cells[name] = np.empty(array.shape, array.dtype)
        return Index(order=order, **cells)

    def _build(self, chunk: Chunk, known_codes: Mapping[str, Integers]) -> Index:
        numbers = [chunk.numbers(column) for column in self.numbers]
        codes = []
        for stored in self.categories:
            known = known_codes.get(stored.column.name)
            codes.append(stored.codes_in(chunk) if known is None else known)

        axes = [Axis(column, values) for column, values in zip(self.numbers, numbers, strict=True)]
        leading_axes = [axis for axis in axes if axis.column.name in self.leading]
        if leading_axes:
            axes = leading_axes
        if lies_in_cells(axes, chunk.n_rows, self.cell_rows):
            source_order = np.arange(chunk.n_rows, dtype=np.uint32)
            return describe_cells(source_order, numbers, codes, self.cell_rows)
        return index_rows([axis.standardised() for axis in axes], numbers, codes, self.cell_rows)


def lies_in_cells(axes: Sequence[Axis], n_rows: int, cell_rows: int) -> bool:
    """Tell whether most runs of consecutive rows are already as tight as a tree would cut them."""
    if not axes or n_rows < PROBED_RUNS * cell_rows:
        return False
    starts = np.linspace(0, n_rows - cell_rows, PROBED_RUNS).astype(int)
    rows = starts[:, np.newaxis] + np.arange(cell_rows)
    runs = np.nan_to_num([axis.standardised(rows) for axis in axes])  # (axes, runs, rows)
    widest_variances = runs.var(axis=2).max(axis=0)
    return bool(np.median(widest_variances) < TIGHT_VARIANCE)


def is_permutation(order: Integers, n_rows: int) -> bool:
    """Tell whether `order`, which is unsigned, names each of the rows once."""
    seen = np.zeros(n_rows + 1, bool)  # the last place takes every number that is too large
    seen[np.minimum(order, n_rows)] = True
    return len(order) == n_rows and bool(seen[:n_rows].all())
