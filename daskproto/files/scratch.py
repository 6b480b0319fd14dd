"""Hidden folders for unfinished work, and clearing away those that killed runs left."""

import os
import re
import shutil
import stat
import tempfile
import uuid
import weakref
from contextlib import suppress
from pathlib import Path

import psutil

from .locks import Lock, find_lock, take_lock
from .paths import is_clutter

NEW = "new"  # in a scratch folder, what is being built
OLD = "old"  # what that replaces, once it has been moved aside
# Temporary folders are named so, by which those of a killed process are found and cleared.
TEMPORARY_PREFIX = "daskproto-"
# Such a folder holds the user's rows, and may be in a /tmp that others share.
OWNER_ONLY = 0o700


class ScratchFolder:
    """A folder that lasts as long as this object. Its lock tells other processes that it is in use."""

    def __init__(self, parent: Path, prefix: str, mode: int = 0o777) -> None:
        while True:
            self.path = parent / f"{prefix}{uuid.uuid4().hex}.partial"
            self.path.mkdir(mode)
            with suppress(FileNotFoundError):  # another process removed the folder while it was empty
                self.lock = take_lock(self.path)
                break
        self.close = weakref.finalize(self, release, self.lock, os.getpid())


def new_scratch(parent: Path | None = None) -> ScratchFolder:
    """Make a private folder in `parent`, or else among the temporary files."""
    if parent is None:
        parent = Path(tempfile.gettempdir())
    clear_abandoned(parent, TEMPORARY_PREFIX)
    return ScratchFolder(parent, TEMPORARY_PREFIX, OWNER_ONLY)


def is_in_memory(folder: Path) -> bool:
    """Tell whether files in a folder would take up memory, as they do in the /tmp of many systems."""
    path = folder.resolve()
    mounts = [mount for mount in psutil.disk_partitions(all=True) if path.is_relative_to(mount.mountpoint)]
    mounts.sort(key=lambda mount: len(mount.mountpoint))
    return bool(mounts) and mounts[-1].fstype in ("tmpfs", "ramfs")


def release(lock: Path, owner_pid: int) -> None:
    """Give up a scratch folder, and delete it."""
    if os.getpid() != owner_pid:  # a forked child inherits the object, and not the folder
        return
    # The lock goes first, so that any host may finish the clearing if this process is killed.
    with suppress(OSError):
        lock.unlink()
    clear(lock.parent)


def contents(folder: Path) -> list[Path]:
    """Give what a folder holds, which is nothing if it is not there."""
    try:
        return [entry for entry in folder.iterdir() if not is_clutter(entry.name)]
    except FileNotFoundError:
        return []


def delete(folder: Path) -> None:
    try:
        shutil.rmtree(folder)
    except PermissionError:  # an old copy may hold folders that its user made read-only
        for inner, _, _ in os.walk(folder):
            os.chmod(inner, stat.S_IRWXU)
        shutil.rmtree(folder)


def clear(folder: Path) -> None:
    """Delete a scratch folder, but first put back whatever an unfinished swap took out of its parent."""
    with suppress(OSError):  # what cannot be put back stays here, and the next run tries again
        swap_is_unfinished = bool(contents(folder / NEW))
        if swap_is_unfinished:
            for old in contents(folder / OLD):
                old.replace(folder.parent / old.name)
        delete(folder)


def clear_abandoned(parent: Path, prefix: str) -> list[Lock]:
    """Clear away the scratch folders of killed runs, and give the locks of those that may be in use."""
    # Just the names that ScratchFolder gives, so that nothing of the user's is ever deleted.
    scratch_name = re.compile(rf"{re.escape(prefix)}[0-9a-f]{{32}}\.partial")
    held = []
    for name in os.listdir(parent):
        if not scratch_name.fullmatch(name):
            continue
        folder = parent / name
        with suppress(OSError):  # another user's, or just gone
            names = os.listdir(folder)
            lock = find_lock(folder, names)
            if not names:
                folder.rmdir()  # which fails if its maker has locked it meanwhile
            elif lock is None or lock.is_abandoned():
                clear(folder)
            else:
                held.append(lock)
    return held
