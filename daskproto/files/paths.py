"""Paths, and telling when files have changed."""

import hashlib
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import fsspec

# A protocol, or a chain of them as in filecache::s3://. One letter would be a Windows drive, and one
# slash is enough because a Path turns s3://lake into s3:/lake.
ADDRESS = re.compile(r"(\w+::)*[A-Za-z][\w+.-]+:[/\\]")
LOCAL_PROTOCOL = re.compile(r"^(file|local):(//(localhost(?=/))?|(?=/))")
CACHES = re.compile(r"^((filecache|simplecache|blockcache|cached)::)+")


def local_output(path: str | os.PathLike[str]) -> Path:
    """Give the absolute path that an output goes to, with links followed. A remote address is refused."""
    name = local_name(path)
    if name is None:
        raise ValueError(
            f"{path} is a remote address, and only a store can be written to one. "
            "Write to a local path, and copy the result there."
        )
    return Path(name).expanduser().resolve()


def without_cache(path: Any, storage_options: dict[str, Any] | None) -> tuple[str, dict[str, Any] | None]:
    """Give the path behind any caches, as in filecache::s3://lake, and the options that are meant for it."""
    path = os.fspath(path)
    behind = CACHES.sub("", path)
    if behind == path or "::" in behind:
        return behind, storage_options
    protocol = behind.partition("://")[0]
    return behind, (storage_options or {}).get(protocol)


def local_name(path: Any) -> str | None:
    """Give the plain name of a path on this machine, or None for a remote one."""
    name = LOCAL_PROTOCOL.sub("", CACHES.sub("", os.fspath(path)))
    return None if "://" in name or ADDRESS.match(name) else name


def filesystem(path: Any, storage_options: dict[str, Any] | None = None) -> tuple[Any, str]:
    """Give the file system of a path, and the absolute path within it."""
    path = os.fspath(path)
    name = local_name(path)
    if name is not None:
        return fsspec.filesystem("file"), Path(os.path.abspath(os.path.expanduser(name))).as_posix()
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
    fs.invalidate_cache()
    return fs, within.rstrip("/")


def is_local(fs: Any) -> bool:
    protocols = [fs.protocol] if isinstance(fs.protocol, str) else fs.protocol
    return "file" in protocols


def is_clutter(name: str) -> bool:
    """Tell whether a file is one of those that macOS and Windows add to any folder."""
    return name.startswith("._") or name in (".DS_Store", "Thumbs.db", "desktop.ini")


def digest(*parts: Any) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def info_of(fs: Any, path: str) -> dict[str, Any]:
    """Describe a path, if it exists. Unlike `fs.exists`, this never takes a failed request for a no."""
    try:
        return fs.info(path)
    except (FileNotFoundError, NotADirectoryError):
        return {}


def stamp_infos(infos: Iterable[dict[str, Any]]) -> str:
    return digest([[info.get(fact) for fact in ("name", "size", "mtime", "ETag")] for info in infos])


def stamp_files(fs: Any, paths: Sequence[str]) -> str:
    fs.invalidate_cache()
    return stamp_infos(info_of(fs, path) for path in paths)


def stamp_folders(fs: Any, folders: Sequence[str]) -> str:
    fs.invalidate_cache()
    return stamp_infos(info for folder in folders for info in fs.find(folder, detail=True).values())
