"""Where a store may go, and putting it there whole."""

import json
import os
import socket
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import NamedTuple

import psutil
from fsspec import AbstractFileSystem

from ..errors import Message, Option
from ..files.paths import info_of, is_clutter, is_local
from ..files.staging import publish, staging
from ..solver.kernels.index import Index
from .array_format import own_attributes
from .layout import INDEX_GROUP, SAMPLE_GROUP
from .manifest import OWN_ATTRIBUTE, Json, read_attributes

# On an object store, this object marks a group that is being written. It names the writer's host and
# process, or is empty once that writer has failed.
UNFINISHED = ".unfinished"


class Workspace(NamedTuple):
    folder: str  # to build the group in
    scratch: Path | None  # for temporary files, on the same disk; None for an object store


def building(fs: AbstractFileSystem, path: str) -> AbstractContextManager[Workspace]:
    """Give a place to build a group in, which keeps other writers out. The group then ends up at `path`."""
    if is_local(fs):
        return building_aside(Path(path).resolve())
    return building_in_place(fs, path)


@contextmanager
def building_aside(target: Path) -> Iterator[Workspace]:
    with staging(target) as new:
        folder = new / target.name
        folder.mkdir()
        yield Workspace(folder=folder.as_posix(), scratch=new.parent)
        keep_attributes(target, folder)
        publish(new, [target.name])


@contextmanager
def building_in_place(fs: AbstractFileSystem, path: str) -> Iterator[Workspace]:
    """An object store cannot rename. There, a group counts as whole once its metadata is written."""
    marker = f"{path}/{UNFINISHED}"
    refuse_live_writer(fs, marker)
    # The metadata goes first, so that a half-deleted group is never taken for a whole one.
    for old in (f"{path}/zarr.json", path):
        if info_of(fs, old):
            fs.rm(old, recursive=True)
    fs.pipe_file(marker, f"{socket.gethostname()} {os.getpid()}".encode())
    try:
        yield Workspace(folder=path, scratch=None)
    except BaseException:
        fs.pipe_file(marker, b"")
        raise
    fs.rm_file(marker)


def refuse_live_writer(fs: AbstractFileSystem, marker: str) -> None:
    """Raise unless the writer that a marker names has certainly ended."""
    if not info_of(fs, marker):
        return
    host, _, pid = fs.cat_file(marker).decode().rpartition(" ")
    if not host:
        return
    if host != socket.gethostname() or psutil.pid_exists(int(pid)):
        raise FileExistsError(f"Process {pid} on {host} is writing there. If it has ended, delete {marker}.")


def check_target(fs: AbstractFileSystem, path: str, overwrite: bool) -> None:
    """Raise if writing a store at `path` would destroy anything but a store that may be overwritten."""
    saved = read_attributes(fs, path)
    if saved is None:
        if is_occupied(fs, path):
            raise FileExistsError(
                f"{path} exists and is not a store, so it is never replaced. Choose another path."
            )
        return
    if not is_local(fs):
        raise FileExistsError(
            f"{path} exists, and an object store cannot overwrite safely. Choose a new path."
        )
    if not overwrite:
        raise FileExistsError(Message(f"{path} exists. Pass ", Option("overwrite", True), " to replace it."))
    # The manifest is not parsed, so that a damaged store or a newer one can be replaced too.
    arrays = [name for values_and_mask in saved.get("arrays", ()) for name in values_and_mask]
    refuse_strays(fs, path, own=[INDEX_GROUP, SAMPLE_GROUP, *arrays])
    check_index_target(fs, path)


def check_index_target(fs: AbstractFileSystem, root: str) -> None:
    """Raise if replacing the index of the store at `root` would destroy anything else."""
    path = f"{root}/{INDEX_GROUP}"
    saved = read_attributes(fs, path) or {}
    refuse_strays(fs, path, own=saved.get("arrays", Index._fields))


def is_occupied(fs: AbstractFileSystem, path: str) -> bool:
    """Tell whether there is anything at `path`, other than what a failed writer left."""
    info = info_of(fs, path)
    if not info:
        return False
    if not is_local(fs) and info_of(fs, f"{path}/{UNFINISHED}"):
        return False
    return info["type"] == "file" or bool(names_in(fs, path))


def refuse_strays(fs: AbstractFileSystem, path: str, own: Collection[str]) -> None:
    """Refuse to replace a group that holds anything which daskproto did not put there."""
    if not info_of(fs, path):
        return
    expected = {*own, "zarr.json", UNFINISHED}
    for name in names_in(fs, path):
        if name not in expected and not name.endswith(".partial"):
            raise FileExistsError(f"{path} holds {name}, which is no part of the store. Move it out first.")


def names_in(fs: AbstractFileSystem, folder: str) -> list[str]:
    names = [entry.rpartition("/")[2] for entry in fs.ls(folder, detail=False)]
    return [name for name in names if not is_clutter(name)]


def keep_attributes(old: Path, new: Path) -> None:
    """Copy the user's zarr attributes from a group and all that it holds, as far as `new` holds the same."""
    old_metadata = read_metadata(old)
    new_metadata = read_metadata(new)
    if not old_metadata or not new_metadata:
        return
    attributes = old_metadata.get("attributes", {})
    ours = [OWN_ATTRIBUTE, *own_attributes(old_metadata)]
    users_own = {name: value for name, value in attributes.items() if name not in ours}
    if users_own:
        new_metadata["attributes"] = users_own | new_metadata.get("attributes", {})
        (new / "zarr.json").write_text(json.dumps(new_metadata))
    if new_metadata["node_type"] != "group":
        return
    # An array that is named for its position may belong to another column now.
    old_arrays = arrays_by_column(old_metadata)
    new_arrays = arrays_by_column(new_metadata)
    for column in old_arrays.keys() & new_arrays.keys():
        keep_attributes(old / old_arrays[column], new / new_arrays[column])
    for child in new.iterdir():
        if child.name not in new_arrays.values():
            keep_attributes(old / child.name, child)


def read_metadata(node: Path) -> Json:
    """Give the zarr.json of an array or group, or nothing if that is missing or damaged."""
    try:
        return json.loads((node / "zarr.json").read_bytes())
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return {}


def arrays_by_column(metadata: Json) -> dict[str, str]:
    """Give the array of each column's values, if this is the metadata of a store."""
    saved = metadata.get("attributes", {}).get(OWN_ATTRIBUTE, {})
    pairs = zip(saved.get("columns", ()), saved.get("arrays", ()), strict=False)
    return {column["name"]: values_and_mask[0] for column, values_and_mask in pairs}
