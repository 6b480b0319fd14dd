"""Dask graphs over a table's chunks. One task reads a *span* of chunks, and works on them at once."""

import pickle
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Array
from .chunk import Chunk
from .reader import Reader
from .scheduling import shared, stage_name, task
from .source import Piece
from .table import Table
from .tree import FAN_IN, Combining, Node

KeptChunks = dict[int, Chunk]  # by their numbers
SpanWork = Callable[[range, Iterator[Chunk]], "Array | Box"]

# A task costs a scheduler about 2 ms, so a long table's tasks take several chunks each. They stay at least
# this many, which keeps some hundreds of workers evenly busy.
FEWEST_TASKS = 1024
MOST_SPAN_CHUNKS = 64  # a few seconds of work, which is little to lose with a worker


def default_span_chunks(n_chunks: int) -> int:
    """Give a power of two, so that a span's results combine into few nodes of the tree."""
    wanted = min(max(n_chunks // FEWEST_TASKS, 1), MOST_SPAN_CHUNKS)
    return 2 ** (wanted.bit_length() - 1)


def spans_of(table: Table, span_chunks: int = 1) -> list[range]:
    """Give the chunks of each task: so many, or all such runs that start in a piece that cannot seek."""
    firsts = np.arange(0, table.n_chunks, span_chunks)
    if not table.source.can_seek():
        piece_stops = np.cumsum(table.source.lengths)
        first_pieces = piece_stops.searchsorted(firsts * table.chunk_rows, "right")
        _, places = np.unique(first_pieces, return_index=True)
        firsts = firsts[places]
    return [range(first, stop) for first, stop in pairwise([*firsts.tolist(), table.n_chunks])]


@dataclass(frozen=True)
class SpanJob:
    """What all the tasks of a graph share: how to read each span, and what to make of it."""

    reader: Reader
    spans: list[range]
    kept: KeptChunks | None  # only for a table in memory, whose tasks run in this process
    work: SpanWork

    def chunks(self, span: range, pieces: Mapping[int, Piece] | None) -> Iterator[Chunk]:
        if self.kept is None:
            yield from self.reader.chunks(span, pieces)
            return
        for number in span:  # rows in memory can seek, so each chunk can be read alone
            if number not in self.kept or not self.kept[number].has_columns(self.reader.types):
                (self.kept[number],) = self.reader.chunks(range(number, number + 1), pieces)
            yield self.kept[number]


def run_span(
    job: SpanJob, pieces: Mapping[int, Piece] | None = None, block_id: tuple[int, ...] = (0,)
) -> "Array | Box":
    """Run one task. Dask passes `block_id`, which is the span's place."""
    span = job.spans[block_id[0]]
    return job.work(span, job.chunks(span, pieces))


def span_tasks(stage: str, job: SpanJob, shared_job: Any, piece_tasks: Sequence[Any]) -> list[Any]:
    """Give a task for each span, which waits for the pieces that it reads."""
    tasks = []
    for place, span in enumerate(job.spans):
        pieces = {piece: piece_tasks[piece] for piece in job.reader.pieces_of(span)}
        tasks.append(task(stage, run_span, shared_job, pieces, (place,)))
    return tasks


def span_array(stage: str, shared_job: Any, lengths: Sequence[int], empty: Array) -> Any:
    """Give an array with a block for each span. Dask builds that far faster than as many single tasks."""
    import dask.array

    chunks = (tuple(lengths), *((width,) for width in empty.shape[1:]))
    return dask.array.map_blocks(
        run_span, shared_job, name=stage_name(stage), chunks=chunks, meta=empty, dtype=empty.dtype
    )


@dataclass(frozen=True)
class Box:
    """The nodes of the tree that a task gives."""

    nodes: list[Node]

    def __sizeof__(self) -> int:
        """Tell a worker how much it holds, so that it can spill results or hold back tasks."""
        arrays: list[pickle.PickleBuffer] = []  # these are measured where they lie, and not copied
        rest = pickle.dumps(self.nodes, protocol=5, buffer_callback=arrays.append)
        return len(rest) + sum(memoryview(array).nbytes for array in arrays)


def reduce_span(reduction: Combining, span: range, chunks: Iterator[Chunk]) -> Box:
    return Box(reduction.of_chunks(span, chunks))


def merge_boxes(reduction: Combining, *boxes: Box) -> Box:
    return Box(reduction.climb(node for box in boxes for node in box.nodes))


class ReductionGraph(NamedTuple):
    root: Any  # a task that gives a box with the tree's root
    leaves: list[Any]  # the spans' tasks, for a progress bar to follow


def reduction_graph(
    table: Table,
    stage: str,
    names: Sequence[str],
    reduction: Combining,
    kept: KeptChunks | None,
    span_chunks: int | None = None,
) -> ReductionGraph:
    """Give the tasks of a pass. Each takes a multiple of `span_chunks`, if that is given."""
    reader = table.reader(names)
    piece_tasks = table.source.piece_tasks(reader.piece_names) if reader.types else None
    if span_chunks is None:
        # A task holds all the pieces that other tasks give it, so there a longer span would take more memory.
        span_chunks = default_span_chunks(table.n_chunks) if piece_tasks is None else 1
    work = partial(reduce_span, reduction)
    job = SpanJob(reader=reader, spans=spans_of(table, span_chunks), kept=kept, work=work)
    if piece_tasks is None:
        boxes = span_array(stage, shared(job), [1] * len(job.spans), np.empty(0, object))
        leaves = list(boxes.to_delayed(optimize_graph=False))
    else:
        leaves = span_tasks(stage, job, shared(job), piece_tasks)

    merge_stage = "merge" if stage == "map" else "sum"  # as the dashboard shows it
    merge = partial(task, merge_stage, merge_boxes, shared(reduction))
    level = leaves
    while len(level) > 1:
        level = [merge(*level[first : first + FAN_IN]) for first in range(0, len(level), FAN_IN)]
    return ReductionGraph(level[0], leaves)


def rows_of_span(work: Callable[[Chunk], Array], span: range, chunks: Iterator[Chunk]) -> Array:
    parts = [work(chunk) for chunk in chunks]
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def lazy_rows(
    table: Table, stage: str, names: Sequence[str], work: Callable[[Chunk], Array], empty: Array
) -> Any:
    """Give a Dask array of `work`'s result for each row. It raises if the source has changed by then."""
    import dask.array

    if not table.n_rows:
        return dask.array.from_array(empty)
    job = SpanJob(
        reader=table.reader(names), spans=spans_of(table), kept=None, work=partial(rows_of_span, work)
    )
    checked_job = table.if_unchanged(job)
    lengths = [len(job.reader.rows_of(span)) for span in job.spans]
    piece_tasks = table.source.piece_tasks(job.reader.piece_names)
    if piece_tasks is None:
        return span_array(stage, checked_job, lengths, empty)
    blocks = [
        dask.array.from_delayed(span_task, (length, *empty.shape[1:]), meta=empty)
        for span_task, length in zip(span_tasks(stage, job, checked_job, piece_tasks), lengths, strict=True)
    ]
    return dask.array.concatenate(blocks)
