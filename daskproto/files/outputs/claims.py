"""Keeping other writers out of a remote folder.

A writer works in a hidden folder, where it first puts a lock under a name of its own, and then lists the
locks. Of two rivals at least one therefore sees the other. That needs no conditional write, but only a
listing that shows whatever has been written.
"""

import json
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from ..locks import Lock, Owner

if TYPE_CHECKING:
    from .remote import RemoteOutput

LOCK_PREFIX = "lock-"


@dataclass(frozen=True)
class Claim:
    """One run's right to write an output. It lasts while the run's lock is there."""

    folder: "RemoteOutput"  # the hidden one, which holds the locks and any unfinished work
    run: str  # which no other run has, so that the late workers of a killed one cannot touch this one's files

    @property
    def lock_name(self) -> str:
        return f"{LOCK_PREFIX}{self.run}"

    @property
    def lock(self) -> "RemoteOutput":
        return self.folder / self.lock_name

    def check(self) -> None:
        """Raise unless the claim still holds."""
        if read_lock(self.lock) is None:
            raise OSError(
                f"The lock {self.lock} is gone, so this run writes no more. "
                "It was deleted, or a worker cannot reach it."
            )

    def clear(self) -> None:
        """Delete all unfinished work, whether this run's or an earlier one's."""
        self.check()
        self.folder.delete_tree(spare=is_lock)


@contextmanager
def claiming(output: "RemoteOutput", hidden: "RemoteOutput") -> Iterator[Claim]:
    """Hold the lock on an output, in the `hidden` folder that all its writers use."""
    claim = Claim(hidden, run=uuid.uuid4().hex)
    record = {"owner": asdict(Owner.this_process()), "taken": time.time()}
    try:
        claim.lock.write_bytes(json.dumps(record).encode())
        refuse_rivals(output, hidden, own=claim)
        yield claim
    finally:
        with suppress(OSError):  # a lock that stays is cleared as a killed run's is
            claim.lock.delete()
            hidden.remove_if_empty()


def refuse_rivals(output: "RemoteOutput", hidden: "RemoteOutput", own: Claim | None = None) -> None:
    """Raise if another writer of `output` may be running, and delete the locks of those that have ended."""
    names = [name for name in hidden.names() if is_lock(name)]
    if own:
        if own.lock_name not in names:  # so the listing may lack a rival's too
            raise OSError(f"{own.lock} is not listed though it was written, so {output} cannot be locked.")
        names.remove(own.lock_name)
    for name in names:
        file = hidden / name
        lock = read_lock(file)
        if lock and not lock.is_abandoned():
            raise FileExistsError(
                f"Another process is writing {output}: {lock.owner.pid} on {lock.owner.host}. "
                f"If that process has ended, delete the file {file}, but not its folder, and try again."
            )
        file.delete()


def is_lock(name: str) -> bool:
    return name.startswith(LOCK_PREFIX)


def read_lock(file: "RemoteOutput") -> Lock | None:
    try:
        record = json.loads(file.read_bytes())
    except FileNotFoundError:
        return None
    return Lock(path=Path(file.path), owner=Owner(**record["owner"]), taken=record["taken"])
