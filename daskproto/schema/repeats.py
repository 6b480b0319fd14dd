"""Noticing a key that does not identify the rows, as when a table of purchases is keyed by customer."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa

from ..arrays import Array, Integers, frozen
from ..solver.kernels.statistics import hash_texts
from ..table.chunk import Chunk
from ..table.runner import Runner
from ..table.sample import scrambled
from ..table.values import Kind, as_numbers, decoded, kind_of

log = logging.getLogger("daskproto")

# A longer table is judged by about this many keys, so that memory stays flat. They are chosen by their
# hashes, so all the rows of one key are counted, or none.
MOST_COUNTED = 2**18
HIGHEST_HASH = 2**64 - 1


@dataclass(frozen=True)
class KeyCounts:
    hashes: Integers  # (keys,), distinct
    n_rows: Array  # (keys,), that have each

    @classmethod
    def add(cls, parts: list["KeyCounts"]) -> "KeyCounts":
        all_hashes = np.concatenate([part.hashes for part in parts])
        all_counts = np.concatenate([part.n_rows for part in parts])
        hashes, places = np.unique(all_hashes, return_inverse=True)
        return cls(hashes, np.bincount(places, weights=all_counts))


def hash_bytes(values: pa.LargeBinaryArray) -> Integers:
    _, offset_buffer, data_buffer = values.buffers()
    offsets = np.frombuffer(offset_buffer, np.int64)[values.offset :]
    data = np.frombuffer(data_buffer or b"", np.uint8)
    hashes = np.empty(len(values), np.uint64)
    hash_texts(frozen(offsets, np.int64), frozen(data, np.uint8), hashes)
    return hashes


def as_bits(values: pa.Array, name: str) -> Integers:
    """Give 64 bits for each value, which are the same for equal values."""
    if pa.types.is_integer(values.type):
        return values.fill_null(0).to_numpy().astype(np.uint64)
    if pa.types.is_floating(values.type):
        return as_numbers(values, name).view(np.uint64)
    if kind_of(values.type) not in (Kind.TEXT, Kind.OTHER):  # dates and the like become bytes by way of text
        values = values.cast(pa.large_string())
    return hash_bytes(values.cast(pa.large_binary()))


def count_keys(key: Sequence[str], highest_counted: int, chunk: Chunk) -> KeyCounts:
    """Count the rows of each key whose hash is at most `highest_counted`."""
    hashes: Integers = np.zeros(chunk.n_rows, np.uint64)
    complete = np.ones(chunk.n_rows, bool)  # rows with a gap in their key are not repeats of each other
    for name in key:
        values = decoded(chunk.columns[name])
        hashes = scrambled(hashes ^ as_bits(values, name))
        complete &= ~values.is_null(nan_is_null=True).to_numpy(zero_copy_only=False)
    counted = complete & (hashes <= np.uint64(highest_counted))
    distinct, n_rows = np.unique(hashes[counted], return_counts=True)
    return KeyCounts(distinct, n_rows)


def announce_repeated_key(runner: Runner, key: Sequence[str]) -> None:
    """Give a notice if rows share a key."""
    table = runner.table
    if not key or not table.n_rows:
        return
    if table.store and list(key) == table.schema.key:  # it was checked when the store was written
        return
    if any(pa.types.is_nested(table.schema.columns[name].type) for name in key):  # a list has no hash
        return

    # Hashes spread evenly, so this share of their range takes the same share of the keys.
    highest_counted = HIGHEST_HASH * min(MOST_COUNTED, table.n_rows) // table.n_rows
    rows_by_key = runner.run("scan", key, partial(count_keys, key, highest_counted), KeyCounts.add).n_rows
    repeated = rows_by_key > 1
    if not repeated.any():
        return
    if table.n_rows <= MOST_COUNTED:
        found = f"{rows_by_key.sum():,.0f} rows have only {len(rows_by_key):,} different values"
    else:
        found = f"about {repeated.mean() * 100:.2g}% of its values stand in several rows"
    log.warning(
        "The key %s repeats: %s. Each row is clustered on its own, so one key may get several labels. "
        "For one label each, first sum the table up to one row for each key.",
        " and ".join(map(repr, key)),
        found,
    )
