"""A table's sample: a few thousand rows, spread over it, that depend on its length alone."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from ..arrays import Integers
from .chunk import Chunk

# The sample has from half as many rows. That fixes a quartile to within a point, and is quick to cluster.
MOST_SAMPLED = 2**13


def scrambled(values: Integers) -> Integers:
    """Give 64 bits that look random for each integer, by the published mixing steps of SplitMix64."""
    mixed = values.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed = (mixed ^ (mixed >> np.uint64(shift))) * np.uint64(factor)
    return mixed


def coin_flips(values: Integers) -> Integers:
    """Give 0 or 1 for each integer: the top bit, which is the best mixed."""
    return (scrambled(values) >> np.uint64(63)).astype(np.int64)


@lru_cache(4)
def sample_rows(n_rows: int) -> Integers:
    """Pick a row from each stretch of 2, 4, 8... rows, by halving it again and again at random.

    A stretch picks the row that one of its halves picks. So when rows are appended, the longer table's
    sample takes from the old rows only what the old sample has.
    """
    n_halvings = (max(n_rows - 1, 0) // MOST_SAMPLED).bit_length()
    n_stretches = -(-n_rows // 2**n_halvings)
    picks: Integers = np.arange(n_stretches)
    for height in range(n_halvings, 0, -1):
        # A height is under 64, so this gives each stretch of each size a coin of its own.
        picks = 2 * picks + coin_flips(64 * picks + height)
    return picks[picks < n_rows]


def pick_sample(rows: Integers, names: Sequence[str], chunk: Chunk) -> Chunk:
    """Give some columns of those of the table's sorted `rows` that lie in a chunk."""
    first, stop = rows.searchsorted([chunk.start, chunk.start + chunk.n_rows])
    return chunk.take(rows[first:stop] - chunk.start, names)
