"""Reading one version of a store, while another process may be replacing it.

No file that a version names is changed until the store's zarr.json has been. So whatever was read before
that file is found unchanged belongs to the version.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from fsspec import AbstractFileSystem

from .manifest import Json, parse_attributes, read_metadata_text

# A shard's file. Arrays are cut along their first axis only, so the other numbers are 0.
SHARD_KEY = re.compile(r"(?P<array>.+)/c/(?P<number>\d+)(/0)*")
# Entries that a writer on an object store adds to the manifest.
REVISION = "revision"  # new at each write, and ahead of the id in the file
MOVE = "move"  # there until the version's files are all in their places


class StoreChanged(OSError):
    """The version that was opened is no longer there."""


@dataclass(frozen=True, kw_only=True)
class Move:
    """Says which files of a store's present version still lie in its draft. Keys are paths in the store."""

    draft: str  # the key of its folder
    replaced: list[str]  # the arrays and groups of which the draft has the new version, if there is one
    kept_shards: dict[str, int]  # of those arrays, the ones whose first shards stay as they are

    @classmethod
    def of(cls, saved: Json) -> "Move | None":
        """Give the move that a store's attributes record."""
        return cls(**saved[MOVE]) if MOVE in saved else None

    def replaces(self, key: str) -> bool:
        """Tell whether what lies at a key may be the old version's, so that only the draft counts."""
        shard = SHARD_KEY.fullmatch(key)
        if shard and int(shard["number"]) < self.kept_shards.get(shard["array"], 0):
            return False
        return key.partition("/")[0] in self.replaced


def identity(saved: Json) -> tuple[str | None, str | None]:
    return saved.get("id"), saved.get(REVISION)


class Version:
    """The version of a store whose zarr.json held `text`. `path` names the store in messages."""

    def __init__(self, fs: AbstractFileSystem, root: str, path: str, text: bytes, saved: Json) -> None:
        self.fs = fs
        self.root = root
        self.path = path
        self.move = Move.of(saved)
        self._identity = identity(saved)
        self._opening = opening_of(text, saved)

    def locate(self, file: str) -> str:
        """Give where a file of the store lies in this version."""
        key = file.removeprefix(f"{self.root}/")
        if self.move and self.move.replaces(key):
            return f"{self.root}/{self.move.draft}/{key}"
        return file

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Vouch for what the block reads. If the store has changed, that is the cause of any other error."""
        try:
            yield
        except Exception:
            self.check()
            raise
        self.check()

    def check(self) -> None:
        """Raise unless this is still the store's version."""
        if read_metadata_text(self.fs, self.root, len(self._opening)) == self._opening:
            return
        # The file may only have been written again, as zarr does to set an attribute.
        text = read_metadata_text(self.fs, self.root)
        saved = parse_attributes(text, self.root)
        if text is None or saved is None or identity(saved) != self._identity:
            raise self.changed() from None
        self._opening = opening_of(text, saved)

    def changed(self) -> StoreChanged:
        return StoreChanged(f"{self.path} has changed since it was opened. Open it again.")


def opening_of(text: bytes, saved: Json) -> bytes:
    """Give a zarr.json as far as its id, which tells it from any other. With all levels it may be large."""
    before, store_id, _ = text.partition(saved["id"].encode())
    return before + store_id
