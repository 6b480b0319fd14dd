"""The zarr arrays under one folder, in which a missing or damaged chunk is an error."""

import json
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fsspec import AbstractFileSystem

from ..arrays import Array
from ..files.concurrency import concurrently
from ..files.outputs.claims import Claim
from ..files.paths import StorageOptions, is_local
from ..files.scratch import new_scratch
from .array_format import ArrayFormat, Bytes, without_checksum
from .manifest import write_file
from .shards import ABSENT, ShardWriter, read_bytes, read_extents
from .versions import SHARD_KEY, Version

if TYPE_CHECKING:
    from zarr.abc.store import Store

# Shards on an object store whose lists of chunks are kept, to spare a request. Each takes up to 1 kB.
REMEMBERED_SHARDS = 2**14


def zarr_store(
    fs: AbstractFileSystem, path: str, storage_options: StorageOptions, read_only: bool = True
) -> "Store":
    """Give zarr's own handle on a folder."""
    from zarr.storage import FsspecStore, LocalStore

    if is_local(fs):
        return LocalStore(path, read_only=read_only)
    return FsspecStore.from_url(fs.unstrip_protocol(path), storage_options, read_only=read_only)


def link_or_copy(source: Path, target: Path) -> None:
    try:
        os.link(source, target)
    except OSError:  # the file system has no links
        shutil.copyfile(source, target)


def link_shards(old_folder: str, new_folder: str, name: str, n_shards: int) -> None:
    """Give an array in a new folder the first shards of its namesake in an old one, on the same disk."""
    for folder, _, files in os.walk(Path(old_folder, name)):
        within = Path(folder).relative_to(old_folder)
        Path(new_folder, within).mkdir(parents=True, exist_ok=True)
        for file in files:
            key = (within / file).as_posix()
            shard = SHARD_KEY.fullmatch(key)
            if shard and int(shard["number"]) < n_shards:
                link_or_copy(Path(old_folder, key), Path(new_folder, key))


class Arrays:
    """The arrays under one folder, by name. Exactly one task writes each whole shard."""

    def __init__(
        self,
        fs: AbstractFileSystem,
        path: str,
        storage_options: StorageOptions,
        version: Version | None = None,
        claim: Claim | None = None,
    ) -> None:
        self.fs = fs
        self.path = path
        self.storage_options = storage_options
        self.version = version  # of the store that these are read from
        self.claim = claim  # on the remote store that these are written to
        self._formats: dict[str, ArrayFormat] = {}
        self._extents = lru_cache(0 if is_local(fs) else REMEMBERED_SHARDS)(partial(read_extents, fs))

    def __reduce__(self) -> tuple[Any, ...]:
        """Leave behind what has been read, since a worker reads its own."""
        return Arrays, (self.fs, self.path, self.storage_options, self.version, self.claim)

    def under(self, group: str) -> "Arrays":
        return Arrays(self.fs, f"{self.path}/{group}", self.storage_options, self.version, self.claim)

    def format(self, name: str) -> ArrayFormat:
        if name not in self._formats:
            file = self._locate(f"{name}/zarr.json")
            try:
                self._formats[name] = ArrayFormat.from_json(json.loads(self.fs.cat_file(file)))
            except (OSError, ValueError, LookupError, TypeError) as error:
                raise OSError(f"The array {name!r} cannot be read ({file}): {error!r}") from None
        return self._formats[name]

    def create(self, name: str, array_format: ArrayFormat) -> None:
        """Make an array without chunks, in place of any that has this name."""
        array_format.create(zarr_store(self.fs, f"{self.path}/{name}", self.storage_options, read_only=False))
        self._formats[name] = array_format

    def link(self, old: "Arrays", name: str, *, length: int, n_shards: int) -> None:
        """Make an array like one of the store's old version, of another length, with its first shards.

        On an object store the new version will take the old one's place, so those shards stay where they are.
        """
        if is_local(self.fs):
            link_shards(old.path, self.path, name, n_shards)
        metadata = json.loads(old.fs.cat_file(old._locate(f"{name}/zarr.json")))
        metadata["shape"][0] = length
        write_file(self.fs, f"{self.path}/{name}/zarr.json", json.dumps(metadata).encode())

    def read(self, name: str, number: int) -> Array:
        """Give one chunk as it is kept: its values, or their narrow integers."""
        with self.version.reading() if self.version else nullcontext():
            data = self.fetch(name, number)
        return self.decode(name, number, data)

    def fetch(self, name: str, number: int) -> Bytes:
        """Give a chunk's bytes. They may be another version's, unless `Version.reading` vouches for them."""
        shard_chunks = self.format(name).shard_chunks
        file = self.file_of(name, number)
        with self._naming_chunk(name, number):
            return self._read_chunk(file, number, shard_chunks)

    def decode(self, name: str, number: int, data: Bytes) -> Array:
        with self._naming_chunk(name, number):
            return self.format(name).decode(without_checksum(data), number)

    def file_of(self, name: str, number: int) -> str:
        """Give the shard that holds the chunk of this `number`."""
        array_format = self.format(name)
        other_axes = "/0" * (len(array_format.shape) - 1)
        return self._locate(f"{name}/c/{number // array_format.shard_chunks}{other_axes}")

    @contextmanager
    def writing(self) -> Iterator["NewShards"]:
        """Write some whole shards, which appear when the block ends."""
        if is_local(self.fs):
            shards = NewShards(self, scratch=None)
            yield shards
            shards.publish()
            return
        with closing(new_scratch()) as scratch:
            shards = NewShards(self, scratch.path)
            yield shards
            if self.claim:  # a worker may outlive the run that it was working for
                self.claim.check()
            shards.publish()

    def _locate(self, key: str) -> str:
        file = f"{self.path}/{key}"
        return self.version.locate(file) if self.version else file

    @contextmanager
    def _naming_chunk(self, name: str, number: int) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError, RuntimeError) as error:
            reason = "it is missing" if isinstance(error, FileNotFoundError) else error
            file = self.file_of(name, number)
            raise OSError(f"Chunk {number} of {name!r} cannot be read ({file}): {reason}") from None

    def _read_chunk(self, file: str, number: int, shard_chunks: int) -> Bytes:
        if shard_chunks == 1:
            return read_bytes(self.fs, file)
        start, size = self._extents(file, shard_chunks)[number % shard_chunks].tolist()
        if start == ABSENT:
            raise FileNotFoundError(file)
        return read_bytes(self.fs, file, start, start + size)


class NewShards:
    """Shards that one task is writing. For an object store they wait in `scratch`, and not in memory."""

    def __init__(self, arrays: Arrays, scratch: Path | None) -> None:
        self.arrays = arrays
        self.scratch = scratch
        self._writers: dict[str, ShardWriter] = {}  # by the file that each will become

    def write(self, name: str, number: int, values: Array) -> None:
        """Add a chunk to its shard, as `Arrays.read` will give it."""
        array_format = self.arrays.format(name)
        file = self.arrays.file_of(name, number)
        if file not in self._writers:
            folder = self.scratch or Path(file).parent
            folder.mkdir(parents=True, exist_ok=True)
            # Dask may run a task twice at once, so each run writes a file of its own.
            self._writers[file] = ShardWriter(
                folder / f"{uuid.uuid4().hex}.partial", array_format.shard_chunks
            )
        self._writers[file].add(number, array_format.encode(values))

    def publish(self) -> None:
        concurrently(self.arrays.fs, self._publish, list(self._writers))

    def _publish(self, file: str) -> None:
        writer = self._writers[file]
        writer.finish()
        if self.scratch:
            self.arrays.fs.put_file(str(writer.file), file)
        else:
            os.replace(writer.file, file)
