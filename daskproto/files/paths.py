"""Paths, and telling when files have changed."""

import hashlib
import os
import re
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import fsspec
from fsspec import AbstractFileSystem

from .concurrency import concurrently

AnyPath = str | os.PathLike[str]  # a local path, or an address such as s3://lake/table
StorageOptions = dict[str, Any] | None  # for fsspec
FileInfo = dict[str, Any]  # what fsspec knows of a path, such as its "type" and "size"

# A protocol, or a chain of them as in filecache::s3://. One letter would be a Windows drive, and one
# slash is enough because a Path turns s3://lake into s3:/lake.
ADDRESS = re.compile(r"(\w+::)*[A-Za-z][\w+.-]+:[/\\]")
# The ways to write a local path as an address: file:/, file:/// and file://localhost/.
LOCAL_PROTOCOL = re.compile(r"^(file|local):(//(localhost(?=/))?|(?=/))")
# fsspec's caches, which go in front of an address.
CACHES = re.compile(r"^((filecache|simplecache|blockcache|cached)::)+")
# These have no folders, and show an upload only once it is whole. Any other, such as SFTP, has to rename.
OBJECT_STORES = {"s3", "gs", "gcs", "abfs", "oss", "oci"}
# What macOS and Windows add to any folder that they show.
CLUTTER_NAMES = (".DS_Store", "Thumbs.db", "desktop.ini")
# The entries of a FileInfo that change with the file. A disk has the time, and an object store the tag.
STAMPED_FACTS = ("name", "size", "mtime", "ETag")


def local_output(path: AnyPath) -> Path:
    """Give the absolute path that an output goes to, with links followed. A remote address is refused."""
    name = local_name(path)
    if name is None:
        raise ValueError(f"{path} is a remote address, but a local path is needed here.")
    return Path(name).expanduser().resolve()


def without_cache(path: AnyPath, storage_options: StorageOptions) -> tuple[str, StorageOptions]:
    """Give the path behind any caches, as in filecache::s3://lake, and the options that are meant for it."""
    path = os.fspath(path)
    behind = CACHES.sub("", path)
    if behind == path or "::" in behind:
        return behind, storage_options
    if not storage_options:
        return behind, None
    # The options of a chain are grouped by protocol, and those of a single one are not.
    protocol = behind.partition("://")[0]
    return behind, storage_options.get(protocol)


def local_name(path: AnyPath) -> str | None:
    """Give the plain name of a path on this machine, or None for a remote one."""
    uncached = CACHES.sub("", os.fspath(path))
    name = LOCAL_PROTOCOL.sub("", uncached)
    if "://" in name or ADDRESS.match(name):
        return None
    return name


def filesystem(path: AnyPath, storage_options: StorageOptions = None) -> tuple[AbstractFileSystem, str]:
    """Give the file system of a path, and the absolute path within it."""
    path = os.fspath(path)
    name = local_name(path)
    if name is not None:
        absolute = os.path.abspath(os.path.expanduser(name))
        return fsspec.filesystem("file"), Path(absolute).as_posix()
    if "://" not in path:
        raise ValueError(f"{path} is an address that lacks a slash. Give it as text, since a Path drops one.")
    options = storage_options or {}
    if CACHES.match(path):
        # fsspec would hand back an earlier cache of this process, and with it the old rows of a changed file.
        options = {"skip_instance_cache": True} | options
    try:
        fs, within = fsspec.core.url_to_fs(path, **options)
    except ImportError:
        raise ValueError(f"Reading {path} needs its fsspec package; for S3, `pip install s3fs`.") from None
    fs.invalidate_cache()  # an earlier use may have left listings that are out of date
    return fs, within.rstrip("/")


def protocols_of(fs: AbstractFileSystem) -> set[str]:
    """Give the names that a file system goes by, such as s3 and s3a."""
    return {fs.protocol} if isinstance(fs.protocol, str) else set(fs.protocol)


def is_local(fs: AbstractFileSystem) -> bool:
    return "file" in protocols_of(fs)


def is_object_store(fs: AbstractFileSystem) -> bool:
    return bool(protocols_of(fs) & OBJECT_STORES)


def is_clutter(name: str) -> bool:
    """Tell whether a file is one of those that macOS and Windows add to any folder."""
    # On a disk that is not its own, macOS keeps each file's attributes in a twin that starts so.
    return name.startswith("._") or name in CLUTTER_NAMES


def digest(*parts: object) -> str:
    """Give a hash of values that their `repr` describes in full. It is the same in every process."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def info_of(fs: AbstractFileSystem, path: str) -> FileInfo:
    """Describe a path, if it exists. Unlike `fs.exists`, this never takes a failed request for a no."""
    try:
        return fs.info(path)
    except (FileNotFoundError, NotADirectoryError):
        return {}


def stamp_infos(infos: Iterable[FileInfo]) -> str:
    return digest([[info.get(fact) for fact in STAMPED_FACTS] for info in infos])


def stamp_files(fs: AbstractFileSystem, paths: Sequence[str]) -> str:
    """Give a stamp that changes when one of these files does, or appears, or goes."""
    fs.invalidate_cache()
    return stamp_infos(concurrently(fs, partial(info_of, fs), paths))


def stamp_folders(fs: AbstractFileSystem, folders: Sequence[str]) -> str:
    """Give a stamp that changes when any file under these folders does."""
    fs.invalidate_cache()
    listings = concurrently(fs, partial(fs.find, detail=True), folders)
    return stamp_infos(info for listing in listings for info in listing.values())
