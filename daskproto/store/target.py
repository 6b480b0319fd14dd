"""Where a store may go, and putting it there whole."""

import os
import socket
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import psutil

from ..files.paths import info_of, is_clutter, is_local
from ..files.staging import publish, staging
from ..solver.kernels.index import Index
from .attributes import keep_attributes
from .manifest import read_attributes
from .reading import SAMPLE

UNFINISHED = ".unfinished"


def claim(fs: Any, marker: str) -> None:
    """Take over a killed writer's prefix on an object store, which has no locks to say who is alive."""
    host, _, pid = fs.cat_file(marker).decode().rpartition(" ") if info_of(fs, marker) else ("", "", "")
    if host and (host != socket.gethostname() or psutil.pid_exists(int(pid))):
        raise FileExistsError(f"Process {pid} on {host} is writing there. If it has ended, delete {marker}.")


@contextmanager
def building(fs: Any, path: str) -> Iterator[str]:
    """Give the folder to build a group in. An object store cannot rename, so there it is `path` itself."""
    if is_local(fs):
        target = Path(path).resolve()
        with staging(target) as new:
            (new / target.name).mkdir()
            yield (new / target.name).as_posix()
            keep_attributes(target, new / target.name)
            publish(new, [target.name])
        return
    marker = f"{path}/{UNFINISHED}"
    claim(fs, marker)
    for old in (f"{path}/zarr.json", path):
        if info_of(fs, old):
            fs.rm(old, recursive=True)
    fs.pipe_file(marker, f"{socket.gethostname()} {os.getpid()}".encode())
    try:
        yield path
    except BaseException:
        fs.pipe_file(marker, b"")
        raise
    fs.rm_file(marker)


def refuse_strays(fs: Any, path: str, own: Collection[str]) -> None:
    """Refuse to replace a group that holds anything which daskproto did not put there."""
    for entry in fs.ls(path, detail=False) if info_of(fs, path) else ():
        name = entry.rpartition("/")[2]
        expected = name in (*own, "zarr.json", UNFINISHED) or name.endswith(".partial")
        if not expected and not is_clutter(name):
            raise FileExistsError(f"{path} holds {name}, which is no part of the store. Move it out first.")


def check_index_target(fs: Any, store: str) -> None:
    saved = read_attributes(fs, f"{store}/index") or {}
    refuse_strays(fs, f"{store}/index", saved.get("arrays", Index._fields))


def holds_anything(fs: Any, folder: str) -> bool:
    return not all(is_clutter(entry.rpartition("/")[2]) for entry in fs.ls(folder, detail=False))


def check_target(fs: Any, path: str, overwrite: bool) -> None:
    saved, info = read_attributes(fs, path), info_of(fs, path)
    if saved is not None:
        if not is_local(fs):
            raise FileExistsError(
                f"{path} exists, and an object store cannot overwrite safely. Choose a new path."
            )
        if not overwrite:
            raise FileExistsError(f"{path} exists. Pass overwrite=True to replace it.")
        refuse_strays(
            fs, path, ["index", SAMPLE, *(name for names in saved.get("arrays", ()) for name in names)]
        )
        check_index_target(fs, path)
        return
    unfinished = not is_local(fs) and info_of(fs, f"{path}/{UNFINISHED}")
    if info and (info["type"] == "file" or holds_anything(fs, path)) and not unfinished:
        raise FileExistsError(
            f"{path} exists and is not a store, so it is never replaced. Choose another path."
        )
