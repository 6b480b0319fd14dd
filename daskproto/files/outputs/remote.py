"""Outputs at an fsspec address, such as s3://lake/labels.parquet.

An object store shows an object only once it is whole, so one file is replaced by uploading it. Several files
cannot change at once. They are written under a `Claim`, and only where no finished version stands.
"""

import os
import posixpath
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Any, BinaryIO, Self

import fsspec
import pyarrow as pa
from fsspec import AbstractFileSystem

from ...credentials import secrets_in, without_credentials
from ...errors import Message, Option
from ..paths import AnyPath, StorageOptions, filesystem, info_of, is_clutter, without_cache
from ..scratch import new_scratch
from .claims import Claim, refuse_live_writer
from .output import UNFINISHED, Output, Parts, hidden_name

# These have no folders, and show an upload only once it is whole. Any other, such as SFTP, has to rename.
OBJECT_STORES = {"s3", "gs", "gcs", "abfs", "oss", "oci"}
READ_AHEAD = 2**16  # bytes, which hold a header or a footer; s3fs would fetch 50 MiB
FILES_MARKER = ".results.unfinished"  # in a folder, while `replacing_files` writes there
SCRATCH_MARKER = "lock"  # in a shared scratch folder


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
        return replace(self, given=posixpath.join(str(self), name), path=f"{self.path}/{name}")

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.path).suffix.lower()

    @property
    def local_path(self) -> None:
        return None

    @property
    def protocols(self) -> set[str]:
        """The names that the file system goes by, such as s3 and s3a."""
        if isinstance(self.fs.protocol, str):
            return {self.fs.protocol}
        return set(self.fs.protocol)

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
        if self.is_file():
            raise FileExistsError(f"{self} is a file. Give a folder.")
        self._try_writing_in(self.path)

    def check_parts(self, parts: Parts) -> None:
        parts.refuse_others(self)
        # Without the marker alone, the parts so far would read as a whole table.
        refuse_live_writer(self, self / parts.marker, to_delete=self)
        names = self.names()
        if names and parts.marker not in names:
            raise self._cannot_replace(parts.contents)
        self.check_folder()

    # Writing a result

    @contextmanager
    def replacing(self) -> Iterator[Path]:
        with closing(new_scratch()) as scratch:
            draft = scratch.path / f"draft{self.suffix}"  # the suffix gives the format and the content type
            yield draft
            with self._uploading() as destination:
                self.fs.put_file(str(draft), destination)

    @contextmanager
    def replacing_parts(self, parts: Parts) -> Iterator[Output]:
        self.check_parts(parts)
        claim = Claim.take(self / parts.marker)
        try:
            self._delete_all(name for name in self.names() if name != parts.marker)
            yield replace(self, claim=claim)
        except BaseException:
            # The marker stays, since a worker that is still running may yet add its part.
            with suppress(OSError):
                claim.give_up()
            raise
        claim.finish()

    @contextmanager
    def replacing_files(self, names: Sequence[str]) -> Iterator[Output]:
        self.check_folder()
        marker = self / FILES_MARKER
        refuse_live_writer(self, marker, to_delete=marker)
        present = [name for name in names if (self / name).is_file()]
        are_leftovers = marker.is_file() and names[-1] not in present
        if present and not are_leftovers:
            raise self._cannot_replace(", ".join(present))

        claim = Claim.take(marker)
        try:
            self._delete_all(present)
            yield replace(self, claim=claim)
        except BaseException:
            with suppress(OSError):
                claim.check()  # or else the files are another run's
                self._delete_all(reversed(names))
                claim.finish()
            raise
        claim.finish()

    # Writing on the way to a result

    @contextmanager
    def shared_scratch(self, draft: Path) -> Iterator[Output]:
        name = f".{posixpath.basename(self.path)}{UNFINISHED}"
        folder = replace(
            self,
            given=posixpath.join(posixpath.dirname(str(self)), name),
            path=posixpath.join(posixpath.dirname(self.path), name),
        )
        marker = folder / SCRATCH_MARKER
        refuse_live_writer(self, marker, to_delete=folder)
        claim = Claim.take(marker)
        try:
            yield replace(folder, claim=claim)
            claim.check()  # or else some of the pieces may have been another run's
        finally:
            with suppress(OSError):  # what stays is hidden, and the next run deletes it
                claim.check()
                folder._delete_all(name for name in folder.names() if name != SCRATCH_MARKER)
                claim.finish()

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
        with suppress(FileNotFoundError), self._requesting("delete"):
            self.fs.rm_file(self.path)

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
            if self.protocols & OBJECT_STORES:  # where making a folder would make a misspelt bucket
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

    def _delete_all(self, names: Iterable[str]) -> None:
        for name in names:  # one by one, since `fs.rm` would take a bracket in the path for a wildcard
            (self / name).delete()

    def _cannot_replace(self, contents: str) -> FileExistsError:
        return FileExistsError(
            f"{self} already holds {contents}, and a remote folder's files cannot be replaced all at once. "
            "Choose a new folder, or delete the old files first."
        )
