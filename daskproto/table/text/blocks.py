"""Cut a file into blocks of whole records, so that threads can parse them independently."""

import gzip
import io
import os
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

from ..schema import MOST_COLUMNS

MAX_LINE_BYTES = 16 * 2**20
BLOCK_BYTES = 4 * 2**20

_QUOTED = '"(?:[^"]++|"")*+"'
_ENCODING_HINT = "Pass the file's encoding, such as encoding='cp1252' or encoding='utf-16'."


def read_bytes(path: str, encoding: str | None, size: int) -> Iterator[bytes]:
    """Yield the file as UTF-8, about `size` bytes at a time, without a byte-order mark."""
    opener: Any = gzip.open if path.lower().endswith(".gz") else open
    try:
        with opener(path, "rb") as raw:
            file: Any = io.TextIOWrapper(raw, encoding, newline="") if encoding else raw
            mark = "\ufeff".encode()
            while data := file.read(size):
                yield (data.encode() if encoding else data).removeprefix(mark)
                mark = b""
    except LookupError:
        raise ValueError(f"encoding={encoding!r} is not a known encoding.") from None
    except UnicodeError as error:
        raise ValueError(f"{path} is not {encoding} text ({error}). {_ENCODING_HINT}") from None
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise ValueError(f"{path} is not a whole gzip file ({error}).") from None


@dataclass(frozen=True)
class Source:
    """A file and its dialect. Offsets count the bytes that `read_bytes` yields."""

    path: str
    encoding: str | None
    sep: str
    spaced: bool  # a space follows every separator

    def blocks(self, start: int, size: int) -> Iterator["Block"]:
        """Yield the file from offset `start` on."""
        rest, offset, scanned = bytearray(), 0, 0
        for data in read_bytes(self.path, self.encoding, size):
            skipped = min(max(start - offset, 0), len(data))
            offset += skipped
            rest += data[skipped:]
            if len(rest) <= min(2 * scanned, MAX_LINE_BYTES):
                continue  # rescanning a long record after every read would take quadratic time
            if end := self._last_record_end(rest):
                whole, rest = rest, rest[end:]
                del whole[end:]  # in place, where a slice would copy the block
                yield Block(self, offset, whole)
                offset += end
            scanned = len(rest)
            if scanned > MAX_LINE_BYTES:
                raise ValueError(
                    f"The row on {self.line(offset)} is longer than the limit of {MAX_LINE_BYTES >> 20} MB, "
                    "or opens a quote that is never closed."
                )
        if rest:
            last = Block(self, offset, rest + b"\n")
            if (end := self._last_record_end(last.data)) < len(last.data):
                last.check_encoding()
                raise ValueError(f"The row on {self.line(offset + end)} opens a quote that is never closed.")
            yield last

    def line(self, offset: int) -> str:
        """Name the line at `offset`. Only messages need it, so lines are counted here, on demand."""
        number, previous = 1, b""
        for data in read_bytes(self.path, self.encoding, BLOCK_BYTES):
            data = data[:offset]
            number += data.count(b"\n") + data.count(b"\r") - (previous + data).count(b"\r\n")
            offset, previous = offset - len(data), data[-1:]
            if not offset:
                break
        return f"line {number:,} of {os.path.basename(self.path)}"

    @property
    def record(self) -> str:
        """A pattern for one record. As in Arrow, a quote is special only at the start of a field."""
        sep, space = re.escape(self.sep), " ?" * self.spaced
        field = rf'(?:{space}{_QUOTED}|(?!{space}"))[^{sep}\r\n]*+'
        return rf"{field}(?:{sep}{field})*+(?:\r\n?|\n)"

    def unspace(self, data: bytes | bytearray) -> bytes | bytearray:
        """Remove the space after each separator, if that is the dialect."""
        if not self.spaced:
            return data
        if b'"' not in data:
            return data.replace(f"{self.sep} ".encode(), self.sep.encode())
        sep = re.escape(self.sep)
        return re.sub(rf"(?:^|({sep}) ?|(?<=[\r\n]))({_QUOTED})|({sep}) ".encode(), rb"\1\2\3", data)

    def _last_record_end(self, data: bytearray) -> int:
        stop = len(data) - data.endswith(b"\r")  # its \n may be in the next read
        quote = data.rfind(b'"')
        if quote < 0:
            return max(data.rfind(b"\n", 0, stop), data.rfind(b"\r", 0, stop)) + 1
        # A lone quote after an ordinary character either closes a field or is literal. Both leave us
        # outside quotes, so the scan can start from one near the end instead of from the top.
        lone = re.compile(rf'[^{re.escape(self.sep)}\r\n" ]"(?=[^"])'.encode())
        outside = lone.search(data, max(quote - 2048, 0))
        records = re.compile(rf'(?:[^"]*[\r\n]|{self.record})*+'.encode())
        for start in (outside.end(), 0) if outside else (0,):
            if (found := records.match(data, start, stop)) and found.end() > start:
                return found.end()
        return 0


class Record(NamedTuple):
    start: int
    end: int
    fields: list[str]  # stripped
    blank: bool  # a line of nothing but spaces, which is no row

    @property
    def filled(self) -> int:
        return sum(map(bool, self.fields))


class Block(NamedTuple):
    source: Source
    offset: int
    data: bytearray

    def check_encoding(self) -> None:
        try:
            if not self.data.isascii():
                self.data.decode()
        except UnicodeDecodeError as error:
            line, byte = self.source.line(self.offset + error.start), self.data[error.start]
            raise ValueError(f"The byte {byte:#x} on {line} is not UTF-8. {_ENCODING_HINT}") from None

    def records(self) -> Iterator[Record]:
        """Split the block slowly, for the top of a file and for messages."""
        sep = re.escape(self.source.sep)
        field = re.compile(rf"{sep}({_QUOTED})?([^{sep}]*)")
        for found in re.finditer(self.source.record.encode(), self.data):
            start, end = (self.offset + at for at in found.span())
            text = self.source.sep + self.source.unspace(found[0]).decode(errors="replace")
            parts = [part.groups("") for part in islice(field.finditer(text), MOST_COLUMNS + 1)]
            if len(parts) > MOST_COLUMNS:
                line = self.source.line(start)
                raise ValueError(f"The row on {line} has more than the limit of {MOST_COLUMNS:,} columns.")
            fields = [(quoted[1:-1].replace('""', '"') + rest).strip() for quoted, rest in parts]
            yield Record(start, end, fields, len(fields) == 1 and not found[0].strip())


class Place(NamedTuple):
    """A row, counted from the block at `offset` and leaving out blank lines."""

    source: Source
    offset: int
    row: int

    def __str__(self) -> str:
        blocks = self.source.blocks(self.offset, BLOCK_BYTES)
        rows = (record for block in blocks for record in block.records() if not record.blank)
        return self.source.line(next(islice(rows, self.row, None)).start)
