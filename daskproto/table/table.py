"""A table: a schema, and Dask arrays with a block for each chunk."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

import numpy as np

from ..arrays import Array
from .chunk import Chunk
from .scheduling import compute, shared, stage_name, task
from .schema import Schema
from .source import Converter, Piece, Reader, Source, Weights
from .weights import WeightSums

MOST_CHUNK_ROWS = 2**26


def default_chunk_rows(n_rows: int, n_columns: int) -> int:
    """Aim at 8 chunks or more, of at most 8 million values. It never depends on the machine."""
    rows = min(max(n_rows // 8, 2**16), 2**19, max(2**23 // max(n_columns, 1), 2**10))
    return 1 << rows.bit_length() - 1


def check_chunk_rows(chunk_rows: Any) -> None:
    valid = isinstance(chunk_rows, int | np.integer) and 0 < chunk_rows <= MOST_CHUNK_ROWS
    if chunk_rows is not None and not valid:
        raise ValueError(
            f"chunk_rows must be a whole number from 1 to {MOST_CHUNK_ROWS:,}, not {chunk_rows!r}."
        )


def check_stamp(watch: Callable[[], str], stamp: str | None, value: Any = None) -> Any:
    if watch() != stamp:
        raise OSError("The store or files have changed since they were opened. Fit or predict again.")
    return value


@dataclass
class Blocks:
    """What all the tasks of a Dask array share: how to read each block's chunks, and what to make of them."""

    reader: Reader
    spans: list[range]
    kept: dict[int, Chunk] | None
    function: Callable[[range, Iterator[Chunk]], Array]

    def chunks(self, span: range, pieces: Mapping[int, Piece] | None) -> Iterator[Chunk]:
        if self.kept is None:
            yield from self.reader.chunks(span, pieces)
            return
        chunk = self.kept.get(span.start)
        if chunk is None or not chunk.columns.keys() >= self.reader.types.keys():
            (chunk,) = self.reader.chunks(span, pieces)
            self.kept[span.start] = chunk
        yield chunk


def make_block(
    blocks: Blocks, pieces: Mapping[int, Piece] | None = None, block_id: tuple[int, ...] = (0,)
) -> Array:
    span = blocks.spans[block_id[0]]
    return blocks.function(span, blocks.chunks(span, pieces))


@dataclass
class Table:
    """Results depend on the rows and the chunk size alone: not on pieces, threads or workers."""

    schema: Schema
    source: Source
    chunk_rows: int = 0  # 0 for the default
    weights: Weights = None
    progress: bool = False
    keeping: bool = False  # whether chunks in memory last from pass to pass, with what was worked out
    stamp: str | None = None  # of the source, when it was opened
    n_passes: int = 0
    sample: Chunk | None = field(default=None, init=False)  # once a pass has picked it
    drawn_sample: Chunk | None = field(default=None, init=False)  # by weight, where `sample` does not serve
    weight_sums: WeightSums | None = field(default=None, init=False)
    kept: dict[int, Chunk] | None = field(default=None, init=False)

    def __post_init__(self) -> None:
        source, self.n_rows = self.source, sum(self.source.lengths)
        default = default_chunk_rows(self.n_rows, len(self.schema.columns))
        self.chunk_rows = int(self.chunk_rows or (source.store.chunk_rows if source.store else default))
        self.n_chunks = -(-self.n_rows // self.chunk_rows)
        if self.n_chunks == 1 or (self.keeping and source.in_memory):
            self.kept = {}
        if self.stamp is None:
            self.stamp = source.watch()

    def converted(self, converters: Mapping[str, Converter], schema: Schema) -> "Table":
        """Give a table that converts these columns as it reads them, after any earlier conversion."""
        steps = dict(self.source.converters)
        for name, convert in converters.items():
            own = self.source.own_names.get(name, name)
            steps[own] = (*steps.get(own, ()), convert)
        return replace(self, schema=schema, source=replace(self.source, converters=steps))

    def check_unchanged(self) -> None:
        check_stamp(self.source.watch, self.stamp)

    def if_unchanged(self, value: Any) -> Any:
        """Give a Delayed of `value`, which raises if the source has changed by the time it is computed."""
        return task("check", check_stamp, self.source.watch, self.stamp, shared(value))

    def spans(self) -> list[range]:
        """Give the chunks of each block: one, or all that start in a piece that cannot seek."""
        firsts = np.arange(self.n_chunks)
        if not self.source.seekable:
            pieces = np.cumsum(self.source.lengths).searchsorted(firsts * self.chunk_rows, "right")
            firsts = np.unique(pieces, return_index=True)[1]
        return [range(first, stop) for first, stop in pairwise([*firsts.tolist(), self.n_chunks])]

    def reader(self, names: Sequence[str]) -> Reader:
        names = [*names, self.weights] if isinstance(self.weights, str) else names
        source = replace(self.source, pieces=(), frame=None) if self.source.delayed else self.source
        return Reader(
            source, {name: self.schema.columns[name].type for name in names}, self.chunk_rows, self.weights
        )

    def map_blocks(
        self,
        stage: str,
        names: Sequence[str],
        function: Callable[[range, Iterator[Chunk]], Array],
        meta: Array,
        by_row: bool,
    ) -> Any:
        """Give the Dask array of `function` on some columns of each block's chunks, read in the same task.

        The function gives one value, for a pass that is computed at once, or one `by_row`, for later.
        """
        import dask.array

        reader, spans = self.reader(names), self.spans()
        blocks = Blocks(reader, spans, self.kept if self.source.in_memory else None, function)
        common = self.if_unchanged(blocks) if by_row else shared(blocks)
        lengths, widths = tuple(len(reader.rows_of(span)) if by_row else 1 for span in spans), meta.shape[1:]
        if not self.source.delayed and not self.source.remote:
            chunks = (lengths, *((width,) for width in widths))
            return dask.array.map_blocks(
                make_block, common, name=stage_name(stage), chunks=chunks, meta=meta, dtype=meta.dtype
            )
        parts, pieces = [], self.source.pieces
        if self.source.remote:  # a piece that two blocks share is downloaded once
            common_reader = shared(reader)
            pieces = [task("read", Reader.fetch, common_reader, place) for place in range(len(pieces))]
        for place, (span, length) in enumerate(zip(spans, lengths, strict=True)):
            own = {piece: pieces[piece] for piece in reader.pieces_of(span)}
            part = task(stage, make_block, common, own, (place,))
            parts.append(dask.array.from_delayed(part, (length, *widths), meta=meta))
        return dask.array.concatenate(parts)

    def only_chunk(self, names: Sequence[str]) -> Chunk:
        """Read a table of one chunk, in this process."""
        assert self.kept is not None
        if 0 not in self.kept or not self.kept[0].columns.keys() >= set(names):
            reader, pieces = self.reader(names), None
            if self.source.delayed:
                needed = {place: self.source.pieces[place] for place in reader.pieces_of(range(1))}
                pieces = compute(task("read", dict, needed))
            (self.kept[0],) = reader.chunks(range(1), pieces)
        return self.kept[0]

    def head(self, names: Sequence[str], n_rows: int) -> Chunk:
        """Give the first rows, or more where they are at hand. The table must have some."""
        if self.n_chunks == 1:
            return self.only_chunk(names)
        first = int(np.flatnonzero(self.source.lengths)[0])
        lengths = [min(self.source.lengths[first], n_rows)]
        source = replace(self.source, pieces=[self.source.pieces[first]], lengths=lengths)
        return Table(self.schema, source, n_rows, stamp=self.stamp).only_chunk(names)
