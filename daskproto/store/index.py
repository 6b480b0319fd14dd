"""Writing and reading the index, which cuts each chunk into cells of like rows and bounds each cell."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np
from numpy.typing import DTypeLike

from ..arrays import Array, Floats, Integers
from ..features.kinds import leading_columns
from ..solver.kernels.index import CELL_ROWS, Index, describe_cells, index_rows
from ..table.chunk import Chunk
from ..table.column import Column, Usage
from .cells import Axis, lies_in_cells, order_prunes
from .layout import INDEX_GROUP, ROW_AXIS, StoredColumn
from .manifest import Json, Manifest
from .reading import StoredTable

if TYPE_CHECKING:  # every fit imports this module, and only those of a store should wait for its codecs
    from .arrays import Arrays

ORDER = "order"  # the one array that has a value for each row


def stale(path: str, what: str) -> OSError:
    """Give the error for an index that cannot be trusted. `what` completes the sentence."""
    return OSError(f"The index in {path} {what}. Rebuild it with `daskproto index`.")


def has_order(saved: Json) -> bool:
    """Tell from an index's attributes whether it keeps an order of the rows."""
    return ORDER in saved.get("arrays", Index._fields)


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
    shard_chunks: int
    cell_rows: int
    ordered: bool  # whether the rows have an order of their own; if not, the cells take them as they lie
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
        index = cls._of(arrays, store.manifest, saved["numbers"], saved["categories"], saved["cell_rows"])
        return replace(index, ordered=has_order(saved))

    @classmethod
    def _of(
        cls, arrays: "Arrays", manifest: Manifest, numbers: list[str], categories: list[str], cell_rows: int
    ) -> Self:
        return cls(
            arrays=arrays,
            store_id=manifest.id,
            n_rows=manifest.n_rows,
            chunk_rows=manifest.chunk_rows,
            shard_chunks=manifest.shard_chunks,
            cell_rows=cell_rows,
            ordered=True,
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

    def ordered_if_it_prunes(self, sample: Chunk) -> Self:
        """Keep the order only where it is worth its cost, which is nearly half of an ingest's time."""
        axes = self._axes([sample.numbers(column) for column in self.numbers])
        return replace(self, ordered=order_prunes(axes, sample.n_rows))

    def to_json(self) -> Json:
        return {
            "store": self.store_id,
            "cell_rows": self.cell_rows,
            "numbers": self.number_names,
            "categories": self.category_names,
            # Readers take the arrays that they know, so a further one needs no new format.
            "arrays": [name for name in Index._fields if name != ORDER or self.ordered],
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
        from .array_format import ArrayFormat  # here, for the same reason as Arrays above

        of_order = ArrayFormat(
            shape=(self.n_rows,),
            axes=[ROW_AXIS],
            dtype=np.dtype(np.uint32),
            chunk_length=self.chunk_rows,
            shard_chunks=self.shard_chunks,
        )
        if self.ordered:
            self.arrays.create(ORDER, of_order)
        for name, array in self.stored_cell_arrays().items():
            shape = (self.n_chunks, *array.shape)
            axes = ["chunk", f"{name}_column", "cell", "end"][: len(shape)]
            of_cells = replace(of_order, shape=shape, axes=axes, dtype=np.dtype(array.dtype), chunk_length=1)
            self.arrays.create(name, of_cells)

    def extended(self, arrays: "Arrays", manifest: Manifest, n_kept_shards: int) -> Self:
        """Begin the same index for a longer store, out of links to the first shards of this one."""
        index = self._of(arrays, manifest, self.number_names, self.category_names, self.cell_rows)
        if self.ordered:
            arrays.link(self.arrays, ORDER, length=index.n_rows, n_shards=n_kept_shards)
        for name in index.stored_cell_arrays():
            arrays.link(self.arrays, name, length=index.n_chunks, n_shards=n_kept_shards)
        return replace(index, ordered=self.ordered)

    def encode(self, chunk: Chunk, known_codes: Mapping[str, Integers]) -> dict[str, Array]:
        """Give what each array holds for a chunk. The stored codes of some columns may be known already."""
        index = self._build(chunk, known_codes)
        encoded: dict[str, Array] = {ORDER: index.order} if self.ordered else {}
        for name, array in self.stored_cell_arrays().items():
            values = getattr(index, name)
            n_cells = values.shape[1]  # the last chunk may have fewer than the others
            padded = np.zeros(array.shape, array.dtype)
            padded[:, :n_cells] = values
            encoded[name] = padded[np.newaxis]
        return encoded

    def read(self, chunk: Chunk) -> Index:
        """Give a chunk's part of an ordered index, in the store's own units and codes."""
        number = chunk.number
        order = self.arrays.read(ORDER, number)
        # Kernels follow the order without checking it.
        if not is_permutation(order, chunk.n_rows):
            raise stale(self.arrays.path, f"has a damaged row order in chunk {number}")
        cells = {name: self.read_cells(chunk, name) for name in self.cell_arrays(chunk.n_rows)}
        return Index(order=order, **cells)

    def read_cells(self, chunk: Chunk, name: str) -> Array:
        """Give a chunk's part of one of the arrays that describe cells."""
        array = self.cell_arrays(chunk.n_rows)[name]
        if not array.is_stored:
            return np.empty(array.shape, array.dtype)
        (padded,) = self.arrays.read(name, chunk.number)
        return padded[:, : array.shape[1]]

    def _axes(self, numbers: list[Floats]) -> list[Axis]:
        axes = [Axis(column, values) for column, values in zip(self.numbers, numbers, strict=True)]
        leading_axes = [axis for axis in axes if axis.column.name in self.leading]
        return leading_axes if leading_axes else axes

    def _build(self, chunk: Chunk, known_codes: Mapping[str, Integers]) -> Index:
        codes = []
        for stored in self.categories:
            known = known_codes.get(stored.column.name)
            codes.append(stored.codes_in(chunk) if known is None else known)

        if self.ordered:
            numbers = [chunk.numbers(column) for column in self.numbers]
            axes = self._axes(numbers)
            if not lies_in_cells(axes, chunk.n_rows, self.cell_rows):
                return index_rows([axis.standardised() for axis in axes], numbers, codes, self.cell_rows)
        one_at_a_time = map(chunk.numbers, self.numbers)  # so that each is still in the cache when it is used
        return describe_cells(None, one_at_a_time, codes, chunk.n_rows, self.cell_rows)


def is_permutation(order: Integers, n_rows: int) -> bool:
    """Tell whether `order`, which is unsigned, names each of the rows once."""
    seen = np.zeros(n_rows + 1, bool)  # the last place takes every number that is too large
    seen[np.minimum(order, n_rows)] = True
    return len(order) == n_rows and bool(seen[:n_rows].all())
