"""zarr arrays in which a missing or damaged chunk is an error.

zarr writes the metadata, and handles text and object stores. Other chunks on a disk are written here, and
read here unless they are compressed, in the very bytes that zarr would use. Through zarr, threads queue for
one event loop, and the copies that it makes would take half of a fit.
"""

import json
import os
import re
import shutil
import uuid
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import google_crc32c
import numpy as np
import zarr
from fsspec import AbstractFileSystem
from numcodecs import Blosc
from numpy.typing import DTypeLike
from zarr.abc.store import ByteRequest, Store
from zarr.codecs import BloscCodec, Crc32cCodec
from zarr.storage import FsspecStore, LocalStore, WrapperStore

from ..arrays import Array, allocate
from ..files.paths import StorageOptions, is_local

CHECKSUM_BYTES = 4  # a CRC32C ends each chunk
ZEROS = bytes(2**18)  # the checksum of a short chunk's padding is taken over these, to bound memory
# A chunk's file within its array. Arrays are cut along their first axis only, so the other numbers are 0.
CHUNK_KEY = re.compile(r"c/(?P<number>\d+)(/0)*")


class StrictStore(WrapperStore):
    """Raises for a missing chunk, which zarr would read as zeros."""

    async def get(self, key: str, prototype: Any, byte_range: ByteRequest | None = None) -> Any:
        value = await super().get(key, prototype, byte_range)
        if value is None and key.startswith("c/"):
            raise FileNotFoundError("it is missing")
        return value


def zarr_store(
    fs: AbstractFileSystem, path: str, storage_options: StorageOptions, read_only: bool = True
) -> Store:
    """Give zarr's own handle on a folder."""
    if is_local(fs):
        return LocalStore(path, read_only=read_only)
    return FsspecStore.from_url(fs.unstrip_protocol(path), storage_options, read_only=read_only)


def is_compressed(array: zarr.Array) -> bool:
    # zarr lists the checksum among the compressors.
    return len(array.compressors) != 1


def read_uncompressed(file: str, dtype: np.dtype, length: int) -> Array:
    """Read a chunk of `length` values with one copy, and check it."""
    data = allocate((length * dtype.itemsize,), np.uint8)
    with open(file, "rb") as opened:
        n_read = opened.readinto(data.data)
        checksum = opened.read()
    expected = google_crc32c.value(data).to_bytes(CHECKSUM_BYTES, "little")
    if n_read != len(data) or checksum != expected:
        raise ValueError("its checksum is wrong")
    return data.view(dtype.newbyteorder("<"))


def write_with_checksum(file: str, data: Array, size: int) -> None:
    """Write a chunk's bytes, zeros up to `size`, and the checksum of both."""
    checksum = google_crc32c.value(data)
    for start in range(len(data), size, len(ZEROS)):
        checksum = google_crc32c.extend(checksum, ZEROS[: size - start])
    os.makedirs(os.path.dirname(file), exist_ok=True)
    # Dask may run a task twice at once, so each run writes a file of its own.
    unfinished = f"{file}.{uuid.uuid4().hex}.partial"
    with open(unfinished, "wb") as opened:
        opened.write(data.data)
        opened.seek(size)  # the zeros are a hole in the file
        opened.write(checksum.to_bytes(CHECKSUM_BYTES, "little"))
    os.replace(unfinished, file)


def write_local_chunk(file: str, array: zarr.Array, values: Array) -> None:
    """Write one chunk of an array. zarr pads the last chunk to the length of the others."""
    length = array.chunks[0]
    values = np.ascontiguousarray(values, values.dtype.newbyteorder("<"))
    if not is_compressed(array):
        write_with_checksum(file, values.view(np.uint8), size=length * values.itemsize)
        return
    if len(values) != length:
        values = np.pad(values, (0, length - len(values)))
    compressed = np.frombuffer(Blosc("lz4").encode(values), np.uint8)
    write_with_checksum(file, compressed, size=len(compressed))


def link_or_copy(source: Path, target: Path) -> None:
    try:
        os.link(source, target)
    except OSError:  # the file system has no links
        shutil.copyfile(source, target)


class Arrays:
    """The arrays under one folder, by name. Exactly one task writes each whole chunk."""

    def __init__(self, fs: AbstractFileSystem, path: str, storage_options: StorageOptions) -> None:
        self.fs = fs
        self.path = path
        self.storage_options = storage_options
        self._readable: dict[str, zarr.Array] = {}
        self._writable: dict[str, zarr.Array] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        """Leave the opened arrays behind, since a worker opens its own."""
        return Arrays, (self.fs, self.path, self.storage_options)

    def under(self, group: str) -> "Arrays":
        return Arrays(self.fs, f"{self.path}/{group}", self.storage_options)

    def create(
        self,
        name: str,
        *,
        shape: tuple[int, ...],
        chunk_length: int,
        dtype: DTypeLike,
        axes: Sequence[str],
        compressed: bool,
    ) -> None:
        """Make an array that is cut along its first axis. xarray needs the names of the `axes`."""
        codecs: list[BloscCodec | Crc32cCodec] = [Crc32cCodec()]
        if compressed:
            # Shuffling groups the like bytes of values of one width, which text does not have.
            codecs.insert(0, BloscCodec(cname="lz4", shuffle="noshuffle" if dtype is str else "shuffle"))
        with warnings.catch_warnings():
            # zarr warns of each dtype that is not yet in its specification.
            warnings.filterwarnings("ignore", module="zarr")
            zarr.create_array(
                self._zarr_store(name, read_only=False),
                shape=shape,
                chunks=(chunk_length, *shape[1:]),
                dtype=dtype,
                compressors=codecs,
                zarr_format=3,
                overwrite=True,
                dimension_names=axes,
            )

    def link(self, old: "Arrays", name: str, *, length: int, n_chunks: int) -> None:
        """Make an array like an old one on the same disk, of another length, that shares its first chunks."""
        source = Path(old.path, name)
        target = Path(self.path, name)
        for folder, _, files in os.walk(source):
            within = Path(folder).relative_to(source)
            (target / within).mkdir(parents=True, exist_ok=True)
            for file in files:
                key = (within / file).as_posix()
                chunk = CHUNK_KEY.fullmatch(key)
                if chunk and int(chunk["number"]) < n_chunks:
                    link_or_copy(source / key, target / key)
        metadata = json.loads((source / "zarr.json").read_bytes())
        metadata["shape"][0] = length
        (target / "zarr.json").write_text(json.dumps(metadata))

    def write(self, name: str, start: int, values: Array) -> None:
        """Write the whole chunk that begins at `start` on an array's first axis."""
        array = self._open_to_write(name)
        if is_local(self.fs) and values.dtype != object:
            file = self._chunk_file(name, start // array.chunks[0], values.ndim)
            write_local_chunk(file, array, values)
        else:
            array[start : start + len(values)] = values

    def read(self, name: str, start: int, stop: int, chunk: int) -> Array:
        """Read chunk number `chunk`, which lies from `start` to `stop` on an array's first axis."""
        file = self._chunk_file(name, chunk)
        try:
            array = self._open_to_read(name)
            if is_local(self.fs) and not is_compressed(array) and stop <= array.shape[0]:
                padded = read_uncompressed(file, array.dtype, array.chunks[0])
                return padded[: stop - start]
            return np.asarray(array[start:stop])
        except (OSError, ValueError, RuntimeError, IndexError) as error:
            raise OSError(f"Chunk {chunk} of {name!r} cannot be read ({file}): {error}") from None

    def shape(self, name: str) -> tuple[int, ...]:
        return self._open_to_read(name).shape

    def _chunk_file(self, name: str, number: int, n_axes: int = 1) -> str:
        other_axes = ["0"] * (n_axes - 1)
        return os.path.join(self.path, name, "c", str(number), *other_axes)

    def _zarr_store(self, name: str, read_only: bool) -> Store:
        return zarr_store(self.fs, f"{self.path}/{name}", self.storage_options, read_only)

    def _open_to_read(self, name: str) -> zarr.Array:
        if name not in self._readable:
            store = StrictStore(self._zarr_store(name, read_only=True))
            self._readable[name] = zarr.open_array(store, mode="r", zarr_format=3)
        return self._readable[name]

    def _open_to_write(self, name: str) -> zarr.Array:
        if name not in self._writable:
            array = zarr.open_array(self._zarr_store(name, read_only=False), mode="r+", zarr_format=3)
            # zarr would leave out a chunk of zeros, which could then not be told from a lost one.
            self._writable[name] = array.with_config({"write_empty_chunks": True})
        return self._writable[name]
