"""Noticing a key that does not identify the rows, as when a table of purchases is keyed by customer."""

import logging
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ..arrays import Array, frozen
from ..solver.kernels.hashes import hash_texts
from ..table.chunk import Chunk
from ..table.runner import Runner
from ..table.sample import scrambled
from ..table.values import Kind, as_numbers, decoded, kind_of

log = logging.getLogger("daskproto")
# A longer table is judged by about this many keys, chosen by their hashes, so that memory stays flat.
MOST_COUNTED = 2**18


class KeyCounts(NamedTuple):
    hashes: Array  # distinct
    counts: Array  # the rows that have each

    @classmethod
    def add(cls, parts: list["KeyCounts"]) -> "KeyCounts":
        hashes, places = np.unique(np.concatenate([part.hashes for part in parts]), return_inverse=True)
        return cls(hashes, np.bincount(places, np.concatenate([part.counts for part in parts])))


def as_bits(values: pa.Array, name: str) -> Array:
    """Give 64 bits for each value, which are the same for equal values."""
    if pa.types.is_integer(values.type):
        return values.fill_null(0).to_numpy().astype(np.uint64)
    if pa.types.is_floating(values.type):
        return as_numbers(values, name).view(np.uint64)
    as_bytes = values if kind_of(values.type) in (Kind.TEXT, Kind.OTHER) else values.cast(pa.large_string())
    as_bytes = as_bytes.cast(pa.large_binary())
    _, offsets, data = as_bytes.buffers()
    bounds = np.frombuffer(offsets, np.int64)[as_bytes.offset :]
    hashes = np.empty(len(values), np.uint64)
    hash_texts(frozen(bounds, np.int64), frozen(np.frombuffer(data or b"", np.uint8), np.uint8), hashes)
    return hashes


def count_keys(key: Sequence[str], highest_hash: int, chunk: Chunk) -> KeyCounts:
    hashes: Array = np.zeros(chunk.n_rows, np.uint64)
    whole = np.ones(chunk.n_rows, bool)  # rows with a gap in their key are not repeats of each other
    for name in key:
        values = decoded(chunk.columns[name])
        hashes = scrambled(hashes ^ as_bits(values, name))
        whole &= ~values.is_null(nan_is_null=True).to_numpy(zero_copy_only=False)
    return KeyCounts(*np.unique(hashes[whole & (hashes <= np.uint64(highest_hash))], return_counts=True))


def announce_repeated_key(runner: Runner, key: Sequence[str]) -> None:
    """Give a notice if rows share a key. A store's own key was checked when it was written."""
    table = runner.table
    if not key or not table.n_rows or (table.store and list(key) == table.schema.key):
        return
    if any(pa.types.is_nested(table.schema.columns[name].type) for name in key):
        return
    exact = table.n_rows <= MOST_COUNTED
    highest_hash = (2**64 - 1) * min(MOST_COUNTED, table.n_rows) // table.n_rows
    counts = runner.run("scan", key, partial(count_keys, key, highest_hash), KeyCounts.add).counts
    if counts.max(initial=0) <= 1:
        return
    if exact:
        found = f"{counts.sum():,.0f} rows have only {len(counts):,} different values"
    else:
        found = f"about {(counts > 1).mean() * 100:.2g}% of its values stand in several rows"
    log.warning(
        "The key %s repeats: %s. Each row is clustered on its own, so one key may get several labels. "
        "For one label each, first sum the table up to one row for each key.",
        " and ".join(map(repr, key)),
        found,
    )
