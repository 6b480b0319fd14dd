"""Outputs on a disk, which are built aside and renamed into place."""

import os
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, Self

import pyarrow as pa

from ..paths import AnyPath, is_clutter, local_output
from ..staging import publish, replacing, staging, staging_in
from .output import Output, Parts, hidden_name


@dataclass(frozen=True, kw_only=True, repr=False)
class LocalOutput(Output):
    path: Path  # absolute

    @classmethod
    def at(cls, given: AnyPath) -> Self:
        return cls(given=given, path=local_output(given))

    def __truediv__(self, name: str) -> Self:
        return type(self)(given=self.path / name, path=self.path / name)

    @property
    def suffix(self) -> str:
        return self.path.suffix.lower()

    @property
    def local_path(self) -> Path:
        return self.path

    def is_file(self) -> bool:
        return self.path.is_file()

    def names(self) -> list[str]:
        if not self.path.is_dir():
            return []
        return [name for name in os.listdir(self.path) if not is_clutter(name)]

    def read_bytes(self) -> bytes:
        return self.path.read_bytes()

    def open(self) -> BinaryIO:
        return self.path.open("rb")

    def replacing(self) -> AbstractContextManager[Path]:
        return replacing(self.given)

    @contextmanager
    def replacing_parts(self, parts: Parts) -> Iterator[Output]:
        with staging(self.path) as staged:
            parts.refuse_others(self)
            folder = staged / self.path.name
            folder.mkdir()
            yield self.at(folder)
            publish(staged, [self.path.name])

    @contextmanager
    def replacing_files(self, names: Sequence[str]) -> Iterator[Output]:
        with staging_in(self.given, names) as folder:
            yield self.at(folder)

    def shared_scratch(self, draft: Path) -> AbstractContextManager[Output]:
        return nullcontext(self.at(draft.parent))

    def creating(self) -> AbstractContextManager[pa.NativeFile]:
        return pa.OSFile(str(self.path), "wb")

    def write_bytes(self, data: bytes) -> None:
        aside = self.path.with_name(hidden_name())
        try:
            aside.write_bytes(data)
            with suppress(FileNotFoundError):  # a second run of the same work cleared it away
                aside.replace(self.path)
        finally:
            aside.unlink(missing_ok=True)

    def make_folder(self) -> None:
        self.path.mkdir(parents=True, exist_ok=True)

    def delete(self) -> None:
        self.path.unlink(missing_ok=True)
