"""A sample that stands for the rows which take part in a fit, however few or unevenly weighted they are.

A table's usual sample is picked by position. That fails where most rows are blank or have weight 0, or
where a few rows carry most of the weight. Then rows are drawn again by priority sampling (Duffield, Lund
and Thorup, 2007): each row's priority is its weight over a random share, and the highest priorities stay.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..table.chunk import Chunk
from ..table.column import Column
from ..table.passes import run_pass
from ..table.sample import MOST_SAMPLED, sample_of, scrambled
from ..table.table import Table
from ..table.weights import WeightSums
from .blanks import blank_rows

# The sample by position serves while each row in it is worth this share of a row of even weight.
# The weights of surveys are worth more than that, so they cost no further pass.
LEAST_EFFICIENCY = 0.25


def weights_taking_part(chunk: Chunk, features: Sequence[Column]) -> Array:
    """Give each row's weight, with 0 for a blank row."""
    weights = 1.0 if chunk.weights is None else chunk.weights
    return np.where(blank_rows(chunk, features), 0.0, weights)


def sum_weights_of_chunk(chunk: Chunk) -> WeightSums:
    assert chunk.weights is not None
    return WeightSums.of(chunk.weights)


def table_efficiency(table: Table) -> float:
    """Give the effective share of all rows. A few very heavy ones may lie outside any sample."""
    if table.weights is None:
        return 1.0
    if table.weight_sums is None and isinstance(table.weights, str):
        table.weight_sums = run_pass(table, "scan", [table.weights], sum_weights_of_chunk, WeightSums.add)
    elif table.weight_sums is None:
        table.weight_sums = WeightSums.of(np.asarray(table.weights))
    return table.weight_sums.effective_rows / table.n_rows


class Drawn(NamedTuple):
    """The rows of highest priority so far, in the table's order."""

    rows: Chunk
    priorities: Array
    threshold: float  # the highest priority of a row that was passed over


@dataclass
class PrioritySampler:
    features: Sequence[Column]
    names: Sequence[str]

    def draw(self, chunk: Chunk) -> Drawn:
        weights = weights_taking_part(chunk, self.features)
        # The share follows from the row's place alone, so that the sample does not depend on the chunks.
        places = np.arange(chunk.start, chunk.start + chunk.n_rows)
        shares = (scrambled(places + 1) + 1.0) / 2.0**64
        return self.highest(Drawn(replace(chunk, weights=weights, memo={}), weights / shares, 0.0))

    def combine(self, parts: list[Drawn]) -> Drawn:
        rows = Chunk.join([part.rows for part in parts])
        priorities = np.concatenate([part.priorities for part in parts])
        threshold = max(part.threshold for part in parts)
        return self.highest(Drawn(rows, priorities, threshold))

    def highest(self, drawn: Drawn) -> Drawn:
        threshold = drawn.threshold
        if len(drawn.priorities) > MOST_SAMPLED:
            first_left_out = -MOST_SAMPLED - 1
            threshold = max(threshold, np.partition(drawn.priorities, first_left_out)[first_left_out])
        kept = np.flatnonzero(drawn.priorities > threshold)
        rows = drawn.rows.take(kept, self.names) if len(kept) else Chunk({}, 0)
        return Drawn(rows, drawn.priorities[kept], threshold)


def representative(
    by_position: Chunk, table: Table, features: Sequence[Column], names: Sequence[str]
) -> Chunk:
    """Give the sample that was picked `by_position` if it serves, or draw the columns `names` by weight."""
    if table.n_rows <= MOST_SAMPLED:  # the sample is the whole table
        return by_position
    sampled = WeightSums.of(weights_taking_part(by_position, features))
    sample_efficiency = sampled.effective_rows / by_position.n_rows
    if sample_efficiency >= LEAST_EFFICIENCY and table_efficiency(table) >= LEAST_EFFICIENCY:
        return by_position

    if table.drawn_sample is None or not table.drawn_sample.columns.keys() >= set(names):
        sampler = PrioritySampler(features, names)
        drawn = run_pass(table, "scan", names, sampler.draw, sampler.combine)
        if drawn.rows.weights is None:  # no row takes part
            return by_position
        # A row below the threshold was kept by luck, and stands for the like rows that were not.
        table.drawn_sample = replace(drawn.rows, weights=np.maximum(drawn.rows.weights, drawn.threshold))
    return table.drawn_sample


def sample_for_fit(table: Table, features: Sequence[Column]) -> Chunk:
    """Give a representative sample of the clustered columns."""
    names = [column.name for column in features]
    return representative(sample_of(table, names), table, features, names)
