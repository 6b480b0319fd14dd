"""A text file's bytes, out of whatever it is compressed with."""

import lzma
import os
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pyarrow as pa

from ...files.paths import is_local
from ...table.values import first_few
from ..formats import Format, format_by_name
from ..listing import HIDDEN, NO_TABLE

CODECS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd", ".zstd": "zstd", ".xz": "xz", ".zip": "zip"}
READ_AHEAD = 2**22  # bytes, on an object store


def could_be_table(member: str) -> bool:
    name = re.sub(r"^(\.\.?/)+", "", member)  # the dot of ./d.csv hides nothing
    return not HIDDEN.search(name) and not NO_TABLE.search(name)


def only_table(archive: zipfile.ZipFile, path: str) -> Any:
    files = [each.filename for each in archive.infolist() if not each.is_dir()]
    tables = [name for name in files if could_be_table(name)]
    if len(tables) != 1 or format_by_name(tables[0]) not in (Format.TEXT, None):
        raise ValueError(
            f"{path} holds {first_few(tables or files) or 'nothing'}, but a zip archive is read only if it "
            "holds one text file. Unpack it."
        )
    try:
        return archive.open(tables[0])
    except RuntimeError as error:  # a password, or a method that Python lacks
        raise ValueError(f"{path} cannot be opened ({error}). Unpack it.") from None


def decompress(file: Any, codec: str, path: str) -> Any:
    if codec == "zip":
        return only_table(zipfile.ZipFile(file), path)
    return lzma.open(file) if codec == "xz" else pa.CompressedInputStream(file, codec)


@contextmanager
def unpacked(fs: Any, path: str) -> Iterator[Any]:
    codec = CODECS.get(os.path.splitext(path)[1].lower())
    with pa.OSFile(path) if is_local(fs) else fs.open(path, block_size=READ_AHEAD) as file:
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
