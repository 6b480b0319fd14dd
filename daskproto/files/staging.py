"""Writing aside and renaming into place, so that nothing is half there, and nothing old is lost."""

import errno
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from .locks import Owner
from .paths import AnyPath, local_output
from .permissions import copy_all_permissions, shield
from .scratch import NEW, OLD, ScratchFolder, clear_abandoned

# No room on the disk, in the user's quota, or under the limit on a file's size.
DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
ENOTSUPP = 524  # the Linux kernel's own "not supported", which some shared file systems let out
# How file systems say that they cannot sync a file or a folder.
CANNOT_SYNC = (errno.EINVAL, errno.ENOTSUP, errno.ENOSYS, errno.EBADF, errno.EACCES, ENOTSUPP)
LONGEST_PREFIX = 100  # characters of a target's name, which leaves room for the rest of a scratch folder's


def prefix_for(target: Path) -> str:
    """Give what the names of a target's scratch folders start with."""
    return f".{target.name[:LONGEST_PREFIX]}."


def recover(target: Path) -> None:
    """Put back a `target` that a killed writer had moved aside, or say whose lock prevents that."""
    if not target.parent.is_dir():
        return
    for lock in clear_abandoned(target.parent, prefix_for(target)):
        moved_aside = lock.path.parent / OLD / target.name
        if moved_aside.exists() and not target.exists():
            raise FileNotFoundError(f"{target} was moved aside to be replaced. {lock.advice()}")


@contextmanager
def staging(target: Path, replaced: Sequence[Path] = ()) -> Iterator[Path]:
    """Give a hidden folder to build `target` in, and any files that go beside it, for `publish`.

    The folder is as private as `target`, and as any other files that will be `replaced`.
    """
    target.parent.mkdir(parents=True, exist_ok=True)
    with explaining_full_disk(target):
        scratch = ScratchFolder(target.parent, prefix_for(target))
        try:
            # Each writer locks before it looks, so of two rivals at least one sees the other.
            refuse_rivals(target, own_lock=scratch.lock)
            shield(scratch.path, [target, *replaced])
            (scratch.path / NEW).mkdir()
            yield scratch.path / NEW
        finally:
            scratch.close()


def refuse_rivals(target: Path, own_lock: Path) -> None:
    for lock in clear_abandoned(target.parent, prefix_for(target)):
        if lock.path != own_lock:
            raise FileExistsError(f"Another process is writing {target}. {lock.advice()}")


@contextmanager
def explaining_full_disk(target: Path) -> Iterator[None]:
    """Name the output that did not fit, in place of some file in a hidden folder."""
    try:
        yield
    except OSError as error:
        if error.errno in DISK_FULL:
            cause = os.strerror(error.errno).lower()
            raise OSError(error.errno, f"The disk is full ({cause}), so {target} was not written.") from None
        raise


def sync(path: Path) -> None:
    """Wait until a file, or a folder's list of names, is on the disk."""
    access = os.O_RDWR if os.name == "nt" else os.O_RDONLY  # Windows syncs only what is open for writing
    try:
        descriptor = os.open(path, access)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
    except OSError as error:
        if error.errno not in CANNOT_SYNC:
            raise


def prepare_to_replace(old: Path, new: Path) -> None:
    """Make `new` outlast a power cut, and give it the permissions of `old`."""
    for path in [*new.rglob("*"), new]:
        sync(path)
    copy_all_permissions(old, new)


def publish(new: Path, names: Sequence[str]) -> None:
    """Move everything built in `new` into place, or nothing. Old and new never mix; the last name is last."""
    scratch = new.parent
    home = scratch.parent
    # Only a replacement waits for the disk, since only then could a power cut cost an earlier version.
    replaced = [name for name in names if (home / name).exists()]
    for name in replaced:
        prepare_to_replace(home / name, new / name)
    own_lock = scratch / Owner.this_process().lock_name
    if not own_lock.exists():  # so another writer may have been let in
        raise OSError(f"The lock on {home / names[-1]} was deleted, so it was not written.")
    swap(new, names)
    if replaced:
        sync(home)


def swap(new: Path, names: Sequence[str]) -> None:
    """Move the old files aside and the new ones in. On failure, closing the scratch folder undoes it."""
    old = new.with_name(OLD)
    home = new.parent.parent
    one_file = len(names) == 1 and (new / names[0]).is_file()  # which one rename replaces
    placed = []
    old.mkdir()
    try:
        for name in reversed(names):
            if os.path.lexists(home / name) and not one_file:
                (home / name).replace(old / name)
        for name in names:
            (new / name).replace(home / name)
            placed.append(name)
    except OSError as error:
        for done in placed:
            with suppress(OSError):
                (home / done).unlink()
        raise type(error)(
            f"Could not replace {home / name} ({error.strerror or error}), so any earlier version is kept. "
            "Is it open in another program?"
        ) from None


@contextmanager
def replacing(path: AnyPath) -> Iterator[Path]:
    """Give a path to write a file at; the whole file then takes the place of `path`."""
    target = local_output(path)
    if target.is_dir():
        raise IsADirectoryError(f"{path} is a folder. Give the name of a file.")
    with staging(target) as new:
        yield new / target.name
        publish(new, [target.name])


@contextmanager
def staging_in(folder: AnyPath, names: Sequence[str]) -> Iterator[Path]:
    """Give a folder to write these files in; all of them then go into `folder`, which may hold others."""
    target = local_output(folder)
    if target.is_file():
        raise FileExistsError(f"{folder} is a file. Give a folder for the results.")
    if target.is_dir():
        with staging(target / "results", [target / name for name in names]) as new:
            yield new
            publish(new, names)
    else:
        with staging(target) as new:
            (new / target.name).mkdir()
            yield new / target.name
            publish(new, [target.name])
