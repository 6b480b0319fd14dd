"""What a reader is given: the files or the folder that it recognised, and what the user asked for."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import partial
from pathlib import Path
from typing import Any, Self

from fsspec import AbstractFileSystem

from ..errors import Message, Option
from ..files.concurrency import concurrently
from ..files.paths import filesystem, info_of, is_local, stamp_files, stamp_infos, without_cache
from ..files.search import Found, all_files, has_tag, stamp_found
from ..filters.conditions import Condition, condition_of
from ..schema.choices import Choices
from ..table.source import Watch
from .headers import FileDialect
from .text.column_types import Spelling

DIALECT_OPTIONS = tuple(field.name for field in fields(FileDialect))  # each applies to some formats only
SPELLING_OPTIONS = tuple(field.name for field in fields(Spelling))  # these apply to text from any source
READ_OPTIONS = (*DIALECT_OPTIONS, *SPELLING_OPTIONS, "missing", "filters", "storage_options")

Partition = dict[str, Any]  # columns with one value for a whole file, as its `name=value` folders give them
ShowPath = Callable[[str], str]  # spells a path within a file system as the user would


@dataclass(frozen=True)
class ReadOptions:
    """The user's read options, checked and grouped. `missing` is not here, since it joins the `Choices`."""

    dialect: FileDialect
    spelling: Spelling
    storage: dict[str, Any] | None  # for fsspec
    condition: Condition | None  # that the rows have to meet

    @classmethod
    def of(cls, given: dict[str, Any]) -> Self:
        unknown = given.keys() - READ_OPTIONS
        if unknown:
            known = Message.joined(", ", [Option(name) for name in READ_OPTIONS])
            raise TypeError(
                Message(f"{min(unknown)!r} is not an option. The options for files are ", known, ".")
            )
        dialect = {name: given[name] for name in DIALECT_OPTIONS if name in given}
        spelling = {name: given[name] for name in SPELLING_OPTIONS if name in given}
        return cls(
            FileDialect(**dialect),
            Spelling(**spelling),
            given.get("storage_options"),
            condition_of(given.get("filters")),
        )


@dataclass(frozen=True)
class Request:
    """What was asked of a reader."""

    choices: Choices  # still as the user gave them, by name or by position
    options: ReadOptions
    scratch: Path | None  # where a reader may make a scratch folder; None for the system's own place
    spools: bool = True  # False where the results are lazy, and will read the source itself


@dataclass(frozen=True, kw_only=True)
class Files:
    """The files of one table, which all have one format."""

    fs: AbstractFileSystem
    root: str  # a folder above them all
    partitions: Mapping[str, Partition]  # by each file's absolute path, in the table's order
    show_path: ShowPath
    sizes: Mapping[str, int]  # in bytes, by path
    stamp: str  # what `watch` gave when they had those sizes
    watch: Watch

    @classmethod
    def of(
        cls,
        fs: AbstractFileSystem,
        searched: Sequence[Found],
        *,
        root: str,
        partitions: Mapping[str, Partition],
        show_path: ShowPath,
    ) -> Self:
        """Describe the files in `partitions`, by the search that found them if that has said enough."""
        paths = list(partitions)
        listed = all_files(searched)
        infos = [listed.get(path, {}) for path in paths]
        if all(has_tag(info) for info in infos):
            watch = partial(stamp_found, fs, [found.given for found in searched], paths)
        else:
            infos = concurrently(fs, fs.info, paths)
            watch = partial(stamp_files, fs, paths)
        return cls(
            fs=fs,
            root=root,
            partitions=partitions,
            show_path=show_path,
            sizes={path: info["size"] for path, info in zip(paths, infos, strict=True)},
            stamp=stamp_infos(infos),
            watch=watch,
        )

    @property
    def paths(self) -> list[str]:
        return list(self.partitions)

    @property
    def local_path(self) -> str | None:
        """A path that workers have to see, if they read these files in place."""
        if self.partitions and is_local(self.fs):
            return next(iter(self.partitions))
        return None

    def watcher(self) -> Watch:
        return self.watch

    def as_shown(self, rows_by_path: Mapping[str, int]) -> dict[str, int]:
        """Give the numbers of rows under the files' paths as the user would spell them."""
        return {self.show_path(path): n_rows for path, n_rows in rows_by_path.items()}


@dataclass(frozen=True, kw_only=True)
class Folder:
    """A folder that was given alone, and may be one table as a whole."""

    given: str  # as the user spelt it, with any cache, as in filecache::s3://lake
    storage_options: dict[str, Any] | None
    fs: AbstractFileSystem
    path: str  # absolute, within the file system
    show_path: ShowPath

    def holds(self, name: str) -> bool:
        return bool(info_of(self.fs, f"{self.path}/{name}"))

    def uncached(self) -> tuple[AbstractFileSystem, dict[str, Any] | None]:
        """Give the file system behind any cache, and its options.

        zarr and deltalake open their own connections, which go through no cache.
        """
        address, options = without_cache(self.given, self.storage_options)
        fs, _ = filesystem(address, options)
        return fs, options
