"""A table of text files, whose every pass reads the scratch folder that they were parsed into."""

import tempfile
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import pyarrow as pa
from fsspec import AbstractFileSystem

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

# Files of up to this many bytes in all are not worth a trip to a worker.
MOST_BYTES_PARSED_HERE = 2**24
# Scratch folders are named so, by which those of a killed process are found and cleared.
SCRATCH_PREFIX = "daskproto-"
# The folder holds the user's rows, and may be in a /tmp that others share.
OWNER_ONLY = 0o700

# The last spool that this process had to make again, by the folder of the first. Each task on a worker may
# have its own copy of a Spool, so only the module can keep them from all parsing the files.
_remade: dict[Path, ScratchFolder] = {}
_remaking = threading.Lock()


def new_scratch(parent: Path | None = None) -> ScratchFolder:
    """Make a private folder in `parent`, or else among the temporary files."""
    if parent is None:
        parent = Path(tempfile.gettempdir())
    clear_abandoned(parent, SCRATCH_PREFIX)
    return ScratchFolder(parent, SCRATCH_PREFIX, OWNER_ONLY)


def map_batch(path: Path) -> pa.RecordBatch:
    with pa.memory_map(str(path)) as file:
        return pa.ipc.open_file(file).get_batch(0)


@dataclass
class Spool:
    """A scratch folder, and how to fill it. A copy that outlives the folder parses the files again."""

    parser: Parser
    scratch: ScratchFolder | None  # keeps the folder from being removed; None in a pickled copy

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"scratch": None}

    def mapped(self, file_name: str) -> pa.RecordBatch:
        try:
            return map_batch(self.parser.folder / file_name)
        except FileNotFoundError:
            with _remaking:
                return map_batch(self._remade_folder() / file_name)

    def _remade_folder(self) -> Path:
        """Give a folder with the same batches under the same names."""
        lost_folder = self.parser.folder
        if lost_folder not in _remade:
            _remade.clear()
            scratch = new_scratch()
            replace(self.parser, folder=scratch.path).parse()
            _remade[lost_folder] = scratch
        return _remade[lost_folder].path


@dataclass(frozen=True)
class SpooledPiece:
    """One batch of a spool, as a piece of a table."""

    spool: Spool
    file_name: str  # rather than the batch, whose schema would make a wide table's graph large

    def read(self, names: Sequence[str], start: int, stop: int) -> Iterator[Columns]:
        rows = self.spool.mapped(self.file_name)
        return ArrowPiece({name: rows[name] for name in names}).read(names, start, stop)


def from_text(
    fs: AbstractFileSystem,
    files: list[File],
    dialect: FileDialect,
    spelling: Spelling,
    choices: Choices,
    beside: Path | None,
) -> Table:
    """Parse text files into a scratch folder in `beside`, and give the table that reads it."""
    paths = [file.path for file in files]
    scratch = new_scratch(beside)
    watch = partial(stamp_files, fs, paths)
    stamp = watch()  # taken first, so that a change during the parse is noticed too

    parser = Parser(
        fs=fs, files=files, dialect=dialect, spelling=spelling, choices=choices, folder=scratch.path
    )
    if sum(fs.size(path) for path in paths) > MOST_BYTES_PARSED_HERE:
        typing, batches_by_file = compute_call("parse", parser.parse)
    else:
        typing, batches_by_file = parser.parse()

    spool = Spool(parser, scratch)
    pieces = []
    lengths = []
    rows_by_file = {}
    for path, batches in zip(paths, batches_by_file, strict=True):
        pieces += [SpooledPiece(spool, batch.path.name) for batch in batches]
        lengths += [batch.n_rows for batch in batches]
        rows_by_file[path] = sum(batch.n_rows for batch in batches)
    source = FileSource(pieces=pieces, lengths=lengths, watch=watch, files=rows_by_file)
    table = Table(Schema({}, from_text=True), source, stamp=stamp)
    return with_typing(table, typing, Choices())  # the user's markers are null in the spool already
