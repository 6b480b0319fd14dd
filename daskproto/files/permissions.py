"""Giving a new file or folder the permissions of the one that it replaces."""

import os
import stat
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

# The user's own extended attributes, and access control lists. The others are the system's to set.
KEPT_ATTRIBUTES = ("user.", "system.posix_acl_", "system.nfs4_acl")
UNCHANGED = -1  # as an owner or a group for `os.chown`


def copy_ownership(old: os.stat_result, new: Path) -> int:
    """Give `new` the old owner and group, as far as this user may. Gives the mode that is then safe."""
    mode = stat.S_IMODE(old.st_mode)
    present = new.stat()
    if present.st_uid != old.st_uid:
        with suppress(OSError):  # only root can give a file away
            os.chown(new, old.st_uid, UNCHANGED)
    if present.st_gid != old.st_gid:
        try:
            os.chown(new, UNCHANGED, old.st_gid)
        except OSError:
            # The file stays in another group, which must get no more than everyone had.
            return without_group_rights(mode)
    return mode


def without_group_rights(mode: int) -> int:
    """Give the group just the rights that everyone has."""
    everyone = mode & stat.S_IRWXO
    as_group = everyone << 3  # a mode has three bits each for the owner, the group and everyone
    return (mode & ~stat.S_IRWXG) | as_group


def extended_attributes(path: Path) -> dict[str, bytes]:
    if not hasattr(os, "listxattr"):  # Python has them on Linux only
        return {}
    try:
        names = os.listxattr(path)
        return {name: os.getxattr(path, name) for name in names if name.startswith(KEPT_ATTRIBUTES)}
    except OSError:  # the file system has none
        return {}


def set_mode(path: Path, mode: int) -> None:
    # A file system without permissions shows one mode for every file, and may refuse to set even that.
    if stat.S_IMODE(path.stat().st_mode) != mode:
        path.chmod(mode)


def copy_permissions(old: Path, new: Path) -> None:
    """Copy the owner, group, mode and extended attributes of one file or folder."""
    status = old.stat()
    if os.path.samestat(status, new.stat()):  # an append links to the chunks that it keeps
        return
    mode = copy_ownership(status, new)
    lacking = extended_attributes(old).items() - extended_attributes(new).items()
    for name, value in lacking:
        os.setxattr(new, name, value)
    set_mode(new, mode)


def copy_all_permissions(old: Path, new: Path, usual_file: Path | None = None) -> None:
    """Copy the permissions of a file, or of a folder and all that it holds.

    What had no earlier version follows its neighbours: a folder takes after the old folder around it,
    and a file after the nearest old file, which is the `usual_file`.
    """
    if old.is_dir() != new.is_dir():
        return
    if new.is_dir():
        old_files = (entry for entry in old.iterdir() if entry.is_file() and not entry.name.startswith("."))
        usual_file = min(old_files, default=usual_file)
        for entry in new.iterdir():
            earlier = old / entry.name
            if earlier.exists():
                copy_all_permissions(earlier, entry, usual_file)
            else:
                follow_neighbours(entry, old, usual_file)
    # A folder comes after its contents, since its new mode may shut us out.
    copy_permissions(old, new)


def follow_neighbours(added: Path, usual_folder: Path, usual_file: Path | None) -> None:
    """Give a file or folder that had no earlier version, and all that it holds, the usual permissions."""
    for path in [*added.rglob("*"), added]:
        if path.is_dir():
            copy_permissions(usual_folder, path)
        elif usual_file:
            copy_permissions(usual_file, path)


def shield(scratch: Path, replaced: Iterable[Path]) -> None:
    """Close a scratch folder to those who cannot read what it will replace."""
    statuses = [path.stat() for path in replaced if path.exists()]
    private = [status for status in statuses if not status.st_mode & stat.S_IROTH]
    if not private:
        return
    mode = stat.S_IMODE(scratch.stat().st_mode) & ~stat.S_IRWXO
    if not hand_to_group(scratch, private):
        mode &= ~stat.S_IRWXG
    set_mode(scratch, mode)


def hand_to_group(scratch: Path, private: list[os.stat_result]) -> bool:
    """Give a folder to the one group that can read all these files. Tells whether that could be done."""
    one_group = len({status.st_gid for status in private}) == 1
    group_reads = all(status.st_mode & stat.S_IRGRP for status in private)
    if not one_group or not group_reads:
        return False
    safe_mode = copy_ownership(private[0], scratch)
    return bool(safe_mode & stat.S_IRGRP)
