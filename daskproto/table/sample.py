"""A table's sample: a few thousand rows, spread over it, that depend on its length alone."""

from collections.abc import Sequence
from functools import lru_cache, partial

import numpy as np

from ..arrays import Array
from .chunk import Chunk
from .passes import run_pass
from .table import Table
from .values import as_numbers

MOST_SAMPLED = 2**13


def scrambled(values: Array) -> Array:
    """Give 64 bits that look random for each integer, by the mixing steps of SplitMix64."""
    mixed = values.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed = (mixed ^ mixed >> np.uint64(shift)) * np.uint64(factor)
    return mixed


def coin_flips(values: Array) -> Array:
    """Give 0 or 1 for each integer."""
    return (scrambled(values) >> np.uint64(63)).astype(np.int64)


@lru_cache(4)
def sample_rows(n_rows: int) -> Array:
    """Pick a row from each stretch of 2, 4, 8... rows, by halving it again and again at random.

    A stretch picks the row that one of its halves picks. So when rows are appended, the longer table's
    sample takes from the old rows only what the old sample has.
    """
    halvings = (max(n_rows - 1, 0) // MOST_SAMPLED).bit_length()
    rows = np.arange(-(-n_rows // 2**halvings))
    for height in range(halvings, 0, -1):
        rows = 2 * rows + coin_flips(64 * rows + height)
    return rows[rows < n_rows]


def sampled_in(chunk: Chunk, rows: Array) -> Array:
    """Give those of the sorted `rows` that lie in a chunk, counted from its start."""
    first, stop = rows.searchsorted([chunk.start, chunk.start + chunk.n_rows])
    return rows[first:stop] - chunk.start


def pick_sample(rows: Array, names: Sequence[str], chunk: Chunk) -> Chunk:
    return chunk.take(sampled_in(chunk, rows), names)


def sample_at_hand(table: Table, names: Sequence[str]) -> Chunk | None:
    """Give the sample if an earlier pass or the store has these columns of it."""
    if table.sample and table.sample.columns.keys() >= set(names):
        return table.sample
    weights, rows = table.weights, sample_rows(table.n_rows)
    store = None if table.source.converters else table.source.store
    columns = store.read_sample() if store else {}
    if not columns.keys() >= table.reader(names).types.keys():
        return None
    if isinstance(weights, str):
        return Chunk(columns, len(rows), as_numbers(columns[weights], weights))
    return Chunk(columns, len(rows), None if weights is None else weights[rows])


def sample_of(table: Table, names: Sequence[str]) -> Chunk:
    pick = partial(pick_sample, sample_rows(table.n_rows), names)
    table.sample = sample_at_hand(table, names) or run_pass(table, "scan", names, pick, Chunk.join)
    return table.sample
