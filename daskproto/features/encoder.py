"""All the features together: from a chunk in the user's units to a block in which the cost is a plain sum."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..arrays import Integers
from ..solver.kernels.arrays import Block, Metric
from ..solver.kernels.tiles import mark_blank
from ..table.chunk import Chunk
from ..table.column import Column
from .protocol import Feature, Slot


class Placed(NamedTuple):
    feature: Feature
    slot: Slot


class LevelSpan(NamedTuple):
    """Where a coded column lies among the counts or costs of all levels."""

    column: Column
    places: slice  # of its levels, then of missing, then of all unseen levels


@dataclass(frozen=True, eq=False)
class Encoder:
    features: tuple[Feature, ...]
    folding: bool  # whether the spellings of a level are one

    @cached_property
    def placed(self) -> list[Placed]:
        """Each feature, with its slot."""
        placed = []
        dimension = code = 0
        for feature in self.features:
            dimensions = slice(dimension, dimension + len(feature.dimensions))
            codes = slice(code, code + len(feature.coded))
            placed.append(Placed(feature, Slot(dimensions, codes)))
            dimension = dimensions.stop
            code = codes.stop
        return placed

    @cached_property
    def number_columns(self) -> list[Column]:
        return [column for feature in self.features for column in feature.number_columns]

    @cached_property
    def categories(self) -> list[Column]:
        """The columns that the solver takes as codes."""
        return [coded.column for feature in self.features for coded in feature.coded]

    @property
    def columns(self) -> list[Column]:
        return self.number_columns + self.categories

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @cached_property
    def owners(self) -> list[list[str]]:
        """The columns that each dimension speaks for, and then each code."""
        of_dimensions = []
        of_codes = []
        for feature in self.features:
            of_dimensions += feature.owners[: len(feature.dimensions)]
            of_codes += feature.owners[len(feature.dimensions) :]
        return of_dimensions + of_codes

    @cached_property
    def metric(self) -> Metric:
        weights = np.array([coded.weight for feature in self.features for coded in feature.coded], np.float32)
        # Neighbouring columns of equal weight form a run, whose mismatches the kernel counts together.
        runs = np.flatnonzero(np.diff(weights, prepend=-1, append=-1)) if len(weights) else np.zeros(1)
        n_codes = [column.unseen_code + 1 for column in self.categories]
        centre = [dimension.centre for feature in self.features for dimension in feature.dimensions]
        return Metric(
            weights=weights,
            runs=runs.astype(np.uint64),
            multiples=np.ones(len(weights), np.uint16),
            offsets=np.cumsum([0, *n_codes], dtype=np.int64),
            centre=np.array(centre, np.float32),
        )

    def level_spans(self) -> Iterator[LevelSpan]:
        offsets = self.metric.offsets
        for place, column in enumerate(self.categories):
            yield LevelSpan(column, slice(offsets[place], offsets[place + 1]))

    def only(self, names: Collection[str]) -> "Encoder":
        """Keep the features that have any of these columns."""
        kept = [feature for feature in self.features if any(name in names for name in feature.names)]
        return Encoder(tuple(kept), self.folding)

    def pack(self, chunk: Chunk) -> Block:
        block = Block.blank(chunk.n_rows, len(self.metric.centre), len(self.categories), chunk.weights)
        for feature, slot in self.placed:
            feature.pack(chunk, block, slot, self.folding)
        return block

    def block(self, chunk: Chunk) -> Block:
        """Give a chunk as a fit takes it, with its blank rows at weight 0. It is packed once."""
        return chunk.remember(self, lambda: self._without_blank_rows(self.pack(chunk)))

    def _without_blank_rows(self, block: Block) -> Block:
        blank = self.blank_rows(block)
        if not len(blank):
            return block
        weights = block.weights.copy()  # blocks share their unit weights
        weights.reshape(-1)[blank] = 0
        return block._replace(weights=weights)

    def blank_rows(self, block: Block) -> Integers:
        """Find the rows that have no value in any column."""
        if len(self.metric.centre) and not block.holes.any():  # every row has a number
            return np.empty(0, int)
        marks = np.empty(len(block.fill), np.uint64)  # a bit for each row of a tile
        mark_blank(block, self.metric.offsets, marks)
        is_blank = np.unpackbits(marks.view(np.uint8), count=block.n_rows, bitorder="little")
        return np.flatnonzero(is_blank.view(bool))
