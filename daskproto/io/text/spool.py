"""A table of text files, whose every pass reads the scratch folder that they were parsed into."""

import tempfile
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa

from ...files.paths import stamp_files
from ...files.scratch import ScratchFolder, clear_abandoned
from ...schema.choices import Choices
from ...table.chunk import Columns
from ...table.scheduling import compute_call
from ...table.schema import Schema
from ...table.source import FileSource
from ...table.table import Table
from ..frames import ArrowPiece
from ..headers import FileDialect
from ..listing import File
from .column_types import Spelling, with_typing
from .parse import Parser

LARGEST_PARSED_HERE = 2**24  # bytes; a smaller file is not worth a trip to a worker
PREFIX = "daskproto-"
# The last spool that this process had to make again, by the folder of the first.
remade: dict[Path, ScratchFolder] = {}
remaking = threading.Lock()


def new_scratch(parent: Path | None = None) -> ScratchFolder:
    folder = parent or Path(tempfile.gettempdir())
    clear_abandoned(folder, PREFIX)
    return ScratchFolder(folder, PREFIX, 0o700)


@dataclass
class Spool:
    """A scratch folder, and how to fill it. A copy that outlives the folder parses the files again."""

    parser: Parser
    scratch: ScratchFolder | None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"scratch": None}

    def open(self, name: str) -> pa.MemoryMappedFile:
        folder = self.parser.folder
        try:
            return pa.memory_map(str(folder / name))
        except FileNotFoundError:
            with remaking:
                if folder not in remade:
                    remade.clear()
                    scratch = new_scratch()
                    replace(self.parser, folder=scratch.path).parse()
                    remade[folder] = scratch
                return pa.memory_map(str(remade[folder].path / name))


@dataclass
class SpooledPiece:
    spool: Spool
    name: str

    def read(self, names: Sequence[str], start: int, stop: int) -> Iterator[Columns]:
        with self.spool.open(self.name) as file:
            batch = pa.ipc.open_file(file).get_batch(0)
        return ArrowPiece({name: batch[name] for name in names}).read(names, start, stop)


def from_text(
    fs: Any,
    files: list[File],
    dialect: FileDialect,
    spelling: Spelling,
    choices: Choices,
    beside: Path | None,
) -> Table:
    paths = [file.path for file in files]
    watch, scratch = partial(stamp_files, fs, paths), new_scratch(beside)
    stamp, parser = watch(), Parser(fs, files, dialect, spelling, choices, scratch.path)
    large = sum(map(fs.size, paths)) > LARGEST_PARSED_HERE
    typing, parts = compute_call("parse", parser.parse) if large else parser.parse()
    spool = Spool(parser, scratch)
    source = FileSource(
        [SpooledPiece(spool, part.path.name) for of_file in parts for part in of_file],
        [part.n_rows for of_file in parts for part in of_file],
        watch=watch,
        files={
            path: sum(part.n_rows for part in of_file) for path, of_file in zip(paths, parts, strict=True)
        },
    )
    return with_typing(Table(Schema({}, from_text=True), source, stamp=stamp), typing, Choices())
