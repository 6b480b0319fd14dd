"""Making passes over a table, and keeping what they have found out for the next."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from enum import Enum, auto
from functools import partial
from typing import Any, TypeVar

import numpy as np

from ..arrays import Array
from .chunk import Chunk
from .graph import KeptChunks, lazy_rows, reduction_graph
from .sample import pick_sample, sample_rows
from .scheduling import compute, task, threads
from .source import MemorySource, Source
from .table import Table
from .tree import Combining, Gathering, Node, Reduction, join_lists
from .values import as_numbers
from .weights import WeightSums

Value = TypeVar("Value")


class Executor(Enum):
    """Where the work of a pass runs."""

    DIRECT = auto()  # a plain call, for a table of one chunk
    THREAD_POOL = auto()  # on kept chunks, without a graph
    DASK = auto()  # a graph, on the active cluster or on threads; always on threads for a table in memory


class Runner:
    """Runs the passes of one job, such as a fit, and owns all that the job accumulates.

    With `keep_chunks`, a table in memory keeps its chunks from pass to pass, along with whatever was worked
    out from them. A table of one chunk always does.
    """

    def __init__(self, table: Table, *, progress: bool = False, keep_chunks: bool = False) -> None:
        self.table = table
        self.progress = progress
        self.n_passes = table.opening_passes
        self.keeps_chunks = table.n_chunks == 1 or (keep_chunks and table.source.is_in_memory())
        self._kept: KeptChunks = {}
        self._sample: Chunk | None = None
        self._weight_sums: WeightSums | None = None
        self.sample_by_weight: Chunk | None = None  # once one has been drawn; see schema/sampling.py

    def choose_executor(self, names: Sequence[str], iterating: bool) -> Executor:
        """Building a graph would take a third of each of Lloyd's iterations in memory, so those do without.

        Every other pass is a graph, which Dask's dashboard and diagnostics can see.
        """
        if self.table.n_chunks == 1:
            return Executor.DIRECT
        if iterating and self._has_kept(names):
            return Executor.THREAD_POOL
        return Executor.DASK

    def run(
        self,
        stage: str,
        names: Sequence[str],
        work: Callable[[Chunk], Value],
        combine: Callable[[list[Value]], Value],
        *,
        saved: Callable[[int], Value | None] | None = None,
        iterating: bool = False,
    ) -> Value:
        """Do `work` on some columns of each chunk, and `combine` the results up the fixed tree.

        `saved` gives a chunk's result from a checkpoint, if there is one. `iterating` says that the pass is
        one of many alike.
        """
        executor = self.choose_executor(names, iterating)
        if executor is Executor.DIRECT:
            found = saved(0) if saved else None
            return found or work(self.only_chunk(names))

        self.n_passes += 1
        table = self.table
        reduction = Reduction(work=work, combine=combine, saved=saved, n_chunks=table.n_chunks)
        if executor is Executor.THREAD_POOL:
            with threads() as pool:
                values = pool.map(work, [self._kept[number] for number in range(table.n_chunks)])
                (root,) = reduction.climb(Node(0, number, value) for number, value in enumerate(values))
            return root.value

        (root,) = self._run_graph(stage, names, reduction)
        return root.value

    def run_spans(
        self, stage: str, names: Sequence[str], work: Callable[[Iterator[Chunk]], Value], span_chunks: int
    ) -> list[Value]:
        """Give `work`'s result for each run of chunks. Every run starts at a multiple of `span_chunks`."""
        if self.choose_executor(names, iterating=False) is Executor.DIRECT:
            return [work(iter([self.only_chunk(names)]))]
        self.n_passes += 1
        return [node.value for node in self._run_graph(stage, names, Gathering(work), span_chunks)]

    def map_rows(self, stage: str, names: Sequence[str], work: Callable[[Chunk], Array], empty: Array) -> Any:
        """Give `work`'s result for each row. `empty` has its type and width.

        The result is a NumPy array for a table in memory. Otherwise it is lazy, and in the source's own
        shape if it has one.
        """
        table = self.table
        if table.source.eager:
            if not table.n_rows:
                return empty
            parts = self.run(stage, names, lambda chunk: [work(chunk)], join_lists)
            return np.concatenate([empty, *parts])
        without_rows = replace(table, source=MemorySource([], []))
        shaped = table.source.map_own_parts(partial(rows_of_part, without_rows, stage, names, work, empty))
        if shaped is not None:
            return shaped
        return lazy_rows(table, stage, names, work, empty)

    def only_chunk(self, names: Sequence[str]) -> Chunk:
        """Read a table of one chunk, in this process."""
        if not self._has_kept(names):
            reader = self.table.reader(names)
            piece_tasks = self.table.source.piece_tasks(reader.piece_names)
            pieces = None
            if piece_tasks is not None:
                needed = {place: piece_tasks[place] for place in reader.pieces_of(range(1))}
                pieces = compute(task("read", dict, needed))
            (self._kept[0],) = reader.chunks(range(1), pieces)
        return self._kept[0]

    def head(self, names: Sequence[str], n_rows: int) -> Chunk:
        """Give the first rows, or more where they are at hand. The table must have some."""
        if self.table.n_chunks == 1:
            return self.only_chunk(names)
        start = self.table.source.first_rows(n_rows)
        return Runner(replace(self.table, source=start, chunk_rows=n_rows, weights=None)).only_chunk(names)

    def sample(self, names: Sequence[str]) -> Chunk:
        """Give some columns of the table's sample, which takes a pass unless they are at hand."""
        sample = self.sample_at_hand(names)
        if sample is None:
            pick = partial(pick_sample, sample_rows(self.table.n_rows), names)
            sample = self.run("scan", names, pick, Chunk.join)
        self._sample = sample
        return sample

    def sample_at_hand(self, names: Sequence[str]) -> Chunk | None:
        """Give the sample if an earlier pass or the store has these columns of it."""
        if self._sample and self._sample.has_columns(names):
            return self._sample
        table = self.table
        if not table.unconverted_store:
            return None
        rows = sample_rows(table.n_rows)
        stored = Chunk(table.unconverted_store.read_sample(), len(rows))
        if not stored.has_columns(table.reader(names).types):
            return None
        if isinstance(table.weights, str):
            return replace(stored, weights=as_numbers(stored.columns[table.weights], table.weights))
        return stored if table.weights is None else replace(stored, weights=table.weights[rows])

    def offer_sample(self, sample: Chunk) -> None:
        """Keep a sample that a pass picked on its way, unless there is one already."""
        if self._sample is None:
            self._sample = sample

    def offer_weight_sums(self, sums: WeightSums) -> None:
        """Keep the sums of the row weights that a pass took on its way."""
        self._weight_sums = sums

    def weight_sums(self) -> WeightSums:
        """Sum the row weights. A column of them takes a pass, unless an earlier one has summed it."""
        weights = self.table.weights
        if weights is None:
            return WeightSums.of_ones(self.table.n_rows)
        if not isinstance(weights, str):
            return WeightSums.of(weights)
        if self._weight_sums is None:
            self._weight_sums = self.run("scan", [weights], sum_weights, WeightSums.add)
        return self._weight_sums

    def _run_graph(
        self, stage: str, names: Sequence[str], combining: Combining, span_chunks: int | None = None
    ) -> list[Node]:
        kept = self._kept if self.keeps_chunks else None
        graph = reduction_graph(self.table, stage, names, combining, kept, span_chunks)
        steps = graph.leaves if self.progress else ()
        source = self.table.source
        waits = source.keeps_tasks_waiting()
        return compute(graph.root, here=source.is_in_memory(), steps=steps, title=stage, waits=waits).nodes

    def _has_kept(self, names: Sequence[str]) -> bool:
        """A pass reads the same columns of every chunk, so the first chunk speaks for all."""
        return len(self._kept) == self.table.n_chunks and self._kept[0].has_columns(names)


def sum_weights(chunk: Chunk) -> WeightSums:
    assert chunk.weights is not None
    return WeightSums.of(chunk.weights)


def rows_of_part(
    table: Table, stage: str, names: Sequence[str], work: Callable[[Chunk], Array], empty: Array, part: Source
) -> Array:
    """Give `work`'s results for some rows in memory, as one chunk. `table` says how to read them."""
    as_table = replace(table, source=part, chunk_rows=sum(part.lengths))
    return Runner(as_table).map_rows(stage, names, work, empty)
