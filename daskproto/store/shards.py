"""The files of an array. Each is a *shard*: some chunks, and then a list of where each of them lies."""

import os
from pathlib import Path

import numpy as np
from fsspec import AbstractFileSystem

from ..arrays import Integers, allocate
from ..files.paths import is_local
from .array_format import CHECKSUM_BYTES, Bytes, checksum_of, without_checksum

EXTENT = np.dtype("<u8")  # a chunk's start in its file, or its size
ABSENT = np.iinfo(EXTENT).max  # both of those, for a chunk that the shard lacks
MOST_SHARD_CHUNKS = 64  # an append writes the last shard again, so that should stay a short task
# Shards double each time that the table grows fourfold from this many chunks. So both the files and the
# tasks that write them grow as the root of its length.
UNSHARDED_CHUNKS = 16


def default_shard_chunks(n_chunks: int) -> int:
    shard_chunks = 1
    while shard_chunks < MOST_SHARD_CHUNKS and n_chunks >= UNSHARDED_CHUNKS * (2 * shard_chunks) ** 2:
        shard_chunks *= 2
    return shard_chunks


def read_bytes(fs: AbstractFileSystem, file: str, start: int = 0, stop: int | None = None) -> Bytes:
    """Read part of a file, which is given as a slice would give it."""
    if not is_local(fs):
        return np.frombuffer(fs.cat_file(file, start=start or None, end=stop), np.uint8)
    with open(file, "rb") as opened:
        part = range(os.fstat(opened.fileno()).st_size)[start:stop]
        data = allocate((len(part),), np.uint8)  # so that values which are not compressed are copied once
        opened.seek(part.start)
        return data[: opened.readinto(data.data)]


def read_extents(fs: AbstractFileSystem, file: str, shard_chunks: int) -> Integers:
    """Give the start and the size of each of a shard's chunks."""
    size = 2 * shard_chunks * EXTENT.itemsize + CHECKSUM_BYTES
    return without_checksum(read_bytes(fs, file, start=-size)).view(EXTENT).reshape(shard_chunks, 2)


class ShardWriter:
    """Adds chunks to a local file, one at a time.

    The file is not kept open, since a wide table has more columns than a process may have open files.
    """

    def __init__(self, file: Path, shard_chunks: int) -> None:
        self.file = file
        self.extents = np.full((shard_chunks, 2), ABSENT, EXTENT)
        self.size = 0

    def add(self, number: int, data: Bytes) -> None:
        """Write the chunk of this `number` in the array."""
        self.extents[number % len(self.extents)] = self.size, len(data) + CHECKSUM_BYTES
        self._append(data)

    def finish(self) -> None:
        if len(self.extents) > 1:
            self._append(self.extents.reshape(-1).view(np.uint8))

    def _append(self, data: Bytes) -> None:
        with self.file.open("ab") as opened:
            opened.write(data.data)
            opened.write(checksum_of(data))
        self.size += len(data) + CHECKSUM_BYTES
