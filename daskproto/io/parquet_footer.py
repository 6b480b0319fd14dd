"""A Parquet file's footer, and excerpts of it that describe only some row groups.

A footer grows with the number of row groups, so to parse it again for each would take quadratic time, and
to send it along would burden every worker. A task is told instead where its own excerpt lies in the file.
"""

import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Self, TypeAlias

import pyarrow as pa
import pyarrow.parquet as pq
from fsspec import AbstractFileSystem

from ..files.ranges import ByteRange, PartialFile, changed_file, read_range
from .thrift import list_header, locate_list

# A file ends in its footer, the footer's length, and these bytes.
MAGIC = b"PAR1"
FOOTER_LENGTH_BYTES = 4
TRAILER_BYTES = FOOTER_LENGTH_BYTES + len(MAGIC)
# This much of a file's end is read at first. Most footers fit, and so take one request.
LIKELY_FOOTER_BYTES = 2**16
ROW_GROUPS_FIELD = 4  # of the footer, in the format's Thrift definition
INT96_UNIT = "us"  # nanoseconds wrap round past 2262

OpenFile: TypeAlias = pa.NativeFile | PartialFile


@contextmanager
def naming_damage(path: str) -> Iterator[None]:
    """Turn Arrow's complaints about a file's contents into an error that names the file."""
    try:
        yield
    except (pa.ArrowInvalid, OSError) as error:
        if type(error) not in (pa.ArrowInvalid, OSError) or getattr(error, "errno", None):
            raise  # the file system's own, which says nothing about the file's contents
        raise OSError(f"{path} is damaged, or is not Parquet: {error}") from None


@dataclass(frozen=True)
class Excerpt:
    """How to put together a footer that has only some of a file's row groups."""

    parts: Sequence[ByteRange | bytes]  # places in the file, and bytes to put between them
    checksum: int  # of the result, since those places mean nothing once the file has changed

    @property
    def ranges(self) -> list[ByteRange]:
        return [part for part in self.parts if isinstance(part, ByteRange)]

    def parse(self, file: OpenFile, path: str) -> pq.FileMetaData:
        footer = assemble(self.parts, file)
        if zlib.crc32(footer) != self.checksum:
            raise changed_file(path)
        trailer = len(footer).to_bytes(FOOTER_LENGTH_BYTES, "little") + MAGIC
        return pq.ParquetFile(pa.BufferReader(footer + trailer)).metadata


def assemble(parts: Sequence[ByteRange | bytes], file: OpenFile) -> bytes:
    contents = []
    for part in parts:
        if isinstance(part, ByteRange):
            file.seek(part.start)
            contents.append(file.read(part.size))
        else:
            contents.append(part)
    return b"".join(contents)


def footer_length(ending: bytes) -> int:
    return int.from_bytes(ending[-TRAILER_BYTES : -len(MAGIC)], "little")


def read_ending(fs: AbstractFileSystem, path: str, size: int) -> bytes:
    """Read enough of a file's end to hold its footer, if it has one."""
    start = max(size - LIKELY_FOOTER_BYTES, 0)
    ending = read_range(fs, path, ByteRange(start, size))
    footer_start = size - TRAILER_BYTES - footer_length(ending)
    if ending.endswith(MAGIC) and 0 <= footer_start < start:
        return read_range(fs, path, ByteRange(footer_start, start)) + ending
    return ending


@dataclass(frozen=True, kw_only=True)
class Footer:
    schema: pa.Schema
    metadata: pq.FileMetaData
    data: bytes  # as it is written
    start: int  # within the file

    @classmethod
    def read(cls, fs: AbstractFileSystem, path: str, size: int) -> Self:
        """Read the footer of a file of `size` bytes."""
        ending = read_ending(fs, path, size)
        with naming_damage(path):
            file = pq.ParquetFile(pa.BufferReader(ending), coerce_int96_timestamp_unit=INT96_UNIT)
            schema = file.schema_arrow
        from_end = footer_length(ending) + TRAILER_BYTES
        data = ending[-from_end:-TRAILER_BYTES]
        return cls(schema=schema, metadata=file.metadata, data=data, start=size - from_end)

    def excerpts(self, runs: Sequence[range]) -> list[Excerpt]:
        """Give an excerpt for each run of row groups. Together the runs have all of them."""
        stop = self.start + len(self.data)
        if len(runs) == 1:
            return [Excerpt([ByteRange(self.start, stop)], zlib.crc32(self.data))]

        places = locate_list(self.data, ROW_GROUPS_FIELD)
        bounds = [self.start + bound for bound in places.bounds]
        before = ByteRange(self.start, self.start + places.header)  # the schema
        after = ByteRange(bounds[-1], stop)  # the writer's name, and the types that Arrow and pandas had
        file = PartialFile({self.start: self.data}, stop)
        excerpts = []
        for run in runs:
            row_groups = ByteRange(bounds[run.start], bounds[run.stop])
            parts: list[ByteRange | bytes] = [before, list_header(len(run)), row_groups, after]
            excerpts.append(Excerpt(parts, zlib.crc32(assemble(parts, file))))
        return excerpts
