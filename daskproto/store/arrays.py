"""zarr arrays in which a missing or damaged chunk is an error."""

import json
import os
import re
import shutil
import uuid
import warnings
from pathlib import Path
from typing import Any

import google_crc32c
import numpy as np
import zarr
from numcodecs import Blosc
from zarr.codecs import BloscCodec, Crc32cCodec
from zarr.storage import FsspecStore, LocalStore, WrapperStore

from ..arrays import allocate
from ..files.paths import is_local

ZEROS = bytes(2**18)


class Strict(WrapperStore):
    """Left to itself, zarr reads a missing chunk as zeros."""

    async def get(self, key: str, prototype: Any, byte_range: Any = None) -> Any:
        value = await self._store.get(key, prototype, byte_range)
        if value is None and key.startswith("c/"):
            raise FileNotFoundError("it is missing")
        return value


def zarr_store(fs: Any, path: str, storage_options: dict[str, Any] | None, read_only: bool = True) -> Any:
    if is_local(fs):
        return LocalStore(path, read_only=read_only)
    return FsspecStore.from_url(fs.unstrip_protocol(path), storage_options, read_only=read_only)


def read_plain(file: str, dtype: np.dtype, length: int) -> np.ndarray:
    """Read an uncompressed chunk with one copy. Through zarr, the copies would take half of a fit."""
    values = allocate((length * dtype.itemsize,), np.uint8)
    with open(file, "rb") as opened:
        size, checksum = opened.readinto(values.data), opened.read()
    if size != len(values) or checksum != google_crc32c.value(values).to_bytes(4, "little"):
        raise ValueError("its checksum is wrong")
    return values.view(dtype.newbyteorder("<"))


def write_checked(file: str, data: Any, size: int) -> None:
    """Write a chunk as zarr would, with zeros up to `size`. In zarr, threads queue for one event loop."""
    checksum = google_crc32c.value(data)
    for start in range(len(data), size, len(ZEROS)):
        checksum = google_crc32c.extend(checksum, ZEROS[: size - start])
    os.makedirs(os.path.dirname(file), exist_ok=True)
    with open(aside := f"{file}.{uuid.uuid4().hex}.partial", "wb") as opened:
        opened.write(data)
        opened.seek(size)  # the zeros are a hole in the file
        opened.write(checksum.to_bytes(4, "little"))
    os.replace(aside, file)


class Arrays:
    """The arrays under one folder. Exactly one task writes each whole chunk."""

    def __init__(self, fs: Any, path: str, storage_options: dict[str, Any] | None) -> None:
        self.fs, self.path, self.storage_options = fs, path, storage_options
        self.opened: dict[str, Any] = {}

    def __reduce__(self) -> Any:
        return Arrays, (self.fs, self.path, self.storage_options)

    def under(self, group: str) -> "Arrays":
        return Arrays(self.fs, f"{self.path}/{group}", self.storage_options)

    def store(self, name: str, read_only: bool) -> Any:
        return zarr_store(self.fs, f"{self.path}/{name}", self.storage_options, read_only)

    def create(
        self, name: str, shape: tuple[int, ...], chunk: int, dtype: Any, axes: list[str], packed: bool
    ) -> None:
        """Make an array that is cut along its first axis."""
        lz4 = BloscCodec(cname="lz4", shuffle="noshuffle" if dtype is str else "shuffle")
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="zarr")
            zarr.create_array(
                self.store(name, False),
                shape=shape,
                chunks=(chunk, *shape[1:]),
                dtype=dtype,
                compressors=[lz4, Crc32cCodec()] if packed else [Crc32cCodec()],
                zarr_format=3,
                overwrite=True,
                dimension_names=axes,
            )

    def link(self, old: "Arrays", name: str, length: int, n_chunks: int) -> None:
        """Make an array like an old one on the same disk, of another length, that shares its first chunks."""
        source, target = f"{old.path}/{name}", f"{self.path}/{name}"
        for folder, _, files in os.walk(source):
            within = folder[len(source) :].replace(os.sep, "/")
            os.makedirs(target + within, exist_ok=True)
            for key in (f"{within}/{file}" for file in files):
                if (chunk := re.fullmatch(r"/c/(\d+)(/0)*", key)) and int(chunk[1]) < n_chunks:
                    try:
                        os.link(source + key, target + key)
                    except OSError:  # the file system has no links
                        shutil.copyfile(source + key, target + key)
        metadata = json.loads(Path(source, "zarr.json").read_bytes())
        metadata["shape"][0] = length
        Path(target, "zarr.json").write_text(json.dumps(metadata))

    def write(self, name: str, start: int, values: np.ndarray) -> None:
        if name not in self.opened:
            array = zarr.open_array(self.store(name, False), mode="r+", zarr_format=3)
            self.opened[name] = array.with_config({"write_empty_chunks": True})
        array = self.opened[name]
        if not is_local(self.fs) or values.dtype == object:
            array[start : start + len(values)] = values
            return
        length, values = array.chunks[0], np.ascontiguousarray(values, values.dtype.newbyteorder("<"))
        file = os.path.join(self.path, name, "c", str(start // length), *"0" * (values.ndim - 1))
        if self.is_plain(array):
            write_checked(file, values.view(np.uint8), length * values.itemsize)
        else:
            whole = values if len(values) == length else np.pad(values, (0, length - len(values)))
            write_checked(file, packed := Blosc("lz4").encode(whole), len(packed))

    def is_plain(self, array: Any) -> bool:
        return is_local(self.fs) and len(array.compressors) == 1

    def open(self, name: str) -> Any:
        if name not in self.opened:
            self.opened[name] = zarr.open_array(Strict(self.store(name, True)), mode="r", zarr_format=3)
        return self.opened[name]

    def read(self, name: str, start: int, stop: int, chunk: int) -> np.ndarray:
        """Read the first rows, `start` to `stop`, of chunk number `chunk` of an array."""
        file = os.path.join(self.path, name, "c", str(chunk))
        try:
            array = self.open(name)
            if self.is_plain(array) and stop <= array.shape[0]:
                return read_plain(file, array.dtype, array.chunks[0])[: stop - start]
            return array[start:stop]
        except (OSError, ValueError, RuntimeError, IndexError) as error:
            raise OSError(f"Chunk {chunk} of {name!r} cannot be read ({file}): {error}") from None
