"""Saving finished work, so that a killed fit resumes to the same model."""

import hashlib
import json
import os
import uuid
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from ..kernels.arrays import Array
from ..table.chunk import Chunk
from ..table.files import digest, require_visible
from ..table.table import Table
from ..table.values import as_numbers, kind_of

MANIFEST = "checkpoint.json"


def hash_chunk(chunk: Chunk) -> str:
    hashed = hashlib.sha256()
    for name, values in chunk.columns.items():
        if kind_of(values.type) == "text":
            indices, levels = chunk.levels(name)
            hashed.update(indices.astype(np.int32).tobytes() + repr(levels.to_pylist()).encode())
        else:
            hashed.update(as_numbers(values, name).tobytes())
    return hashed.hexdigest()


def fingerprint(table: Table) -> str:
    """Give what changes with a table's rows. Only files say so without being read."""
    source = table.source
    if source.files or source.store:
        return table.stamp
    names = [name for name, dtype in source.types.items() if kind_of(dtype) != "other"]
    return digest(source.types, table.fold("scan", names, hash_chunk, digest))


class Checkpoint:
    """A folder of results that belong to one table and one set of parameters."""

    def __init__(
        self, folder: str | os.PathLike[str], data: str, parameters: dict[str, str], seed: int
    ) -> None:
        self.folder = Path(folder).expanduser().resolve()
        self.folder.mkdir(parents=True, exist_ok=True)
        saved = self.remember(
            MANIFEST, lambda: self.begin({"data": data, "parameters": parameters, "seed": seed})
        )
        changed = [name for name, value in parameters.items() if saved["parameters"].get(name) != value]
        if saved["data"] != data or changed:
            what = f"other parameters ({', '.join(changed)})" if changed else "other data"
            raise ValueError(
                f"The checkpoint in {folder} is from {what}. Delete it, or choose another folder."
            )
        self.seed = int(saved["seed"])
        for leftover in self.folder.glob(".*.partial"):
            leftover.unlink(missing_ok=True)

    def begin(self, manifest: dict[str, Any]) -> dict[str, Any]:
        if any(path.suffix != ".partial" for path in self.folder.iterdir()):
            raise ValueError(f"{self.folder} holds other files. Give the checkpoint a folder of its own.")
        return manifest

    def write(self, name: str, write: Callable[[Any], Any]) -> None:
        require_visible(self.folder)
        aside = self.folder / f".{uuid.uuid4().hex}.partial"
        try:
            with aside.open("wb") as file:
                write(file)
            with suppress(FileNotFoundError):  # a second run of the same fit cleared it away
                aside.replace(self.folder / name)
        finally:
            aside.unlink(missing_ok=True)

    def remember(self, name: str, make: Callable[[], Any]) -> Any:
        """Give the JSON value saved under `name`, making it if there is none."""
        try:
            return json.loads((self.folder / name).read_bytes())
        except (FileNotFoundError, ValueError):
            value = make()
        self.write(name, lambda file: file.write(json.dumps(value).encode()))
        return value

    def save(self, name: str, arrays: Sequence[Any]) -> None:
        self.write(f"{name}.npz", lambda file: np.savez(file, *arrays))

    def load(self, name: str) -> list[Array] | None:
        """Give what `save` saved. A damaged file counts as unfinished work."""
        try:
            with (self.folder / f"{name}.npz").open("rb") as file:
                return list(np.load(file).values())
        except (FileNotFoundError, BadZipFile, EOFError, ValueError):
            return None
