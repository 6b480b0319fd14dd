"""Marking a remote folder as unfinished, with a file that says who is writing it."""

import json
import time
import uuid
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

from ..locks import Lock, Owner
from .output import Output


@dataclass(frozen=True)
class Claim:
    """One run's right to write in a folder. It lasts while the marker holds this run's text."""

    marker: Output
    text: bytes

    @classmethod
    def take(cls, marker: Output) -> Self:
        record = {"owner": asdict(Owner.this_process()), "taken": time.time(), "run": uuid.uuid4().hex}
        claim = cls(marker, json.dumps(record).encode())
        marker.write_bytes(claim.text)
        return claim

    def check(self) -> None:
        """Raise unless the claim still holds. This stops a rival that began at the same moment."""
        if read_marker(self.marker) != self.text:
            raise OSError(
                f"{self.marker} no longer names this run, so it writes no more. "
                "Another run has taken over, the file was deleted, or a worker cannot reach it."
            )

    def give_up(self) -> None:
        """Leave the folder marked as unfinished, for any later run to take."""
        self.check()
        self.marker.write_bytes(json.dumps({"owner": None}).encode())

    def finish(self) -> None:
        self.check()
        self.marker.delete()


def read_marker(marker: Output) -> bytes | None:
    try:
        return marker.read_bytes()
    except FileNotFoundError:
        return None


def refuse_live_writer(output: Output, marker: Output, to_delete: Output) -> None:
    """Raise if a marker names a writer of `output` that may be running. Deleting `to_delete` is the cure."""
    text = read_marker(marker)
    if text is None:
        return
    record = json.loads(text)
    if record["owner"] is None:
        return
    lock = Lock(path=Path(marker.given), owner=Owner(**record["owner"]), taken=record["taken"])
    if not lock.is_abandoned():
        raise FileExistsError(
            f"Another process is writing {output}: {lock.owner.pid} on {lock.owner.host}. "
            f"If that process has ended, delete {to_delete}, and try again."
        )
