"""Downloading some bytes of files, and reading them as if the whole file were there."""

import errno
import io
from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from fsspec import AbstractFileSystem

from .concurrency import concurrently
from .paths import info_of

# The headers of a request and its answer take about this many bytes, so a smaller gap is downloaded too.
MOST_GAP_BYTES = 2**10

Parts = Mapping[int, bytes]  # some bytes of a file, by where they start


class ByteRange(NamedTuple):
    start: int
    stop: int

    @property
    def size(self) -> int:
        return self.stop - self.start


def changed_file(path: str) -> OSError:
    return OSError(f"{path} has changed since it was opened. Fit or predict again.")


def joined(ranges: Iterable[ByteRange]) -> list[ByteRange]:
    """Join the ranges that touch or nearly do, since each takes a request."""
    result: list[ByteRange] = []
    for each in sorted(ranges):
        if result and each.start <= result[-1].stop + MOST_GAP_BYTES:
            result[-1] = ByteRange(result[-1].start, max(result[-1].stop, each.stop))
        else:
            result.append(each)
    return result


def read_range(fs: AbstractFileSystem, path: str, wanted: ByteRange) -> bytes:
    """Read bytes that a file is known to have had, in one request."""
    if not wanted.size:
        return b""
    try:
        data = fs.cat_file(path, start=wanted.start, end=wanted.stop)
    except OSError as error:
        # S3 refuses a range that starts past the end, in words that name neither the file nor the cause.
        if error.errno == errno.EINVAL and info_of(fs, path).get("size", 0) < wanted.stop:
            raise changed_file(path) from None
        raise
    if len(data) < wanted.size:
        raise changed_file(path)
    if len(data) > wanted.size:
        raise OSError(f"The server of {path} cannot send a part of a file. Download the file first.")
    return data


def download(fs: AbstractFileSystem, wanted: Sequence[tuple[str, Iterable[ByteRange]]]) -> list[Parts]:
    """Give the parts for each pair of a path and its ranges. All are requested together."""
    plans = [(path, joined(ranges)) for path, ranges in wanted]
    requests = [(path, each) for path, ranges in plans for each in ranges]
    answers = iter(concurrently(fs, lambda request: read_range(fs, *request), requests))
    return [{each.start: next(answers) for each in ranges} for _, ranges in plans]


class PartialFile(io.RawIOBase):
    """A file of which only some parts are at hand. A read stops at the end of the part that it starts in."""

    def __init__(self, parts: Parts, size: int) -> None:
        self._parts = parts
        self._starts = sorted(parts)
        self._size = size
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        origins = {io.SEEK_SET: 0, io.SEEK_CUR: self._position, io.SEEK_END: self._size}
        self._position = origins[whence] + offset
        return self._position

    def read(self, size: int = -1) -> bytes:
        n_earlier_parts = bisect_right(self._starts, self._position)
        if not n_earlier_parts:
            return b""
        start = self._starts[n_earlier_parts - 1]
        first = self._position - start
        stop = None if size < 0 else first + size
        data = self._parts[start][first:stop]
        self._position += len(data)
        return data
