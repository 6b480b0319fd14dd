"""Reading a slow source once, into a *spool*: a narrow copy in a scratch folder, which every pass then reads.

A spool only saves time. Where there is no room for one, or workers could not see it, passes read the source.
"""

import errno
import shutil
import tempfile
import uuid
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any, Self

from ..arrays import Array, Mask
from ..files.scratch import ScratchFolder, is_in_memory, new_scratch
from .chunk import Chunk, Columns
from .narrow_array import ReadArray
from .reader import count_rows
from .scheduling import compute, runs_on_this_machine, task, thread_count
from .source import FileSource, Piece, Source
from .spool_file import read_batch, write_batch
from .table import Table
from .values import Kind

MOST_OF_FREE_SPACE = 0.5  # that a spool takes, which leaves room for the results and for other programs
USUAL_VALUE_BYTES = 2  # in the spool of a real table; a table that would not fit even so is not begun
FEWEST_BATCH_ROWS = 2**15  # with fewer, opening a batch's file takes longer than reading it
TASKS_A_THREAD = 2  # among which long pieces are shared out, so that no thread waits long for the last


@dataclass(frozen=True)
class SpooledColumns:
    """Some columns of a piece, in a file for each batch."""

    stem: Path  # of the files' paths, which end in their numbers
    names: frozenset[str]
    starts: list[int]  # the first row of each batch, and then the number of all rows

    def read(self, names: Sequence[str], start: int, stop: int) -> Columns:
        """Give those of the named columns that are here, for rows that lie in one batch."""
        own = [name for name in names if name in self.names]
        if not own:
            return {}
        number = bisect_right(self.starts, start) - 1
        rows = slice(start - self.starts[number], stop - self.starts[number])
        batch = read_batch(Path(f"{self.stem}-{number}"), own)
        return {name: array[rows] for name, array in batch.items()}


@dataclass(frozen=True)
class SpooledPiece:
    parts: Sequence[SpooledColumns]  # each has all the rows, in batches of its own

    def read(self, names: Sequence[str], start: int, stop: int) -> Iterator[Columns]:
        cuts = {row for part in self.parts for row in part.starts if start < row < stop}
        for first, last in pairwise([start, *sorted(cuts), stop]):
            columns: dict[str, ReadArray] = {}
            for part in self.parts:
                columns |= part.read(names, first, last)
            yield columns


def long_batches(batches: Iterable[Columns]) -> Iterator[Columns]:
    """Join short batches, such as those of small row groups, and drop the empty ones."""
    held: list[Chunk] = []
    n_held = 0
    for batch in batches:
        held.append(Chunk(batch, count_rows(batch)))
        n_held += count_rows(batch)
        if n_held >= FEWEST_BATCH_ROWS:
            yield Chunk.join(held).arrays
            held = []
            n_held = 0
    if n_held:
        yield Chunk.join(held).arrays


@dataclass(frozen=True)
class SpoolWriter:
    folder: Path
    least_free: float  # bytes that have to stay free

    def write(self, batches: Iterable[Columns]) -> SpooledColumns | None:
        """Copy the batches of a piece. Gives None if the disk has no room for them."""
        stem = self.folder / uuid.uuid4().hex  # Dask may run a task twice at once
        names: frozenset[str] = frozenset()
        starts = [0]
        for batch in long_batches(batches):
            if shutil.disk_usage(self.folder).free < self.least_free:
                return None
            try:
                write_batch(Path(f"{stem}-{len(starts) - 1}"), batch)
            except OSError as error:
                if error.errno in (errno.ENOSPC, errno.EDQUOT):  # a quota does not show in the free space
                    return None
                raise
            names = frozenset(batch)
            starts.append(starts[-1] + count_rows(batch))
        return SpooledColumns(stem, names, starts)


@dataclass(frozen=True, kw_only=True)
class SpooledSource(FileSource):
    original: Source | None  # None on a worker
    scratch: ScratchFolder | None  # keeps the folder from being removed; likewise

    def unspooled(self) -> Source:
        assert self.original
        return self.original

    def own_parts_where(self, matches: Callable[[Columns], Mask]) -> Source | None:
        return self.unspooled().own_parts_where(matches)

    def has_parts(self) -> bool:
        return self.unspooled().has_parts()

    def map_own_parts(self, work: Callable[[Source], Array]) -> Any:
        return self.unspooled().map_own_parts(work)

    def for_workers(self) -> Self:
        return replace(self, original=None, scratch=None)


@dataclass(frozen=True)
class Spool:
    scratch: ScratchFolder
    writer: SpoolWriter

    @classmethod
    def begin(cls, parent: Path | None, n_values: int = 0) -> Self | None:
        """Make a folder in `parent`, or among the temporary files. Gives None where a spool would not do."""
        parent = parent or Path(tempfile.gettempdir())
        free = shutil.disk_usage(parent).free
        has_room = n_values * USUAL_VALUE_BYTES <= MOST_OF_FREE_SPACE * free and not is_in_memory(parent)
        if not has_room or not runs_on_this_machine():
            return None
        scratch = new_scratch(parent)
        return cls(scratch, SpoolWriter(scratch.path, least_free=(1 - MOST_OF_FREE_SPACE) * free))

    def source(self, original: Source, by_piece: Sequence[Sequence[SpooledColumns | None]]) -> Source:
        """Give a source that reads what was written of each piece, or the original if any did not fit."""
        pieces = []
        for parts in by_piece:
            written = [part for part in parts if part]
            if len(written) < len(parts):
                self.scratch.close()
                return original
            pieces.append(SpooledPiece(written))
        return SpooledSource(
            pieces=pieces,
            lengths=original.lengths,
            files=original.rows_by_file(),
            watch=original.watcher(),
            original=original,
            scratch=self.scratch,
        )


def copy_columns(writer: SpoolWriter, names: list[str], n_rows: int, piece: Piece) -> SpooledColumns | None:
    spooled = writer.write(piece.read(names, 0, n_rows))
    if spooled and spooled.starts[-1] != n_rows:
        raise OSError("The source changed while it was being read.")
    return spooled


def copying_tasks(source: Source, names: list[str], writer: SpoolWriter) -> list[list[Any]]:
    """Give the tasks of each piece. One that is much of the table is shared out by columns."""
    fetched = source.piece_tasks(names)
    rows_a_task = sum(source.lengths) / (TASKS_A_THREAD * thread_count())
    by_piece = []
    for place, n_rows in enumerate(source.lengths):
        n_tasks = min(max(round(n_rows / rows_a_task), 1), len(names)) if n_rows else 0
        tasks = []
        for first in range(n_tasks):
            copy = partial(copy_columns, writer, names[first::n_tasks], n_rows)
            if fetched:
                tasks.append(task("read", copy, fetched[place]))
            else:  # inside a `partial`, since Dask would take the piece apart in search of tasks
                tasks.append(task("read", partial(copy, source.pieces[place])))
        by_piece.append(tasks)
    return by_piece


def spooled(table: Table, key: Sequence[str], progress: bool, parent: Path | None = None) -> Table:
    """Give a table for several passes, with its key and every column that could be clustered."""
    columns = table.schema.columns
    wanted = [name for name, column in columns.items() if column.kind is not Kind.OTHER or name in key]
    if table.source.can_seek() or table.n_chunks < 2 or not wanted:  # then it is quick to read as it is
        return table
    spool = Spool.begin(parent, table.n_rows * len(wanted))
    if spool is None:
        return table
    names = list(dict.fromkeys(map(table.conversions.piece_name, wanted)))
    by_piece = copying_tasks(table.source, names, spool.writer)
    steps = [each for tasks in by_piece for each in tasks] if progress else []
    written = compute(task("read", list, by_piece), steps=steps, title="read")
    return replace(table, source=spool.source(table.source, written))
