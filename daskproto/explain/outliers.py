"""The oddest rows.

A row's cost will not do to find them, since it bounds wild values and gives some columns little weight.
*Oddness* is the root of a sum over the clustered columns, without their weights: a number adds its squared
gap from the cluster's mean, in deviations within clusters, and a level adds its surprise.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.special import ndtri

from ..arrays import Floats, Integers, ratio
from ..features.encoder import Encoder
from ..model.applying import labels_of
from ..model.keys import Keys
from ..model.model import Model
from ..model.notes import QUANTILES
from ..model.parts import Splitter
from ..model.scoring import Scorer
from ..solver.costs import by_level
from ..solver.kernels.arrays import Block, Metric, Prototypes, Totals
from ..solver.kernels.lanes import TILE
from ..solver.kernels.tiles import FARTHEST
from ..solver.pruning import Pruning
from ..table.chunk import Chunk
from ..table.column import Column
from ..table.runner import Runner
from ..table.values import decoded
from .profile import whole_of

COLUMNS = ("cluster", "name", "oddness", "column", "value")  # of the result, after the key
MOST_OUTLIERS = 1_000_000  # they are all held in memory
# Odd rows may have made a cluster of their own, in which they look ordinary. So rows are set only against
# clusters that hold this share of the table or, where there are many clusters, this part of an even share.
LEAST_SHARE = 0.01
LEAST_OF_EVEN_SHARE = 0.1
# The least of a column's variance that its clusters are taken to have. Where each cluster has one value,
# any other would be infinitely odd.
NARROWEST = 0.05
PSEUDOCOUNT = (
    0.5  # rows that are added to each level, so that one which a cluster lacks has a finite surprise
)
NOT_A_CANDIDATE = -1  # the score of a blank row, below that of any other


def outliers(model: Model, runner: Runner, pruning: Pruning, key: list[str], count: int) -> pd.DataFrame:
    """Give a table's `count` oddest rows, the oddest first, each with the column that is most to blame."""
    keys = Keys.of(runner.table, key, [], COLUMNS)
    no_rows = pd.DataFrame(columns=[*keys.fields, *COLUMNS])
    if not runner.table.n_rows:
        return no_rows
    search = Search.of(model, Scorer.of(runner.table, model.objective.encoder, pruning), keys.names, count)
    oddest = runner.run("outliers", search.names, search.in_chunk, search.among)
    if not len(oddest.rows):
        return no_rows

    key_arrays = [decoded(array) for array in keys.arrays(oddest.chunk, oddest.rows)]
    frame = pa.table(key_arrays, list(keys.fields)).to_pandas()
    labels = labels_of(Scorer(model.objective.encoder), model.prototypes, oddest.chunk)
    parts = search.splitter.by_column(oddest.parts)
    blamed = [search.splitter.names[place] for place in parts.argmax(axis=1)]
    values = [oddest.chunk.columns[name][row].as_py() for row, name in enumerate(blamed)]
    frame = frame.assign(
        cluster=labels,
        name=[model.names[label] for label in labels],
        oddness=np.sqrt(parts.sum(axis=1)),
        column=[model.objective.schema.alias(name) for name in blamed],
        value=pd.Series(values, dtype=object),
    )
    return frame.sort_values("oddness", ascending=False, kind="stable", ignore_index=True)


class Candidates(NamedTuple):
    """The oddest rows of some part of a table."""

    chunk: Chunk  # their values
    rows: Integers  # their places in the table, in order
    parts: Floats  # (rows, dimensions and then categories): the terms of their squared oddness


@dataclass(frozen=True)
class LinearTail:
    """Past `edge`, a number's working value grows in a straight line, whatever its curve would do."""

    column: Column
    dimension: int
    is_upper: bool
    edge: float  # in the table's units
    working_edge: float  # the same, in working units
    slope: float  # working units to one of the table's

    def beyond(self, values: Floats) -> Integers:
        return np.flatnonzero(values > self.edge if self.is_upper else values < self.edge)

    def encode(self, values: Floats) -> Floats:
        working = self.working_edge + (values - self.edge) * self.slope
        return working.clip(-FARTHEST, FARTHEST)  # so that a square stays finite


@dataclass(frozen=True)
class Search:
    """The pass that keeps the oddest rows of each chunk, and then the oddest of those."""

    scorer: Scorer
    prototypes: Prototypes  # of the clusters that are large enough to be set against
    splitter: Splitter  # which gives the terms of oddness, in place of those of the cost
    tails: list[LinearTail]
    names: list[str]  # the columns to read
    count: int

    @classmethod
    def of(cls, model: Model, scorer: Scorer, key: list[str], count: int) -> "Search":
        encoder = model.objective.encoder
        least_share = min(LEAST_SHARE, LEAST_OF_EVEN_SHARE / model.prototypes.k)
        large = np.flatnonzero(model.sizes >= least_share * model.sizes.sum())
        totals = model.tally.totals.take(large)
        prototypes = model.prototypes.take(large)
        splitter = replace(
            Splitter.of(model),
            means=prototypes.means,
            factors=1 / deviations_within(totals, encoder),
            level_costs=surprises(totals, model.metric),
        )
        return cls(
            scorer=scorer,
            prototypes=prototypes,
            splitter=splitter,
            tails=list(linear_tails(model, totals)),
            names=list(dict.fromkeys(encoder.names + key)),
            count=count,
        )

    def in_chunk(self, chunk: Chunk) -> Candidates:
        assigned = self.scorer.assign(chunk, self.prototypes)
        labels = assigned.labels
        parts = self.splitter.by_tile(self.with_linear_tails(chunk), labels)  # (tiles, terms, TILE)
        scores = parts.sum(axis=1).reshape(-1)[: chunk.n_rows]
        scores[self.scorer.encoder.blank_rows(assigned.source)] = NOT_A_CANDIDATE
        rows = highest(scores, self.count)
        rows = rows[scores[rows] > NOT_A_CANDIDATE]
        tiles, lanes = np.divmod(rows, TILE)
        return Candidates(
            chunk=chunk.take(rows, self.names), rows=chunk.start + rows, parts=parts[tiles, :, lanes]
        )

    def among(self, found: list[Candidates]) -> Candidates:
        chunk = Chunk.join([each.chunk for each in found])
        rows = np.concatenate([each.rows for each in found])
        parts = np.concatenate([each.parts for each in found])
        kept = highest(parts.sum(axis=1), self.count)
        return Candidates(chunk=chunk.take(kept, chunk.columns), rows=rows[kept], parts=parts[kept])

    def with_linear_tails(self, chunk: Chunk) -> Block:
        """Encode a chunk as a fit does, but with its extreme values neither compressed nor bounded."""
        encoder = self.scorer.encoder
        block = encoder.block(chunk)
        numbers = block.numbers.copy()  # the chunk remembers its block
        for tail in self.tails:
            values = chunk.numbers(tail.column, encoder.folding)
            rows = tail.beyond(values)
            tiles, lanes = np.divmod(rows, TILE)
            numbers[tiles, tail.dimension, lanes] = tail.encode(values[rows])
        return block._replace(numbers=numbers)


def highest(scores: Floats, count: int) -> Integers:
    """Give the places of the `count` highest scores, in order. Ties go to the earlier."""
    if len(scores) <= count:
        return np.arange(len(scores))
    # A partition finds the cut without sorting, so that only the scores which reach it need a sort.
    cut = np.partition(scores, -count)[-count]
    places = np.flatnonzero(scores >= cut)
    best_first = places[np.argsort(-scores[places], kind="stable")]
    return np.sort(best_first[:count])


def overall_variances(totals: Totals) -> Floats:
    """Give each dimension's variance over all the clusters together."""
    _, variances = (whole_of(totals).means, whole_of(totals).variances)
    return variances[0]


def deviations_within(totals: Totals, encoder: Encoder) -> Floats:
    """Give each dimension's deviation within clusters. A feature's dimensions have one between them."""
    _, by_cluster = (totals.means, totals.variances)
    pooled = ratio((by_cluster * totals.observed).sum(axis=0), totals.observed.sum(axis=0))
    variances = np.maximum(pooled, NARROWEST * overall_variances(totals))
    for feature, slot in encoder.placed:
        if not feature.dimensions:
            continue
        variance = variances[slot.dimensions].mean()
        if not variance:  # it varies only in the small clusters, so a small part of its unit stands in
            variance = (NARROWEST * feature.dimensions[0].factor) ** 2
        variances[slot.dimensions] = variance
    return np.sqrt(variances)


def surprises(totals: Totals, metric: Metric) -> Floats:
    """Give how much rarer each level is in a cluster than is usual there, as (clusters, levels)."""
    # The pseudocount is in rows, so weights are scaled to add up to each cluster's number of rows.
    counts = totals.level_counts * ratio(totals.members, totals.sizes)[:, None]
    if not counts.size:
        return counts.astype(np.float32)
    n_rows = totals.members[:, None]
    # Of a bell curve, -2 ln(density) is the squared deviation, so this compares with a number's term.
    surprise = -2 * np.log((counts + PSEUDOCOUNT) / (n_rows + PSEUDOCOUNT))
    # Less each column's mean, or every row would be odd in a column of many levels.
    usual = np.add.reduceat(counts * surprise, metric.offsets[:-1], axis=1) / n_rows
    excess = np.maximum(surprise - by_level(usual, metric), 0)
    return np.ascontiguousarray(excess, np.float32)


def linear_tails(model: Model, totals: Totals) -> Iterator[LinearTail]:
    """Give each number two tails, which start at the last quantiles that have ten rows beyond them."""
    if not model.notes or not model.notes.distributions:
        return
    distributions = model.notes.distributions
    working_deviations = np.sqrt(overall_variances(totals))
    for feature, slot in model.objective.encoder.placed:
        column = feature.columns[0]
        if not feature.dimensions or not column.moments or not column.moments.deviation:
            continue
        dimension = slot.dimensions.start
        working_quantiles = distributions.cuts[dimension].astype(float)
        quantiles = feature.tail_values(working_quantiles)
        if quantiles is None:
            continue
        median = quantiles[len(QUANTILES) // 2]
        lower = distributions.outer_quantile(dimension)
        upper = len(QUANTILES) - 1 - lower
        # Each side is taken as half a bell curve, on which its edge would lie this many deviations out.
        deviations_out = -ndtri(QUANTILES[lower])
        for edge in lower, upper:
            deviation = abs(quantiles[edge] - median) / deviations_out
            if not deviation:  # this whole side is one value
                deviation = column.moments.deviation
            yield LinearTail(
                column=column,
                dimension=dimension,
                is_upper=edge == upper,
                edge=quantiles[edge],
                working_edge=working_quantiles[edge],
                slope=working_deviations[dimension] / deviation,
            )
