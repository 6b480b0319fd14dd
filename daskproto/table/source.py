"""Where a table's rows are, and what can be done with them there.

A source holds its rows in *pieces* of any size, such as row groups or partitions. The table cuts its own
chunks out of those, so that no result depends on how a file happened to be written.
"""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from operator import getitem
from typing import Any, Protocol, Self

import pyarrow as pa

from ..arrays import Array, Mask
from ..files.concurrency import MOST_REQUESTS
from .chunk import Columns
from .scheduling import shared, task

Watch = Callable[[], str]  # gives a stamp that changes whenever the rows may have
SOURCE_ROW = "\0row"  # the name under which a filtered source gives each row's place in the whole

# Small remote pieces are downloaded together, up to this many bytes: about a tenth of a second's worth,
# beyond which the wait for an answer no longer counts for most.
MOST_BUNDLE_BYTES = 2**24
FEWEST_BYTES_ALONE = MOST_BUNDLE_BYTES // 2  # two such pieces would fill a bundle anyway


class Piece(Protocol):
    def read(self, names: Sequence[str], start: int, stop: int) -> Iterator[Columns]:
        """Yield the columns of rows `start` to `stop`, in batches of any size."""


class Catalogue(Protocol):
    """What a store worked out when it was written, which spares a fit some passes."""

    @property
    def path(self) -> str: ...

    @property
    def chunk_rows(self) -> int: ...

    def read_sample(self) -> Columns:
        """Give the columns of the sample that it keeps, which may be none."""

    def count_blank_rows(self, names: Sequence[str]) -> float | None:
        """Give the number of rows with no value in these columns, if that is known."""


def never_changed() -> str:
    return ""


@dataclass(frozen=True)
class Source:
    """Pieces that any task can read, from any row on. Each subclass says how it differs from that."""

    pieces: Sequence[Any]  # each a Piece, unless `piece_tasks` makes one of it
    lengths: Sequence[int]  # the rows of each

    def is_in_memory(self) -> bool:
        """Tell whether the rows are in this process, so that sending them to workers would not pay."""
        return False

    def can_seek(self) -> bool:
        """Tell whether a piece can start at any row, without decoding those before it."""
        return True

    def keeps_order(self) -> bool:
        """Tell whether every pass gets the rows in the same order."""
        return True

    def keeps_tasks_waiting(self) -> bool:
        """Tell whether a task spends much of its time waiting for its rows to come over a network."""
        return False

    def has_parts(self) -> bool:
        """Tell whether the rows may come under several lists of levels."""
        return len(self.lengths) != 1

    def rows_by_file(self) -> Mapping[str, int]:
        return {}

    def local_path(self) -> str | None:
        """Give a path that workers have to see."""
        return None

    def watcher(self) -> Watch:
        """Give a function that tells when the rows change. It is small enough to send to a worker."""
        return never_changed

    def catalogue(self) -> Catalogue | None:
        return None

    def piece_tasks(self, names: Sequence[str]) -> Sequence[Any] | None:
        """Give a Dask task for each piece, if a piece has to be computed or fetched before it is read."""
        return None

    def first_rows(self, n_rows: int) -> "Source":
        """Give up to so many rows of the first piece that has any."""
        first = next(place for place, length in enumerate(self.lengths) if length)
        return replace(self, pieces=[self.pieces[first]], lengths=[min(self.lengths[first], n_rows)])

    def for_long_tasks(self) -> "Source":
        """Give the same rows, for tasks that read too many pieces to hold them all at once."""
        return self

    def bounds(self, name: str) -> tuple[pa.Array, pa.Array] | None:
        """Give each piece's lowest and highest value of a column, null where unknown, if any is known."""
        return None

    def only(self, places: Sequence[int]) -> "Source":
        """Give a source of some of the pieces, to ask for their tasks."""
        pieces = [self.pieces[place] for place in places]
        return replace(self, pieces=pieces, lengths=[self.lengths[place] for place in places])

    def unfiltered(self) -> "Source":
        """Give the source that this has some rows of, or else itself. A filtered one can read SOURCE_ROW."""
        return self

    def own_parts_where(self, matches: Callable[[Columns], Mask]) -> "Source | None":
        """Give a source whose `map_own_parts` takes only the rows that match, if its own shape allows."""
        return None

    def unspooled(self) -> "Source":
        """Give the source that this is a scratch copy of, or else itself."""
        return self

    def for_workers(self) -> Self:
        """Give what a task needs of the source, once it has its pieces."""
        return self

    def map_own_parts(self, work: Callable[["Source"], Array]) -> Any:
        """Give a result for each row in the source's own shape, or None if that is a plain array.

        `work` takes some of the rows, as a source in memory.
        """
        return None

    @property
    def eager(self) -> bool:
        """Whether results by row are computed at once. For a file they are lazy, even if it is read whole."""
        return self.is_in_memory() and not self.rows_by_file()

    @property
    def title(self) -> str:
        """The name of the store or the files, without the folders that a shared report should not show."""
        catalogue = self.catalogue()
        paths = [catalogue.path.rstrip("/")] if catalogue else self.rows_by_file()
        names = [os.path.basename(path) for path in paths]
        if len(names) > 2:
            return f"{names[0]} and {len(names) - 1:,} more files"
        return " and ".join(names)


@dataclass(frozen=True)
class MemorySource(Source):
    def is_in_memory(self) -> bool:
        return True


@dataclass(frozen=True, kw_only=True)
class FileSource(Source):
    """Rows in files or in a folder, which may change between passes."""

    files: Mapping[str, int] = field(default_factory=dict)  # the rows of each, in order
    watch: Watch = never_changed
    path: str | None = None  # one of them, if they are local and workers read them
    known_bounds: Mapping[str, tuple[pa.Array, pa.Array]] = field(default_factory=dict)  # by column

    def bounds(self, name: str) -> tuple[pa.Array, pa.Array] | None:
        return self.known_bounds.get(name)

    def rows_by_file(self) -> Mapping[str, int]:
        return self.files

    def local_path(self) -> str | None:
        return self.path

    def watcher(self) -> Watch:
        return self.watch


@dataclass(frozen=True, kw_only=True)
class LoadedFileSource(FileSource):
    """Files that had to be read whole."""

    def is_in_memory(self) -> bool:
        return True


@dataclass(frozen=True, kw_only=True)
class SequentialFileSource(FileSource):
    """Files whose pieces are decoded from their start, such as row groups."""

    joins_parts: bool = False  # whether any piece is made of several parts, each with levels of its own

    def can_seek(self) -> bool:
        return False

    def has_parts(self) -> bool:
        return self.joins_parts or super().has_parts()


Fetch = Callable[[Sequence[Any], Sequence[str]], Sequence[Piece]]  # downloads some columns of some pieces


def bundles_of(pieces: Sequence[Any]) -> list[list[Any]]:
    """Share pieces out, in order, into lists that one task can download at once."""
    bundles: list[list[Any]] = []
    n_bytes = 0  # of the last bundle, with the next piece
    for piece in pieces:
        n_bytes += piece.n_bytes
        if bundles and len(bundles[-1]) < MOST_REQUESTS and n_bytes <= MOST_BUNDLE_BYTES:
            bundles[-1].append(piece)
        else:
            bundles.append([piece])
            n_bytes = piece.n_bytes
    return bundles


def fetch_alone(fetch: Fetch, piece: Any, names: Sequence[str]) -> Piece:
    (fetched,) = fetch([piece], names)
    return fetched


@dataclass(frozen=True)
class FetchedWhenRead:
    fetch: Fetch
    piece: Any

    def read(self, names: Sequence[str], start: int, stop: int) -> Iterator[Columns]:
        return fetch_alone(self.fetch, self.piece, names).read(names, start, stop)


@dataclass(frozen=True, kw_only=True)
class RemoteFileSource(SequentialFileSource):
    """Pieces are fetched by tasks of their own, so that one which two tasks need is downloaded once.

    Each piece has `n_bytes`, and travels only to the worker that fetches it.
    """

    fetch: Fetch

    def piece_tasks(self, names: Sequence[str]) -> Sequence[Any]:
        shared_names = shared(names)
        tasks = []
        # The pieces go inside a `partial`, since Dask would take an argument apart in search of tasks.
        for bundle in bundles_of(self.pieces):
            if len(bundle) == 1:
                tasks.append(task("read", partial(fetch_alone, self.fetch, bundle[0]), shared_names))
            else:
                fetched = task("read", partial(self.fetch, bundle), shared_names)
                tasks += [task("pick", getitem, fetched, place) for place in range(len(bundle))]
        return tasks

    def for_long_tasks(self) -> Source:
        """Let a task fetch its pieces one by one, unless they are so small that it would mostly wait."""
        if sum(piece.n_bytes for piece in self.pieces) < FEWEST_BYTES_ALONE * len(self.pieces):
            return self
        pieces = [FetchedWhenRead(self.fetch, piece) for piece in self.pieces]
        return SequentialFileSource(pieces=pieces, lengths=self.lengths, files=self.files, watch=self.watch)

    def first_rows(self, n_rows: int) -> Source:
        """Let the piece read itself, since a fetch would download all of its rows."""
        start = super().first_rows(n_rows)
        return Source(start.pieces, start.lengths)

    def for_workers(self) -> Self:
        return replace(self, pieces=(), files={}, watch=never_changed, known_bounds={})


@dataclass(frozen=True)
class DaskSource(Source):
    """Each piece is a Dask task that gives one."""

    def piece_tasks(self, names: Sequence[str]) -> Sequence[Any]:
        return self.pieces

    def for_workers(self) -> Self:
        return replace(self, pieces=())
