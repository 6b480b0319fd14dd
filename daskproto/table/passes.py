"""Passes over a table: work on each chunk, with the results combined up a fixed tree or left lazy."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from ..arrays import Array
from .chunk import Chunk
from .scheduling import compute, shared, task, threads
from .table import Table

Value = TypeVar("Value")
FAN_IN = 8
MANY_PASSES = 6  # past these, a table in memory does without Dask's graph, a third of an iteration's time


class Node(NamedTuple):
    """A result in the tree. Chunks are at height 0, and each node above has up to FAN_IN children."""

    height: int
    place: int
    value: Any


@dataclass
class Job(Generic[Value]):
    """What the tasks of one pass do. The tree follows the chunks, however Dask groups the tasks."""

    work: Callable[[Chunk], Value]
    combine: Callable[[list[Value]], Value]
    saved: Callable[[int], Value | None] | None
    n_chunks: int

    def climb(self, nodes: Iterable[Node]) -> list[Node]:
        """Replace each complete family among neighbouring nodes by its parent."""
        stack: list[Node] = []
        for node in nodes:
            stack.append(node)
            while family := self.family_on(stack):
                height, place, _ = family[0]
                parent = Node(height + 1, place // FAN_IN, self.combine([each.value for each in family]))
                stack[-len(family) :] = [parent]
        return stack

    def family_on(self, stack: list[Node]) -> list[Node]:
        """Give the top node and its siblings, if it is the last of them and all are there."""
        height, place, _ = stack[-1]
        width, elders = -(-self.n_chunks // FAN_IN**height), place % FAN_IN
        family = stack[-elders - 1 :]
        last = elders == FAN_IN - 1 or place == width - 1
        return family if last and width > 1 and family[0][:2] == (height, place - elders) else []


def boxed(nodes: list[Node]) -> Array:
    """Make a list the one value of a block."""
    box = np.empty(1, object)
    box[0] = nodes
    return box


def run_block(job: Job[Any], span: range, chunks: Iterator[Chunk]) -> Array:
    saved = {number: job.saved(number) if job.saved else None for number in span}
    if any(value is None for value in saved.values()):
        return boxed(
            job.climb(Node(0, chunk.number, saved[chunk.number] or job.work(chunk)) for chunk in chunks)
        )
    return boxed(job.climb(Node(0, number, value) for number, value in saved.items()))


def merge_blocks(job: Job[Any], *blocks: Array) -> Array:
    return boxed(job.climb(node for block in blocks for node in block[0]))


def run_pass(
    table: Table,
    stage: str,
    names: Sequence[str],
    work: Callable[[Chunk], Value],
    combine: Callable[[list[Value]], Value],
    saved: Callable[[int], Value | None] | None = None,
) -> Value:
    """Do `work` on some columns of each chunk, and `combine` the results. `saved` may have a chunk's."""
    if table.n_chunks == 1:
        return (saved(0) if saved else None) or work(table.only_chunk(names))
    table.n_passes += 1
    job = Job(work, combine, saved, table.n_chunks)
    if table.kept and table.n_passes > MANY_PASSES and table.kept[0].columns.keys() >= set(names):
        with threads() as pool:
            values = pool.map(work, [table.kept[number] for number in range(table.n_chunks)])
            return job.climb(Node(0, number, value) for number, value in enumerate(values))[0].value
    mapped = table.map_blocks(stage, names, partial(run_block, job), np.empty(0, object), by_row=False)
    level = blocks = list(mapped.to_delayed(optimize_graph=table.source.delayed))
    merge = partial(task, "merge" if stage == "map" else "sum", merge_blocks, shared(job))
    while len(level) > 1:
        level = [merge(*level[first : first + FAN_IN]) for first in range(0, len(level), FAN_IN)]
    (root,) = compute(level[0], table.source.in_memory, blocks if table.progress else (), stage)[0]
    return root.value


def discard(results: list[Any]) -> None:
    """Combine the results of a pass that only writes."""


def join_lists(parts: list[list[Any]]) -> list[Any]:
    return [each for part in parts for each in part]


def rows_of_block(work: Callable[[Chunk], Array], span: range, chunks: Iterator[Chunk]) -> Array:
    parts = list(map(work, chunks))
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def map_rows(
    table: Table, stage: str, names: Sequence[str], work: Callable[[Chunk], Array], empty: Array
) -> Any:
    """Give `work`'s rows: at once for a table in memory, else lazily. `empty` has their type and width."""
    if table.source.eager:
        parts = run_pass(table, stage, names, lambda chunk: [work(chunk)], join_lists) if table.n_rows else []
        return np.concatenate([empty, *parts])
    import dask.array

    if not table.n_rows:
        return dask.array.from_array(empty)
    return table.map_blocks(stage, names, partial(rows_of_block, work), empty, by_row=True)
