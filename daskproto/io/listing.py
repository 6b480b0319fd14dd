"""Which files a table is made of, and which paths would become part of it."""

import logging
import os
import posixpath
import re
from collections.abc import Collection, Mapping, Sequence
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple
from urllib.parse import unquote

from fsspec import AbstractFileSystem
from fsspec.utils import glob_translate

from ..files.concurrency import concurrently
from ..files.paths import is_local, local_output
from ..files.search import Found, existing, pattern_root, search
from ..table.values import first_few
from .registry import TEXT, FileReader, reader_by_magic, reader_by_suffix
from .request import Files, Partition, ShowPath

log = logging.getLogger("daskproto")

# Passed over in silence: names that start with . or _ and are no `name=value` folders, Excel's
# locks, and SAS's catalogues of labels.
HIDDEN = re.compile(r"(^|/)([._]|~\$)[^/=]*(/|$)|\.sas7bcat$")
# Passed over with a notice: the documents, pictures and code that people keep beside their data.
NO_TABLE = re.compile(
    r"(^|/)(readme|licen[cs]e)(\.txt)?$"
    r"|\.(md|rst|pdf|docx|html?|png|jpe?g|svg|json|ya?ml|toml|ini|log|crc|md5|sha256|names|py|ipynb|r|sh|sql)$",
    re.IGNORECASE,
)
# A folder that marks each format which keeps deleted rows on disk, and what to do about it.
VERSIONED = {
    "_delta_log": "a Delta table. Give that folder alone",
    ".hoodie": "a Hudi table. Export it as plain Parquet",
}
# The end of a path that lies below such a table's own folder: its partitions, or its log.
BELOW_VERSIONED = re.compile(r"(/[^/]*=[^/]*)*(/_delta_log|/\.hoodie(/.*)?)?$")
# What follows `name=` in the folder of the rows that have no value.
MISSING_PARTITIONS = ("", "__HIVE_DEFAULT_PARTITION__")
# Numbers in names are padded to this many digits, which hold any 64-bit count or time.
SORTED_DIGITS = 20


class File(NamedTuple):
    path: str  # absolute, within its file system
    root: str  # the folder that it was listed from; `name=value` folders below that are columns


def natural_order(path: str) -> str:
    """Give a key that sorts part.2 before part.10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(SORTED_DIGITS), path)


def refuse_iceberg(fs: AbstractFileSystem, searched: Sequence[Found]) -> None:
    # Iceberg keeps its log beside its data folder.
    beside = {found.root: re.sub("/data$", "/metadata", found.root) for found in searched}
    possible_logs = [folder for root, folder in beside.items() if folder != root]
    logs = {folder: fs.ls(folder, detail=False) for folder in existing(fs, possible_logs, searched)}
    for found in searched:
        paths = [*found.files, *logs.get(beside[found.root], [])]
        if any(re.search(r"/metadata/[^/]*\.metadata\.json$", path) for path in paths):
            raise ValueError(f"{found.root} holds an Iceberg table. Export it as plain Parquet.")


def refuse_versioned(fs: AbstractFileSystem, searched: Sequence[Found]) -> None:
    """Refuse files in, above or below a table whose own log says which of them count."""
    refuse_iceberg(fs, searched)
    roots = {found.root for found in searched}
    parents = {path.rpartition("/")[0] for found in searched for path in found.files}
    folders = {BELOW_VERSIONED.sub("", folder) for folder in roots | parents}
    markers = [f"{folder}/{marker}" for folder in sorted(folders) for marker in VERSIONED]
    present = existing(fs, markers, searched)
    if present:
        folder, _, marker = present[0].rpartition("/")
        raise ValueError(f"{folder} is {VERSIONED[marker]}, since some of its files may hold deleted rows.")


def possible_tables(found: Found) -> list[str]:
    """Give, in order, those of the files that could hold rows."""
    if found.kind == "file":
        return [found.given]
    root = found.root
    visible = [path for path in found.files if not HIDDEN.search(path[len(root) :])]
    # Object stores mark folders with empty files. One that is named as a table is left for its reader.
    visible = [path for path in visible if found.files[path]["size"] or reader_by_suffix(path)]
    visible.sort(key=natural_order)
    skipped = [path for path in visible if NO_TABLE.search(path)]
    if skipped:
        log.warning("Skipped files that hold no table: %s.", first_few(skipped))
    return [path for path in visible if not NO_TABLE.search(path)]


def recognise_files(fs: AbstractFileSystem, paths: Sequence[str]) -> dict[str, FileReader]:
    """Give the reader of each file that has one, by its suffix or else by its first bytes."""
    readers = {path: reader_by_suffix(path) for path in paths}
    unnamed = [path for path, reader in readers.items() if not reader]
    by_magic = concurrently(fs, partial(reader_by_magic, fs), unnamed)
    readers.update(zip(unnamed, by_magic, strict=True))
    return {path: reader for path, reader in readers.items() if reader}


def check_recognised(given: str, paths: Sequence[str], recognised: Mapping[str, FileReader]) -> None:
    """Refuse a folder or pattern unless it has some `paths`, and each of them has a reader."""
    unknown = [path for path in paths if path not in recognised]
    if len(unknown) == len(paths):
        raise ValueError(
            f"{given} is not a store, and holds no Parquet, CSV or other file that is named as a table."
        )
    if unknown:
        raise ValueError(
            f"{given} holds files that are not named as tables: {first_few(unknown)}. "
            "Rename or move them, or give a pattern that matches only the table's files."
        )


def table_files(fs: AbstractFileSystem, searched: Sequence[Found]) -> dict[str, FileReader]:
    """Give the files of the table, in order, each with its reader."""
    candidates = [possible_tables(found) for found in searched]
    recognised = recognise_files(fs, [path for paths in candidates for path in paths])
    readers = {}
    for found, paths in zip(searched, candidates, strict=True):
        if found.kind != "file":
            check_recognised(found.given, paths, recognised)
        for path in paths:
            if path in readers:
                raise ValueError(f"{path} is given twice, so its rows would count twice.")
            readers[path] = recognised.get(path, TEXT)
    return readers


def only_reader(readers: Mapping[str, FileReader]) -> FileReader:
    """Give the one reader that all these paths have."""
    by_format: dict[str, list[str]] = {}
    for path, reader in readers.items():
        by_format.setdefault(reader.name, []).append(path)
    if len(by_format) > 1:
        kinds = " and ".join(f"{name} files ({first_few(paths)})" for name, paths in by_format.items())
        raise ValueError(f"The table mixes {kinds}. Give a pattern that matches one kind.")
    return next(iter(readers.values()))


def list_table(
    fs: AbstractFileSystem, given: Sequence[str], show_path: ShowPath, wanted: Collection[Any]
) -> tuple[FileReader, Files]:
    """List several files, folders or patterns as one table, which has one format and each file once."""
    searched = search(fs, given)
    for found in searched:
        if not found.kind and not found.files:
            raise FileNotFoundError(f"{found.given} does not exist.")
    refuse_versioned(fs, [found for found in searched if found.kind != "file"])
    readers = table_files(fs, searched)
    reader = only_reader(readers)

    # The common prefix may end in the middle of a name.
    root = os.path.commonprefix([f"{found.root}/" for found in searched]).rpartition("/")[0]
    root = above_partitions(root, wanted)
    values = partition_values([File(path, root) for path in readers])
    partitions = dict(zip(readers, values, strict=True))
    return reader, Files.of(fs, searched, root=root, partitions=partitions, show_path=show_path)


def above_partitions(root: str, wanted: Collection[Any]) -> str:
    """Move up past the `name=value` folders of wanted columns, as when a model is given one day of a lake."""
    highest = root
    folder = root
    while "=" in posixpath.basename(folder):
        folder, partition = posixpath.split(folder)
        if unquote(partition.partition("=")[0]) in wanted:
            highest = folder
    return highest


def named_folders(file: File) -> Partition:
    """Read the `name=value` folders between a file and its root."""
    found: Partition = {}
    for name, quoted in re.findall(r"([^/=]+)=([^/]*)/", file.path[len(file.root) :]):
        value = unquote(quoted)
        found[unquote(name)] = None if value in MISSING_PARTITIONS else value
    return found


def partition_values(files: Sequence[File]) -> list[Partition]:
    """Give each file a value for every name in any file's folders, as text that is typed like any other."""
    partitions = [named_folders(file) for file in files]
    names = dict.fromkeys(name for partition in partitions for name in partition)
    return [{name: partition.get(name) for name in names} for partition in partitions]


def shown_path(fs: AbstractFileSystem, path: str, given: str) -> str:
    """Spell a listed file's path as the user did: an address, absolute, or from the working folder."""
    if not is_local(fs):
        return fs.unstrip_protocol(path)
    if os.path.isabs(os.path.expanduser(given)):
        return path
    return Path(os.path.relpath(path)).as_posix()


def would_be_listed(output: Path, given: str) -> bool:
    """Tell whether a folder or pattern would take in a file or folder at `output`."""
    if os.path.isfile(given):
        return False
    folder = given if os.path.isdir(given) else pattern_root(given)
    root = Path(folder).resolve()
    if not output.is_relative_to(root):
        return False
    return is_listed(output.relative_to(root).as_posix(), wildcards=given[len(folder) :])


def is_listed(below_root: str, wildcards: str) -> bool:
    """Tell whether a path is taken in by the end of a pattern, or by a whole folder if that is empty."""
    within = PurePosixPath(below_root)
    if NO_TABLE.search(within.name) or HIDDEN.search("/".join(within.parts)):
        return False
    pattern = glob_translate(wildcards.strip("/") or "**")
    # A folder that matches brings all that is below it. The last parent is the root itself.
    return any(re.match(pattern, str(path)) for path in (within, *within.parents[:-1]))


def protect(inputs: Sequence[str], path: str | os.PathLike[str]) -> None:
    """Refuse an output that would replace or join one of the `inputs`: absolute paths and patterns."""
    output = local_output(path)
    for given in inputs:
        if output.exists() and os.path.exists(given) and output.samefile(given):
            raise ValueError(f"{path} is an input, and would be overwritten. Choose another output.")
        in_store = output.is_relative_to(Path(given).resolve()) and os.path.isfile(f"{given}/zarr.json")
        if in_store or would_be_listed(output, given):
            raise ValueError(f"{path} would become part of the input {given}. Choose an output outside it.")
