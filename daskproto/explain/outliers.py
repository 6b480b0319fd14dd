"""The oddest rows. A cost will not do for that: it bounds wild values, and quietens whole columns."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.special import ndtri

from ..arrays import Array, ratio
from ..features.encoder import Encoder
from ..model.applying import labels_of
from ..model.keys import Keys
from ..model.model import Model
from ..model.notes import LEVELS
from ..model.parts import Splitter
from ..model.scoring import Scorer
from ..solver.centres import by_level, moments
from ..solver.kernels.arrays import Block, Metric, Prototypes, Totals
from ..solver.kernels.lanes import TILE
from ..solver.kernels.tiles import FARTHEST
from ..solver.pruning import Pruning
from ..table.chunk import Chunk
from ..table.column import Column
from ..table.runner import Runner
from ..table.values import decoded
from .profile import whole_of

COLUMNS = ("cluster", "name", "oddness", "column", "value")
MOST_OUTLIERS = 1_000_000  # they are all held in memory
NARROWEST = 0.05  # of a column's variance, as the least that its clusters are taken to have


def usual_spreads(totals: Totals, encoder: Encoder) -> Array:
    """Give each dimension's deviation within clusters. An angle's dimensions have one between them."""
    within = ratio((moments(totals)[1] * totals.observed).sum(axis=0), totals.observed.sum(axis=0))
    variances = np.maximum(within, NARROWEST * moments(whole_of(totals))[1][0])
    for feature, slot in encoder.placed:
        if feature.dimensions:
            own = variances[slot.dimensions]
            own[:] = own.mean() or (NARROWEST * feature.dimensions[0].factor) ** 2
    return np.sqrt(variances)


def surprises(totals: Totals, metric: Metric) -> Array:
    """Give how much rarer each level is in a cluster than is usual there, as a squared deviation."""
    counts = totals.level_counts * ratio(totals.members, totals.sizes)[:, None]
    if not counts.size:
        return counts.astype(np.float32)
    surprise = -2 * np.log((counts + 0.5) / (totals.members[:, None] + 0.5))
    usual = np.add.reduceat(counts * surprise, metric.offsets[:-1], axis=1) / totals.members[:, None]
    return np.ascontiguousarray((surprise - by_level(usual, metric)).clip(0), np.float32)


class Extension(NamedTuple):
    """Past `edge`, a value's working value grows in a straight line, whatever its curve would do."""

    column: Column
    dimension: int
    side: int  # -1 or 1
    edge: float  # in the table's units
    start: float  # the same, in working units
    slope: float


def tails(model: Model, deviations: Array) -> Iterator[Extension]:
    """Start at the last quantile with ten rows beyond it. Its distance from the median sets the slope."""
    if not model.notes or not (known := model.notes.distributions):
        return
    encoder, middle = model.objective.encoder, len(LEVELS) // 2
    for feature, slot in encoder.placed:
        column, dimension = feature.columns[0], slot.dimensions.start
        if not feature.dimensions or not column.moments or not column.moments.deviation:
            continue
        cuts = known.cuts[dimension].astype(float)
        values = feature.tail_values(cuts)
        if values is None:
            continue
        outer = known.outer_level(dimension)
        for side, place in (-1, outer), (1, -1 - outer):
            step = abs(values[place] - values[middle]) / -ndtri(LEVELS[outer]) or column.moments.deviation
            yield Extension(column, dimension, side, values[place], cuts[place], deviations[dimension] / step)


def straightened(encoder: Encoder, tails: list[Extension], chunk: Chunk) -> Block:
    block = encoder.block(chunk)
    numbers = block.numbers.copy()
    for column, dimension, side, edge, start, slope in tails:
        values = chunk.numbers(column, encoder.folding)
        rows = np.flatnonzero(values > edge if side > 0 else values < edge)
        numbers[rows // TILE, dimension, rows % TILE] = (start + (values[rows] - edge) * slope).clip(
            -FARTHEST, FARTHEST
        )
    return block._replace(numbers=numbers)


class Odd(NamedTuple):
    chunk: Chunk
    rows: Array  # their places in the table, in order
    parts: Array  # (rows, dimensions then categories)


def highest(scores: Array, count: int) -> Array:
    """Give the places of the `count` highest scores, in order. Ties go to the earlier."""
    if len(scores) <= count:
        return np.arange(len(scores))
    places = np.flatnonzero(scores >= np.partition(scores, -count)[-count])
    return np.sort(places[np.argsort(-scores[places], kind="stable")[:count]])


@dataclass
class Search:
    scorer: Scorer
    prototypes: Prototypes
    splitter: Splitter
    tails: list[Extension]
    names: list[str]
    count: int

    def in_chunk(self, chunk: Chunk) -> Odd:
        encoder, assigned = self.scorer.encoder, self.scorer.assign(chunk, self.prototypes)
        parts = self.splitter.by_tile(
            straightened(encoder, self.tails, chunk), assigned.in_source_order(assigned.state.labels)
        )
        scores = parts.sum(axis=1).reshape(-1)[: chunk.n_rows]
        scores[encoder.blank_rows(assigned.source)] = -1
        rows = highest(scores, self.count)
        rows = rows[scores[rows] >= 0]
        return Odd(chunk.take(rows, self.names), chunk.start + rows, parts[rows // TILE, :, rows % TILE])

    def among(self, found: list[Odd]) -> Odd:
        chunks, rows, parts = zip(*found, strict=True)
        every = Odd(Chunk.join(chunks), np.concatenate(rows), np.concatenate(parts))
        kept = highest(every.parts.sum(axis=1), self.count)
        return Odd(every.chunk.take(kept, every.chunk.columns), every.rows[kept], every.parts[kept])


def outliers(model: Model, runner: Runner, pruning: Pruning, key: list[str], count: int) -> pd.DataFrame:
    """Set rows against the nearest cluster of some size, since odd rows may have made one of their own."""
    encoder, keys, k = model.objective.encoder, Keys.of(runner.table, key, [], COLUMNS), model.prototypes.k
    sound = np.flatnonzero(model.sizes >= min(0.01, 0.1 / k) * model.sizes.sum())
    totals, prototypes = model.tally.totals.take(sound), model.prototypes.take(sound)
    splitter = replace(
        Splitter.of(model),
        means=prototypes.means,
        factors=1 / usual_spreads(totals, encoder),
        table=surprises(totals, model.metric),
    )
    names = list(dict.fromkeys(encoder.names + key))
    straight = list(tails(model, np.sqrt(moments(whole_of(totals))[1][0])))
    search = Search(Scorer.of(runner.table, encoder, pruning), prototypes, splitter, straight, names, count)
    odd = runner.run("outliers", names, search.in_chunk, search.among) if runner.table.n_rows else None
    if not odd or not len(odd.rows):
        return pd.DataFrame(columns=[*keys.fields, *COLUMNS])
    found = pa.table(list(map(decoded, keys.arrays(odd.chunk, odd.rows))), list(keys.fields)).to_pandas()
    parts, labels = splitter.by_column(odd.parts), labels_of(Scorer(encoder), model.prototypes, odd.chunk)
    blamed = [splitter.names[place] for place in parts.argmax(axis=1)]
    found = found.assign(
        cluster=labels,
        name=[model.names[label] for label in labels],
        oddness=np.sqrt(parts.sum(axis=1)),
        column=list(map(model.objective.schema.alias, blamed)),
        value=pd.Series(
            [odd.chunk.columns[name][row].as_py() for row, name in enumerate(blamed)], dtype=object
        ),
    )
    return found.sort_values("oddness", ascending=False, kind="stable", ignore_index=True)
