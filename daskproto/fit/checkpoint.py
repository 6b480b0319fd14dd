"""Saving finished work, so that a killed fit resumes to the same model."""

import hashlib
import io
import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from zipfile import BadZipFile

import numpy as np

from .. import __version__
from ..arrays import Array
from ..files.outputs import UNFINISHED, Output
from ..files.paths import digest
from ..table.chunk import Chunk
from ..table.runner import Runner
from ..table.scheduling import require_visible
from ..table.table import Table
from ..table.values import Kind, as_numbers, kind_of

MANIFEST = "checkpoint.json"
NEUTRAL_PARAMETERS = ("checkpoint", "progress", "storage_options")  # which change no result


@dataclass(frozen=True)
class Checkpoint:
    """A folder of results for one table and one set of parameters. Without a folder, nothing is kept."""

    folder: Output | None = None

    def save(self, name: str, arrays: Mapping[str, Any]) -> None:
        if not self.folder:
            return
        buffer = io.BytesIO()
        np.savez(buffer, **arrays)
        write_whole(self.folder, f"{name}.npz", buffer.getvalue())

    def load(self, name: str) -> dict[str, Array] | None:
        """Give what `save` saved. A damaged file counts as unfinished work."""
        if not self.folder:
            return None
        try:
            saved = (self.folder / f"{name}.npz").read_bytes()
            return dict(np.load(io.BytesIO(saved)))
        except (FileNotFoundError, BadZipFile, EOFError, ValueError):
            return None

    def remember(self, name: str, make: Callable[[], Any]) -> Any:
        """Give the JSON value saved under `name`, making it if there is none."""
        assert self.folder
        with suppress(FileNotFoundError, ValueError):
            return json.loads((self.folder / name).read_bytes())
        text = json.dumps(make())
        write_whole(self.folder, name, text.encode())
        return json.loads(text)  # so that the first run sees just what a resumed one would


def write_whole(folder: Output, name: str, data: bytes) -> None:
    """Write a file with no lock, since two tasks that write one name write the same bytes."""
    if folder.local_path:
        require_visible(folder.local_path)
    (folder / name).write_bytes(data)


def hash_chunk(chunk: Chunk) -> str:
    hashed = hashlib.sha256()
    for name, values in chunk.columns.items():
        if kind_of(values.type) is Kind.TEXT:
            indices, levels = chunk.levels(name)
            hashed.update(indices.tobytes() + repr(levels.to_pylist()).encode())
        else:
            hashed.update(as_numbers(values, name).tobytes())
    return hashed.hexdigest()


def fingerprint(table: Table) -> str | None:
    """Give what changes with a table's rows. Only files and stores say so without being read."""
    if table.source.rows_by_file() or table.store or not table.n_rows:
        return table.stamp
    columns = table.schema.columns
    types = {name: column.type for name, column in columns.items() if column.kind is not Kind.OTHER}
    return digest(types, Runner(table).run("scan", list(types), hash_chunk, digest))


def open_checkpoint(
    folder: Output, table: Table, parameters: dict[str, Any], seed: int
) -> tuple[Checkpoint, int]:
    """Open or begin a checkpoint. Also gives the seed that it began with, which may have been drawn."""
    from dask.base import tokenize

    folder.make_folder()
    names = folder.names()
    finished = [name for name in names if not name.endswith(UNFINISHED)]
    if finished and MANIFEST not in finished:
        raise ValueError(f"{folder} holds other files. Give the checkpoint a folder of its own.")

    parameters = parameters | {"weights": table.weights, "version": __version__}
    tokens = {name: tokenize(value) for name, value in parameters.items() if name not in NEUTRAL_PARAMETERS}
    data = fingerprint(table)
    checkpoint = Checkpoint(folder)
    saved = checkpoint.remember(MANIFEST, lambda: {"data": data, "parameters": tokens, "seed": seed})

    changed = [name for name, token in tokens.items() if saved["parameters"].get(name) != token]
    if changed or saved["data"] != data:
        what = f"other parameters ({', '.join(changed)})" if changed else "other data"
        raise ValueError(f"The checkpoint in {folder} is from {what}. Delete it, or choose another folder.")
    for name in names:
        if name.startswith(".") and name.endswith(UNFINISHED):
            (folder / name).delete()
    return checkpoint, int(saved["seed"])
