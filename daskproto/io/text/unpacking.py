"""A text file's bytes, out of whatever it is compressed with."""

import lzma
import os
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

import pyarrow as pa
from fsspec import AbstractFileSystem

from ...files.paths import is_local
from ...table.values import first_few
from ..listing import HIDDEN, NO_TABLE
from ..registry import TEXT, reader_by_suffix

# The compression that each suffix stands for. Arrow knows all but the last two by these names.
CODECS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd", ".zstd": "zstd", ".xz": "xz", ".zip": "zip"}
# On an object store. s3fs would fetch 50 MB each time that the top of a file is looked at.
READ_AHEAD_BYTES = 2**22


def could_be_table(member: str) -> bool:
    """Tell whether a file in an archive is neither hidden nor something like a README."""
    name = re.sub(r"^(\.\.?/)+", "", member)  # the dot of ./d.csv hides nothing
    return not HIDDEN.search(name) and not NO_TABLE.search(name)


def open_only_table(archive: zipfile.ZipFile, path: str) -> IO[bytes]:
    files = [member.filename for member in archive.infolist() if not member.is_dir()]
    tables = [name for name in files if could_be_table(name)]
    if len(tables) != 1 or reader_by_suffix(tables[0]) not in (TEXT, None):
        listed = tables if tables else files
        contents = first_few(listed) if listed else "nothing"
        raise ValueError(
            f"{path} holds {contents}, but a zip archive is read only if it holds one text file. Unpack it."
        )
    try:
        return archive.open(tables[0])
    except RuntimeError as error:  # a password, or a method that Python lacks
        raise ValueError(f"{path} cannot be opened ({error}). Unpack it.") from None


def decompress(file: IO[bytes], codec: str, path: str) -> IO[bytes] | lzma.LZMAFile:
    if codec == "zip":
        return open_only_table(zipfile.ZipFile(file), path)
    if codec == "xz":
        return lzma.open(file)
    return pa.CompressedInputStream(file, codec)


def open_bytes(fs: AbstractFileSystem, path: str) -> IO[bytes]:
    if is_local(fs):
        return pa.OSFile(path)  # which Arrow reads without Python's lock
    return fs.open(path, block_size=READ_AHEAD_BYTES)


@contextmanager
def unpacked(fs: AbstractFileSystem, path: str) -> Iterator[IO[bytes] | lzma.LZMAFile]:
    """Open a file, and decompress it as its suffix says. Damage that a read finds is a ValueError."""
    suffix = os.path.splitext(path)[1].lower()
    codec = CODECS.get(suffix)
    with open_bytes(fs, path) as file:
        if not codec:
            yield file
            return
        try:
            with decompress(file, codec, path) as stream:
                yield stream
        except (EOFError, OSError, lzma.LZMAError, zipfile.BadZipFile, zlib.error) as error:
            if getattr(error, "errno", None):
                raise  # the file system's own, which says nothing about the file's contents
            raise ValueError(f"{path} is not a whole {codec} file ({error}).") from None
