"""Stage 2: reduce the table to what the search runs on.

Each chunk is *mapped* to summaries, which are the exact totals of small groups of like rows. The chunks'
summaries are then merged up the fixed tree. A small table stands for itself.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..arrays import Array
from ..model.scoring import Scorer
from ..objective.objective import Objective
from ..solver.kernels.arrays import Block, Prototypes, Totals
from ..solver.points import Points
from ..solver.rows import Rows
from ..solver.summaries import LinkedSample, Summaries, SummariesAndSample
from ..solver.summarising import affordable, condense, summarise_block
from ..table.chunk import Chunk
from ..table.runner import Runner
from ..table.table import Table
from .checkpoint import Checkpoint
from .exact import TableRows
from .settings import Seeding, Settings, Strategy, Stream, generator
from .starts import given_start

# Summaries are exact whatever formed them, so the map can afford to try only this share of its centres.
MAP_ALPHA = 0.1
# Under strategy="auto" a table of few chunks gets more summaries to each, since the search needs detail.
FEWEST_SUMMARIES = 1024  # over all chunks
MOST_BOOST = 64  # times the usual number, which is detail enough for very few clusters
MANY_ROWS = 2**21  # each summary costs time on every row, so a longer table makes do with half as many
FEWEST_ROWS_A_SUMMARY = 4  # with fewer, the summaries are hardly smaller than the rows
KEPT_SUMMARIES = 2048  # a node of the tree with twice as many is condensed to these, to bound the search
# The map also samples rows to refine on. A cluster needs this many for its boundary to be well placed.
SAMPLED_A_CLUSTER = 2000
FEWEST_SAMPLED = 2**15
MOST_SAMPLED = 2**18  # they all go to the client
MOST_SAMPLED_VALUES = 2**23  # which bounds a wide table's sample at 32 MB


@dataclass(frozen=True, kw_only=True)
class SearchInput:
    data: Summaries | Rows | TableRows  # what Lloyd's algorithm runs on
    seed_points: Block | None  # to draw k-means++ seeds from
    start: Prototypes | None  # the user's
    sample: LinkedSample | None = None  # sampled rows, each with its summary
    n_distances: int = 0  # that the map took


class Subtree(NamedTuple):
    """The summaries of some consecutive chunks."""

    reduced: SummariesAndSample
    n_distances: int
    first_chunk: int  # which seeds the merges above it


@dataclass(frozen=True, kw_only=True)
class Summariser:
    """The work of the map and of its merges."""

    scorer: Scorer
    n_summaries: int  # to a chunk
    n_sampled: int  # rows to a chunk
    n_kept: int  # summaries, after condensing
    seed: int
    start: Prototypes | None
    checkpoint: Checkpoint

    def map(self, chunk: Chunk) -> Subtree:
        encoder = self.scorer.encoder
        reduced, n_distances = summarise_block(
            encoder.block(chunk),
            encoder.metric,
            self.n_summaries,
            self.n_sampled,
            self.scorer.pruning,
            generator(self.seed, Stream.MAP, chunk.number),
            self.scorer.indexed(chunk),
            self.start,
        )
        subtree = Subtree(reduced, n_distances, chunk.number)
        self.checkpoint.save(f"chunk-{chunk.number}", as_arrays(subtree))
        return subtree

    def saved(self, number: int) -> Subtree | None:
        arrays = self.checkpoint.load(f"chunk-{number}")
        return None if arrays is None else from_arrays(arrays, number)

    def merge(self, parts: list[Subtree]) -> Subtree:
        reduced = SummariesAndSample.join([part.reduced for part in parts])
        if len(reduced.summaries.sizes) > 2 * self.n_kept:
            rng = generator(self.seed, Stream.MERGE, parts[0].first_chunk, parts[-1].first_chunk)
            reduced = condense(reduced, self.scorer.encoder.metric, self.n_kept, rng, self.start)
        return Subtree(reduced, sum(part.n_distances for part in parts), parts[0].first_chunk)


def as_arrays(subtree: Subtree) -> dict[str, Array]:
    """Give a chunk's summaries as a checkpoint keeps them."""
    totals = subtree.reduced.summaries._asdict()
    counts = totals.pop("level_counts")
    sample = subtree.reduced.sample
    return {
        **totals,
        **sample.points._asdict(),
        "owners": sample.owners,
        "counts": counts.data,
        "count_indices": counts.indices,
        "count_starts": counts.indptr,
        "count_shape": np.array(counts.shape),
        "n_distances": np.array(subtree.n_distances),
    }


def from_arrays(arrays: dict[str, Array], number: int) -> Subtree:
    layout = arrays["counts"], arrays["count_indices"], arrays["count_starts"]
    arrays = arrays | {"level_counts": sparse.csr_array(layout, tuple(arrays["count_shape"]))}
    totals = Totals(**{name: arrays[name] for name in Totals._fields})
    points = Points(**{name: arrays[name] for name in Points._fields})
    return Subtree(
        SummariesAndSample(totals, LinkedSample(points, arrays["owners"])), int(arrays["n_distances"]), number
    )


def summaries_a_chunk(table: Table, objective: Objective, settings: Settings) -> int:
    k = settings.largest_k
    count = settings.oversample * k
    if settings.strategy is Strategy.AUTO:
        in_all = FEWEST_SUMMARIES if table.n_rows < MANY_ROWS else FEWEST_SUMMARIES // 2
        count = max(count, min(in_all, MOST_BOOST * count) // table.n_chunks)
        count = min(count, max(k, FEWEST_SUMMARIES, table.chunk_rows // FEWEST_ROWS_A_SUMMARY))
    return affordable(count, k, objective.metric)


def sampled_a_chunk(table: Table, objective: Objective, k: int) -> int:
    in_all = int(np.clip(SAMPLED_A_CLUSTER * k, FEWEST_SAMPLED, MOST_SAMPLED))
    in_all = min(in_all, MOST_SAMPLED_VALUES // len(objective.encoder.owners))
    return -(-in_all // table.n_chunks)


def map_and_merge(
    runner: Runner, objective: Objective, start: Prototypes | None, settings: Settings
) -> Subtree:
    table = runner.table
    job = Summariser(
        scorer=Scorer.of(table, objective.encoder, settings.pruning(MAP_ALPHA)),
        n_summaries=summaries_a_chunk(table, objective, settings),
        n_sampled=sampled_a_chunk(table, objective, settings.largest_k),
        n_kept=max(KEPT_SUMMARIES, settings.oversample * settings.largest_k),
        seed=settings.seed,
        start=start,
        checkpoint=settings.checkpoint,
    )
    return runner.run("map", objective.encoder.names, job.map, job.merge, saved=job.saved)


def searches_on_rows(table: Table, settings: Settings) -> bool:
    """Tell whether one chunk is searched as it is. If it is long, swaps go further on summaries."""
    if table.n_chunks > 1 or settings.one_pass(table):
        return False
    n_summaries = max(FEWEST_SUMMARIES, settings.oversample * settings.largest_k)
    return table.n_rows <= FEWEST_ROWS_A_SUMMARY * n_summaries or not settings.swaps


def summarise(runner: Runner, objective: Objective, settings: Settings) -> SearchInput:
    start = given_start(objective, settings)
    scorer = Scorer.of(runner.table, objective.encoder, settings.pruning())
    max_iter = settings.rules.max_iter
    if searches_on_rows(runner.table, settings):
        rows = scorer.rows(runner.only_chunk(objective.encoder.names), max_iter)
        return SearchInput(data=rows, seed_points=rows.source, start=start)

    every_row = None
    if settings.strategy is Strategy.LLOYD:
        every_row = TableRows(runner, scorer, max_iter, settings.checkpoint)
        if settings.seeding is not Seeding.PLUS_PLUS:  # only that draws its seeds from summaries
            return SearchInput(data=every_row, seed_points=None, start=start)

    root = map_and_merge(runner, objective, start, settings)
    summaries = Summaries(root.reduced.summaries, objective.metric)
    return SearchInput(
        data=every_row or summaries,
        seed_points=summaries.block,
        start=start,
        sample=root.reduced.sample,
        n_distances=root.n_distances,
    )
