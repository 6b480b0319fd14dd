"""Saving finished work, so that a killed fit resumes to the same model."""

import hashlib
import io
import json
import os
import uuid
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from .. import __version__
from ..arrays import Array
from ..files.paths import digest, is_clutter, local_output
from ..table.chunk import Chunk
from ..table.runner import Runner
from ..table.scheduling import require_visible
from ..table.values import Kind, as_numbers, kind_of

MANIFEST = "checkpoint.json"


@dataclass(frozen=True)
class Checkpoint:
    """A folder of results for one table and one set of parameters. Without a folder, nothing is kept."""

    folder: Path | None = None

    def write(self, name: str, data: bytes) -> None:
        assert self.folder
        require_visible(self.folder)
        aside = self.folder / f".{uuid.uuid4().hex}.partial"
        try:
            aside.write_bytes(data)
            with suppress(FileNotFoundError):  # a second run of the same fit cleared it away
                aside.replace(self.folder / name)
        finally:
            aside.unlink(missing_ok=True)

    def remember(self, name: str, make: Callable[[], Any]) -> Any:
        """Give the JSON value saved under `name`, making it if there is none."""
        assert self.folder
        with suppress(FileNotFoundError, ValueError):
            return json.loads((self.folder / name).read_bytes())
        self.write(name, text := json.dumps(make()).encode())
        return json.loads(text)

    def save(self, name: str, arrays: Sequence[Any]) -> None:
        if self.folder:
            np.savez(buffer := io.BytesIO(), *arrays)
            self.write(f"{name}.npz", buffer.getvalue())

    def load(self, name: str) -> list[Array] | None:
        """Give what `save` saved. A damaged file counts as unfinished work."""
        if self.folder:
            with (
                suppress(FileNotFoundError, BadZipFile, EOFError, ValueError),
                open(self.folder / f"{name}.npz", "rb") as file,
            ):
                return list(np.load(file).values())
        return None


def hash_chunk(chunk: Chunk) -> str:
    hashed = hashlib.sha256()
    for name, values in chunk.columns.items():
        if kind_of(values.type) is Kind.TEXT:
            indices, levels = chunk.levels(name)
            hashed.update(indices.tobytes() + repr(levels.to_pylist()).encode())
        else:
            hashed.update(as_numbers(values, name).tobytes())
    return hashed.hexdigest()


def fingerprint(runner: Runner) -> str | None:
    """Give what changes with a table's rows. Only files say so without being read."""
    if runner.table.source.rows_by_file() or runner.table.store or not runner.table.n_rows:
        return runner.table.stamp
    types = {
        name: column.type
        for name, column in runner.table.schema.columns.items()
        if column.kind is not Kind.OTHER
    }
    return digest(types, runner.run("scan", list(types), hash_chunk, digest))


def open_checkpoint(
    path: str | os.PathLike[str], runner: Runner, given: dict[str, Any], seed: int
) -> tuple[Checkpoint, int]:
    """Open or begin a checkpoint for the `given` parameters. Also gives the seed that it began with."""
    from dask.base import tokenize

    folder = local_output(path)
    folder.mkdir(parents=True, exist_ok=True)
    files = [file for file in folder.iterdir() if file.suffix != ".partial" and not is_clutter(file.name)]
    if files and not (folder / MANIFEST).exists():
        raise ValueError(f"{folder} holds other files. Give the checkpoint a folder of its own.")
    given = given | {"weights": runner.table.weights, "version": __version__}
    neutral = ("checkpoint", "progress", "storage_options")
    tokens = {name: tokenize(value) for name, value in given.items() if name not in neutral}
    checkpoint, data = Checkpoint(folder), fingerprint(runner)
    saved = checkpoint.remember(MANIFEST, lambda: {"data": data, "parameters": tokens, "seed": seed})
    changed = [name for name, token in tokens.items() if saved["parameters"].get(name) != token]
    if saved["data"] != data or changed:
        what = f"other parameters ({', '.join(changed)})" if changed else "other data"
        raise ValueError(f"The checkpoint in {path} is from {what}. Delete it, or choose another folder.")
    for leftover in folder.glob(".*.partial"):
        leftover.unlink(missing_ok=True)
    return checkpoint, int(saved["seed"])
