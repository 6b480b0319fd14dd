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


def local_output(path: str | os.PathLike[str]) -> Path:
    """Give the absolute path that an output goes to, with links followed. A remote address is refused."""
    name = LOCAL_PROTOCOL.sub("", os.fspath(path))
    if ADDRESS.match(name):
        raise ValueError(
            f"{path} is a remote address, and only a store can be written to one. "
            "Write to a local path, and copy the result there."
        )
    return Path(name).expanduser().resolve()


def filesystem(path: Any, storage_options: dict[str, Any] | None = None) -> tuple[Any, str]:
    """Give the file system of a path, and the absolute path within it."""
    path = os.fspath(path)
    if "://" not in path:
        return fsspec.filesystem("file"), Path(os.path.abspath(os.path.expanduser(path))).as_posix()
    try:
        fs, within = fsspec.core.url_to_fs(path, **(storage_options or {}))
    except ImportError:
        raise ValueError(f"Reading {path} needs its fsspec package; for S3, `pip install s3fs`.") from None
    fs.invalidate_cache()
    return fs, within.rstrip("/")


def is_local(fs: Any) -> bool:
    protocols = [fs.protocol] if isinstance(fs.protocol, str) else fs.protocol
    return "file" in protocols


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
