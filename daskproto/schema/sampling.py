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
from ..table.runner import Runner
from ..table.sample import MOST_SAMPLED, scrambled
from ..table.weights import WeightSums
from .blanks import blank_rows

# The sample by position serves while each row in it is worth this share of a row of even weight.
# The weights of surveys are worth more than that, so they cost no further pass.
LEAST_EFFICIENCY = 0.25


def weights_taking_part(chunk: Chunk, features: Sequence[Column]) -> Array:
    """Give each row's weight, with 0 for a blank row."""
    weights = 1.0 if chunk.weights is None else chunk.weights
    return np.where(blank_rows(chunk, features), 0.0, weights)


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


def serves(by_position: Chunk, runner: Runner, features: Sequence[Column]) -> bool:
    """Tell whether the sample that was picked by position stands for the table."""
    n_rows = runner.table.n_rows
    if n_rows <= MOST_SAMPLED:  # it is the whole table
        return True
    sampled = WeightSums.of(weights_taking_part(by_position, features))
    if sampled.effective_rows < LEAST_EFFICIENCY * by_position.n_rows:
        return False
    # A few very heavy rows may all lie outside the sample.
    return runner.weight_sums().effective_rows >= LEAST_EFFICIENCY * n_rows


def representative(
    by_position: Chunk, runner: Runner, features: Sequence[Column], names: Sequence[str]
) -> Chunk:
    """Give the sample that was picked `by_position` if it serves, or draw the columns `names` by weight."""
    if serves(by_position, runner, features):
        return by_position
    if runner.sample_by_weight and runner.sample_by_weight.has_columns(names):
        return runner.sample_by_weight
    sampler = PrioritySampler(features, names)
    drawn = runner.run("scan", names, sampler.draw, sampler.combine)
    if drawn.rows.weights is None:  # no row takes part
        return by_position
    # A row below the threshold was kept by luck, and stands for the like rows that were not.
    weights = np.maximum(drawn.rows.weights, drawn.threshold)
    runner.sample_by_weight = replace(drawn.rows, weights=weights)
    return runner.sample_by_weight


def sample_for_fit(runner: Runner, features: Sequence[Column]) -> Chunk:
    """Give a representative sample of the clustered columns."""
    names = [column.name for column in features]
    return representative(runner.sample(names), runner, features, names)
