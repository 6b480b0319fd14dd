"""A source cut into equal chunks, and passes over them."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from ..kernels.arrays import Array
from .choices import resolve
from .chunk import Chunk, checked_weights
from .parts import Job, Part, Reader, cut_parts, run_part
from .scheduling import progress_bar, run_graph, stage_name, threads
from .sources.source import Source

Value = TypeVar("Value")
FAN_IN = 8
MOST_CHUNK_ROWS = 2**26


def default_chunk_rows(n_rows: int, n_columns: int) -> int:
    """Aim at 8 chunks or more, of at most 8 million values. It never depends on the machine."""
    rows = min(max(n_rows // 8, 2**16), 2**19, max(2**23 // max(n_columns, 1), 2**10))
    return 1 << rows.bit_length() - 1


def check_chunk_rows(chunk_rows: Any) -> None:
    if chunk_rows is not None and not (
        isinstance(chunk_rows, int | np.integer) and 0 < chunk_rows <= MOST_CHUNK_ROWS
    ):
        raise ValueError(
            f"chunk_rows must be a whole number from 1 to {MOST_CHUNK_ROWS:,}, not {chunk_rows!r}."
        )


def row_weights(given: Any, source: Source) -> Array | str | None:
    """Check `sample_weight`: nothing, a column's name, or a number for each row."""
    if given is None or isinstance(given, str):
        return given and resolve(given, list(source.types), source.labels, "sample_weight")
    if source.frame is not None:
        raise ValueError(
            "A Dask DataFrame's rows have no fixed order, so give sample_weight as a column's name."
        )
    weights = np.asarray(given, float)
    if weights.shape not in ((), (source.n_rows,)):
        raise ValueError(
            f"sample_weight has shape {weights.shape}, but the table has {source.n_rows:,} rows."
        )
    return checked_weights(np.broadcast_to(weights, source.n_rows), 0)


def run_node(combine: Callable[[list[Any]], Any], skip: int, *children: list[Any]) -> list[Any]:
    return [combine([value for child in children for value in child][skip : skip + FAN_IN])]


class Table:
    """Results depend on the rows and the chunk size alone: not on pieces, threads or workers."""

    def __init__(
        self,
        source: Source,
        chunk_rows: int | None = None,
        weights: Array | str | None = None,
        progress: bool = False,
    ) -> None:
        self.source, self.weights, self.progress, self.n_rows = source, weights, progress, source.n_rows
        usual = (
            source.store.chunk_rows if source.store else default_chunk_rows(self.n_rows, len(source.types))
        )
        self.chunk_rows = max(min(int(chunk_rows or usual), self.n_rows), 1)
        self.n_chunks = -(-self.n_rows // self.chunk_rows)
        self.resident = source.in_memory or self.n_chunks <= 1
        self.n_passes, self.stamp = 0, source.stamp()
        self.loaded: list[Chunk] = []

    def unweighted(self) -> "Table":
        table = copy.copy(self)
        table.weights, table.loaded = None, []
        return table

    def head(self, names: Sequence[str]) -> Chunk:
        """Give the first few rows, or more where they are at hand."""
        if self.resident:
            return self.load(names)[0]
        first = np.flatnonzero(self.source.lengths)[0]
        pieces, lengths = [self.source.pieces[first]], [min(self.source.lengths[first], 64)]
        return Table(replace(self.source, pieces=pieces, lengths=lengths, stamp=str)).load(names)[0]

    def reader(self, names: Sequence[str]) -> Reader:
        names = [*names, self.weights] if isinstance(self.weights, str) else names
        return Reader(
            {name: self.source.types[name] for name in names}, self.chunk_rows, self.source.location
        )

    def weights_of(self, part: Part) -> Array | str | None:
        start = part.first * self.chunk_rows
        return (
            self.weights[start : start + sum(part.sizes)]
            if isinstance(self.weights, np.ndarray)
            else self.weights
        )

    def graph(self, stage: str, job: Job) -> tuple[dict[Any, Any], dict[Any, Part]]:
        """Build a task for each part, which gives a list of its chunks' results."""
        from dask.task_spec import DataNode, Task, TaskRef

        name, shared, inputs = stage_name(stage), stage_name("plan"), stage_name("rows")
        graph: dict[Any, Any] = {shared: DataNode(shared, job)}
        pieces: list[Any] = []
        layers: dict[str, Any] = {}
        for number, piece in enumerate(self.source.pieces):
            if hasattr(piece, "dask"):
                layers |= piece.dask.layers
                pieces.append(TaskRef(piece.key))
            elif len(self.source.pieces) == 1:
                graph[inputs] = DataNode(inputs, piece)
                pieces.append(TaskRef(inputs))
            else:
                pieces.append(DataNode((inputs, number), piece))
        for layer in layers.values():
            graph.update(layer)
        parts = {(name, number): part for number, part in enumerate(cut_parts(self.source, self.chunk_rows))}
        for key, part in parts.items():
            needs = (pieces[piece] for piece, _, _ in part.spans)
            graph[key] = Task(
                key, run_part, TaskRef(shared), DataNode(None, part), self.weights_of(part), *needs
            )
        return graph, parts

    def load(self, names: Sequence[str]) -> list[Chunk]:
        """Bring a resident table's chunks into this process, once."""
        if self.loaded and all(name in self.loaded[0].columns for name in names):
            return self.loaded
        reader, pieces = (
            self.reader([*(self.loaded[0].columns if self.loaded else ()), *names]),
            self.source.pieces,
        )
        self.n_passes += not self.source.in_memory
        if any(hasattr(piece, "dask") for piece in pieces):
            graph, parts = self.graph("read", Job(reader, lambda chunk: chunk))
            self.loaded = [chunk for key in parts for chunk in run_graph(graph, key)]
            return self.loaded

        def read(part: Part) -> list[Chunk]:
            return list(
                reader.chunks(part, self.weights_of(part), [pieces[piece] for piece, _, _ in part.spans])
            )

        self.loaded = [
            chunk for chunks in self.each(read, cut_parts(self.source, self.chunk_rows)) for chunk in chunks
        ]
        return self.loaded

    def each(self, work: Callable[[Any], Value], items: Sequence[Any], title: str = "") -> list[Value]:
        if len(items) <= 1:
            return [work(item) for item in items]
        results = []
        with threads() as pool, progress_bar(title if self.progress else "", len(items)) as advance:
            for result in pool.map(work, items):
                results.append(result)
                advance()
        return results

    def fold(
        self,
        stage: str,
        names: Sequence[str],
        work: Callable[[Chunk], Value],
        combine: Callable[[list[Value]], Value],
        saved: Callable[[int], Value | None] | None = None,
    ) -> Value:
        """Make a pass: do `work` on each chunk, and `combine` the results up a fixed tree."""
        if not self.resident:
            self.n_passes += 1
            return self.fold_on_dask(stage, Job(self.reader(names), work, saved), combine)
        self.n_passes += self.source.in_memory
        level = self.each(lambda chunk: saved and saved(chunk.number) or work(chunk), self.load(names), stage)
        while len(level) > 1:
            level = [combine(level[first : first + FAN_IN]) for first in range(0, len(level), FAN_IN)]
        return level[0]

    def fold_on_dask(self, stage: str, job: Job, combine: Callable[[list[Any]], Any]) -> Any:
        from dask.task_spec import DataNode, Task, TaskRef

        graph, parts = self.graph(stage, job)
        name, shared = stage_name("merge" if stage == "map" else "sum"), stage_name("plan")
        graph[shared] = DataNode(shared, combine)
        level = [(key, step) for key, part in parts.items() for step in range(len(part.sizes))]
        while len(level) > 1:
            groups, level = [level[first : first + FAN_IN] for first in range(0, len(level), FAN_IN)], []
            for group in groups:
                key, children = (name, len(graph)), map(TaskRef, dict.fromkeys(child for child, _ in group))
                graph[key] = Task(key, run_node, TaskRef(shared), group[0][1], *children)
                level.append((key, 0))
        return run_graph(graph, level[0][0], list(parts), stage if self.progress else "")[0]

    def check_unchanged(self) -> None:
        check_stamp(self.source.stamp, self.stamp)

    def lazy(
        self,
        stage: str,
        names: Sequence[str],
        work: Callable[[Chunk], Any],
        join: Callable[[list[Any]], Any],
        tail: tuple[int, ...] = (),
    ) -> tuple[dict[Any, Any], str, list[int]]:
        """Build a graph whose keys `(name, i)` join each part's results; also give the parts' lengths."""
        from dask.task_spec import Task, TaskRef

        check, name = stage_name("check"), stage_name("join")
        graph, parts = self.graph(stage, job := Job(self.reader(names), work))
        for key, node in graph.items():
            if getattr(node, "value", None) is job:
                graph[key] = Task(key, after, TaskRef(check), node)
        graph[check] = Task(check, check_stamp, self.source.stamp, self.stamp)
        for number, key in enumerate(parts):
            graph[name, number, *tail] = Task((name, number, *tail), join, TaskRef(key))
        return graph, name, [sum(part.sizes) for part in parts.values()]

    def lazy_array(
        self, stage: str, names: Sequence[str], work: Callable[[Chunk], Array], empty: Array
    ) -> Any:
        """Give a Dask array of `work`'s rows; `empty` has their type and width."""
        import dask.array

        graph, name, lengths = self.lazy(stage, names, work, np.concatenate, (0,) * (empty.ndim - 1))
        chunks = (tuple(lengths), *empty.shape[1:])
        shape = (self.n_rows, *empty.shape[1:])
        return (
            dask.array.Array(graph, name, chunks, meta=empty, shape=shape)
            if lengths
            else dask.array.from_array(empty)
        )


def after(check: None, job: Job) -> Job:
    return job


def check_stamp(stamp: Callable[[], str], expected: str) -> None:
    if stamp() != expected:
        raise OSError("The store or files have changed since they were opened. Fit or predict again.")


def nothing(results: list[Any]) -> None:
    """Combine the results of a pass that only writes."""
