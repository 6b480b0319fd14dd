"""Writing and reading the index: each chunk's row order, cell boxes and bitmaps."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ..arrays import Array, allocate
from ..features.kinds import leading_columns
from ..solver.kernels.index import CELL_ROWS, Index, describe_cells, index_rows
from ..table.chunk import Chunk
from ..table.column import Column, Usage
from .layout import Stored
from .reading import StoredTable

if TYPE_CHECKING:
    from .arrays import Arrays

PROBED_RUNS = 32
TIGHT = 0.005  # of a column's variance, within a run


def stale(path: str, what: str) -> OSError:
    return OSError(f"The index in {path} {what}. Rebuild it with `daskproto index`.")


def standardised(values: Array, column: Column) -> Array:
    assert column.moments
    gaps = np.subtract(values, column.moments.typical, out=allocate(values.shape, float))
    return np.multiply(gaps, 1 / (column.moments.deviation or 1), out=gaps)


@dataclass
class StoredIndex:
    arrays: "Arrays"
    store: str  # the id of the store that it was built from
    numbers: list[Column]
    categories: list[Stored]
    leading: list[str]  # if there is one it outweighs the other columns, so the cells follow it alone
    cell_rows: int = CELL_ROWS

    @classmethod
    def plan(
        cls, arrays: "Arrays", store: str, layout: Iterable[Stored], leading: list[str]
    ) -> "StoredIndex | None":
        numbers = [
            each.column for each in layout if each.column.clustered_as(Usage.NUMERIC) and each.column.moments
        ]
        categories = [each for each in layout if each.column.clustered_as(Usage.CATEGORICAL)]
        return cls(arrays, store, numbers, categories, leading) if numbers or categories else None

    @classmethod
    def open(cls, store: StoredTable) -> "StoredIndex | None":
        if (saved := store.index) is None:
            return None
        if saved.get("store") != store.manifest.id:
            raise stale(store.path, "was built from other data")
        layout = store.manifest.layout
        numbers, categories = (
            [layout[name].column for name in saved["numbers"]],
            [layout[name] for name in saved["categories"]],
        )
        return cls(
            store.arrays.under("index"),
            store.manifest.id,
            numbers,
            categories,
            leading_columns(store.manifest.schema),
            saved["cell_rows"],
        )

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.numbers] + [each.column.name for each in self.categories]

    def attributes(self) -> dict[str, Any]:
        """Readers take the arrays that they know, so each cell's totals would need no new format."""
        numbers, categories = self.names[: len(self.numbers)], self.names[len(self.numbers) :]
        return {
            "store": self.store,
            "cell_rows": self.cell_rows,
            "numbers": numbers,
            "categories": categories,
            "arrays": Index._fields,
        }

    def shapes(self, n_rows: int) -> dict[str, tuple[tuple[int, ...], Any]]:
        """Give the shape and dtype of one chunk of each array that describes cells."""
        cells, numbers, categories = -(-n_rows // self.cell_rows), len(self.numbers), len(self.categories)
        return {
            "boxes": ((numbers, cells, 2), np.float64),
            "gaps": ((numbers, cells), np.bool_),
            "bitmaps": ((categories, cells), np.uint64),
            "only": ((categories, cells), np.uint16),
        }

    def following(self, arrays: "Arrays", store: str, layout: dict[str, Stored]) -> "StoredIndex":
        """Give the same index, for the store as it is after an append."""
        numbers = [layout[column.name].column for column in self.numbers]
        categories = [layout[each.column.name] for each in self.categories]
        return StoredIndex(arrays, store, numbers, categories, self.leading, self.cell_rows)

    def lengths(self, n_rows: int, chunk_rows: int) -> dict[str, int]:
        """Give the length of each array that the index has."""
        cells = [name for name, (shape, _) in self.shapes(chunk_rows).items() if shape[0]]
        return {"order": n_rows} | dict.fromkeys(cells, -(-n_rows // chunk_rows))

    def create(self, n_rows: int, chunk_rows: int) -> None:
        self.arrays.create("order", (n_rows,), chunk_rows, np.uint32, ["row"], packed=True)
        for name, (shape, dtype) in self.shapes(chunk_rows).items():
            if shape[0]:
                axes = ["chunk", f"{name}_column", "cell", "end"][: len(shape) + 1]
                self.arrays.create(name, (-(-n_rows // chunk_rows), *shape), 1, dtype, axes, packed=True)

    def lies_in_cells(self, axes: list[tuple[Array, Column]]) -> bool:
        """Tell whether most runs of rows are already as tight as a tree would cut them."""
        if not axes or len(axes[0][0]) < PROBED_RUNS * self.cell_rows:
            return False
        starts = np.linspace(0, len(axes[0][0]) - self.cell_rows, PROBED_RUNS).astype(int)
        rows = starts[:, None] + np.arange(self.cell_rows)
        runs = np.nan_to_num([standardised(values[rows], column) for values, column in axes])
        return bool(np.median(runs.var(axis=2).max(axis=0)) < TIGHT)

    def write(self, chunk_rows: int, chunk: Chunk, known: dict[str, Array]) -> None:
        """Index a chunk. The codes of some of its columns may be `known` already."""
        numbers = [chunk.numbers(column) for column in self.numbers]
        codes = [
            known[name] if (name := each.column.name) in known else each.codes_in(chunk)
            for each in self.categories
        ]
        pairs = list(zip(numbers, self.numbers, strict=True))
        axes = [(values, column) for values, column in pairs if column.name in self.leading] or pairs
        if self.lies_in_cells(axes):
            index = describe_cells(np.arange(chunk.n_rows, dtype=np.uint32), numbers, codes, self.cell_rows)
        else:
            index = index_rows([standardised(*axis) for axis in axes], numbers, codes, self.cell_rows)
        self.arrays.write("order", chunk.start, index.order)
        for name, (shape, dtype) in self.shapes(chunk_rows).items():
            if shape[0]:
                padded, values = np.zeros((1, *shape), dtype), getattr(index, name)
                padded[0, :, : values.shape[1]] = values
                self.arrays.write(name, chunk.number, padded)

    def read(self, chunk: Chunk) -> Index:
        number, cells = chunk.number, []
        order = self.arrays.read("order", chunk.start, chunk.start + chunk.n_rows, number)
        seen = np.zeros(chunk.n_rows + 1, bool)
        seen[np.minimum(order, chunk.n_rows)] = True
        if len(order) != chunk.n_rows or not seen[:-1].all():
            raise stale(self.arrays.path, f"has a damaged row order in chunk {number}")
        for name, (shape, dtype) in self.shapes(chunk.n_rows).items():
            padded = (
                self.arrays.read(name, number, number + 1, number)[0] if shape[0] else np.empty(shape, dtype)
            )
            cells.append(padded[:, : shape[1]])
        return Index(order, *cells)
