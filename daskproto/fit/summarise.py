"""Stage 2: reduce the table to what the search runs on. KP+PS maps each chunk, and a fixed tree merges."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..model.scoring import Scorer
from ..objective.objective import Objective
from ..solver.kernels.arrays import Block, Prototypes, Totals
from ..solver.points import Points
from ..solver.pruning import PrunedRows
from ..solver.summaries import Members, Reduced, Summaries, affordable, condense, summarise_block
from ..table.chunk import Chunk
from ..table.runner import Runner
from .checkpoint import Checkpoint
from .exact import TableRows
from .settings import Seeding, Settings, Strategy
from .starts import given_start

MAP_ALPHA = 0.1
FEWEST_SUMMARIES = 1024  # over all chunks, under strategy="auto"
MANY_ROWS = 2**21
KEPT_SUMMARIES = 2048  # a node of the tree with twice as many is condensed to these
# The rows that are sampled for refining: so many to a cluster, within these limits.
MEMBERS_EACH, FEWEST_MEMBERS, MOST_MEMBERS, MOST_MEMBER_VALUES = 2000, 2**15, 2**18, 2**23


class Summarised(NamedTuple):
    data: Summaries | PrunedRows | TableRows  # a small table stands for itself, as any does under "lloyd"
    points: Block | None  # to draw k-means++ seeds from
    start: Prototypes | None  # the user's
    n_distances: int = 0
    members: Members | None = None


class Mapped(NamedTuple):
    reduced: Reduced
    n_distances: int
    first: int  # the first chunk's number, which seeds the merges above it


@dataclass
class Summariser:
    scorer: Scorer
    count: int  # summaries to a chunk
    n_members: int  # sampled rows to a chunk
    keep: int
    seed: int
    start: Prototypes | None
    checkpoint: Checkpoint

    def map(self, chunk: Chunk) -> Mapped:
        scorer, rng = self.scorer, np.random.default_rng([self.seed, 2, chunk.number])
        block, metric = scorer.encoder.block(chunk), scorer.encoder.metric
        reduced, n_distances = summarise_block(
            block, metric, self.count, self.n_members, scorer.pruning, rng, scorer.indexed(chunk), self.start
        )
        (*dense, counts), (points, owners) = reduced
        arrays = [*dense, counts.data, counts.indices, counts.indptr, *points, owners, n_distances]
        self.checkpoint.save(f"chunk-{chunk.number}", arrays)
        return Mapped(reduced, n_distances, chunk.number)

    def saved(self, number: int) -> Mapped | None:
        if not (arrays := self.checkpoint.load(f"chunk-{number}")):
            return None
        *dense, data, indices, starts, numbers, codes, weights, owners, n_distances = arrays
        counts = sparse.csr_array(
            (data, indices, starts), (len(starts) - 1, self.scorer.encoder.metric.offsets[-1])
        )
        members = Members(Points(numbers, codes, weights), owners)
        return Mapped(Reduced(Totals._make([*dense, counts]), members), int(n_distances), number)

    def merge(self, parts: list[Mapped]) -> Mapped:
        reduced = Reduced.join([part.reduced for part in parts])
        if len(reduced.summaries.sizes) > 2 * self.keep:
            rng = np.random.default_rng([self.seed, 3, parts[0].first, parts[-1].first])
            reduced = condense(reduced, self.scorer.encoder.metric, self.keep, rng, self.start)
        return Mapped(reduced, sum(part.n_distances for part in parts), parts[0].first)


def map_and_merge(
    runner: Runner, objective: Objective, start: Prototypes | None, settings: Settings
) -> Mapped:
    k, encoder = settings.ks[-1], objective.encoder
    count = settings.oversample * k
    keep = max(KEPT_SUMMARIES, count)
    if settings.strategy is Strategy.AUTO:
        fewest = FEWEST_SUMMARIES // (
            1 if runner.table.n_rows < MANY_ROWS else 2
        )  # each costs time on every row
        count = max(count, min(fewest, 64 * count) // runner.table.n_chunks)
        count = min(
            count, max(k, FEWEST_SUMMARIES, runner.table.chunk_rows // 4)
        )  # each stands for several rows
    count = affordable(count, k, objective.metric)
    n_members = int(np.clip(MEMBERS_EACH * k, FEWEST_MEMBERS, MOST_MEMBERS))
    n_members = min(n_members, MOST_MEMBER_VALUES // len(encoder.owners))
    scorer = Scorer.of(runner.table, encoder, settings.pruning(MAP_ALPHA))
    job = Summariser(
        scorer, count, -(-n_members // runner.table.n_chunks), keep, settings.seed, start, settings.checkpoint
    )
    return runner.run("map", encoder.names, job.map, job.merge, saved=job.saved)


def summarise(runner: Runner, objective: Objective, settings: Settings) -> Summarised:
    start, max_iter = given_start(objective, settings), settings.rules.max_iter
    scorer = Scorer.of(runner.table, objective.encoder, settings.pruning())
    # Swaps go further on summaries, once a table has several times as many rows.
    few_rows = runner.table.n_rows <= 4 * max(FEWEST_SUMMARIES, settings.oversample * settings.ks[-1])
    if (
        runner.table.n_chunks == 1
        and not settings.one_pass(runner.table)
        and (few_rows or not settings.swaps)
    ):
        rows = scorer.rows(runner.only_chunk(objective.encoder.names), max_iter)
        return Summarised(rows, rows.block, start)
    every_row = (
        TableRows(runner, scorer, max_iter, settings.checkpoint)
        if settings.strategy is Strategy.LLOYD
        else None
    )
    if every_row and settings.seeding is not Seeding.PLUS_PLUS:
        return Summarised(every_row, None, start)
    mapped = map_and_merge(runner, objective, start, settings)
    summaries = Summaries(mapped.reduced.summaries, objective.metric)
    return Summarised(
        every_row or summaries, summaries.block, start, mapped.n_distances, mapped.reduced.members
    )
