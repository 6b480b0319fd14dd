"""Locks that say who holds them, and so need nothing of the file system.

A lock is an empty file whose name gives its process and host. `flock` would not do: it fails on some
shared file systems, and on others it holds on one node only.
"""

import os
import re
import socket
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from urllib.parse import quote

import psutil

# The reverse of `Owner.lock_name`. The host comes last, since it may hold hyphens.
LOCK_NAME = re.compile(r"lock-(?P<pid>\d+)-(?P<boot>[0-9a-f]*)-(?P<namespace>\d*)-(?P<host>.*)")
LONGEST_HOST = 150  # characters, which keeps a lock's name within the 255 that file systems take


@dataclass(frozen=True)
class Owner:
    """A process. Its number means something only on the same host, boot and namespace."""

    pid: int
    host: str
    boot: str  # on Linux, differs from one start of a machine to the next
    namespace: str  # on Linux, differs between containers that cannot see each other's processes

    @classmethod
    def this_process(cls) -> "Owner":
        boot = ""
        namespace = ""
        with suppress(OSError):
            boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip().replace("-", "")
            namespace = str(os.stat("/proc/self/ns/pid").st_ino)
        host = quote(socket.gethostname(), safe="")[:LONGEST_HOST]
        return cls(pid=os.getpid(), host=host, boot=boot, namespace=namespace)

    @property
    def lock_name(self) -> str:
        return f"lock-{self.pid}-{self.boot}-{self.namespace}-{self.host}"


@dataclass(frozen=True)
class Lock:
    path: Path
    owner: Owner
    taken: float  # in seconds since 1970

    def is_abandoned(self) -> bool:
        """Tell whether the owner has certainly ended. Of a process on another host, that is never known."""
        here = Owner.this_process()
        if self.owner.host != here.host:
            return False
        if self.owner.boot != here.boot:
            # Either this machine has restarted since, or another one has the same name.
            return self.taken < psutil.boot_time()
        if self.owner.namespace != here.namespace:
            return False
        return not is_running(self.owner.pid)

    def advice(self) -> str:
        """Say who holds the lock, and how to clear it."""
        time = datetime.fromtimestamp(self.taken).astimezone()
        return (
            f"Process {self.owner.pid} on {self.owner.host} has held its lock since "
            f"{time:%Y-%m-%d %H:%M:%S %Z}. If that process has ended, delete the file {self.path}, "
            "but not its folder, and try again."
        )


def is_running(pid: int) -> bool:
    """Tell whether a process is alive. A zombie has ended, though its parent has not yet noticed."""
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.Error:  # it has ended, or it is hidden as another user's
        return psutil.pid_exists(pid)


def take_lock(folder: Path) -> Path:
    """Mark a folder as in use by this process, and give the lock's path."""
    path = folder / Owner.this_process().lock_name
    path.touch()
    return path


def find_lock(folder: Path, names: list[str]) -> Lock | None:
    """Give the lock among the `names` that a folder holds."""
    for name in names:
        match = LOCK_NAME.fullmatch(name)
        if match is None:
            continue
        owner = Owner(
            pid=int(match["pid"]), host=match["host"], boot=match["boot"], namespace=match["namespace"]
        )
        path = folder / name
        return Lock(path=path, owner=owner, taken=path.stat().st_mtime)
    return None
