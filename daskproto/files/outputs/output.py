"""What a writer may ask of the place that it writes to."""

import os
import re
import uuid
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, Self

import pyarrow as pa

from ..paths import AnyPath

UNFINISHED = ".partial"  # the suffix of a file that is being written
PARTS_WORK = f".parts{UNFINISHED}"  # in a remote folder of parts, for the lock and the next version
# Parts that replace remote ones end in a tag of this many digits, as in labels-00000000-9f3a61c2.parquet.
TAG_DIGITS = 8
TAG = re.compile(rf"-[0-9a-f]{{{TAG_DIGITS}}}(?=\.\w+$)")


def hidden_name() -> str:
    """Give a new name for a file that is being written, which readers of its folder pass over."""
    return f".{uuid.uuid4().hex}{UNFINISHED}"


def is_hidden_name(name: str) -> bool:
    """Tell whether `hidden_name` gave this name."""
    return bool(re.fullmatch(rf"\.[0-9a-f]{{32}}{re.escape(UNFINISHED)}", name))


def tagged(name: str, run: str) -> str:
    stem, suffix = os.path.splitext(name)
    return f"{stem}-{run[:TAG_DIGITS]}{suffix}"


@dataclass(frozen=True, kw_only=True)
class Parts:
    """A kind of folder whose files make up one table."""

    contents: str  # what the parts hold, for messages
    pattern: str  # which the name of every part matches
    # Where the parts appear one by one, a file of this name is among them until all are there. It looks like
    # the first part and is none, so a reader of the folder fails, and does not take some rows for all.
    marker: str

    def refuse_others(self, folder: "Output") -> None:
        """Raise if `folder` is anything but such parts, or nothing."""
        if folder.is_file() or not all(self._owns(name) for name in folder.names()):
            raise FileExistsError(
                f"{folder} holds something other than {self.contents}. Choose another folder."
            )

    def is_part(self, name: str) -> bool:
        return any(re.fullmatch(self.pattern, spelling) for spelling in (name, TAG.sub("", name)))

    def _owns(self, name: str) -> bool:
        return self.is_part(name) or is_hidden_name(name) or name in (self.marker, PARTS_WORK)


@dataclass(frozen=True, kw_only=True, repr=False)
class Output(ABC):
    """A file or a folder on some file system, which need not exist yet. It can be sent to a worker."""

    given: AnyPath  # as the user spelt it, but without credentials

    def __str__(self) -> str:
        return os.fspath(self.given)

    def __repr__(self) -> str:
        return f"<Output {self}>"

    @abstractmethod
    def __truediv__(self, name: str) -> Self:
        """Give a file in this folder."""

    @property
    @abstractmethod
    def suffix(self) -> str:
        """The end of the name, such as ".csv", in lower case."""

    @property
    @abstractmethod
    def local_path(self) -> Path | None:
        """The path that a worker has to see in order to write here. A remote output has none."""

    # Reading

    @abstractmethod
    def is_file(self) -> bool: ...

    @abstractmethod
    def names(self) -> list[str]:
        """Give the names in this folder, without clutter. There are none if it is not there."""

    @abstractmethod
    def read_bytes(self) -> bytes: ...

    @abstractmethod
    def open(self) -> AbstractContextManager[BinaryIO]:
        """Open this file, to read a little of it."""

    # Checks before the long work. A disk needs none: it has no credentials, and can replace anything safely.

    def check_file(self) -> None:  # noqa: B027
        """Raise if a file cannot be written here."""

    def check_folder(self) -> None:  # noqa: B027
        """Raise if files cannot be written in this folder."""

    def check_parts(self, parts: Parts) -> None:  # noqa: B027
        """Raise if `replacing_parts` would."""

    # Writing a result. If the block fails or is killed, any earlier version stays whole. Several remote files
    # then change places one by one, and a kill in that short step leaves no version that passes for whole.

    @abstractmethod
    def replacing(self) -> AbstractContextManager[Path]:
        """Give a local path to write a file at. The whole file then takes this one's place."""

    @abstractmethod
    def replacing_parts(self, parts: Parts) -> AbstractContextManager["Output"]:
        """Give a folder for workers to write parts in. They can be read here once all are written."""

    @abstractmethod
    def replacing_files(self, names: Sequence[str]) -> AbstractContextManager["Output"]:
        """Give a folder to write these files in, in this order. They end up here, beside any others.

        Whoever finds the last of them finds them all, and all from one run.
        """

    # Writing on the way to a result, with no lock

    @abstractmethod
    def shared_scratch(self, draft: Path) -> AbstractContextManager["Output"]:
        """Give a folder that workers can reach, for the pieces of the `draft` that `replacing` gave."""

    @abstractmethod
    def creating(self) -> AbstractContextManager[pa.NativeFile]:
        """Open a new file of a chunk's size, in a folder that `replacing_parts` or `shared_scratch` gave."""

    @abstractmethod
    def write_bytes(self, data: bytes) -> None:
        """Write a small file, which appears whole or not at all."""

    @abstractmethod
    def make_folder(self) -> None:
        """Make this folder, if it is not there and the file system has folders."""

    @abstractmethod
    def delete(self) -> None:
        """Delete this file, if it is there."""
