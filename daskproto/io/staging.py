"""Writing aside and renaming into place, so that nothing is half there, and nothing old is lost."""

import errno
import os
import re
import shutil
import uuid
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from .files import local_output

LOCK, MARKER = "lock", "marker"


class ScratchFolder:
    """A folder that lasts as long as this object. Its lock tells other processes that it is in use."""

    def __init__(self, parent: Path, prefix: str, mode: int = 0o777) -> None:
        self.path = parent / f"{prefix}{uuid.uuid4().hex}.partial"
        self.path.mkdir(mode)
        lock = FileLock(self.path / LOCK, thread_local=False)
        lock.acquire()
        (self.path / MARKER).touch()  # last, so that a marker without a lock means a killed owner
        self.close = weakref.finalize(self, release, self.path, lock, os.getpid())


def release(folder: Path, lock: FileLock, owner: int) -> None:
    if os.getpid() == owner:  # a forked child inherits the object, and not the folder
        lock.release()
        clear(folder)


def clear(folder: Path) -> None:
    """Delete a scratch folder, but first put back whatever an unfinished swap took out of its parent."""
    with suppress(OSError):  # what cannot be put back stays here, and the next run tries again
        if (folder / "old").exists() and any((folder / "new").iterdir()):
            for old in (folder / "old").iterdir():
                old.replace(folder.parent / old.name)
        (folder / MARKER).unlink(missing_ok=True)
        shutil.rmtree(folder)


def clear_abandoned(parent: Path, prefix: str) -> list[Path]:
    """Clear away the scratch folders of killed runs, and give those that are in use."""
    in_use = []
    for name in os.listdir(parent):
        folder = parent / name
        if not re.fullmatch(rf"{re.escape(prefix)}[0-9a-f]{{32}}\.partial", name):
            continue
        try:
            (folder / MARKER).stat()
            with FileLock(folder / LOCK, timeout=0):
                pass
        except Timeout:
            in_use.append(folder)
        except OSError:  # another user's, or just made, or just gone
            continue
        else:
            clear(folder)
    return in_use


def prefix_for(target: Path) -> str:
    return f".{target.name[:100]}."


def recover(target: Path) -> None:
    """Put back a `target` that a killed writer had moved aside."""
    if target.parent.is_dir():
        clear_abandoned(target.parent, prefix_for(target))


@contextmanager
def staging(target: Path) -> Iterator[Path]:
    """Give a hidden folder to build `target` in, and any files that go beside it, for `publish`."""
    target.parent.mkdir(parents=True, exist_ok=True)
    prefix = prefix_for(target)
    try:
        scratch = ScratchFolder(target.parent, prefix)
        try:
            if clear_abandoned(target.parent, prefix) != [scratch.path]:
                raise FileExistsError(f"Another process is writing {target}. Wait, or choose another path.")
            (scratch.path / "new").mkdir()
            yield scratch.path / "new"
        finally:
            scratch.close()
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            cause = os.strerror(error.errno).lower()
            raise OSError(error.errno, f"The disk is full ({cause}), so {target} was not written.") from None
        raise


def publish(new: Path, names: Sequence[str]) -> None:
    """Move everything built in `new` into place, or nothing. Old and new never mix; the last name is last."""
    old, home = new.with_name("old"), new.parent.parent
    if not new.with_name(MARKER).exists():
        raise OSError(f"Another process cleared away the unfinished {home / names[-1]}.")
    one_file = len(names) == 1 and (new / names[0]).is_file()  # which one rename replaces
    placed = []
    try:
        old.mkdir()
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
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Give a path to write a file at; the whole file then takes the place of `path`."""
    target = local_output(path)
    if target.is_dir():
        raise IsADirectoryError(f"{path} is a folder. Give the name of a file.")
    with staging(target) as new:
        yield new / target.name
        publish(new, [target.name])


@contextmanager
def staging_in(folder: str | os.PathLike[str], names: Sequence[str]) -> Iterator[Path]:
    """Give a folder to write these files in; all of them then go into `folder`, which may hold others."""
    target = local_output(folder)
    if target.is_file():
        raise FileExistsError(f"{folder} is a file. Give a folder for the results.")
    existed = target.is_dir()
    with staging(target / "results" if existed else target) as new:
        built = new if existed else new / target.name
        built.mkdir(exist_ok=True)
        yield built
        publish(new, names if existed else [target.name])
