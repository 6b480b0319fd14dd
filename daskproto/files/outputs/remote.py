"""Outputs at an fsspec address, such as s3://lake/labels.parquet.

An object store shows an object only once it is whole, so one file is replaced by uploading it. Several files
cannot change at once. They are written under a `Claim`, as drafts.py describes.
"""

import os
import posixpath
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Any, BinaryIO, Self

import fsspec
import pyarrow as pa
from fsspec import AbstractFileSystem

from ...credentials import secrets_in, without_credentials
from ...errors import Message, Option
from ..concurrency import concurrently
from ..paths import (
    AnyPath,
    StorageOptions,
    filesystem,
    info_of,
    is_clutter,
    is_object_store,
    protocols_of,
    without_cache,
)
from ..scratch import new_scratch
from . import drafts
from .claims import Claim, claiming, refuse_rivals
from .output import PARTS_WORK, UNFINISHED, Output, Parts, hidden_name

READ_AHEAD = 2**16  # bytes, which hold a header or a footer; s3fs would fetch 50 MiB


def own_options(address: str, storage_options: StorageOptions) -> dict[str, Any]:
    """Give the options for one address. They may be grouped by protocol, as a cached input needs them."""
    options = storage_options or {}
    if "::" in address:  # fsspec shares them out along a chain
        return options
    protocol = address.partition("://")[0]
    if protocol in options:
        return options[protocol]
    protocols = fsspec.available_protocols()
    return {name: value for name, value in options.items() if name not in protocols}


@contextmanager
def explaining(verb: str, address: AnyPath, secrets: Iterable[str]) -> Iterator[None]:
    """Turn whatever a file system raises into an error that names the address, and holds no credential."""
    try:
        yield
    except Exception as error:
        cause = without_credentials(str(error) or type(error).__name__, secrets).rstrip(".")
        message = Message(
            f"Could not {verb} {address} ({cause}). Check the address, that its bucket exists, and ",
            Option("storage_options"),
            ".",
        )
        for kind in (FileNotFoundError, PermissionError, ValueError):
            if isinstance(error, kind):
                raise kind(message) from None
        raise OSError(message) from None


@dataclass(frozen=True, kw_only=True, repr=False)
class RemoteOutput(Output):
    fs: AbstractFileSystem
    path: str  # within the file system
    secrets: tuple[str, ...]  # which no message may show
    claim: Claim | None = None  # on the folder that this is in, which has to hold for each upload
    files_suffix: str = ""  # which the files in this folder have after the names that they go by

    @classmethod
    def at(cls, given: AnyPath, storage_options: StorageOptions) -> Self:
        # A cache would put off the upload, and give an old model for a new one.
        address, _ = without_cache(given, None)
        options = own_options(address, storage_options)
        secrets = tuple(secrets_in(options))
        shown = without_credentials(os.fspath(given))
        with explaining("reach", shown, secrets):
            fs, path = filesystem(address, options)
        return cls(given=shown, fs=fs, path=path, secrets=secrets)

    def __truediv__(self, name: str) -> Self:
        path = f"{self.path}/{name}{self.files_suffix}"
        return replace(self, given=posixpath.join(str(self), name), path=path, files_suffix="")

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.path).suffix.lower()

    @property
    def local_path(self) -> None:
        return None

    @property
    def protocols(self) -> set[str]:
        return protocols_of(self.fs)

    # Reading

    def is_file(self) -> bool:
        return self._type() == "file"

    def names(self) -> list[str]:
        if self._type() != "directory":
            return []
        with self._requesting("list"):
            paths = [path.rstrip("/") for path in self.fs.ls(self.path, detail=False)]
        # Some tools mark a folder with an empty object of the folder's own name.
        names = [posixpath.basename(path) for path in paths if path != self.path]
        return [name for name in names if not is_clutter(name)]

    def files(self) -> list[str]:
        """Give every file under this folder, as its path within it."""
        with self._requesting("list"):
            self.fs.invalidate_cache()  # of the folders within, too
            paths = self.fs.find(self.path)
        return [path.removeprefix(f"{self.path}/") for path in paths if path != self.path]

    def read_bytes(self) -> bytes:
        with self._requesting("read"):
            return self.fs.cat_file(self.path)

    @contextmanager
    def open(self) -> Iterator[BinaryIO]:
        with self._requesting("read"), self.fs.open(self.path, "rb", block_size=READ_AHEAD) as file:
            yield file

    # Checks before the long work

    def check_file(self) -> None:
        if self._type() == "directory":
            raise IsADirectoryError(f"{self} is a folder. Give the name of a file.")
        self._try_writing_in(posixpath.dirname(self.path))

    def check_folder(self) -> None:
        self.refuse_file()
        self._try_writing_in(self.path)

    def refuse_file(self) -> None:
        if self.is_file():
            raise FileExistsError(f"{self} is a file. Give a folder.")

    def check_parts(self, parts: Parts) -> None:
        parts.refuse_others(self)
        refuse_rivals(self, self / PARTS_WORK)
        self.check_folder()

    # Writing a result

    @contextmanager
    def replacing(self) -> Iterator[Path]:
        with closing(new_scratch()) as scratch:
            draft = scratch.path / f"draft{self.suffix}"  # the suffix gives the format and the content type
            yield draft
            with self._uploading() as destination:
                self.fs.put_file(str(draft), destination)

    def replacing_parts(self, parts: Parts) -> AbstractContextManager[Output]:
        return drafts.replacing_parts(self, parts)

    def replacing_files(self, names: Sequence[str]) -> AbstractContextManager[Output]:
        return drafts.replacing_files(self, names)

    # Writing on the way to a result

    @contextmanager
    def shared_scratch(self, draft: Path) -> Iterator[Output]:
        name = f".{posixpath.basename(self.path)}{UNFINISHED}"
        folder = replace(
            self,
            given=posixpath.join(posixpath.dirname(str(self)), name),
            path=posixpath.join(posixpath.dirname(self.path), name),
        )
        with claiming(self, folder) as claim:
            with drafts.drafting(folder, claim) as pieces:
                yield pieces
            drafts.tidy(claim)

    @contextmanager
    def creating(self) -> Iterator[pa.NativeFile]:
        buffer = pa.BufferOutputStream()
        yield buffer
        self.write_bytes(buffer.getvalue().to_pybytes())

    def write_bytes(self, data: bytes) -> None:
        with self._uploading() as destination:
            self.fs.pipe_file(destination, data)

    def make_folder(self) -> None:
        """Leave it to each upload, which makes its own folder where one is needed."""

    def delete(self) -> None:
        with suppress(FileNotFoundError), explaining("delete", self.given, self.secrets):
            self.fs.rm_file(self.path)

    # Rearranging files

    def for_each(self, request: Callable[[str], None], names: Sequence[str]) -> None:
        """Make a request for each of some files, many at once where the file system allows it."""
        concurrently(self.fs, request, names)

    def copy_to(self, target: "RemoteOutput") -> None:
        """Copy this file, so that it appears whole. An object store does so without a download."""
        if is_object_store(self.fs):
            with explaining("write", target.given, self.secrets):
                self.fs.cp_file(self.path, target.path)
            return
        with target.replacing() as local, self._requesting("read"):
            self.fs.get_file(self.path, str(local))

    def hand_over(self, target: "RemoteOutput") -> None:
        """Put this file at `target` by the cheapest means. It may stay here too."""
        if is_object_store(self.fs):
            self.copy_to(target)
            return
        with target._requesting("write"):
            self.fs.mv(self.path, target.path)

    def delete_all(self, names: Sequence[str]) -> None:
        # One by one, since `fs.rm` would take a bracket in the path for a wildcard.
        self.for_each(lambda name: (self / name).delete(), names)

    def delete_tree(self, spare: Callable[[str], bool]) -> None:
        """Delete the files under this folder, but for those that `spare` picks by their paths within it."""
        self.delete_all([name for name in self.files() if not spare(name)])
        if is_object_store(self.fs):
            return
        with self._requesting("list"):
            entries = self.fs.find(self.path, withdirs=True, detail=True)
        for path in sorted(entries, reverse=True):  # so a folder comes after those within it
            name = path.removeprefix(f"{self.path}/")
            if entries[path]["type"] == "directory" and path != self.path and not spare(name):
                (self / name).remove_if_empty()

    def remove_if_empty(self) -> None:
        if not is_object_store(self.fs):  # which has no folders, and would take this for a bucket
            with suppress(OSError):
                self.fs.rmdir(self.path)

    # Requests

    @contextmanager
    def _requesting(self, verb: str) -> Iterator[None]:
        self.fs.invalidate_cache(self.path)  # other processes write here too
        with explaining(verb, self.given, self.secrets):
            yield

    @contextmanager
    def _uploading(self) -> Iterator[str]:
        """Give a path in the file system to upload this file to, so that it appears here whole."""
        if self.claim:
            self.claim.check()
        with self._requesting("write"):
            if is_object_store(self.fs):  # where making a folder would make a misspelt bucket
                yield self.path
                return
            folder = posixpath.dirname(self.path)
            self.fs.makedirs(folder, exist_ok=True)
            aside = posixpath.join(folder, hidden_name())
            try:
                yield aside
                self.fs.mv(aside, self.path)
            except BaseException:
                with suppress(OSError):
                    self.fs.rm_file(aside)
                raise

    def _type(self) -> str | None:
        with self._requesting("reach"):
            return info_of(self.fs, self.path).get("type")

    def _try_writing_in(self, folder: str) -> None:
        """Write an empty file and delete it, since nothing less shows that the credentials allow both."""
        probe = replace(self, path=posixpath.join(folder, hidden_name()))
        probe.write_bytes(b"")
        probe.delete()
