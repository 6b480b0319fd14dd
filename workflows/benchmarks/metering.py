"""A file system that shows local folders through a link of limited speed, and counts what crosses it."""

import threading
import time
from collections import Counter
from pathlib import Path
from typing import Any, ClassVar

import fsspec
from fsspec import AbstractFileSystem
from fsspec.implementations.local import LocalFileSystem


class Link:
    """A connection that all threads share. It carries one transfer at a time, and saves up no idle time."""

    def __init__(self, bytes_a_second: float) -> None:
        self.bytes_a_second = bytes_a_second
        self.bytes_by_file: Counter[Path] = Counter()
        self._free_at = 0.0  # when the last transfer that is queued will have ended
        self._lock = threading.Lock()

    def carry(self, file: Path, n_bytes: int) -> None:
        """Wait until so many bytes of a file would have arrived."""
        with self._lock:
            self.bytes_by_file[file] += n_bytes
            start = max(self._free_at, time.perf_counter())
            arrival = start + n_bytes / self.bytes_a_second
            self._free_at = arrival
        time.sleep(max(arrival - time.perf_counter(), 0))


class MeteredFileSystem(AbstractFileSystem):
    """It is read-only. fsspec builds its other ways of reading on `cat_file`, so they cross the link too.

    It is no subclass of the local file system, whose files a program may open by itself.
    """

    protocol = "metered"
    root_marker = "/"
    local = LocalFileSystem()
    link: ClassVar[Link]  # of the class, since the program that reads makes its own instances

    def ls(self, path: str, detail: bool = True, **options: Any) -> list[Any]:
        return self.local.ls(self._strip_protocol(path), detail=detail)

    def info(self, path: str, **options: Any) -> dict[str, Any]:
        return self.local.info(self._strip_protocol(path))

    def cat_file(self, path: str, start: int | None = None, end: int | None = None, **options: Any) -> bytes:
        file = Path(self._strip_protocol(path))
        part = range(file.stat().st_size)[start:end]
        with file.open("rb", buffering=0) as opened:  # a buffer would read bytes that are not counted
            opened.seek(part.start)
            data = opened.read(len(part))
        self.link.carry(file, len(data))
        return data


def address_behind(link: Link, path: Path) -> str:
    """Give an address for a local path. From now on, every such address is read through this link."""
    MeteredFileSystem.link = link
    fsspec.register_implementation(MeteredFileSystem.protocol, MeteredFileSystem, clobber=True)
    return f"{MeteredFileSystem.protocol}://{path.resolve()}"
